"""The shape of the tree: splats ordered so that each node owns one run of them.

Each node cuts its own box into equal cells, as an octree does, which orders the splats along a Morton-like curve. Using
the node's own box instead of one grid for the scan means that a far outlier costs one level, not the grid's precision.
The box has a fourth side, the splats' reach, so that a few large splats do not swell the bounds of many small ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
import os

import numpy as np

from ..jit import Array, inline, kernel
from ..splats import Splats
from ..threads import CORES, in_chunks
from .layout import MOST_CHILDREN

_POINT = np.dtype([("at", "f4", 4), ("row", "u4")])
_REACH = float(os.environ.get("T_REACH", 2.0))  # deviations
_LEAF = int(os.environ.get("T_LEAF", 8))
_TWO = int(os.environ.get("T_TWO", 14))
_THREE = int(os.environ.get("T_THREE", 1000))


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
def _extent(run: Array, axis: int) -> tuple[float, float]:
    low = high = run[0].at[axis]
    for point in run:
        low, high = min(low, point.at[axis]), max(high, point.at[axis])
    return np.float64(low), np.float64(high) - low


@inline
def _grid(run: Array) -> tuple[tuple[float, ...], tuple[float, ...], tuple[int, ...]]:
    """For each side of the box: where it starts, its cells for each unit of length, and how often it is halved."""
    (x, width), (y, height), (z, depth), (r, reach) = _extent(run, 0), _extent(run, 1), _extent(run, 2), _extent(run, 3)
    cuts = 0  # two bits a side
    # Small nodes are cut less, or their leaves would hold a splat or two each.
    for _ in range(1 + (len(run) > _TWO) + (len(run) > _THREE)):
        longest, side = 0.0, 0
        for axis, length in enumerate((width, height, depth, reach)):
            if length / (1 << (cuts >> 2 * axis & 3)) > longest:
                longest, side = length / (1 << (cuts >> 2 * axis & 3)), axis
        cuts += (longest > 0) << 2 * side
    a, b, c, d = cuts & 3, cuts >> 2 & 3, cuts >> 4 & 3, cuts >> 6
    return (x, y, z, r), (_density(width, a), _density(height, b), _density(depth, c), _density(reach, d)), (a, b, c, d)


@inline
def _density(length: float, cuts: int) -> float:
    return (1 << cuts) * (1 - 1e-9) / length if cuts else 0.0


@inline
def _cell(run: Array, i: int, grid: tuple[tuple[float, ...], tuple[float, ...], tuple[int, ...]]) -> int:
    low, density, cuts = grid
    if cuts[0] + cuts[1] + cuts[2] + cuts[3] == 0:  # the splats coincide
        return i * MOST_CHILDREN // len(run)
    cell = 0
    for axis in range(4):
        cell = cell << cuts[axis] | int((run[i].at[axis] - low[axis]) * density[axis])
    return cell & MOST_CHILDREN - 1


@kernel
def _split(
    source: Array, target: Array, starts: Array, counts: Array, cells: Array, children: Array, start: int, stop: int
) -> None:
    """Sort each node's run by cell into `target`, leaving in `cells` where in the run each cell ends."""
    for node in range(start, stop):
        run, sorted_run, ends = source[starts[node] :][: counts[node]], target[starts[node] :], cells[node]
        if len(run) <= _LEAF:
            for i in range(len(run)):
                sorted_run[i] = run[i]
            continue
        grid = _grid(run)
        for i in range(len(run)):
            ends[_cell(run, i, grid)] += 1
        total = 0
        for cell in range(MOST_CHILDREN):
            children[node] += ends[cell] > 0
            ends[cell], total = total, total + ends[cell]
        for i in range(len(run)):
            cell = _cell(run, i, grid)
            sorted_run[ends[cell]] = run[i]
            ends[cell] += 1
