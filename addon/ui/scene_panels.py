"""The panels of the scene, with the viewport's budget and figures and Final Render, and of a lamp."""

import bpy
from splatlod.worker import Drawn

from ..data import display_settings, render_settings, scans, sites
from ..viewport import callbacks
from . import status_bar
from .widgets import PropertiesPanel, draw_settings, draw_values, draw_warning


class SPLATLOD_PT_scene(PropertiesPanel):
    bl_label = "Gaussian Splats"
    bl_context = "render"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(scans.meshes())

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, display_settings.of(context.scene)
        layout.use_property_split, layout.use_property_decorate = True, False
        row = layout.row(heading="Budget")
        row.prop(settings, "use_budget", text="")
        number = row.row()
        number.active = settings.use_budget
        number.prop(settings, "budget", text="")
        if site := sites.read(sites.of(context.scene)):
            places = {f"Survey {axis}": f"{value:,.3f}" for axis, value in zip("XYZ", site.offset, strict=True)}
            draw_values(layout, places | ({"System": site.crs} if site.crs else {}))
        if frames := [view.drawn for view in callbacks.every() if view.drawn]:
            _draw_figures(layout, max(frames, key=lambda drawn: drawn.drawn), settings.budget)
        status_bar.draw(self, context)


def _draw_figures(layout: bpy.types.UILayout, drawn: Drawn, budget: int) -> None:
    """Show what the viewport's last frame cost."""
    figures = {
        "Splats": f"{drawn.drawn:,}",
        "Frame Time": f"{1000 * drawn.seconds:.0f} ms",
        "Memory": f"{drawn.nbytes / 2**20:,.0f} MB",
    }
    draw_values(layout, figures)
    if drawn.chosen and drawn.chosen > budget:
        draw_warning(layout, "Over budget", "The coarsest levels", f"have {drawn.chosen:,}")


class SPLATLOD_PT_render(PropertiesPanel):
    bl_label = "Final Render"
    bl_context = "render"
    bl_parent_id = "SPLATLOD_PT_scene"

    def draw(self, context: bpy.types.Context) -> None:
        settings = render_settings.of(context.scene)
        draw_settings(self.layout, settings, "use_reflections", "use_light", "use_shadows", "use_view_transform")
        draw_settings(self.layout, settings, "blur_samples", "panorama_width")
        self.layout.label(text="Panorama Origin:")
        self.layout.prop(settings, "panorama_origin", text="")
        self.layout.operator("scene.gaussian_splat_add_passes")


class SPLATLOD_PT_scene_advanced(PropertiesPanel):
    bl_label = "Advanced"
    bl_context = "render"
    bl_parent_id = "SPLATLOD_PT_scene"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    def draw(self, context: bpy.types.Context) -> None:
        draw_settings(self.layout, display_settings.of(context.scene), "by_distance", "show_levels")


class SPLATLOD_PT_lamp(PropertiesPanel):
    """Shows the lamp's Shadow Catcher setting under a name that says what it means for scans, in EEVEE too."""

    bl_label = "Gaussian Splats"
    bl_context = "data"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.light and context.object and scans.meshes())

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(context.object, "is_shadow_catcher", text="Add Light to Scans", invert_checkbox=True)
