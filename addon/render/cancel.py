"""Let Esc cancel a render's scans. Blender heeds it only between its own steps, and drawing them may be a long one."""

import threading
from concurrent.futures import Future
from typing import Any, TypeVar

import bpy
from splatlod.worker import Job

from .. import session

T = TypeVar("T")
_awaited: list[Future[Any]] = []  # the jobs that a render is blocked on, which Esc cancels


class RENDER_OT_gaussian_splat_escape(bpy.types.Operator):
    """Stop drawing a render's scans when Esc is pressed"""

    bl_idname = "render.gaussian_splat_escape"
    bl_label = "Stop Scans on Esc"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    def execute(self, context: bpy.types.Context) -> set[Any]:
        self._timer = context.window_manager.event_timer_add(0.25, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if not bpy.app.is_job_running("RENDER"):
            self.cancel(context)
            return {"CANCELLED", "PASS_THROUGH"}
        escaped = event.type == "ESC" and event.value == "PRESS" and not (event.shift or event.ctrl or event.alt)
        if escaped and (jobs := [*_awaited]):
            session.worker().cancel(*jobs)
        return {"PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        context.window_manager.event_timer_remove(self._timer)


def listen() -> None:
    """Listen for Esc in every window, for as long as the render lasts."""
    if bpy.app.is_job_running("RENDER"):
        for window in bpy.context.window_manager.windows:
            with bpy.context.temp_override(window=window):
                bpy.ops.render.gaussian_splat_escape()  # type: ignore[attr-defined]


def wait_for(job: Job[T]) -> T:
    """Run a job to its end. Raises Cancelled after Esc."""
    # The main thread must not wait behind an export, nor the viewports behind a window's render.
    future = session.worker().submit(job, background=threading.current_thread() is not threading.main_thread())
    _awaited.append(future)
    try:
        return session.worker().wait(future)
    finally:
        _awaited.remove(future)
