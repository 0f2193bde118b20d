"""What import and export have in common."""

from concurrent.futures import Future
from pathlib import Path
from typing import Any

import bpy

from . import session

Result = set[Any]
UNSAVED: set[Any] = {"HIDDEN", "SKIP_SAVE"}


class WorkerOperator(bpy.types.Operator):
    """Hands jobs to the worker. A window stays usable meanwhile, and shows their progress."""

    escapable = False

    def finish(self, context: bpy.types.Context) -> Result:
        """Take the jobs' results, waiting for any that are not done."""
        raise NotImplementedError

    def follow(self, context: bpy.types.Context, jobs: list[Future[Any]]) -> Result:
        if bpy.app.background or not self.options.is_invoke:  # a script expects the result when the call returns
            return self.finish(context)
        self._followed = [session.watch(job) for job in jobs]
        self._timer = context.window_manager.event_timer_add(0.05, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if event.type == "ESC" and self.escapable:
            self.cancel(context)
            return {"CANCELLED"}
        if event.type == "TIMER":
            if all(job.done() for job in self._followed):
                self.cancel(context)
                return self.finish(context)
            context.workspace.status_text_set((session.progress() or self.bl_label) + ". Esc cancels" * self.escapable)
        return {"PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        if not hasattr(self, "_timer"):  # the file browser was closed
            return
        for job in self._followed:
            job.cancel()
        context.window_manager.event_timer_remove(self._timer)
        if context.workspace:
            context.workspace.status_text_set(None)

    def tell(self, done: str, notes: list[str]) -> None:
        """One report, since the status bar shows only the last."""
        self.report({"WARNING" if notes else "INFO"}, " ".join([f"{done}.", *notes]))


def absolute(name: str | Path) -> Path:
    return Path(bpy.path.abspath(str(name))).absolute()


def leave_editing(context: bpy.types.Context) -> None:
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
