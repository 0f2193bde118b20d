"""What operators have in common: refusing with a message, and waiting for the worker."""

from concurrent.futures import Future
from pathlib import Path
from typing import Any
from weakref import WeakSet

import bpy
from splatlod.worker import Cancelled, Export, Job, WorkerError

from .. import session, windows
from ..data import scans

Result = set[Any]
UNSAVED: set[Any] = {"HIDDEN", "SKIP_SAVE"}
UNDO: set[Any] = {"UNDO"}
ADJUSTABLE: set[Any] = {"REGISTER", "UNDO"}  # its settings can be changed afterwards, in the redo panel

followed: WeakSet[Future[Any]] = WeakSet()  # the jobs that the user has asked for


class BaseOperator(bpy.types.Operator):
    """An operator that can decline with a message, and go modal with a timer."""

    def refuse(self, message: str) -> Result:
        self.report({"ERROR"}, message)
        return {"CANCELLED"}

    def tell(self, done: str, notes: list[str]) -> None:
        """Report what was done, with any notes, in one message: the status bar shows only the last."""
        self.report({"WARNING" if notes else "INFO"}, " ".join([f"{done}.", *notes]))

    def run_modal(self, context: bpy.types.Context, interval: float) -> Result:
        """Have `modal` called with every event, and with a TIMER event every so many seconds until `end_modal`."""
        self._timer = context.window_manager.event_timer_add(interval, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def end_modal(self, context: bpy.types.Context) -> Result:
        context.window_manager.event_timer_remove(self._timer)
        return {"CANCELLED"}


class WorkerOperator(BaseOperator):
    """Hands jobs to the worker. A window stays usable meanwhile, shows their progress, and takes Esc."""

    interval = 0.05  # seconds between looks at the jobs
    _escaped = False
    _writes = False  # a file, and so after Esc it waits to hear whether the job stopped in time

    def finish(self, context: bpy.types.Context, answer: Any) -> Result:
        """Act on the job's answer."""
        raise NotImplementedError

    def start(self, context: bpy.types.Context, *jobs: Job[Any]) -> Result:
        """Submit jobs and follow them. Those that Blender must wait for do not queue behind the background's."""
        self._writes = any(isinstance(job, Export) for job in jobs)
        return self.follow(context, *(session.worker().submit(job, background=self._is_modal) for job in jobs))

    def follow(self, context: bpy.types.Context, *futures: Future[Any]) -> Result:
        """Have `conclude` called once these jobs are done."""
        self._followed = futures
        if not self._is_modal:
            return self.conclude(context, *futures)
        followed.update(map(session.watch, futures))
        return self.run_modal(context, self.interval)

    def conclude(self, context: bpy.types.Context, *futures: Future[Any]) -> Result:
        """Wait for the one job, and `finish` with its answer or report why it failed."""
        try:
            answer = session.worker().wait(*futures)
        except WorkerError as error:
            return self.refuse(str(error))
        return self.finish(context, answer)

    @property
    def _is_modal(self) -> bool:
        """False for a script and for the redo panel, which expect the result when the call returns."""
        # A repeated operator still counts as invoked, and Blender crashes if it goes modal.
        is_repeated = self.options.is_repeat or self.options.is_repeat_last
        return self.options.is_invoke and not is_repeated and not bpy.app.background

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        """Let events through until the jobs are done. Esc cancels them."""
        if event.type == "ESC" and event.value == "PRESS" and not self._escaped:
            self._escaped = True
            session.worker().cancel(*self._followed)
            return {"RUNNING_MODAL"} if self._writes else self.end_modal(context)
        if event.type == "TIMER" and all(job.done() for job in self._followed):
            ended = self.end_modal(context)
            for editor in "VIEW_3D", "PROPERTIES":  # their panels show what is about to change
                windows.redraw(editor)
            cancelled = all(isinstance(job.exception(), Cancelled) for job in self._followed)
            return ended if cancelled else self.conclude(context, *self._followed)
        return {"PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        if hasattr(self, "_timer"):  # or else the file browser was closed
            if session.started() and not self._writes:
                session.worker().cancel(*self._followed)
            self.end_modal(context)


def absolute(name: str | Path) -> Path:
    """Return a path that Blender gave, which may be relative to the .blend, as an absolute one."""
    return Path(bpy.path.abspath(str(name))).absolute()


def leave_editing(context: bpy.types.Context) -> None:
    """Go to Object Mode."""
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")


def hide(obj: bpy.types.Object) -> None:
    """Hide an object in viewports and in renders."""
    obj.hide_render = True
    obj.hide_set(True)


def add_selected(context: bpy.types.Context, added: list[bpy.types.Object]) -> None:
    """Link new objects into the active collection, and select only them."""
    leave_editing(context)
    for other in list(context.view_layer.objects.selected):
        other.select_set(False)
    collection = context.collection if scans.is_local(context.collection) else context.scene.collection
    for new in added:
        collection.objects.link(new)
        new.select_set(True)
    context.view_layer.objects.active = added[-1]
