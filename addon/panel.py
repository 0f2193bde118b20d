"""The scan's panel in Properties > Object Data."""

from contextlib import ExitStack

import bpy

from . import hooks, scans


class SPLATLOD_PT_scan(bpy.types.Panel):
    bl_label = "Gaussian Splat"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_context = "data"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return scans.file_of(context.mesh) is not None

    def draw(self, context: bpy.types.Context) -> None:
        file = scans.file_of(context.mesh)
        row = self.layout.row()
        row.enabled = not file.packed_file
        row.prop(file, "filepath", text="Packed" if file.packed_file else "File")


def register(undo: ExitStack) -> None:
    hooks.add_classes(undo, SPLATLOD_PT_scan)
