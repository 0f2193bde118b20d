"""Find the boxes that hold all the CG that a camera may see."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import bpy
import numpy as np
from splatlod.maths.points import box_of, corners_of, moved
from splatlod.splats import Doubles

from ..data import shown_scans
from . import materials, visibility
from .instances import is_seen


def read(depsgraph: bpy.types.Depsgraph, is_users: Callable[[bpy.types.Object], bool]) -> tuple[Doubles, bool]:
    """Return their (N, 2, 3) least and greatest corners, and whether any CG may lie outside them."""
    layer, matrices, corners = depsgraph.view_layer, defaultdict(list), {}
    strays = materials.has_volume(layer.world_override or depsgraph.scene.world)
    for instance in depsgraph.object_instances:
        obj = instance.object
        if not (is_seen(obj) and visibility.is_camera_visible(instance, layer) and is_users(obj)):
            continue
        if (key := obj.data.as_pointer()) not in corners:
            corners[key] = _corners(obj)
            strays |= any(materials.is_displaced(slot.material) for slot in obj.material_slots)
        strays |= any(system.settings.render_type == "PATH" for system in obj.particle_systems)  # hair
        if len(corners[key]) and instance.show_self:
            matrices[key].append(np.array(instance.matrix_world))
    boxes = [box_of(moved(corners[key], np.array(found))) for key, found in matrices.items()]
    return np.asarray(np.nan_to_num(np.concatenate([np.empty((0, 2, 3)), *boxes]), posinf=0, neginf=0)), strays


def _corners(obj: Any) -> Doubles:
    """Return the corners of an object's box. A scan has none."""
    if obj.type == "LIGHT":
        size = max(getattr(obj.data, name, 0.0) for name in ("shadow_soft_size", "size", "size_y"))
        return corners_of(np.outer((-size, size), (1, 1, 1)))
    return np.empty((0, 3)) if shown_scans.is_only_scans(obj) else np.array(obj.bound_box)
