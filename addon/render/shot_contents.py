"""Find the scans and the holdout meshes that a render's camera sees."""

from collections.abc import Hashable, Iterator
from functools import partial
from itertools import chain

import bpy
import numpy as np
from splatlod.look import Bend
from splatlod.splats import Doubles, Floats
from splatlod.worker import Placed

from ..data import passes
from ..sync import cameras, visibility
from ..sync.instances import Instance, keyed, owners, root_of
from ..sync.placements import placed_instances
from .sheet_objects import Owner

Pose = tuple[Doubles, Bend | None]  # a matrix to the world, and any bend before it


class ShotContents:
    """Those of one view layer, at the frame itself. A placement is named by its index."""

    def __init__(self, depsgraph: bpy.types.Depsgraph) -> None:
        self.poses: dict[Hashable, Pose] = {}
        self.placements: list[Placed] = []
        self.indices: list[int] = []
        self.held_out: set[int] = set()
        self.masks: dict[str, set[int]] = {}  # by the name that its pass would have
        self.owners: dict[Hashable, Owner] = {}
        self.members: dict[Hashable, set[int]] = {}  # of each owner
        self.holdouts: list[Floats] = []
        layer, triangles = depsgraph.view_layer, {}  # which the instances of a mesh share
        for key, instance, placed in scans_and_holdouts(depsgraph):
            self.poses[key] = pose_of(instance, placed)
            if placed:
                self._add_scan(depsgraph, instance, placed)
            else:
                mesh = instance.object.data.as_pointer(), visibility.is_held_out(instance, layer)
                if mesh not in triangles:
                    triangles[mesh] = visibility.holdout_triangles(instance, layer)
                self.holdouts.append(triangles[mesh])

    def _add_scan(self, depsgraph: bpy.types.Depsgraph, instance: Instance, placed: Placed) -> None:
        number, root = len(self.placements), root_of(instance)
        self.placements.append(placed)
        self.indices.append(instance.object.pass_index)
        if visibility.is_held_out(instance, depsgraph.view_layer):
            self.held_out.add(number)
        for name in map(passes.mask_name, owners(instance)):
            self.masks.setdefault(name, set()).add(number)
        if (key := (instance.object.name, root)) not in self.owners:
            place = owners(instance)[-1].matrix_world.copy(), cameras.has_motion_blur(depsgraph, *owners(instance))
            self.owners[key] = Owner(instance.object.name, (root.name, root.library and root.library.filepath), *place)
        self.members.setdefault(key, set()).add(number)


def scans_and_holdouts(depsgraph: bpy.types.Depsgraph) -> Iterator[tuple[Hashable, Instance, Placed | None]]:
    """Yield the scans and then the holdout meshes, each with a key that it keeps from one moment to the next."""
    shown = placed_instances(depsgraph, partial(visibility.is_camera_visible, layer=depsgraph.view_layer))
    scans = ((instance, copy.placed) for instance, copy in shown)
    return keyed(chain(scans, ((mesh, None) for mesh in visibility.holdout_meshes(depsgraph))))


def pose_of(instance: Instance, placed: Placed | None) -> Pose:
    return (placed.matrix, placed.look.bend) if placed else (np.array(instance.matrix_world), None)
