"""Point to our mesh from Blender's own Convert and exporters, to which a scan is a mesh with no faces."""

import logging
from functools import partial
from typing import Any

import bpy

from .. import hooks, windows
from ..data import scans

WHERE = "Object > Convert > Mesh from Gaussian Splat"
# The exporters of surfaces, each with its setting for the selection alone.
EXPORTERS = {
    "wm.stl_export": "export_selected_objects",
    "wm.obj_export": "export_selected_objects",
    "export_scene.gltf": "use_selection",
}
_WITH_FACES = {"MESH", "CURVE", "SURFACE", "META", "FONT"}


class FILE_PT_gaussian_splat_hint(bpy.types.Panel):
    """Says in an exporter's file browser that it will leave scans out."""

    bl_space_type, bl_region_type = "FILE_BROWSER", "TOOL_PROPS"
    bl_label, bl_order = "", -1
    bl_options = {"HIDE_HEADER"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        operator = context.space_data.active_operator  # type: ignore[attr-defined]
        setting = operator and EXPORTERS.get(operator.bl_idname.replace("_OT_", ".").lower())
        return bool(setting and _leaves_out_scans(context, getattr(operator.properties, setting)))

    def draw(self, context: bpy.types.Context) -> None:
        box = self.layout.box().column(align=True)
        box.alert = True
        box.label(text="Scans will be left out.", icon="ERROR")
        for line in ("First make a mesh of each, with", "Object > Convert >", "Mesh from Gaussian Splat."):
            box.label(text=line)


class ConvertWatcher:
    """Offers our mesh once the user has chosen Blender's Convert > Mesh for a scan, which only applies modifiers."""

    def __init__(self) -> None:
        self._last = 0  # the address of the latest operator, when last seen

    def check(self, *_: object) -> None:
        done = bpy.context.window_manager.operators
        if done and done[-1].as_pointer() != self._last:
            self._last = done[-1].as_pointer()
            is_convert = done[-1].bl_idname == "OBJECT_OT_convert" and done[-1].properties.target == "MESH"
            if is_convert and _is_scan(bpy.context.view_layer.objects.active):
                hooks.start_timer(_offer_mesh)


def _offer_mesh() -> None:
    with windows.in_first():
        convert = bpy.ops.object.gaussian_splat_to_mesh  # type: ignore[attr-defined]
        if convert.poll():
            convert("INVOKE_DEFAULT", True)


def _is_scan(obj: bpy.types.Object | None) -> bool:
    return bool(obj and scans.file_of(obj.data))


def _leaves_out_scans(context: bpy.types.Context, only_selected: bool) -> bool:
    return any(map(_is_scan, context.selected_objects if only_selected else context.visible_objects))


def _may_have_faces(obj: bpy.types.Object) -> bool:
    return bool(obj.modifiers if _is_scan(obj) else obj.type in _WITH_FACES or obj.is_instancer)


def _convert(operator: Any, *arguments: Any, **options: Any) -> Any:
    """Tell a script that converts a scan to a mesh that it is still a scan."""
    if options.get("target", "MESH") == "MESH" and any(map(_is_scan, bpy.context.selected_objects)):
        _warn("Convert leaves a scan as a scan")
    return operator(*arguments, **options)


def _export(setting: str, operator: Any, *arguments: Any, **options: Any) -> Any:
    """Tell a script that exports scans that they are left out, and decline if the file would hold nothing else."""
    only_selected = options.get(setting, False)
    if "INVOKE_DEFAULT" in arguments or not _leaves_out_scans(bpy.context, only_selected):
        return operator(*arguments, **options)
    _warn("this exporter leaves scans out")
    has_faces = any(map(_may_have_faces, bpy.context.selected_objects if only_selected else bpy.data.objects))
    has_more = has_faces or options.get("export_cameras") or options.get("export_lights")
    return operator(*arguments, **options) if has_more else {"CANCELLED"}


def _warn(what: str) -> None:
    text = "Warning: %s. To make a mesh of one, call bpy.ops.object.gaussian_splat_to_mesh(), or choose %s."
    logging.getLogger(__name__).warning(text, what, WHERE)


def register(undo: hooks.UndoStack) -> None:
    hooks.add_handler(undo, ConvertWatcher().check, "depsgraph_update_post")
    undo.callback(hooks.stop_timer, _offer_mesh)
    hooks.wrap_operator(undo, "object", "convert", _convert)
    for name, setting in EXPORTERS.items():
        category, operator = name.split(".")
        hooks.wrap_operator(undo, category, operator, partial(_export, setting))
