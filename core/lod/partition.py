"""The shape of the tree: splats ordered so that each node owns one run of them.

Each node cuts its own box into equal cells, as an octree does, which orders the splats along a Morton-like curve. Using
the node's own box instead of one grid for the scan means that a far outlier costs one level, not the grid's precision.
The box has a fourth side, the splats' reach, so that a few large splats do not swell the bounds of many small ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem

from ..jit import Array, inline, kernel
from ..splats import Splats
from ..threads import CORES, in_chunks
from .layout import MOST_CHILDREN

_POINT = np.dtype([("at", "f4", 4), ("row", "u4"), ("cell", "u4")])
_REACH = 1.5  # deviations
_LEAF = 7  # splats that a leaf is filled with, where there is a choice
_FEW = 3 * _LEAF
_MANY = 1000

Four = tuple[float, float, float, float]


@dataclass(frozen=True)
class Level:
    """The nodes at one depth. Their children, in order, make up the next level."""

    starts: Array  # where each node's run begins
    counts: Array  # how many splats it holds
    children: Array  # 0 for a leaf


def partition(splats: Splats, threads: int | None) -> tuple[Array, list[Level]]:
    """The splats' rows in tree order, and the levels from the root down."""
    points = np.empty((2, len(splats)), _POINT)
    in_chunks(partial(_make_points, splats.positions, splats.scales, points[0]), len(splats), 1 << 16, threads)
    levels = list(_descend(points, threads))
    return points[0]["row"].copy(), levels


def _descend(points: Array, threads: int | None) -> Iterator[Level]:
    source, target = points
    counts = np.array([len(source)] if len(source) else [], np.int64)
    starts = np.zeros_like(counts)
    while len(counts):
        cells = np.zeros((len(counts), MOST_CHILDREN), np.int64)
        children = np.zeros_like(counts)
        task = partial(_split, source, target, starts, counts, cells, children)
        in_chunks(task, len(counts), 1 + len(counts) // (16 * CORES), threads)
        yield Level(starts, counts, children)
        ends = cells[children > 0]
        counts = np.diff(ends, prepend=0)
        starts = (starts[children > 0, None] + ends - counts)[counts > 0]
        counts = counts[counts > 0]
        source, target = target, source


@kernel
def _make_points(positions: Array, scales: Array, points: Array, start: int, stop: int) -> None:
    for i in range(start, stop):
        for axis in range(3):
            points[i].at[axis] = positions[i, axis]
        points[i].at[3] = _REACH * min(max(scales[i, 0], scales[i, 1], scales[i, 2]), 1e30)
        points[i].row = i


@inline
def _box(run: Array) -> tuple[Four, Four]:
    """Where each side starts, and its length."""
    x0, y0, z0, r0 = x1, y1, z1, r1 = run[0].at[0], run[0].at[1], run[0].at[2], run[0].at[3]
    for point in run:
        x, y, z, r = point.at[0], point.at[1], point.at[2], point.at[3]
        x0, y0, z0, r0 = x if x < x0 else x0, y if y < y0 else y0, z if z < z0 else z0, r if r < r0 else r0
        x1, y1, z1, r1 = x if x > x1 else x1, y if y > y1 else y1, z if z > z1 else z1, r if r > r1 else r1
    low = np.float64(x0), np.float64(y0), np.float64(z0), np.float64(r0)
    return low, (x1 - low[0], y1 - low[1], z1 - low[2], r1 - low[3])


@inline
def _longest(sides: Four) -> int:
    longest = max(sides)
    return 0 if sides[0] == longest else 1 if sides[1] == longest else 2 if sides[2] == longest else 3


@inline
def _cut_evenly(run: Array, side: int) -> None:
    """Share a few splats among as few leaves as will hold them. Cells of equal size would leave most half empty."""
    leaves = (len(run) + _LEAF - 1) // _LEAF
    for i, point in enumerate(run):
        rank = 0
        for j, other in enumerate(run):
            rank += (other.at[side] < point.at[side]) | (other.at[side] == point.at[side]) & (j < i)
        point.cell = rank * leaves // len(run)


@inline
def _halve(run: Array, low: Four, sides: Four) -> None:
    """Halve the longest side, two or three times over."""
    cuts, density = (0, 0, 0, 0), (0.0, 0.0, 0.0, 0.0)
    # A surface gives an octree's node four children. Eight would make the steps between low levels too coarse.
    for _ in range(2 + (len(run) > _MANY)):
        side = _longest(sides)
        sides, cuts = tuple_setitem(sides, side, sides[side] / 2), tuple_setitem(cuts, side, cuts[side] + 1)
        density = tuple_setitem(density, side, (1 - 1e-9) / sides[side])
    for point in run:
        cell = 0
        for side in range(4):
            cell = cell << cuts[side] | int((point.at[side] - low[side]) * density[side])
        point.cell = cell & MOST_CHILDREN - 1


@kernel
def _split(
    source: Array, target: Array, starts: Array, counts: Array, cells: Array, children: Array, start: int, stop: int
) -> None:
    """Sort each node's run by cell into `target`, leaving in `cells` where in the run each cell ends."""
    for node in range(start, stop):
        run, sorted_run, ends = source[starts[node] :][: counts[node]], target[starts[node] :], cells[node]
        if len(run) <= MOST_CHILDREN:
            for i in range(len(run)):
                sorted_run[i] = run[i]
            continue
        low, sides = _box(run)
        if len(run) <= _FEW:
            _cut_evenly(run, _longest(sides))
        elif max(sides) > 0:
            _halve(run, low, sides)
        else:  # the splats coincide
            for i, point in enumerate(run):
                point.cell = i * 4 // len(run)
        for point in run:
            ends[point.cell] += 1
        total = 0
        for cell in range(MOST_CHILDREN):
            children[node] += ends[cell] > 0
            ends[cell], total = total, total + ends[cell]
        for point in run:
            sorted_run[np.uint64(ends[point.cell])] = point
            ends[point.cell] += 1
