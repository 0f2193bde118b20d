"""Find the groups of splats that lie in the same or neighbouring cells of a grid, by union-find. Needs Numba."""

from typing import NamedTuple

import numpy as np

from ..runtime.jit import Array, inline, kernel
from ..splats import Floats, sample
from .grid import STEPS, cell_keys

_LEAST_GAP = 0.01  # of the radius that holds half the scan: a speck so near to the rest is taken for detail
# From a cell's key to the middles of the nine rows of three cells around it. The last five do not come before it.
AROUND = np.array([STEPS @ (x, y, 0) for x in (-1, 0, 1) for y in (-1, 0, 1)])


class ByCell(NamedTuple):
    """Some splats, in the order of their cells."""

    keys: Array
    rows: Array


def finest_side(positions: Floats, sizes: Array) -> float:
    """Return the side of the grid: a typical splat's size, or for mere points enough that many share their cell."""
    sampled = sample(positions, 4096).astype(np.float64)
    radius = np.median(np.linalg.norm(sampled - np.median(sampled, axis=0), axis=1))
    side = max(float(np.median(sizes)), _LEAST_GAP * float(radius), 1e-20)
    while side < 1e20 and np.count_nonzero(np.diff(np.sort(cell_keys(positions, side)))) > 0.7 * len(positions):
        side *= 2**0.5
    return side


def by_cell(positions: Floats, rows: Array, side: float) -> ByCell:
    """Sort these rows by their cells in a grid of this side."""
    keys = cell_keys(positions.take(rows, axis=0), side)
    order = keys.argsort()
    return ByCell(keys[order], rows[order])


def groups_of(keys: Array) -> Array:
    """Return, for each of the splats in these cells, the first of its group."""
    order, parents = keys.argsort(), np.arange(len(keys))
    _join_neighbours(ByCell(keys[order], order), AROUND[4:], parents)
    flatten(parents)
    return parents


@inline
def neighbour_run(keys: Array, key: int, first: int) -> tuple[int, int]:
    """Return the run of keys within one of this, which starts no sooner than `first`."""
    while first < len(keys) and keys[first] < key - 1:
        first += 1
    last = first
    while last < len(keys) and keys[last] <= key + 1:
        last += 1
    return first, last


@kernel
def _join_neighbours(splats: ByCell, steps: Array, parents: Array) -> None:
    """Join the splats of the same or neighbouring cells. It leaves one splat of each cell at the front of `splats`."""
    (keys, rows), cells = splats, 1
    for i in range(1, len(keys)):
        if keys[i] == keys[cells - 1]:
            union(parents, rows[i], rows[cells - 1])
        else:
            keys[cells], rows[cells] = keys[i], rows[i]
            cells += 1
    for step in steps:
        first = 0
        for i in range(cells):
            first, last = neighbour_run(keys[:cells], keys[i] + step, first)
            for j in range(first, last):
                union(parents, rows[i], rows[j])


@inline
def union(parents: Array, a: int, b: int) -> None:
    """Join the groups of two splats, by Rem's algorithm."""
    while parents[a] != parents[b]:
        if parents[a] < parents[b]:
            a, b = b, a
        above, parents[a] = parents[a], parents[b]
        a = above


@kernel
def flatten(parents: Array) -> None:
    """Make each splat's parent the first of its group."""
    for row in range(len(parents)):
        parents[row] = parents[parents[row]]
