"""Find the Local Camera that a render looks through. Blender tells it to the engine alone."""

from typing import Any

import bpy

from .. import hooks

_pressed_in = ""  # the name of the Local Camera of the viewport in which F12 was pressed


class RENDER_OT_gaussian_splat_note_camera(bpy.types.Operator):
    """Let the scans be rendered through this viewport's Local Camera"""

    bl_idname = "render.gaussian_splat_note_camera"
    bl_label = "Note the Local Camera"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    def execute(self, context: bpy.types.Context) -> set[Any]:
        note()
        return {"PASS_THROUGH"}


def note() -> None:
    """Note the present viewport's Local Camera, for a render that is about to start beside the interface."""
    global _pressed_in
    _pressed_in = "" if bpy.app.is_job_running("RENDER") else _name_in(bpy.context.space_data)


def take() -> str:
    """Return the name of the Local Camera for the render that is starting, if it has one."""
    global _pressed_in
    name, _pressed_in = _pressed_in, ""
    return name if bpy.app.is_job_running("RENDER") else _name_in(bpy.context.space_data)


def _name_in(space: Any) -> str:
    has_one = isinstance(space, bpy.types.SpaceView3D) and space.use_local_camera and space.camera
    return space.camera.name if has_one else ""


def register(undo: hooks.UndoStack) -> None:
    hooks.add_key(undo, "3D View Generic", RENDER_OT_gaussian_splat_note_camera.bl_idname, "F12", "PRESS")
