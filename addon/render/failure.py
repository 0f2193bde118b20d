"""Stop a render whose frame fails. Blender ignores a handler's exception, and would write it without its scans."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import bpy
from splatlod.worker import Cancelled, WorkerError

from .. import hooks, windows
from ..sync import cameras
from . import main_thread, temporary_data

TITLE = "Splat LOD cannot render this frame"

_unraised: list["FrameFailed"] = []


class FrameFailed(RuntimeError):
    """A frame could not be given its scans."""


@contextmanager
def raised() -> Iterator[None]:
    """Raise FrameFailed after the block, if a frame has failed during it."""
    before = len(_unraised)
    yield
    if len(_unraised) > before:
        raise _unraised.pop()


def report(error: Exception) -> None:
    """Tell the user why a frame has failed, and stop the render. One that runs beside the interface goes on."""
    if isinstance(error, WorkerError | cameras.Unsupported):
        reason = str(error)
    else:
        logging.getLogger(__name__).exception("A render handler failed.")
        reason = f"{type(error).__name__}: {error}"
    if isinstance(error, Cancelled) and bpy.app.is_job_running("RENDER"):
        return
    print(f"Error: {TITLE}. {reason}", file=sys.stderr, flush=True)
    if bpy.app.is_job_running("RENDER"):  # the last window is the render's
        main_thread.post(lambda: windows.show_error(TITLE, reason, window=bpy.context.window_manager.windows[-1]))
    else:
        _cancel_render()
        _unraised.append(FrameFailed(f"{TITLE}. {reason}"))


class _FailingEngine(bpy.types.RenderEngine):
    bl_idname = bl_label = "SPLAT_LOD_FAILURE"

    def render(self, depsgraph: bpy.types.Depsgraph) -> None:  # type: ignore[override]
        self.report({"ERROR"}, "The render has stopped, as a frame lacks its scans.")


def _cancel_render() -> None:
    """Cancel the render that is under way. Python has no call for that, but when any render fails, all stop.

    Blender then closes a video, removes a placeholder, and ends a job with status 1.
    """
    if not _FailingEngine.is_registered:  # type: ignore[attr-defined]
        bpy.utils.register_class(_FailingEngine)
    scene = bpy.data.scenes.new(temporary_data.NAME)
    scene.camera = bpy.data.objects.new(temporary_data.NAME, None)
    scene.render.engine, scene.render.resolution_percentage = _FailingEngine.bl_idname, 1  # type: ignore[assignment]
    temporary_data.renew_view_layers()
    with suppress(RuntimeError):
        bpy.ops.render.render(scene=scene.name)
    hooks.start_timer(_remove_engine)  # which would now free the engine that is rendering


def _remove_engine() -> None:
    if _FailingEngine.is_registered:  # type: ignore[attr-defined]
        bpy.utils.unregister_class(_FailingEngine)


def register(undo: hooks.UndoStack) -> None:
    undo.callback(_remove_engine)
