"""The worker's side: one job at a time, until the other end of the connection closes."""

import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from ..draw.frame import render
from ..draw.placement import Placement
from ..lod.scan import Scan, load
from ..splats import SplatFileError
from ..warm import warm_up
from .jobs import Draw, Drawn, Failed, Job, Open, Opened, Progress, Ready, Release

FLOATER = 3.0  # a point this many times as far out as nine in ten are is left out of a scan's outline


class Library:
    """Each file is read once, whether that works or not, and again when it changes on disk."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report
        self._entries: dict[Path, tuple[tuple[int, int], Scan | str]] = {}

    def scan(self, path: Path) -> Scan:
        try:
            status = path.stat()
        except OSError as error:
            raise SplatFileError(f"{path}: {error.strerror}. If it has moved, use Find Missing Files.") from error
        stamp = status.st_mtime_ns, status.st_size
        if path not in self._entries or self._entries[path][0] != stamp:
            self._report(f"Loading {path.name}")
            try:
                self._entries[path] = stamp, load(path)
            except SplatFileError as error:
                self._entries[path] = stamp, str(error)
        if isinstance(entry := self._entries[path][1], str):
            raise SplatFileError(entry)
        return entry

    def release(self, keep: frozenset[Path]) -> None:
        self._entries = {path: entry for path, entry in self._entries.items() if path in keep}


def serve(connection: Connection) -> None:
    def report(text: str) -> None:
        connection.send(Progress(text))

    library = Library(report)
    with suppress(EOFError, ConnectionError):
        warm_up(lambda done, total: report(f"Preparing the renderer, {100 * done // total}%"))
        connection.send(Ready())
        while True:
            connection.send(_answer(connection.recv(), library))


def _answer(job: Job, library: Library) -> Opened | Drawn | Failed | None:
    try:
        match job:
            case Open():
                return _open(job, library)
            case Draw():
                return _draw(job, library)
            case Release():
                library.release(job.keep)
                return None
    except SplatFileError as error:
        return Failed(str(error))
    except Exception as error:  # noqa: BLE001 - the caller is told, and the loaded scans are kept
        traceback.print_exc()
        return Failed(f"{type(error).__name__}: {error}")


def _open(job: Open, library: Library) -> Opened:
    scan = library.scan(job.path)
    points = np.random.default_rng(0).permutation(np.unique(scan.sample(job.samples), axis=0))
    if len(points):
        reach = np.linalg.norm(points - np.median(points, axis=0), axis=1)
        points = points[reach <= FLOATER * np.percentile(reach, 90)]
    return Opened(scan.count, scan.up, points)


def _draw(job: Draw, library: Library) -> Drawn:
    scans, problems = {}, []
    for path in dict.fromkeys(placed.path for placed in job.placements):
        try:
            scans[path] = library.scan(path)
        except SplatFileError as error:
            problems.append(str(error))
    start = time.perf_counter()
    frame = render(
        [Placement(scans[placed.path], placed.matrix) for placed in job.placements if placed.path in scans],
        job.camera,
        job.options,
        limit=job.limit.array if job.limit else None,
        out=None if job.options.layers else job.out.array,
    )
    if job.options.layers:
        job.out.array[...] = frame.layers
    return Drawn(frame.drawn, time.perf_counter() - start, tuple(problems))
