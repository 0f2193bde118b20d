"""The worker's side: a thread for each lane, which runs one job at a time until the client closes the connection."""

import logging
import threading
from contextlib import suppress
from functools import partial

from ..splats import SplatFileError
from ..warmup import warm_up
from .connection import Connection
from .jobs.base import Answer, Job
from .loaded_scans import LoadedScans
from .protocol import CANCELLED, Cancel, Cancelled, Progress, Ready, Report, WorkerError


class _Stop(BaseException):
    """Stops a job. It is not an Exception, so that the job's own handlers let it through."""


def serve(foreground: Connection, background: Connection) -> None:
    """Compile or load the kernels, and then answer both lanes until the client is gone."""
    scans = LoadedScans()
    thread = threading.Thread(target=_serve_lane, args=(background, scans), daemon=True)
    with suppress(_Stop):  # the client has gone while the kernels were compiled
        warm_up(lambda done, total: _report(foreground, f"Preparing the renderer, {100 * done // total}%"))
        thread.start()
        _serve_lane(foreground, scans)
        thread.join()


def _serve_lane(connection: Connection, scans: LoadedScans) -> None:
    with connection, suppress(EOFError, ConnectionError):  # closed however this ends, so that the client hears of it
        connection.send(Ready())
        while True:
            if not isinstance(job := connection.recv(), Cancel):  # which has stopped its job, or come too late
                connection.send(_answer(job, scans, partial(_report, connection)))


def _report(connection: Connection, text: str) -> None:
    """Send a job's progress, or stop the job if the client has cancelled it or is gone."""
    with suppress(ConnectionError):
        if not connection.poll():  # a busy lane hears of nothing but a Cancel, or of the client's end
            connection.send(Progress(text))
            return
    raise _Stop


def _answer(job: Job[Answer], scans: LoadedScans, report: Report) -> Answer | WorkerError:
    """Run a job, and turn whatever it raises into an error for the caller."""
    try:
        return job.run(scans, report)
    except _Stop:
        return Cancelled(CANCELLED)
    except SplatFileError as error:
        return WorkerError(str(error))
    except OSError as error:
        return WorkerError(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        return WorkerError("There is not enough memory.")
    except Exception as error:  # the caller is told, and the loaded scans are kept
        logging.getLogger(__name__).exception("A job failed.")
        return WorkerError(f"{type(error).__name__}: {error}")
