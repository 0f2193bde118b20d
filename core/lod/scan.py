"""A scan that is ready to draw."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..checks import check_finite, check_splats, with_origin
from ..coordinates import Georeference, Point, point
from ..runtime.file_stamps import Stamps, unchanged
from ..runtime.memo import Memo
from ..splats import SAMPLED, SAMPLED_FROM, Array, Axis, Doubles, Floats, Mask, SplatFileError, Splats, sample_by_place
from .forest import Forest, build_forest
from .unpack import as_splats, unpack

BoxTest = Callable[[Doubles, Doubles], Mask]  # picks among boxes, given their middles and half sides (N, 3)


def every_box(middles: Doubles, halves: Doubles) -> Mask:
    return np.ones(len(middles), np.bool_)


class Metadata(NamedTuple):
    """What a scan keeps of its `Splats`, beside the splats."""

    up: Axis
    antialiased: bool
    dropped: int
    origin: Point
    georeference: Georeference
    up_stated: bool


class Scan:
    """Splats with their levels of detail, in the coordinates that their file stores."""

    def __init__(self, forests: list[Forest], metadata: Metadata, stamps: Stamps | None = None) -> None:
        self._forests = forests
        self.stamps = stamps or {}  # of the files that it was read from
        self.up, self.antialiased, self.dropped, origin, (offset, crs), self.up_stated = metadata
        self.origin, self.georeference = point(origin), Georeference(point(offset), crs)  # JSON has made them lists
        self.uid = os.urandom(8).hex()  # names it to other processes
        self.bent = Memo(lifetime=2)  # its bent forms, each of which takes as much memory again
        self.path: Path | None = None  # of the file that `load` read
        self.reopen: Callable[[], Scan] | None = None  # loads it again, in any process

    def __repr__(self) -> str:
        name, memory = f" {self.path.name!r}" if self.path else "", f"{self.nbytes / 1e6:,.1f} MB loaded"
        return f"<Scan{name}: {self.count:,} splats, degree {self.degree}, up {self.up}, {memory}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle a reference to its file, or else its splats."""
        if self.reopen and unchanged(self.stamps):
            return _reopened, (self.reopen, metadata_of(self))
        if type(self) is not Scan:
            raise SplatFileError(f"{self.path} has changed since it was loaded. Load it again.")
        return Scan, (self._forests, metadata_of(self), self.stamps)

    @property
    def forests(self) -> list[Forest]:
        """The forests that, between them, hold each part of the scan once."""
        return self._forests

    def finest(self, wanted: BoxTest = every_box) -> Iterator[Forest]:
        """Yield forests of the original splats: at least of those in the boxes that are wanted."""
        yield from self._forests

    @property
    def loaded(self) -> list[Forest]:
        """All the forests that are in memory, whatever their level."""
        return self._forests

    @property
    def count(self) -> int:
        """The number of original splats."""
        return sum(len(forest.originals) for forest in self._forests)

    @property
    def degree(self) -> int:
        return max(forest.degree for forest in self._forests)

    @property
    def nbytes(self) -> int:
        return sum(forest.nbytes for forest in self.loaded)

    @property
    def largest_deviation(self) -> float:
        extents = np.concatenate([forest.tables.nodes["extents"][forest.roots] for forest in self._forests])
        return float(extents[:, 2:].copy().view(np.float32).max(initial=0))

    def sample(self, count: int) -> Floats:
        """Return the positions of up to `count` splats, taken evenly from all parts, and measured from `origin`."""
        return _evenly([forest.originals["centre"] for forest in self._forests], count)

    def sample_splats(self, count: int = SAMPLED) -> Splats:
        """Return up to `count` splats from all parts, without their view-dependent colour."""
        rows = _even_rows([len(forest.originals) for forest in self._forests], SAMPLED_FROM)
        owners = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        picks = sample_by_place(self.sample(SAMPLED_FROM), count)
        owners, picked = owners[picks], np.concatenate(rows)[picks]
        parts = [unpack(f, len(f.tables.nodes) + picked[owners == n]) for n, f in enumerate(self._forests)]
        return replace(as_splats(np.concatenate(parts)), **metadata_of(self)._asdict())

    def leaf_size(self, level: int) -> float:
        """Return the size of a typical leaf in the forests of a level."""
        return self.typical_leaf

    @cached_property
    def typical_leaf(self) -> float:
        """The size of a typical leaf of its forests."""
        sizes = _evenly([forest.tables.nodes["size"] for forest in self._forests], 1001)
        return float(np.median(sizes)) if len(sizes) else 1.0  # three nodes in four are leaves


def _reopened(reopen: Callable[[], Scan], metadata: Metadata) -> Scan:
    """Return a scan that shares the memory of the one that `reopen` gives, but has its own metadata."""
    shared = reopen()
    scan = object.__new__(type(shared))
    vars(scan).update(vars(shared), **metadata._asdict())
    return scan


def _evenly(columns: list[Array], count: int) -> Floats:
    """Return up to `count` evenly spaced rows of the columns put end to end."""
    rows = _even_rows(list(map(len, columns)), count)
    return np.concatenate([column[picks] for column, picks in zip(columns, rows, strict=True)])


def _even_rows(lengths: list[int], count: int) -> list[Array]:
    """Return which rows `_evenly` takes from each column, given their lengths."""
    starts = np.cumsum([0, *lengths])
    picks = np.linspace(0, starts[-1] - 1, min(count, starts[-1])).astype(np.int64)
    shares = np.split(picks, np.searchsorted(picks, starts[1:-1]))
    return [rows - start for rows, start in zip(shares, starts, strict=False)]


def metadata_of(source: Splats | Scan) -> Metadata:
    return Metadata(source.up, source.antialiased, source.dropped, source.origin, source.georeference, source.up_stated)


def joined(cells: list[Scan], stamps: Stamps) -> Scan:
    """Return one scan that has the forests of several parts of a file."""
    metadata = metadata_of(cells[0])._replace(dropped=sum(cell.dropped for cell in cells))
    return Scan([forest for cell in cells for forest in cell.forests], metadata, dict(stamps))


def build(splats: Splats, threads: int | None = None) -> Scan:
    """Give splats their levels of detail. The result does not depend on `threads`."""
    check_splats(splats)
    check_finite(splats)
    return build_unchecked(with_origin(splats), threads)


def build_unchecked(splats: Splats, threads: int | None = None) -> Scan:
    """Build splats that a reader has put in range."""
    return Scan([build_forest(splats, threads=threads)], metadata_of(splats))
