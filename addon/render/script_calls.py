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


class _RenderOperator:
    """Behaves as the operator does, but raises the error of a frame that fails."""

    def __init__(self, operator: Any) -> None:
        self._operator = operator

    def __getattr__(self, name: str) -> Any:
        return getattr(self._operator, name)

    def __repr__(self) -> str:
        return repr(self._operator)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        global _layer
        _layer = options.get("layer") or (
            bpy.context.view_layer.name if bpy.context.scene.render.use_single_layer else ""
        )
        if options.get("use_viewport"):
            local_camera.note()
        try:
            with failure.raised():
                return self._operator(*arguments, **options)
        finally:
            if not bpy.app.is_job_running("RENDER"):
                take_layer()


def register(undo: hooks.UndoStack) -> None:
    operators: Any = bpy.ops.render  # a new module each time, unless `bpy.ops` holds one
    operators.render = _RenderOperator(operators.render)
    vars(bpy.ops)["render"] = operators
    undo.callback(vars(bpy.ops).pop, "render")
