"""The jobs that load scans and free them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...coordinates import Point
from ...formats import Node, read_nodes
from ...formats.common.errors import dropped_notes
from ...formats.reader import Reader
from ...framing import without_floaters
from ...splats import Floats
from ..loaded_scans import LoadedScans
from ..opened import Opened
from ..protocol import ALL_DEGREES, Report, Source
from .base import Job


@dataclass(frozen=True)
class Open(Job[Opened]):
    """Load a file's scans, and keep them for later frames."""

    path: Path
    samples: int
    degree: int = ALL_DEGREES
    origin: Point | None = None  # by default, one near each scan
    offset: Point | None = None  # as a `Source`'s

    def run(self, scans: LoadedScans, report: Report) -> Opened:
        scans.forget_failures()
        nodes, reader = read_nodes(self.path) or [Node("", None, np.eye(4), None, {})], Reader()
        meshes: list[int | None] = [node.mesh for node in nodes if node.mesh is not None] or [None]
        sources = {mesh: Source(self.path, mesh, self.degree, self.origin, self.offset) for mesh in meshes}
        held = {mesh: scans.get_centred(source, report, reader) for mesh, source in sources.items()}
        points = {mesh: _outline(scan.sample(self.samples)) for mesh, (scan, _) in held.items()}
        origins, loaded = {mesh: origin for mesh, (_, origin) in held.items()}, [scan for scan, _ in held.values()]
        notes = dropped_notes(self.path, sum(scan.dropped for scan in loaded))
        first, count = loaded[0], sum(scan.count for scan in loaded)
        return Opened(nodes, points, origins, first.georeference, first.up, count, notes)


def _outline(samples: Floats) -> Floats:
    """Return the distinct positions that are not floaters, shuffled."""
    return np.random.default_rng(0).permutation(without_floaters(np.unique(samples, axis=0)))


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
