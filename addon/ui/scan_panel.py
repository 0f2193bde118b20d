"""The scan's panel in Properties > Object Data."""

import bpy

from ..data import display_settings, scan_files, scans
from .widgets import PropertiesPanel, draw_warning, with_split_properties


class SPLATLOD_PT_top(PropertiesPanel):
    """An empty parent that lifts the scan's panel above a mesh's many others, as only one without a header can."""

    bl_label = ""
    bl_context = "data"
    bl_options = {"HIDE_HEADER"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return scans.file_of(context.mesh) is not None

    def draw(self, context: bpy.types.Context) -> None:
        pass


class SPLATLOD_PT_scan(PropertiesPanel):
    bl_label = "Gaussian Splat"
    bl_context = "data"
    bl_parent_id = "SPLATLOD_PT_top"

    def draw(self, context: bpy.types.Context) -> None:
        layout, file = with_split_properties(self.layout), scans.file_of(context.mesh)
        row = layout.row(align=True)
        path = row.row(align=True)
        path.enabled, path.alert = not file.packed_file, scan_files.is_missing(file)
        path.prop(file, "filepath", text="", icon="PACKAGE" if file.packed_file else "NONE")
        row.operator("object.gaussian_splat_reload", text="", icon="FILE_REFRESH")
        if scan_files.is_missing(file):
            draw_warning(layout, "The file is missing")
            layout.operator("file.find_missing_files", icon="VIEWZOOM")
        layout.prop(scans.settings_of(context.mesh), "degree", text="Degree")
        if context.object:
            settings = display_settings.of(context.object)
            layout.prop(settings, "display")
            levels = layout.column(align=True)
            levels.prop(settings, "finest_level")
            levels.prop(settings, "coarsest_level", text="Coarsest")
            layout.operator("object.gaussian_splat_turn_over")
