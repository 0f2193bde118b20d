"""The caller's side. It starts no thread: replies arrive when `poll` or `wait` is called."""

import multiprocessing
import sys
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..runtime.atomic_files import private_temp_folder, sweep
from .jobs.base import Answer, Job
from .lane import Lane
from .process import Process
from .protocol import CANCELLED, WorkerError
from .shared_arrays import SharedArray, unmap

_LOG_LENGTH = 8000  # characters


class Worker:
    """A second process that runs jobs in two lanes, so that a slow one in the background holds up no frame.

    The process starts with the first job, and again with the first job after a crash. Any thread may call.
    """

    def __init__(self, folder: Path | None = None) -> None:
        """`folder` is for shared arrays, and is removed if this process is killed. By default one is made."""
        self._closing = ExitStack()
        self.folder = folder or self._closing.enter_context(private_temp_folder())
        self.environment: Mapping[str, str] = {}  # if it changes, an idle process is started again
        self.log = ""  # the last of what its processes have written to their standard error
        self._started_with: dict[str, str] = {}
        self._lock = threading.RLock()
        self._process: Process | None = None
        self._lanes: list[Lane] = []  # the foreground and the background, while there is a process

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def busy(self) -> bool:
        return any(lane.jobs for lane in self._lanes)

    @property
    def progress(self) -> str:
        """What a slow job is doing. One in the background comes first, since the user has asked for it."""
        return next((lane.progress for lane in reversed(self._lanes) if lane.progress), "")

    def share(self, name: str, shape: tuple[int, ...]) -> SharedArray:
        """Allocate an array for jobs to read or fill. Arrays of one name use the same memory."""
        try:
            return SharedArray(self.folder / name, shape).allocate()
        except OSError as error:
            message = f"The temporary folder {self.folder.parent} cannot hold a frame of this size: {error.strerror}."
            raise WorkerError(message) from error

    def submit(self, job: Job[Answer], *, background: bool = False) -> Future[Answer]:
        """Queue a job. One in the background runs beside those in the foreground."""
        future: Future[Answer] = Future()
        future.set_running_or_notify_cancel()  # from here on only `cancel` stops it
        with self._lock:
            if self._process and self._process.has_ended:
                self.poll()  # it may have answered first
                self._stop_crashed()
            if self.environment != self._started_with and not self.busy:
                self._stop("")
            try:
                self._process = self._process or self._start()
            except OSError as error:
                future.set_exception(WorkerError(f"The renderer could not be started: {error}."))
                return future
            foreground_lane, background_lane = self._lanes
            (background_lane if background else foreground_lane).jobs[future] = job
            self.poll()
        return future

    def cancel(self, *futures: Future[Any]) -> None:
        """Stop these jobs, or all. Each then fails with Cancelled, unless it is past its last report of progress."""
        with self._lock:
            for lane in self._lanes:
                lane.cancel(futures or list(lane.jobs))
            if not self.busy and not any(lane.ready for lane in self._lanes):  # compiling is all that is left
                self._stop(CANCELLED)

    def poll(self) -> None:
        """Take in the replies that have come, and hand over the next jobs. Does not wait."""
        with self._lock:
            alive = [lane.poll() for lane in self._lanes]  # both, since one may have answered before the other crashed
            self._pass_on_errors()
            if not all(alive):
                self._stop_crashed()

    def wait(self, future: Future[Answer]) -> Answer:
        """Block until a job is done, and return its answer. Raises WorkerError."""
        self.wait_for(future)
        return future.result()

    def wait_for(self, *futures: Future[Any]) -> None:
        """Block until some jobs have answered or failed."""
        while not all(future.done() for future in futures):
            self._pause()

    def close(self) -> None:
        """Finish any exports, and then end the process."""
        with self._lock:
            while any(lane.exports for lane in self._lanes):
                self._pause()
            self._stop("The renderer was closed.")
            unmap(self.folder)
            self._closing.close()

    def _pause(self) -> None:
        self.poll()
        time.sleep(0.002)

    def _start(self) -> Process:
        ours, theirs = zip(multiprocessing.Pipe(), multiprocessing.Pipe(), strict=True)
        with theirs[0], theirs[1]:
            process = Process(self.folder, [connection.fileno() for connection in theirs], self.environment)
        self._lanes, self._started_with = [Lane(connection) for connection in ours], dict(self.environment)
        self._lanes[0].progress = "Starting the renderer"
        return process

    def _pass_on_errors(self) -> None:
        if self._process and (errors := self._process.new_errors()):
            self.log = (self.log + errors)[-_LOG_LENGTH:]
            print(errors, end="", file=sys.stderr, flush=True)

    def _stop_crashed(self) -> None:
        if self._process:
            self._process.wait_for_end()
            self._pass_on_errors()
            self._stop(f"The renderer stopped unexpectedly: {self._process.cause(self.log)}.")

    def _stop(self, reason: str) -> None:
        """Kill the process, remove the drafts that it was writing, and fail the jobs that are left."""
        if self._process:
            self._process.kill()
        lanes, self._lanes, self._process = self._lanes, [], None
        for lane in lanes:
            for export in lane.exports:
                sweep(export.path.resolve().parent)
            lane.close(reason)
