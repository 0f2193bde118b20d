"""Read one frame of one view layer into the `Shot` that the worker draws.

A handler cannot change the time. For motion blur and the Vector pass the engine does, so each moment that it visits is
noted.
"""

from collections.abc import Hashable
from dataclasses import replace

import bpy
import numpy as np
from splatlod.offline.projections.base import Projection
from splatlod.offline.sheets.plan import SheetPlan
from splatlod.offline.shot import Moment, Shot, SurfacePasses

from ..data import passes, render_settings
from ..sync import cameras, cg_boxes, stereo
from ..sync.instances import owners
from . import temporary_data
from .merge_settings import MergeSettings, Order
from .shot_contents import Pose, ShotContents, pose_of, scans_and_holdouts

MOST_OF_SHUTTER = 0.75  # an engine may pass the frame itself midway, but has then been through no more than half
MIST_POWERS = {"QUADRATIC": 2.0, "LINEAR": 1.0, "INVERSE_QUADRATIC": 0.5}
FURTHEST = 0.98  # of Clip End, for a sheet


class ShotSync:
    """A frame's scans, holdouts and cameras, and where they were at each moment so far.

    `shots` has each view's. With motion blur they are at first only quick drafts, so that no turn of events leaves the
    frame without its scans. `sharp` has the still shots that sheets are made from: one, or in Multi-View each camera's.
    If it `is_sharp`, the first draft is that one.
    """

    def __init__(
        self,
        depsgraph: bpy.types.Depsgraph,
        camera: bpy.types.Object,
        size: tuple[int, int],
        views: list[str],
        settings: MergeSettings,
    ) -> None:
        scene, self._size, self._time = depsgraph.scene_eval, size, depsgraph.scene.frame_float
        # A marker may change the scene's camera while the shutter is open.
        self._cameras = {view: stereo.camera_of(scene.original, camera, view) for view in ("", *views)}
        self._lenses = {view: cameras.lens(scene, self._cameras[view].evaluated_get(depsgraph)) for view in views}
        self.clip_end = cameras.clip_end(camera.evaluated_get(depsgraph))
        found = ShotContents(depsgraph)
        self._poses, self.placements, self.owners = found.poses, tuple(found.placements), list(found.owners.values())
        self._is_bent = any(placed.look.bend for placed in self.placements)
        self._shutter_time = cameras.shutter_time(depsgraph) if self.placements else 0.0
        has_vectors = bool(self.placements) and "Vector" in settings.surface_passes
        self._span = self._shutter_time or 2.0 * has_vectors  # the time that the engine has yet to visit
        self._moments = {self._time: self._read_moment(depsgraph, {})}
        masks, digits = _masks(found, settings)
        self._passes = SurfacePasses(tuple(found.indices) or (0,), mist=_mist(depsgraph), digits=digits)
        self._still = self._still_shot(scene, found, masks)
        self.sharp = self._sharp_shots(views if scene.render.views_format == "MULTIVIEW" else [""], found, settings)
        self.shots = {view: self._shot(view, [self._time], is_draft=bool(self._shutter_time)) for view in views}
        self.is_sharp = views == [""] and not self.shots[""].lens
        self.shots |= {"": self.sharp[0]} if self.is_sharp else {}
        self.plan = self._sheet_plan(depsgraph, views, settings) if settings.order is Order.SHEETS else None

    def passes(self, view: str) -> SurfacePasses:
        """Return what Blender's own passes of a view depend on."""
        times = () if self._shutter_time or len(self._moments) < 3 else (min(self._moments), max(self._moments))
        return replace(self._passes, neighbours=tuple(self._moments[time][view] for time in times))

    def add_moment(self, depsgraph: bpy.types.Depsgraph) -> bool:
        """Note another moment. Once the engine is back at the frame, say whether the scans must be drawn again."""
        if not self._span:
            return False
        if (time := depsgraph.scene.frame_float) != self._time:
            found = scans_and_holdouts(depsgraph)
            moved = {key: pose_of(one, placed) for key, one, placed in found if self._moves(depsgraph, *owners(one))}
            self._moments[time] = self._read_moment(depsgraph, moved)
            return False
        if 0 < max(self._moments) - min(self._moments) < MOST_OF_SHUTTER * self._span:
            return False
        self._span, now = 0.0, self._moments[self._time]
        is_still = all(moments[view].same_as(now[view]) for moments in self._moments.values() for view in now)
        times = sorted(self._moments) if self._shutter_time and not is_still else [self._time]
        self.shots = {view: self._shot(view, times) for view in self.shots}
        return not is_still or bool(self._shutter_time and any(self._lenses.values()))

    def _still_shot(self, scene: bpy.types.Scene, found: ShotContents, masks: list[set[int]]) -> Shot:
        """Return the shot that the others are made from, which has one moment and no lens."""
        return Shot(
            (self._moments[self._time][""],),
            cameras.shutter_curve(scene) if self._shutter_time else Shot.shutter,
            samples=render_settings.of(scene).blur_samples,
            holdouts=tuple(found.holdouts),
            held_out=frozenset(found.held_out),
            masks=tuple(map(frozenset, masks)),
            rolling=cameras.rolling_shutter(scene),
        )

    def _sharp_shots(self, views: list[str], found: ShotContents, settings: MergeSettings) -> list[Shot]:
        """Return the still shots of some views, with one more mask for each owner if they need sheets of their own."""
        is_apart = len(found.owners) > 1 and (settings.has_cryptomatte or self._shutter_time)
        masks = self._still.masks + tuple(map(frozenset, found.members.values() if is_apart else ()))
        return [replace(self._still, moments=(self._moments[self._time][view],), masks=masks) for view in views]

    def _sheet_plan(self, depsgraph: bpy.types.Depsgraph, views: list[str], settings: MergeSettings) -> SheetPlan:
        is_moved, lens = bool(self._shutter_time or views != [""]), self._lenses[views[0]]
        boxes, strays = cg_boxes.read(depsgraph, temporary_data.is_users)
        return SheetPlan(
            boxes,
            FURTHEST * self.clip_end,
            covers_all=strays or is_moved or settings.needs_sheets_everywhere,
            may_tint=settings.has_see_through,
            lens=lens,
            has_parallax=is_moved or bool(lens),
            masks=range(len(self._still.masks), len(self.sharp[0].masks)),
        )

    def _shot(self, view: str, times: list[float], *, is_draft: bool = False) -> Shot:
        moments = tuple(self._moments[time][view] for time in times)
        return replace(self._still, moments=moments, lens=None if is_draft else self._lenses[view])

    def _moves(self, depsgraph: bpy.types.Depsgraph, *objects: bpy.types.Object) -> bool:
        """Say whether the engine follows these objects. One without motion blur stays where the frame has it."""
        return not self._shutter_time or cameras.has_motion_blur(depsgraph, *objects)

    def _read_moment(self, depsgraph: bpy.types.Depsgraph, moved: dict[Hashable, Pose]) -> dict[str, Moment]:
        """Return this moment in each view. The poses are the frame's own, but for those in `moved`."""
        poses = [moved.get(key, pose) for key, pose in self._poses.items()]
        matrices = np.reshape([matrix for matrix, _ in poses], (-1, 4, 4))
        bends = tuple(bend for _, bend in poses[: len(self.placements)])
        time, moments = depsgraph.scene.frame_float, {}
        for view, original in self._cameras.items():
            camera = original.evaluated_get(depsgraph)
            if not self.placements:  # so that no camera is refused
                projection: Projection = cameras.planar(depsgraph, camera, self._size)
            elif time == self._time or self._moves(depsgraph, camera):
                projection = cameras.view(depsgraph, camera, self._size, view)
            else:
                projection = self._moments[self._time][view].camera
            moments[view] = Moment(projection, matrices, time, bends if any(bends) or self._is_bent else ())
        return moments


def _masks(found: ShotContents, settings: MergeSettings) -> tuple[list[set[int]], range]:
    """Return the placements in each mask, and which of the masks are the binary digits of a placement's number."""
    masks = [found.masks.get(name, set()) for name in settings.scan_passes if name.startswith(passes.MASK)]
    count = len(found.placements)
    needs_numbers = passes.INDEX in settings.surface_passes or (count and "Vector" in settings.surface_passes)
    digits = range((count - 1).bit_length() if needs_numbers else 0)
    by_digit = [{number for number in range(count) if number >> digit & 1} for digit in digits]
    return masks + by_digit, range(len(masks), len(masks) + len(digits))


def _mist(depsgraph: bpy.types.Depsgraph) -> tuple[float, float, float]:
    """Return `SurfacePasses.mist`."""
    if not (world := depsgraph.view_layer_eval.world_override or depsgraph.scene_eval.world):
        return 0.0, 100.0, 1.0
    return world.mist_settings.start, world.mist_settings.depth, MIST_POWERS[world.mist_settings.falloff]
