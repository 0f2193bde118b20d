"""What one 3D viewport shows of the scene, kept up to date at a cost that follows what has changed."""

import time
from operator import attrgetter
from typing import Any

import bpy
from splatlod.worker import Placed

from .. import describe, scans
from ..edit import settings as edit_settings
from . import changes, clipping, in_front, shading
from .cover import Shading
from .occluders import Occluders

TYPES = "mesh", "curve", "surf", "meta", "font", "empty", "armature", "camera", "light"
FILTERS = attrgetter(*(f"show_object_viewport_{kind}" for kind in TYPES))

Objects = dict[int, bpy.types.Object]  # by their `session_uid`


class Survey:
    """`splats` and `points` are replaced only when they differ. Objects are valid only just after `follow`."""

    def __init__(self) -> None:
        self.splats: tuple[Placed, ...] = ()
        self.points: tuple[Placed, ...] = ()
        self.owners: tuple[int, ...] = ()  # the `session_uid` of the object that a click on each of `splats` selects
        self.occluders = Occluders()
        self.planes: clipping.Planes = ()
        self.in_front: Objects = {}
        self.cages: Objects = {}
        self.with_paths: Objects = {}
        self.with_names: Objects = {}
        self.selected: list[bpy.types.Object] = []
        self.changed_at = 0.0
        self._shown: Objects = {}
        self._revision = -1
        self._basis: tuple[object, ...] = ()  # all that is known rests on it
        self._filters: tuple[object, ...] = ()  # which objects are shown does
        self._played: int | None = None  # the frame, if a sequence of files is among the scans

    @property
    def is_behind(self) -> bool:
        return self._revision != changes.revision

    def follow(self, context: Any, *, hurried: bool) -> None:
        scene, layer, space = context.scene, context.view_layer, context.space_data
        self.planes = clipping.planes_of(context)
        shaded = Shading.of(space, scene) if shading.is_opaque(space) else None
        basis = layer.as_pointer(), shaded, changes.replaced
        filters = bool(space.local_view), space.use_local_collections, self.planes, *FILTERS(space)
        plays_on = self._played not in (None, scene.frame_current)
        if self.is_behind or plays_on or (basis, filters) != (self._basis, self._filters):
            self.changed_at = time.monotonic()
        elif hurried or not self.occluders.unfinished:
            return
        if basis != self._basis:
            self._shown = {}  # so that all are new
        relists = changes.restructured > self._revision or (basis, filters) != (self._basis, self._filters)
        updated = changes.updated_since(self._revision) | (self._list(layer, space) if relists else set())
        stale = {uid: self._shown[uid] for uid in self.occluders.stale(updated, hurried=hurried) if uid in self._shown}
        aside = {
            uid for uid, one in stale.items() if one.type != "EMPTY"
        } - self.occluders.scans  # neither crop nor scan
        self.occluders.update(_evaluated(stale, layer.depsgraph), updated, layer.depsgraph, shaded, hurried=hurried)
        self._mark(stale)
        if relists or plays_on or not (updated | stale.keys()) <= aside - self.occluders.scans:
            self._find_scans(layer.depsgraph)
        self._revision, self._basis, self._filters = changes.revision, basis, filters

    def _list(self, layer: bpy.types.ViewLayer, space: bpy.types.SpaceView3D) -> set[int]:
        """Returns those that are new."""
        shown = [one for one in layer.objects if one.visible_get(view_layer=layer, viewport=space)]
        self.selected = [one for one in shown if one.select_get(view_layer=layer)]
        if layer.id_data.background_set:  # type: ignore[attr-defined]
            evaluated = layer.depsgraph.objects
            shown += [one.original for one in evaluated if one.is_from_set and one.visible_in_viewport_get(space)]
        before, self._shown = self._shown, {one.session_uid: one for one in shown}
        kept = before.keys() & self._shown.keys()
        self.occluders.keep(kept, {one.session_uid for one in self.selected})
        for marked in self.in_front, self.cages, self.with_paths, self.with_names:
            for uid in marked.keys() - kept:
                del marked[uid]
        return self._shown.keys() - kept

    def _mark(self, objects: Objects) -> None:
        for uid, one in objects.items():
            leaves_no_depth, is_cage = in_front.leaves_no_depth(one), in_front.is_cage(one)
            kinds = (self.in_front, leaves_no_depth and not is_cage), (self.cages, leaves_no_depth and is_cage)
            for marked, belongs in *kinds, (self.with_paths, one.motion_path), (self.with_names, one.show_name):
                if belongs:
                    marked[uid] = one
                else:
                    marked.pop(uid, None)

    def _find_scans(self, depsgraph: bpy.types.Depsgraph) -> None:
        splats, points, owners, self._played = [], [], [], None
        holders = _evaluated({uid: self._shown[uid] for uid in sorted(self.occluders.scans)}, depsgraph)
        instances = (instance for _, instance in describe.held_meshes(holders, depsgraph))
        for instance, placed in describe.placed_among(instances, depsgraph):
            if edit_settings.of(scans.shown_by(instance.object)).use_sequence:
                self._played = depsgraph.scene.frame_current
            displays = {owner.display_type for owner in (instance.object, instance.parent) if owner}
            if displays.isdisjoint(("WIRE", "BOUNDS")):
                splats.append(clipping.clipped(placed, self.planes))
                owners.append((instance.parent or instance.object).original.session_uid)
            elif "BOUNDS" not in displays:
                points.append(clipping.clipped(placed, self.planes))
        self.splats, self.points = _kept(self.splats, splats), _kept(self.points, points)
        self.owners = tuple(owners)


def _evaluated(objects: Objects, depsgraph: bpy.types.Depsgraph) -> Objects:
    return {uid: one.evaluated_get(depsgraph) for uid, one in objects.items()}


def _kept(old: tuple[Placed, ...], new: list[Placed]) -> tuple[Placed, ...]:
    def values(placed: Placed) -> tuple[object, ...]:
        return placed.source, placed.matrix.tobytes(), placed.look

    return old if list(map(values, old)) == list(map(values, new)) else tuple(new)
