"""Stand between scripts and `bpy.ops.render.render`.

Blender tells no handler which view layer a script has asked for, and lets none raise an error in that script.
"""

from typing import Any

import bpy

from .. import hooks
from . import failure, local_camera

_layer = ""


def take_layer() -> str:
    """Return the view layer that a script has asked the render that is starting for, if any."""
    global _layer
    layer, _layer = _layer, ""
    return layer


def _render(operator: Any, *arguments: Any, **options: Any) -> Any:
    """Call the operator, and raise the error of a frame that fails."""
    global _layer
    _layer = options.get("layer") or (bpy.context.view_layer.name if bpy.context.scene.render.use_single_layer else "")
    if options.get("use_viewport"):
        local_camera.note()
    try:
        with failure.raised():
            return operator(*arguments, **options)
    finally:
        if not bpy.app.is_job_running("RENDER"):
            take_layer()


def register(undo: hooks.UndoStack) -> None:
    hooks.wrap_operator(undo, "render", "render", _render)
