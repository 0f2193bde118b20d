"""The worker's side: one job at a time, until the other end of the connection closes."""

import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

from ..splats import SplatFileError
from ..warm import warm_up
from .jobs import Answer, Failed, Job, Progress, Ready
from .library import Library


def serve(connection: Connection) -> None:
    def report(text: str) -> None:
        connection.send(Progress(text))

    library = Library(report)
    with suppress(EOFError, ConnectionError):
        warm_up(lambda done, total: report(f"Preparing the renderer, {100 * done // total}%"))
        connection.send(Ready())
        while True:
            connection.send(_answer(connection.recv(), library))


def _answer(job: Job[Answer], library: Library) -> Answer | Failed:
    try:
        return job.run(library)
    except SplatFileError as error:
        return Failed(str(error))
    except Exception as error:  # noqa: BLE001 - the caller is told, and the loaded scans are kept
        traceback.print_exc()
        return Failed(f"{type(error).__name__}: {error}")
