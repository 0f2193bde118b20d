"""The active scan's panels, in the viewport's sidebar and in Properties > Object Data."""

from collections.abc import Callable
from typing import Any

import bpy

from .. import hooks
from ..operators.scan_base import active_scan
from . import sections
from .widgets import PropertiesPanel

Draw = Callable[[Any, Any, bpy.types.Context], None]  # fills a layout for a scan
SECTIONS: dict[str, Draw] = {
    "Select": sections.draw_select,
    "Clean": sections.draw_clean,
    "Level and Scale": sections.draw_level,
    "Crop": sections.draw_crop,
    "Grade": sections.draw_grade,
    "Animate": sections.draw_animate,
    "Make": sections.draw_make,
    "Advanced": sections.draw_advanced,
}
SIDEBAR = {"bl_space_type": "VIEW_3D", "bl_region_type": "UI", "bl_category": "Splats"}
PROPERTIES = {"bl_space_type": "PROPERTIES", "bl_region_type": "WINDOW", "bl_context": "data"}


class SPLATLOD_PT_top(PropertiesPanel):
    """An empty parent that lifts the scan's panel above a mesh's many others, as only one without a header can."""

    bl_label = ""
    bl_context = "data"
    bl_options = {"HIDE_HEADER"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(active_scan(context))

    def draw(self, context: bpy.types.Context) -> None:
        pass


class SPLATLOD_PT_import(bpy.types.Panel):
    """What the sidebar shows while no scan is active."""

    bl_label = "Gaussian Splat"
    bl_space_type, bl_region_type, bl_category = SIDEBAR.values()  # type: ignore[assignment]

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return not active_scan(context)

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.label(text="Select a scan, or:")
        self.layout.operator("import_scene.gaussian_splat", text="Import a Scan...", icon="IMPORT")


def _panel(name: str, label: str, fill: Draw, *, is_open: bool, **place: str) -> type[bpy.types.Panel]:
    """Make the class of a panel."""

    def draw(panel: bpy.types.Panel, context: bpy.types.Context) -> None:
        panel.layout.use_property_split = True
        panel.layout.use_property_decorate = context.area.type == "PROPERTIES" and fill is not sections.draw_scan
        fill(panel.layout, active_scan(context), context)

    fields = {"bl_label": label, "bl_options": set() if is_open else {"DEFAULT_CLOSED"}, "draw": draw}
    return type(f"SPLATLOD_PT_{name}", (bpy.types.Panel,), {**fields, **place, "poll": vars(SPLATLOD_PT_top)["poll"]})


def register(undo: hooks.UndoStack) -> None:
    first = "Gaussian Splat", sections.draw_scan
    hooks.add_class(undo, _panel("scan", *first, is_open=True, **PROPERTIES, bl_parent_id="SPLATLOD_PT_top"))
    hooks.add_class(undo, _panel("sidebar", *first, is_open=True, **SIDEBAR))
    for label, fill in SECTIONS.items():
        name = label.split()[0].lower()
        hooks.add_class(undo, _panel(name, label, fill, is_open=False, **PROPERTIES, bl_parent_id="SPLATLOD_PT_scan"))
        hooks.add_class(undo, _panel(f"sidebar_{name}", label, fill, is_open=fill is sections.draw_select, **SIDEBAR))
