"""Keep track of what one 3D viewport shows of the scene, at a cost that follows what has changed."""

import time
from collections.abc import Set
from typing import Any

import bpy
from splatlod.worker import Placed

from ..data import edit_settings
from ..render.temporary_data import is_users
from ..sync.change_log import changes
from ..sync.instances import meshes_of, owners, root_of
from ..sync.placements import placed_among
from . import clipping, shading
from .occluders.face_opacity import Shading
from .occluders.tracker import OccluderTracker
from .overlays.objects import OverlayObjects

Objects = dict[int, bpy.types.Object]  # by their `session_uid`


class SceneSync:
    """One viewport's scans, occluders and overlay objects.

    `splats` and `points` are replaced only when they differ. Objects are valid only just after `update`.
    """

    def __init__(self, *, highlights: bool = True) -> None:
        """If it `highlights`, a selected scan shows which of its splats are selected."""
        self._highlights = highlights
        self.splats: tuple[Placed, ...] = ()
        self.points: tuple[Placed, ...] = ()
        self.owners: tuple[int, ...] = ()  # the `session_uid` of what a click selects, for `splats` and then `points`
        self.occluders = OccluderTracker()
        self.planes: clipping.Planes = ()
        self.overlay_objects = OverlayObjects()
        self.selected: list[bpy.types.Object] = []
        self.changed_at = 0.0
        self._shown: Objects = {}
        self._revision = -1
        self._basis: tuple[object, ...] = ()  # if this changes, every object is taken again
        self._filters: tuple[object, ...] = ()  # if this does, they are listed again
        self._played: int | None = None  # the frame, if a sequence of files is among the scans

    @property
    def is_behind(self) -> bool:
        return self._revision != changes.revision

    @property
    def shown(self) -> Set[int]:
        """The `session_uid` of each object that the viewport shows."""
        return self._shown.keys()

    def update(self, context: Any, *, interactive: bool) -> None:
        """Catch up with the change log. If `interactive`, heavy meshes that have changed are left for later."""
        layer, space = context.view_layer, context.space_data
        self.planes = clipping.planes_of(context)
        shaded = Shading.of(space, context.scene) if shading.is_opaque(space) else None
        basis = layer.as_pointer(), shaded, changes.replaced
        filters = basis, bool(space.local_view), space.use_local_collections, self.planes
        relists = filters != self._filters or changes.restructured > self._revision
        plays_on = self._played not in (None, context.scene.frame_current)
        if relists or plays_on or self.is_behind:
            self.changed_at = time.monotonic()
        elif interactive or not self.occluders.unfinished:
            return
        if basis != self._basis:
            self._shown, self.overlay_objects = {}, OverlayObjects()
        updated = changes.updated_since(self._revision) | (self._list_objects(layer, space) if relists else set())
        touches_scans = self._update_objects(updated, layer.depsgraph, shaded, interactive=interactive)
        if relists or plays_on or touches_scans:
            self._find_scans(layer.depsgraph)
        self._revision, self._basis, self._filters = changes.revision, basis, filters

    def _list_objects(self, layer: Any, space: Any) -> set[int]:
        """List the objects that the viewport shows, and return those that are new."""
        shown = _shown_objects(layer, space)
        self.selected = [obj for obj in shown if obj.select_get(view_layer=layer)]
        before, self._shown = self._shown, {obj.session_uid: obj for obj in shown}
        kept = before.keys() & self._shown.keys()
        self.occluders.keep(kept, {obj.session_uid for obj in self.selected})
        for uid in before.keys() - kept:
            self.overlay_objects.forget(uid)
        return self._shown.keys() - kept

    def _update_objects(
        self, updated: set[int], depsgraph: bpy.types.Depsgraph, shaded: Shading | None, *, interactive: bool
    ) -> bool:
        """Capture the objects that have changed, and say whether a scan or a crop may be among them.

        A crop is an empty, which need not be shown.
        """
        uids = self.occluders.stale(updated, interactive=interactive)
        stale = {uid: self._shown[uid] for uid in uids if uid in self._shown}
        scans_before = self.occluders.scans & stale.keys()
        self.occluders.update(_evaluated(stale, depsgraph), updated, depsgraph, shaded, interactive=interactive)
        for uid, obj in stale.items():
            self.overlay_objects.note(uid, obj)
        may_crop = not updated <= stale.keys() or any(obj.type == "EMPTY" for obj in stale.values())
        return may_crop or bool(scans_before or self.occluders.scans & stale.keys())

    def _find_scans(self, depsgraph: bpy.types.Depsgraph) -> None:
        """Read the placements of the shown scans, and sort them by how they are displayed."""
        splats: list[tuple[Placed, int]] = []
        points: list[tuple[Placed, int]] = []
        self._played = None
        objects = _evaluated({uid: self._shown[uid] for uid in sorted(self.occluders.scans)}, depsgraph)
        instances = (instance for _, instance in meshes_of(objects, depsgraph))
        selected = set(self.selected if self._highlights else ())
        for instance, (placed, scan) in placed_among(instances, depsgraph, lambda one: root_of(one) in selected):
            if edit_settings.of(scan).use_sequence:
                self._played = depsgraph.scene.frame_current
            displays = {obj.display_type for obj in owners(instance)}
            if "BOUNDS" not in displays:
                uid = root_of(instance).session_uid
                (points if "WIRE" in displays else splats).append((clipping.clipped(placed, self.planes), uid))
        self.splats = _unless_same(self.splats, [placed for placed, _ in splats])
        self.points = _unless_same(self.points, [placed for placed, _ in points])
        self.owners = tuple(uid for _, uid in splats + points)


def _shown_objects(layer: Any, space: Any) -> list[bpy.types.Object]:
    """Return the objects that a viewport shows, those of a background scene included."""
    shown = [obj for obj in layer.objects if obj.visible_get(view_layer=layer, viewport=space)]
    if space.show_object_viewport_empty != space.show_object_viewport_mesh:
        # What an empty instances goes by the switch for its own type.
        shown = [obj for obj in shown if not _is_collection(obj)]
        with bpy.context.temp_override(area=None):  # or the context's viewport would count
            objects = [obj for obj in layer.objects if _is_collection(obj) and obj.visible_get(view_layer=layer)]
        if space.show_object_viewport_mesh:
            shown += [obj for obj in objects if not space.local_view or obj.local_view_get(space)]
    if layer.id_data.background_set:
        evaluated = (obj for obj in layer.depsgraph.objects if is_users(obj))
        shown += [obj.original for obj in evaluated if obj.is_from_set and obj.visible_in_viewport_get(space)]
    return shown


def _is_collection(obj: bpy.types.Object) -> bool:
    return obj.type == "EMPTY" and obj.is_instancer


def _evaluated(objects: Objects, depsgraph: bpy.types.Depsgraph) -> Objects:
    return {uid: obj.evaluated_get(depsgraph) for uid, obj in objects.items()}


def _unless_same(old: tuple[Placed, ...], new: list[Placed]) -> tuple[Placed, ...]:
    """Return the new placements, or the old tuple if they are the same, so that identity tells of a change."""

    def values(placed: Placed) -> tuple[object, ...]:
        return placed.source, placed.matrix.tobytes(), placed.look

    return old if list(map(values, old)) == list(map(values, new)) else tuple(new)
