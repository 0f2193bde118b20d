"""A scan that is ready to draw."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..formats import read
from ..simd import locate
from ..splats import Axis, Floats, Splats
from .layout import HIGHEST_DEGREE
from .merge import Tables, merge
from .partition import partition


@dataclass(frozen=True, eq=False)
class Scan:
    """Splats with their levels of detail, in the coordinates that their file stores."""

    tables: Tables
    degree: int
    up: Axis
    antialiased: bool
    dropped: int = 0  # rows of its file that were not finite

    @property
    def count(self) -> int:
        """The number of original splats."""
        return len(self.tables.splats) - len(self.tables.nodes)

    @property
    def nbytes(self) -> int:
        return sum(table.nbytes for table in self.tables)

    @property
    def largest_deviation(self) -> float:
        return float(self.tables.nodes["extents"][:1, 2:].copy().view(np.float32).sum())

    @cached_property
    def locations(self) -> list[tuple[int, int, int]]:
        """Where kernels find the tables."""
        return [locate(table) for table in self.tables]

    def __reduce__(self) -> tuple[object, ...]:
        return Scan, (self.tables, self.degree, self.up, self.antialiased, self.dropped)  # a copy has its own locations

    def sample(self, count: int) -> Floats:
        """The positions of up to `count` splats, taken evenly from all parts of the scan."""
        picks = np.linspace(0, self.count - 1, min(count, self.count)).astype(np.int64)
        positions: Floats = self.tables.splats["centre"][len(self.tables.nodes) + picks]
        return positions


def build(splats: Splats, threads: int | None = None) -> Scan:
    """Give splats their levels of detail. The result does not depend on `threads`."""
    arrays: dict[str, Any] = {
        name: np.require(getattr(splats, name), np.float32, ("C", "A", "W"))  # one kind of array, one compilation
        for name in ("positions", "scales", "rotations", "opacities", "sh")
    }
    splats = replace(splats, **arrays)
    degree = min(splats.degree, HIGHEST_DEGREE)
    tables = merge(splats, degree, *partition(splats, threads), threads)
    return Scan(tables, degree, splats.up, splats.antialiased, splats.dropped)


def load(path: str | os.PathLike[str]) -> Scan:
    """Read a file and build its scan."""
    return build(read(path))
