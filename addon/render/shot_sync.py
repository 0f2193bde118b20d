"""Read one frame of one view layer into the `Shot` that the worker draws.

A handler cannot change the time. For motion blur the engine does, so each moment that it visits is noted.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import bpy
import numpy as np
from splatlod.offline.shot import Moment, Shot
from splatlod.worker import Placed

from ..data import aovs, render_settings
from ..sync import cameras, visibility
from ..sync.instances import Instance, keyed, owners
from ..sync.placements import placed_instances

MOST_OF_SHUTTER = 0.75  # an engine may pass the frame itself midway, but has then been through no more than half


class ShotSync:
    """A frame's scans, holdouts and camera, and where they were at each moment so far."""

    def __init__(self, depsgraph: bpy.types.Depsgraph, size: tuple[int, int], mask_names: Sequence[str]) -> None:
        scene, layer = depsgraph.scene_eval, depsgraph.view_layer
        self._size, self._time = size, depsgraph.scene.frame_float
        self._camera = scene.camera.original  # a marker may change the scene's while the shutter is open
        camera = self._camera.evaluated_get(depsgraph)
        self.clip_end = cameras.clip_end(camera)

        self._matrices, placements, holdouts, held_out = {}, [], [], set()
        members = {name: set[int]() for name in mask_names}
        triangles: dict[tuple[int, bool], Any] = {}  # shared by the instances of a mesh
        for number, (key, instance, placed) in enumerate(_scans_and_holdouts(depsgraph)):
            self._matrices[key] = _matrix(instance, placed)
            if placed:
                placements.append(placed)
                if visibility.is_held_out(instance, layer):
                    held_out.add(number)
                for name in members.keys() & map(aovs.mask_name, owners(instance)):
                    members[name].add(number)
            else:
                mesh = instance.object.data.as_pointer(), visibility.is_held_out(instance, layer)
                if mesh not in triangles:
                    triangles[mesh] = visibility.holdout_triangles(instance, layer)
                holdouts.append(triangles[mesh])
        self.placements: tuple[Placed, ...] = tuple(placements)

        self._shutter_time = cameras.shutter_time(depsgraph) if placements else 0.0
        still = Moment(cameras.view(depsgraph, camera, size), self._stacked({}), self._time)
        self._moments = {self._time: still}
        curve = cameras.shutter_curve(scene) if self._shutter_time else Shot.shutter
        lens, samples = cameras.lens(scene, camera), render_settings.of(scene).blur_samples
        masks = tuple(map(frozenset, members.values()))
        self._still = Shot((still,), curve, lens, samples, tuple(holdouts), frozenset(held_out), masks)

    def first_shot(self) -> Shot:
        """Return the shot of the frame's own moment.

        With motion blur this is only a quick draft, so that no turn of events leaves the frame without its scans.
        """
        return replace(self._still, lens=None) if self._shutter_time else self._still

    def add_moment(self, depsgraph: bpy.types.Depsgraph) -> Shot | None:
        """Note another moment. Once the engine is back at the frame, return the shot if it is not the first one."""
        if not self._shutter_time:
            return None
        if (time := depsgraph.scene.frame_float) != self._time:
            self._moments[time] = self._read_moment(depsgraph)
            return None
        if 0 < max(self._moments) - min(self._moments) < MOST_OF_SHUTTER * self._shutter_time:
            return None
        self._shutter_time = 0.0
        if all(moment.same_as(self._moments[self._time]) for moment in self._moments.values()):
            return self._still if self._still.lens else None
        return replace(self._still, moments=tuple(self._moments[time] for time in sorted(self._moments)))

    def _read_moment(self, depsgraph: bpy.types.Depsgraph) -> Moment:
        """Return where things are now. Those without motion blur stay where they are at the frame itself."""
        moved = {
            key: _matrix(instance, placed)
            for key, instance, placed in _scans_and_holdouts(depsgraph)
            if cameras.has_motion_blur(depsgraph, *owners(instance))
        }
        camera = self._camera.evaluated_get(depsgraph)
        blurs = cameras.has_motion_blur(depsgraph, camera)
        view = cameras.view(depsgraph, camera, self._size) if blurs else self._moments[self._time].camera
        return Moment(view, self._stacked(moved), depsgraph.scene.frame_float)

    def _stacked(self, moved: dict[Hashable, Any]) -> Any:
        """Return `Moment.matrices`: the frame's own, but for those in `moved`."""
        return np.reshape([moved.get(key, matrix) for key, matrix in self._matrices.items()], (-1, 4, 4))


def _scans_and_holdouts(depsgraph: bpy.types.Depsgraph) -> Iterator[tuple[Hashable, Instance, Placed | None]]:
    """Yield the scans and then the holdout meshes, each with a key that it keeps from one moment to the next."""
    scans = placed_instances(depsgraph, partial(visibility.is_camera_visible, layer=depsgraph.view_layer))
    return keyed(chain(scans, ((mesh, None) for mesh in visibility.holdout_meshes(depsgraph))))


def _matrix(instance: Instance, placed: Placed | None) -> Any:
    return placed.matrix if placed else np.array(instance.matrix_world)
