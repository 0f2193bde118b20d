"""Own the one worker process, from its first use until the add-on is disabled."""

import signal
import sys
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import bpy
from splatlod.worker import Release, Source, Worker, WorkerError

from . import hooks
from .data import dll_folders, preferences, scan_files, scans, temp_folder
from .windows import redraw

T = TypeVar("T")
Steps = Iterator[Future[Any]]  # a long task, which yields each job that it waits for
POLL_SECONDS = 0.004

paused = False  # the user has stopped the viewports from loading scans
_worker: Worker | None = None
_watched: list[Future[Any]] = []
_shown_progress = ""


def worker() -> Worker:
    """Return the worker, with the environment that the preferences now ask for."""
    global _worker
    _worker = _worker or Worker(temp_folder.path())
    _worker.environment = {"NUMBA_CACHE_DIR": _kernels(), **dll_folders.environment(), **preferences.environment()}
    return _worker


@cache
def _kernels() -> str:
    """Return the folder for compiled kernels. Numba makes it, or uses another if it cannot."""
    return bpy.utils.extension_path_user(preferences.ADDON, path="kernels")


def started() -> bool:
    return _worker is not None


def progress() -> str:
    """Return what a slow job is doing, for the user, or an empty string."""
    return _worker.progress if _worker else ""


def watch(future: Future[T]) -> Future[T]:
    """Poll the worker from a timer until this job is done, and then redraw the viewports."""
    _watched.append(future)
    hooks.start_timer(_poll)
    return future


def keep_only(sources: frozenset[Source]) -> None:
    """Have the worker free every scan but these."""
    if started():
        watch(worker().submit(Release(sources)))


def _let_go_of_closed_file(*_: object) -> None:
    """Free the scans of the .blend that was open before, and the copies of those that it had packed."""
    if started():
        if not worker().busy:  # an export may yet read them
            scan_files.remove_copies()
        release = watch(worker().submit(Release(frozenset(map(scans.source_of, scans.meshes())))))
        if bpy.app.background:  # where no timer runs
            with suppress(WorkerError):
                worker().wait(release)


def pause() -> None:
    """Cancel every job, and stop the viewports from asking for more."""
    global paused
    paused = True
    worker().cancel()


def resume(*_: object) -> None:
    global paused
    paused = False


def close() -> None:
    """End the worker, once it has finished any export, and remove the temporary folder."""
    global _worker
    hooks.stop_timer(_poll)
    _watched.clear()
    if _worker:
        _worker.close()
    _worker = None
    temp_folder.remove()


def _poll() -> float | None:
    """Take in the worker's replies, and redraw what they change."""
    global _shown_progress
    worker().poll()
    waiting = [future for future in _watched if not future.done()]
    if len(waiting) < len(_watched) or progress() != _shown_progress:
        redraw()
    if progress() != _shown_progress:
        _redraw_status_bars()
    _watched[:], _shown_progress = waiting, progress()
    return POLL_SECONDS if waiting else None


def _redraw_status_bars() -> None:
    """Redraw every status bar by setting its text, since Python cannot reach its area."""
    for window in bpy.context.window_manager.windows:
        with bpy.context.temp_override(window=window):
            window.workspace.status_text_set_internal(None)


def register(undo: hooks.UndoStack) -> None:
    if sys.platform != "win32":
        # Otherwise writing to a worker that has just died ends Blender 4.
        undo.callback(signal.signal, signal.SIGPIPE, signal.signal(signal.SIGPIPE, signal.SIG_IGN))
    hooks.add_handler(undo, resume, "load_post")
    hooks.add_handler(undo, _let_go_of_closed_file, "load_post")
    undo.callback(resume)
    undo.callback(close)
