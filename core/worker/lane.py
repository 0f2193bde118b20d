"""One of the client's two connections to the worker, with its queue of jobs."""

from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from .jobs.base import Job
from .jobs.export import Export
from .protocol import CANCELLED, Cancel, Cancelled, Progress, Ready, WorkerError

if TYPE_CHECKING:  # importing it would delay enabling the add-on
    from .connection import Connection


class Lane:
    """Hands its jobs to the worker one at a time, in order."""

    def __init__(self, connection: "Connection") -> None:
        self.ready = False  # the worker has started
        self.progress = ""
        self.jobs: dict[Future[Any], Job[Any]] = {}  # those without an answer, by their futures; the first is next
        self._connection = connection
        self._running: Future[Any] | None = None

    @property
    def exports(self) -> list[Export]:
        """The jobs that are yet to write a file for the user."""
        return [job for job in self.jobs.values() if isinstance(job, Export)]

    def cancel(self, futures: Iterable[Future[Any]]) -> None:
        """Drop these jobs if they are queued here, and ask the worker to stop one that is running."""
        for future in futures:
            if future is self._running:
                with suppress(OSError):  # `poll` finds out that it has died
                    self._connection.send(Cancel())
            elif future in self.jobs:
                self._settle(future, Cancelled(CANCELLED))

    def poll(self) -> bool:
        """Take in the replies that have come, and send the next job. Returns False if the worker has crashed."""
        with suppress(EOFError, OSError):
            while (self._running or not self.ready) and self._connection.poll():
                self._receive(self._connection.recv())
            # Only an idle lane is written to, so a full pipe never holds us up.
            if self.ready and self.jobs and not self._running:
                self._running = next(iter(self.jobs))
                self._connection.send(self.jobs[self._running])
            return True
        return False

    def close(self, reason: str) -> None:
        """Fail every job that has no answer."""
        self._connection.close()
        for future in list(self.jobs):
            self._settle(future, WorkerError(reason))

    def _receive(self, message: object) -> None:
        self.progress = message.text if isinstance(message, Progress) else ""
        if isinstance(message, Ready):
            self.ready = True
        elif self._running and not isinstance(message, Progress):
            answered, self._running = self._running, None
            self._settle(answered, message)

    def _settle(self, future: Future[Any], answer: object) -> None:
        del self.jobs[future]
        if isinstance(answer, WorkerError):
            future.set_exception(answer)
        else:
            future.set_result(answer)
