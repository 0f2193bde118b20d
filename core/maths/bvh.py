"""Build a bounding volume hierarchy whose nodes have a child in each lane of a vector."""

from typing import NamedTuple

import numpy as np

from ..runtime.jit import Array, inline, kernel
from ..runtime.simd import LANES
from ..splats import Floats

FIRST, COUNT, IS_LAST = range(3)  # of a node's links: its children's first row, how many, and whether they are items


class Tree(NamedTuple):
    """Nodes, with the root first."""

    boxes: Floats  # (nodes, 6, LANES): the children's lowest corners, and then their highest
    links: Array  # (nodes, 3) int32


def order_of(centres: Array) -> Array:
    """Return an order of points in which each run of LANES, of LANES squared and so on lies close together."""
    points = np.empty((len(centres), 4), np.float32)
    points[:, :3] = centres
    numbers = points.view(np.int32)[:, 3]
    numbers[:] = np.arange(len(points))
    _sort(points, points.view(np.int32), np.empty((128, 2), np.int64))
    return numbers.copy()


def in_lanes(rows: Array) -> Floats:
    """Return (N, K) rows as (ceil(N / LANES), K, LANES). The spare lanes repeat the last row."""
    padded = np.pad(rows.astype(np.float32, copy=False), [(0, -len(rows) % LANES), (0, 0)], "edge")
    return np.ascontiguousarray(padded.reshape(-1, LANES, rows.shape[1]).transpose(0, 2, 1))


def around(lanes: Floats) -> Floats:
    """Return the (N, 6) box round each vector of boxes."""
    return np.hstack([lanes[:, :3].min(axis=2), lanes[:, 3:].max(axis=2)])


def build(boxes: Array) -> Tree:
    """Return the tree over (N, 6) boxes that are in `order_of` their centres. There is at least one."""
    tiers, counts = [in_lanes(boxes)], [len(boxes)]
    while len(tiers[0]) > 1:
        counts.insert(0, len(tiers[0]))
        tiers.insert(0, in_lanes(around(tiers[0])))
    links, below = [], 0
    for tier, count in zip(tiers, counts, strict=True):
        first, is_last, below = LANES * np.arange(len(tier)), tier is tiers[-1], below + len(tier)
        columns = first + (0 if is_last else below), np.minimum(count - first, LANES), np.full(len(tier), is_last)
        links.append(np.column_stack(columns))
    return Tree(np.concatenate(tiers), np.concatenate(links).astype(np.int32))


@kernel
def _sort(points: Array, bits: Array, stack: Array) -> None:
    """Split the points near the median of their longest side, between whole runs, again and again."""
    stack[0, 0], stack[0, 1], waiting = 0, len(points), 1
    while waiting:
        waiting -= 1
        start, stop, run = stack[waiting, 0], stack[waiting, 1], 1
        while run * LANES < stop - start:
            run *= LANES
        if run > 1:
            middle = start + run * ((stop - start + run - 1) // run // 2)
            _select(points[:, _longest_side(points[start:stop])], bits, start, stop - 1, middle)
            stack[waiting, 1], stack[waiting + 1, 0], stack[waiting + 1, 1] = middle, middle, stop
            waiting += 2


@inline
def _longest_side(points: Array) -> int:
    best, longest = 0, 0.0
    for axis in range(3):
        low = high = points[0, axis]
        for i in range(0, len(points), 1 + len(points) // 64):
            low, high = min(low, points[i, axis]), max(high, points[i, axis])
        if high - low > longest:
            best, longest = axis, high - low
    return best


@inline
def _select(keys: Array, rows: Array, first: int, last: int, place: int) -> None:
    """Reorder rows so that no key before `place` is greater than any from there on, by Hoare's method."""
    while first < last:
        pivot, i, j = keys[place], first, last
        while i <= j:
            while keys[i] < pivot:
                i += 1
            while pivot < keys[j]:
                j -= 1
            if i <= j:
                for column in range(4):
                    rows[i, column], rows[j, column] = rows[j, column], rows[i, column]
                i, j = i + 1, j - 1
        first, last = i if j < place else first, j if place < i else last
