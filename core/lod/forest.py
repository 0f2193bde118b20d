"""Trees that share their tables."""

import os
import threading
from dataclasses import dataclass, field

import numpy as np

from ..runtime.memo import Recent
from ..runtime.simd import locate
from ..splats import Array, Splats, for_kernels
from .layout import HIGHEST_DEGREE, Tables, degree_of
from .merge import merge
from .partition import partition

_FINISHED, _PARTIAL = 8, 10  # masks that are kept


class Masks:
    """What `deletion_mask` has worked out for some tables. Each mask takes about a byte a splat."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.finished: Recent[Array] = Recent(_FINISHED)  # by their cleanings
        self.partial: Recent[Array] = Recent(_PARTIAL)  # of the original splats, on the way to those
        self.boxes: Array | None = None  # as `Centres` has them

    def make_room(self, cleanings: int) -> None:
        """Have enough kept for a frame that shows so many parts of the scan."""
        self.finished.room = max(self.finished.room, _FINISHED + 2 * cleanings)


@dataclass(frozen=True, eq=False)
class Forest:
    """Some or all of the trees in one set of tables.

    `replace` gives other trees of the same tables. They share its `uid` and its masks, which describe the tables.
    """

    tables: Tables
    roots: Array  # int32 rows of the roots of its trees; the tables may hold others
    level: int = 0  # of the original splats; above 0 in the coarser chunks of a streamed scan
    uid: str = field(default_factory=lambda: os.urandom(8).hex())  # no other tables have it, even in another process
    masks: Masks = field(default_factory=Masks)
    locations: Array = field(init=False)  # (3, 3) int64, where kernels find the tables

    def __post_init__(self) -> None:
        object.__setattr__(self, "locations", np.array([locate(table) for table in self.tables], np.int64))

    def __reduce__(self) -> tuple[object, ...]:
        return Forest, (self.tables, self.roots, self.level)  # a copy has its own locations

    @property
    def originals(self) -> Array:
        """The rows of the splats that are not merged."""
        return self.tables.splats[len(self.tables.nodes) :]

    @property
    def nbytes(self) -> int:
        return sum(table.nbytes for table in self.tables)

    @property
    def degree(self) -> int:
        return degree_of(self.tables.harmonics.shape[1])


def build_forest(splats: Splats, runs: Array | None = None, threads: int | None = None) -> Forest:
    """Build a tree for each run of splats. `runs` are their lengths, which are positive and sum to all.

    By default there is one run.
    """
    splats = splats.with_arrays(*for_kernels(*splats.arrays))
    counts = np.trim_zeros(np.array([len(splats)] if runs is None else runs, np.uint32))  # no splats make no tree
    tables = merge(splats, min(splats.degree, HIGHEST_DEGREE), *partition(splats, counts, threads), threads)
    return Forest(tables, np.arange(len(counts), dtype=np.int32))
