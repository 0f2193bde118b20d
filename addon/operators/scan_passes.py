"""Add the AOVs through which a render gives the scans' own passes."""

import bpy

from ..data import scans
from ..data.passes import COLOUR, PLANES, mask_name
from .base import UNDO, Result


class SCENE_OT_gaussian_splat_add_passes(bpy.types.Operator):
    """Give this view layer AOVs with the scans' colour, alpha and depth, and a mask for each scan object"""

    bl_idname = "scene.gaussian_splat_add_passes"
    bl_label = "Add Scan Passes"
    bl_options = UNDO

    def execute(self, context: bpy.types.Context) -> Result:
        aovs = context.view_layer.aovs
        for name in (*PLANES, *(mask_name(obj) for obj in context.view_layer.objects if _shows_scan(obj))):
            if name not in aovs:
                aov = aovs.add()
                aov.name, aov.type = name, "COLOR" if name == COLOUR else "VALUE"
        return {"FINISHED"}


def _shows_scan(obj: bpy.types.Object) -> bool:
    """Say whether an object is a scan, or instances a collection that shows one."""
    members = obj.instance_collection.all_objects if obj.instance_collection else ()
    return bool(scans.file_of(obj.data)) or any(map(_shows_scan, members))
