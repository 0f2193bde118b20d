"""The worker's side: one job at a time, until the other end of the connection closes."""

import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

import numpy as np

from ..draw.frame import render
from ..draw.placement import Placement
from ..formats import read_nodes
from ..formats.errors import dropped_notes
from ..formats.reader import Reader
from ..lod.scan import Scan
from ..splats import Floats, SplatFileError
from ..warm import warm_up
from .export import export
from .jobs import Answer, Draw, Drawn, Export, Failed, Job, Open, Opened, Progress, Ready, Release, Source
from .library import Library

FLOATER = 3.0  # a point this many times as far out as nine in ten are is left out of a scan's outline


def serve(connection: Connection) -> None:
    def report(text: str) -> None:
        connection.send(Progress(text))

    library = Library(report)
    with suppress(EOFError, ConnectionError):
        warm_up(lambda done, total: report(f"Preparing the renderer, {100 * done // total}%"))
        connection.send(Ready())
        while True:
            connection.send(_answer(connection.recv(), library, report))


def _answer(job: Job, library: Library, report: Callable[[str], None]) -> Answer | Failed:
    try:
        match job:
            case Open():
                return _open(job, library)
            case Draw():
                return _draw(job, library)
            case Export():
                return export(job, report)
            case Release():
                library.release(job.keep)
                return None
    except SplatFileError as error:
        return Failed(str(error))
    except Exception as error:  # noqa: BLE001 - the caller is told, and the loaded scans are kept
        traceback.print_exc()
        return Failed(f"{type(error).__name__}: {error}")


def _open(job: Open, library: Library) -> Opened:
    nodes, reader = read_nodes(job.path), Reader()
    meshes: list[int | None] = [node.mesh for node in nodes if node.mesh is not None] or [None]
    scans = {mesh: library.scan(Source(job.path, mesh, job.degree), reader) for mesh in meshes}
    return Opened(
        nodes,
        {mesh: _outline(scan, job.samples) for mesh, scan in scans.items()},
        scans[meshes[0]].up,
        sum(scan.count for scan in scans.values()),
        dropped_notes(job.path, sum(scan.dropped for scan in scans.values())),
    )


def _outline(scan: Scan, samples: int) -> Floats:
    points = np.random.default_rng(0).permutation(np.unique(scan.sample(samples), axis=0))
    reach = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    near: Floats = points[reach <= FLOATER * np.percentile(reach, 90)]
    return near


def _draw(job: Draw, library: Library) -> Drawn:
    scans, problems, reader = {}, [], Reader()
    for source in dict.fromkeys(placed.source for placed in job.placements):
        try:
            scans[source] = library.scan(source, reader)
        except SplatFileError as error:
            problems.append(str(error))
    start = time.perf_counter()
    frame = render(
        [Placement(scans[placed.source], placed.matrix) for placed in job.placements if placed.source in scans],
        job.camera,
        job.options,
        limit=job.limit.array if job.limit else None,
        out=None if job.options.layers else job.out.array,
    )
    if job.options.layers:
        job.out.array[...] = frame.layers
    return Drawn(frame.drawn, time.perf_counter() - start, tuple(dict.fromkeys(problems)))
