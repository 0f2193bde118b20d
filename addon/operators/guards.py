"""Take back Edit Mode and Join where they would lose a scan or make it jump. Blender asks nobody beforehand."""

import logging
from typing import Any

import bpy

from .. import hooks, windows
from ..data import edit_settings, scans
from ..data.properties import values_of

EDIT = "To edit its splats, use the sidebar's Splats tab. To bend it in Edit Mode, first give it a shape key."
JOIN = (
    "Only copies of one scan with the same edits can be joined, into the one that holds any crops. "
    "Parent the objects, or export them as one file."
)


class Guard:
    """Watches the depsgraph for a scan that has left Object Mode, or that Join has dropped."""

    def __init__(self) -> None:
        self._joinable = True  # the selection, when last seen
        self._objects = 0  # how many there then were

    def check(self, scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
        objects, done = depsgraph.view_layer.objects, bpy.context.window_manager.operators
        editing = objects.active and objects.active.mode != "OBJECT"
        if bpy.app.background or not (editing or depsgraph.id_type_updated("SCENE")):  # as a new selection is
            return
        selected = [obj for obj in (objects.active, *objects.selected) if obj and obj.type == "MESH"]
        if any(_must_leave(obj, objects.active) for obj in selected):
            hooks.start_timer(_leave_mode)
        joined = len(bpy.data.objects) < self._objects and done and done[-1].bl_idname == "OBJECT_OT_join"
        if joined and not self._joinable:
            hooks.start_timer(_undo_join)
        self._joinable = _can_join(selected)
        self._objects = len(bpy.data.objects)


def _must_leave(obj: Any, active: bpy.types.Object) -> bool:
    """Say whether an object is a scan in a mode that is of no use to it. Weights and shape keys bend one."""
    if obj.mode in ("OBJECT", "WEIGHT_PAINT") or not scans.file_of(obj.data):
        return False
    return not (obj.mode == "EDIT" and obj == active and obj.data.shape_keys)


def _can_join(objects: list[bpy.types.Object]) -> bool:
    """Say whether joining loses no scan and no edit. The result has only the settings of the first object."""
    crops = (crop.object for obj in objects if scans.file_of(obj.data) for crop in edit_settings.of(obj.data).crops)
    if any(empty and empty.parent != objects[0] and empty.parent in objects for empty in crops):
        return False
    meshes = {obj.data for obj in objects}
    return len(meshes) < 2 or len({scans.identity(mesh) and _settings(mesh) for mesh in meshes}) < 2


def _settings(mesh: bpy.types.Mesh) -> object:
    return scans.identity(mesh), scans.settings_of(mesh).degree, values_of(edit_settings.of(mesh))


def _join(operator: Any, *arguments: Any, **options: Any) -> Any:
    """Decline a script's Join that would lose anything, as Blender declines one that it cannot do."""
    objects = (bpy.context.active_object, *bpy.context.selected_editable_objects)
    if _can_join([obj for obj in objects if obj and obj.type == "MESH"]):
        return operator(*arguments, **options)
    logging.getLogger(__name__).warning("Warning: the objects were not joined. %s", JOIN)
    return {"CANCELLED"}


def _leave_mode() -> None:
    for window in bpy.context.window_manager.windows:
        with bpy.context.temp_override(window=window):
            _leave_mode_here(bpy.context.view_layer.objects)


def _leave_mode_here(objects: bpy.types.LayerObjects) -> None:
    """Take the scans of the context's window back to Object Mode."""
    edited = [obj for obj in objects if _must_leave(obj, objects.active)]
    if not (objects.active and edited):
        return
    mode = objects.active.mode
    bpy.ops.object.mode_set(mode="OBJECT")
    if objects.active in edited:
        windows.show_error("The scan stays in Object Mode", EDIT)
        return
    for scan in edited:  # it was only selected along with what the user wants to edit
        scan.select_set(False)
    bpy.ops.object.mode_set(mode=mode)


def _undo_join() -> None:
    with windows.in_first():
        undone = bpy.ops.ed.undo.poll() and bpy.ops.ed.undo()  # type: ignore[call-arg]
        title = "The objects were not joined" if undone else "Joining has dropped a scan, and undo is off"
        windows.show_error(title, JOIN)


def register(undo: hooks.UndoStack) -> None:
    hooks.add_handler(undo, Guard().check, "depsgraph_update_post")
    hooks.wrap_operator(undo, "object", "join", _join)
    undo.callback(hooks.stop_timer, _leave_mode)
    undo.callback(hooks.stop_timer, _undo_join)
