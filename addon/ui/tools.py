"""The toolbar's tools that select and erase splats, and the buttons that take them up."""

from typing import Any, NamedTuple

import bpy
from bpy.props import StringProperty
from gpu_extras.presets import draw_circle_2d

from .. import hooks
from ..data.edit_settings import HIDDEN
from ..operators import erase, select
from ..operators.base import Result
from ..operators.scan_base import ScanOperator
from ..operators.strokes import SHAPES, Point

STROKE, AT_POINT = select.VIEW3D_OT_gaussian_splat_select, select.VIEW3D_OT_gaussian_splat_select_at
ERASE = erase.VIEW3D_OT_gaussian_splat_erase
SELECT_ICONS = "ops.sculpt.border_mask", "ops.sculpt.lasso_mask", "ops.generic.select_paint"
POINT_ICONS = "ops.generic.select_circle", "ops.paint.weight_fill", "ops.sculpt.mask_by_color"
ERASE_ICONS = "ops.sculpt.border_hide", "ops.sculpt.lasso_hide", "ops.gpencil.draw.eraser"

Key = tuple[str, dict[str, object], dict[str, Any]]  # as a tool's keymap has it


class Tool(NamedTuple):
    name: str
    label: str
    description: str
    icon: str
    operator: Any
    setting: tuple[str, str]  # of the operator, which tells this tool from its others


def _tools(verb: str, operator: Any, setting: str, items: list[Any], icons: tuple[str, ...]) -> list[Tool]:
    return [
        Tool(f"splat_lod.{verb}_{item.lower()}", label, f"{text}. {operator.__doc__}", icon, operator, (setting, item))
        for (item, label, text), icon in zip(items, icons, strict=True)
    ]


SELECTING = _tools("select", STROKE, "shape", SHAPES, SELECT_ICONS)
SELECTING += _tools("select", AT_POINT, "kind", select.KINDS, POINT_ICONS)
ERASING = _tools("erase", ERASE, "shape", SHAPES, ERASE_ICONS)


def _key(operator: str, key: str, *held: str, **properties: object) -> Key:
    return operator, {"type": key, "value": "PRESS", **dict.fromkeys(held, True)}, {"properties": [*properties.items()]}


def _keys(tool: Tool) -> list[Key]:
    """Return a tool's keymap. While splats are selected, Edit Mode's keys act on them."""
    drag, own = (tool.operator.bl_idname, "LEFTMOUSE"), dict([tool.setting])
    if tool.operator is ERASE:
        return [_key(*drag, **own), _key(*drag, "ctrl", **own, restores=True)]
    ours = "object.gaussian_splat_"
    return [
        _key(*drag, **own),
        _key(*drag, "shift", **own, mode="ADD"),
        _key(*drag, "ctrl", **own, mode="SUBTRACT"),
        _key(*drag, "shift", "ctrl", **own, mode="INTERSECT"),
        _key(f"{ours}select_all", "A", action="SELECT"),
        _key(f"{ours}select_all", "A", "alt", action="DESELECT"),
        _key(f"{ours}select_all", "I", "ctrl", action="INVERT"),
        _key(f"{ours}select_more", "NUMPAD_PLUS", "ctrl"),
        *(_key(f"{ours}delete", key) for key in ("X", "DEL")),
        _key(f"{ours}hide", "H"),
        _key(f"{ours}restore_all", "H", "alt", kind=HIDDEN),
        _key(f"{ours}duplicate", "D", "shift"),
        _key(f"{ours}separate", "P"),
    ]


def _class_of(tool: Tool) -> type[bpy.types.WorkSpaceTool]:
    is_brush, erases = tool.setting[1] == "BRUSH", tool.operator is ERASE

    def draw_settings(context: bpy.types.Context, layout: bpy.types.UILayout, active: Any) -> None:
        settings = active.operator_properties(tool.operator.bl_idname)
        if not erases:
            layout.row().prop(settings, "mode", text="", expand=True, icon_only=True)
        if is_brush:
            layout.prop(settings, "radius")

    def draw_cursor(context: bpy.types.Context, active: Any, point: Point) -> None:
        radius = active.operator_properties(tool.operator.bl_idname).radius
        draw_circle_2d(point, erase.ERASING if erases else select.OUTLINE, radius)

    fields = {
        "bl_space_type": "VIEW_3D",
        "bl_context_mode": "OBJECT",
        "bl_idname": tool.name,
        "bl_label": f"{'Erase' if erases else 'Select'} Splats: {tool.label}",
        "bl_description": tool.description,
        "bl_icon": tool.icon,
        "bl_cursor": "PAINT_CROSS",
        "bl_keymap": tuple(_keys(tool)),
        "draw_settings": draw_settings,
    }
    return type(tool.label, (bpy.types.WorkSpaceTool,), fields | ({"draw_cursor": draw_cursor} if is_brush else {}))


class OBJECT_OT_gaussian_splat_tool(ScanOperator):
    """Take up a tool in the viewport"""

    bl_idname = "object.gaussian_splat_tool"
    bl_label = "Splat Tool"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    name: StringProperty()

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        text = next(tool.description for tool in SELECTING + ERASING if tool.name == properties.name)
        return f"{text}. W goes back to selecting objects"

    def execute(self, context: bpy.types.Context) -> Result:
        areas = (area for area in (context.area, *context.screen.areas) if area and area.type == "VIEW_3D")
        if not (area := next(areas, None)):
            return self.refuse("This tool works in a 3D viewport. Open one.")
        with context.temp_override(area=area):
            bpy.ops.wm.tool_set_by_id(name=self.name)
        area.tag_redraw()
        return {"FINISHED"}


def draw_button(layout: bpy.types.UILayout, tool: Tool, *, shows_use: bool = False) -> None:
    """Add the button that takes up a tool. If it `shows_use`, it is pressed while the tool is in hand."""
    held = shows_use and bpy.context.workspace.tools.from_space_view3d_mode("OBJECT")
    button = layout.operator(
        OBJECT_OT_gaussian_splat_tool.bl_idname, text=tool.label, depress=bool(held and held.idname == tool.name)
    )
    button.name = tool.name


def register(undo: hooks.UndoStack) -> None:
    for group in () if bpy.app.background else (SELECTING, ERASING):
        for before, tool in zip((None, *group), group, strict=False):
            made, is_first = _class_of(tool), tool is SELECTING[0]
            bpy.utils.register_tool(made, after=before and {before.name}, separator=is_first, group=not before)
            undo.callback(bpy.utils.unregister_tool, made)
