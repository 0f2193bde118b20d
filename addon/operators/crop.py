"""Add and remove a scan's crops."""

import bpy
import numpy as np
from bpy.props import EnumProperty, IntProperty
from numpy.typing import ArrayLike
from splatlod.maths.points import moved
from splatlod.splats import Doubles, Floats

from ..data import edit_settings
from ..sync.edits import resting_to_world
from .base import Result
from .parts import SelectionSearch, take_selection
from .scan_base import ScanOperator, active_scan, add_child, edits_of, select_only

SHAPES = [
    ("CUBE", "Box", "Crop with a box", "MESH_CUBE", 0),
    ("SPHERE", "Sphere", "Crop with a sphere", "MESH_UVSPHERE", 1),
]
SHARES = {"KEEP": 1.1, "REMOVE": 0.25}  # of the scan's size, which a new crop has
ROUND_SELECTION = 1.02  # times its size


class OBJECT_OT_gaussian_splat_add_crop(SelectionSearch):
    """Add an empty that keeps or removes the splats inside it. It starts at any selection, or at the 3D cursor"""

    bl_idname = "object.gaussian_splat_add_crop"
    bl_label = "Add Crop"

    shape: EnumProperty(name="Shape", items=SHAPES)
    mode: EnumProperty(name="Mode", items=edit_settings.MODES, options={"SKIP_SAVE"})

    needs_selection = False

    def execute(self, context: bpy.types.Context) -> Result:
        if edits_of(context).selection:
            return super().execute(context)
        context.view_layer.update()  # for a script that has only just moved the scan
        scan, cursor = active_scan(context), np.array(context.scene.cursor.location)
        middle, half = _box_round([scan.matrix_world @ vertex.co for vertex in scan.data.vertices] or [cursor])
        if self.options.is_invoke and cursor.any() and (abs(cursor - middle) <= SHARES["KEEP"] * half).all():
            self._add(context, scan, cursor, np.full(3, SHARES["REMOVE"] * np.median(half)))
        else:
            self._add(context, scan, middle, SHARES[self.mode] * half)
        return {"FINISHED"}

    def use(self, context: bpy.types.Context, scan: bpy.types.Object, points: Floats) -> None:
        matrix = resting_to_world(scan.evaluated_get(context.evaluated_depsgraph_get()))
        middle, half = _box_round(moved(points, matrix))
        self._add(context, scan, middle, ROUND_SELECTION * half)
        take_selection(scan.data)

    def _add(self, context: bpy.types.Context, scan: bpy.types.Object, middle: Doubles, half: Doubles) -> None:
        empty = bpy.data.objects.new(f"{scan.name} crop", None)
        empty.empty_display_type, empty.show_in_front = self.shape, True
        half = half if self.shape == "CUBE" else np.full(3, half.max())
        empty.location, empty.scale = middle.tolist(), half.tolist()
        add_child(scan, empty)
        crop = edit_settings.of(scan.data).crops.add()
        crop.object, crop.mode = empty, self.mode
        select_only(context, empty)


def _box_round(points: ArrayLike) -> tuple[Doubles, Doubles]:
    """Return the middle and the half sides of a box round some points."""
    low, high = np.min(points, axis=0), np.max(points, axis=0)
    return (low + high) / 2, np.maximum(high - low, 0.05 * max(high - low) or 1) / 2


class OBJECT_OT_gaussian_splat_remove_crop(ScanOperator):
    """Take this crop away. Its empty is deleted if it is the scan's child and nothing else uses it"""

    bl_idname = "object.gaussian_splat_remove_crop"
    bl_label = "Remove Crop"

    index: IntProperty(min=0)

    def execute(self, context: bpy.types.Context) -> Result:
        crops = edit_settings.of((scan := active_scan(context)).data).crops
        if self.index >= len(crops) or crops[self.index].removed:
            return self.refuse(f"The scan has no crop {self.index}.")
        empty, crops[self.index].object = crops[self.index].object, None
        crops[self.index].removed = True
        unused = empty and empty.users <= len(empty.users_collection) and not empty.children
        if unused and empty.parent == scan:
            if empty == context.object:
                select_only(context, scan)
            bpy.data.objects.remove(empty)
        return {"FINISHED"}
