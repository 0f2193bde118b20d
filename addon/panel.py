"""The scan's panel in Properties > Object Data."""

from contextlib import ExitStack

import bpy
from mathutils import Matrix

from . import hooks, scans
from .operators import Result


class OBJECT_OT_gaussian_splat_turn_over(bpy.types.Operator):
    """Stand up a scan that arrived upside down, with half a turn about its origin"""

    bl_idname = "object.gaussian_splat_turn_over"
    bl_label = "Turn Over"
    bl_options = {"UNDO"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.object and context.object.is_editable and scans.file_of(context.object.data))

    def execute(self, context: bpy.types.Context) -> Result:
        context.view_layer.update()  # for a script that has only just moved it
        placed = context.object.matrix_world
        turned = Matrix.Diagonal((1, -1, -1, 1)) @ placed
        turned.translation = placed.translation
        context.object.matrix_world = turned
        return {"FINISHED"}


class SPLATLOD_PT_scan(bpy.types.Panel):
    bl_label = "Gaussian Splat"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_context = "data"
    bl_options = {"HIDE_HEADER"}  # puts it above a mesh's many panels  # noqa: RUF012

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return scans.file_of(context.mesh) is not None

    def draw(self, context: bpy.types.Context) -> None:
        file = scans.file_of(context.mesh)
        box = self.layout.box()
        box.label(text=self.bl_label)
        row = box.row()
        row.enabled = not file.packed_file
        row.prop(file, "filepath", text="Packed" if file.packed_file else "File")
        box.prop(scans.settings_of(context.mesh), "degree")
        box.operator(OBJECT_OT_gaussian_splat_turn_over.bl_idname)


def register(undo: ExitStack) -> None:
    hooks.add_classes(undo, OBJECT_OT_gaussian_splat_turn_over, SPLATLOD_PT_scan)
