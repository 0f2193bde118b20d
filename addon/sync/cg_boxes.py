"""Find the boxes that hold all the CG that a camera may see."""

from collections import defaultdict

import bpy
import numpy as np
from splatlod.light.clusters import box_of, moved
from splatlod.splats import Doubles

from ..data import scans
from . import materials, visibility
from .instances import NOT_SHOWN, Filter


def read(depsgraph: bpy.types.Depsgraph, shown: Filter) -> Doubles | None:
    """Return their (N, 2, 3) least and greatest corners, or None if CG may be anywhere."""
    layer, matrices, corners = depsgraph.view_layer, defaultdict(list), {}
    if materials.has_volume(layer.world_override or depsgraph.scene.world):
        return None
    for instance in depsgraph.object_instances:
        obj = instance.object
        if obj.type in NOT_SHOWN or not (shown(instance) and visibility.is_camera_visible(instance, layer)):
            continue
        if (key := obj.data.as_pointer()) not in corners:
            if _outgrows_its_box(obj):
                return None
            corners[key] = None if obj.type == "MESH" and scans.shown_by(obj) else np.array(obj.bound_box)
        if corners[key] is not None and instance.show_self:
            matrices[key].append(np.array(instance.matrix_world))
    boxes = [box_of(moved(corners[key], np.array(found))) for key, found in matrices.items()]
    return np.asarray(np.nan_to_num(np.concatenate([np.empty((0, 2, 3)), *boxes]), posinf=0, neginf=0))


def _outgrows_its_box(obj: bpy.types.Object) -> bool:
    """Say whether an object has hair particles, or a material that moves its surface."""
    has_hair = any(system.settings.render_type == "PATH" for system in obj.particle_systems)
    return has_hair or any(materials.is_displaced(slot.material) for slot in obj.material_slots)
