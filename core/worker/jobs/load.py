"""The jobs that load scans and free them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...coordinates import Point
from ...edit.lattice import points_round
from ...formats import Node, read_nodes
from ...formats.common.errors import dropped_notes
from ...formats.reader import Reader
from ...framing import VIEW_POINTS, without_floaters
from ...splats import Floats
from ..loaded_scans import LoadedScans
from ..opened import Opened
from ..protocol import ALL_DEGREES, Placed, Report, Source
from .base import Job

_SAMPLES = 32768  # of a scan's splats, which are enough to find its thin parts


@dataclass(frozen=True)
class Open(Job[Opened]):
    """Load a file's scans, and keep them for later frames."""

    path: Path
    degree: int = ALL_DEGREES
    origin: Point | None = None  # by default, one near each scan
    offset: Point | None = None  # as a `Source`'s

    def run(self, scans: LoadedScans, report: Report) -> Opened:
        scans.forget_failures()
        nodes, reader = read_nodes(self.path) or [Node("", None, np.eye(4), None, {})], Reader()
        meshes: list[int | None] = [node.mesh for node in nodes if node.mesh is not None] or [None]
        sources = {mesh: Source(self.path, mesh, self.degree, self.origin, self.offset) for mesh in meshes}
        held = {mesh: scans.get_centred(source, report, reader) for mesh, source in sources.items()}
        points = {mesh: _outline(scan.sample(_SAMPLES)) for mesh, (scan, _) in held.items()}
        origins, loaded = {mesh: origin for mesh, (_, origin) in held.items()}, [scan for scan, _ in held.values()]
        notes = dropped_notes(self.path, sum(scan.dropped for scan in loaded))
        first, counts = loaded[0], {mesh: scan.count for mesh, (scan, _) in held.items()}
        sample = replace(first.sample_splats(), origin=origins[meshes[0]])
        shapes = {mesh: without_floaters(scan.sample(-(-VIEW_POINTS // len(held)))) for mesh, (scan, _) in held.items()}
        return Opened(nodes, points, origins, first.georeference, first.up, counts, notes, sample, shapes)


@dataclass(frozen=True)
class Outline(Job[Floats | None]):
    """Return the points that stand for what a look leaves of a scan at rest, or None if that is nothing."""

    placed: Placed

    def run(self, scans: LoadedScans, report: Report) -> Floats | None:
        from ...query.survivors import positions_left

        (placement,) = scans.place_all([self.placed], report)
        look = replace(placement.look, crops=()) if placement.look.bend else placement.look  # those come after it
        positions = positions_left(placement.scan.forests, look, most=_SAMPLES)
        return _outline(positions) if len(positions) else None


def _outline(positions: Floats) -> Floats:
    """Return the points that stand for some positions, less the floaters among them."""
    return points_round(without_floaters(positions))


@dataclass(frozen=True)
class Release(Job[None]):
    """Free every scan but these."""

    keep: frozenset[Source]

    def run(self, scans: LoadedScans, report: Report) -> None:
        scans.keep_only(self.keep)


@dataclass(frozen=True)
class ReadAhead(Job[None]):
    """Begin to load the files that a sequence will soon show, and free those that it has left behind."""

    wanted: tuple[Source, ...]
    passed: tuple[Source, ...]

    def run(self, scans: LoadedScans, report: Report) -> None:
        scans.forget(self.passed)
        scans.prefetch(source for source in self.wanted if source.path.exists())
