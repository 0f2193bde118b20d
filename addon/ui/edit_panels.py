"""The edits' panels, under the scan's own in Properties > Object Data."""

from typing import Any

import bpy
from splatlod.edit.cleaning import without_stale_erasures

from ..data import edit_settings, native_splats
from ..operators import crop, erase
from ..sync import edits
from .widgets import PropertiesPanel


class _EditPanel(PropertiesPanel):
    """A sub-panel that shows some of the active scan's edit settings."""

    bl_context = "data"
    bl_parent_id = "SPLATLOD_PT_scan"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        self.draw_settings(self.layout, edit_settings.of(context.mesh), context)

    def draw_settings(self, layout: Any, settings: Any, context: bpy.types.Context) -> None:
        raise NotImplementedError


class SPLATLOD_PT_level(_EditPanel):
    bl_label = "Level and Scale"

    def draw_settings(self, layout: Any, settings: Any, context: bpy.types.Context) -> None:
        layout.operator("object.gaussian_splat_level")
        layout.operator("object.gaussian_splat_measure")


class SPLATLOD_PT_crop(_EditPanel):
    bl_label = "Crop"

    def draw_settings(self, layout: Any, settings: Any, context: bpy.types.Context) -> None:
        layout.use_property_split = False
        buttons = layout.row(align=True)
        for shape, label, _, icon, _ in crop.SHAPES:
            buttons.operator("object.gaussian_splat_add_crop", text=f"Add {label}", icon=icon).shape = shape
        for index, entry in enumerate(settings.crops):
            if entry.removed:
                continue
            row = layout.row(align=True)
            row.prop(entry, "enabled", text="")
            row.alert = not edits.exists(entry.object)
            row.prop(entry, "object", text="")
            row.prop(entry, "mode", text="")
            row.operator("object.gaussian_splat_remove_crop", text="", icon="X").index = index


class SPLATLOD_PT_clean(_EditPanel):
    bl_label = "Clean"

    def draw_settings(self, layout: Any, settings: Any, context: bpy.types.Context) -> None:
        layout.prop(settings, "least_opacity")
        layout.prop(settings, "use_largest_size")
        size = layout.row()
        size.active = settings.use_largest_size
        size.prop(settings, "largest_size")
        layout.operator("object.gaussian_splat_remove_floaters")
        tools = layout.row(align=True)
        tools.label(text="Erase")
        for shape, label, _ in erase.SHAPES:
            tools.operator("object.gaussian_splat_erase_tool", text=label).shape = shape
        source = edits.source_at(context.mesh, settings, context.scene.frame_current)
        _, problem = without_stale_erasures(edits.cleaning(settings, source), source.path)
        if problem:
            layout.label(text="The file has changed since it was erased", icon="ERROR")
            layout.operator("object.gaussian_splat_keep_erasures")
        if any(erasure.region for erasure in settings.erasures):
            layout.operator("object.gaussian_splat_restore_all")


class SPLATLOD_PT_grade(_EditPanel):
    bl_label = "Grade"

    def draw_settings(self, layout: Any, settings: Any, context: bpy.types.Context) -> None:
        for name in ("exposure", "tint", "saturation", "opacity", "degree", "relight"):
            layout.prop(settings, name)


class SPLATLOD_PT_sequence(_EditPanel):
    bl_label = "Sequence"

    def draw_settings(self, layout: Any, settings: Any, context: bpy.types.Context) -> None:
        layout.operator("object.gaussian_splat_find_sequence")
        if settings.last_number:
            layout.prop(settings, "use_sequence", text="Play")
            column = layout.column()
            column.active = settings.use_sequence
            for name in ("first_number", "last_number", "number_step", "start_frame", "offset", "loop"):
                column.prop(settings, name)


class SPLATLOD_PT_make(_EditPanel):
    bl_label = "Make"

    def draw_settings(self, layout: Any, settings: Any, context: bpy.types.Context) -> None:
        layout.operator("object.gaussian_splat_proxy", text="Proxy Mesh")
        catcher = layout.row()
        catcher.enabled = context.engine == "CYCLES"
        catcher.operator("object.gaussian_splat_proxy", text="Shadow Catcher").catches_shadows = True
        if native_splats.exist():
            layout.operator("object.gaussian_splat_to_points", text="Point Cloud...")
