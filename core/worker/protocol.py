"""The values and messages that pass between the client and the worker, apart from the jobs themselves."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..coordinates import UNREFERENCED, ZERO, Georeference, Point, point
from ..formats.reader import Reader
from ..look import Look
from ..splats import Doubles, Splats

ALL_DEGREES = 4
CANCELLED = "Cancelled."

Report = Callable[[str], None]  # tells the user what a job is doing, and raises if the job has been cancelled


def percent_reporter(doing: str, report: Report) -> Callable[[float], None]:
    """Return a progress callback that reports the share done as a percentage."""
    return lambda share: report(f"{doing}, {share:.0%}")


@dataclass(frozen=True)
class Source:
    """Which splats of which file. Equal sources share their memory."""

    path: Path
    mesh: int | None = None  # of a glTF; None is the whole file
    degree: int = ALL_DEGREES  # the highest that is kept
    origin: Point | None = ZERO  # the place in the file that is to be zero. None leaves it to the reader
    offset: Point | None = None  # of the georeference that `origin` was chosen under, in a survey scan

    def origin_under(self, georeference: Georeference) -> Point | None:
        """Return its origin in a file that may have another offset, as the next of a sequence may."""
        if self.origin and self.offset and any(georeference.offset):
            return point(self.origin + np.subtract(self.offset, georeference.offset))
        return self.origin

    def read(self, reader: Reader) -> Splats:
        """Return its splats, measured from its origin and with no place of their own."""
        splats = reader.read(self.path, self.mesh).limited_to(self.degree)
        origin = self.origin_under(splats.georeference) or splats.origin
        return replace(splats.measured_from(origin), origin=ZERO, georeference=UNREFERENCED)


@dataclass(frozen=True, eq=False)
class Placed:
    """A `Placement` as the caller knows it: with its scan's source in place of the scan."""

    source: Source
    matrix: Doubles  # (4, 4), stored coordinates to a world whose up is +Z
    look: Look = Look()  # noqa: RUF009 (it is frozen)


class Ready:
    """The worker has started, and waits for its first job."""


@dataclass(frozen=True)
class Progress:
    """What the running job is doing."""

    text: str


class Cancel:
    """Asks for the running job to stop at its next report."""


class WorkerError(Exception):
    """A job could not be done. The worker sends it in place of an answer, and its message is fit for the user."""


class Cancelled(WorkerError):
    """A job was stopped by `Worker.cancel`."""
