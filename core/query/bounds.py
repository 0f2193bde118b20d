"""A box and a sphere that hold every splat."""

import math
from dataclasses import dataclass

import numpy as np

from ..lod.layout import NODE
from ..maths.matrices import Symmetric, Triple
from ..maths.vectors import dot
from ..raster.placement import SceneLike, placements_of
from ..runtime.jit import Array, Record, inline, kernel
from ..runtime.simd import table_at
from ..splats import Doubles
from . import ellipsoids
from .ellipsoids import DEVIATIONS, SearchSpace

_OUTWARD = 1 + 1e-12  # more than all rounding


@dataclass(frozen=True, eq=False)
class Bounds:
    """A box and a sphere in the world. With no splats, `low` is above `high` and the radius is negative."""

    low: Doubles
    high: Doubles
    centre: Doubles
    radius: float


def bounds(scene: SceneLike) -> Bounds:
    """Return the bounds of all original splats, faint, far and cropped ones too. No ray outside them meets any."""
    placements = placements_of(scene)
    finest = {scan: list(scan.finest()) for scan in {placement.scan for placement in placements}}
    forests = [(np.array(item.from_origin[0], float), forest) for item in placements for forest in finest[item.scan]]

    def farthest(point: Array, axes: Array) -> float:
        """Return how far any splat reaches from a point, counting only these axes."""
        best = -1.0
        for matrix, forest in forests:
            measure = np.column_stack([matrix[:3, :3], matrix[:3, 3] - point]) * axes[:, None]
            best = _search(ellipsoids.search_space(forest), measure, best)
        return best * _OUTWARD

    beyond = farthest(np.zeros(3), np.ones(3))
    if beyond < 0:
        return Bounds(np.full(3, np.inf), np.full(3, -np.inf), np.zeros(3), -1.0)
    low = np.array([beyond - farthest(beyond * axis, axis) for axis in np.eye(3)])
    high = np.array([farthest(-beyond * axis, axis) - beyond for axis in np.eye(3)])
    centre = (low + high) / 2
    return Bounds(low, high, centre, farthest(centre, np.ones(3)))


@kernel
def _search(space: SearchSpace, measure: Array, best: float) -> float:
    """Return the greatest length that the affine `measure` gives any point of any splat, if that is over `best`."""
    tables, stack, waiting, _, leaf = space
    nodes = table_at(tables[2], NODE)
    while waiting:
        waiting -= 1
        node = nodes[stack[waiting]]
        if _box_reach(measure, node) <= best:
            continue
        waiting, splats = ellipsoids.open_node(space, node, waiting)
        for i in range(splats):
            variance = _largest_row_sum(measure, ellipsoids.covariance_of(leaf, i))
            best = max(best, _length(measure, ellipsoids.centre_of(leaf, i)) + DEVIATIONS * math.sqrt(variance))
    return best


@inline
def _length(measure: Array, point: Triple) -> float:
    """Return the length that `measure` gives a point."""
    squared = 0.0
    for row in measure:
        squared += (dot(row, point) + row[3]) ** 2
    return math.sqrt(squared)


@inline
def _box_reach(measure: Array, node: Record) -> float:
    """Return a bound on the length that `measure` gives any point of a node's box."""
    half, squared = (ellipsoids.half_side(node, 0), ellipsoids.half_side(node, 1), ellipsoids.half_side(node, 2)), 0.0
    for row in measure:
        squared += (abs(dot(row, node.middle) + row[3]) + dot((abs(row[0]), abs(row[1]), abs(row[2])), half)) ** 2
    return math.sqrt(squared)


@inline
def _largest_row_sum(measure: Array, c: Symmetric) -> float:
    """Return the largest absolute row sum of the measured covariance.

    No variance is greater, whereas the diagonal would miss a slanting long axis.
    """
    largest = 0.0
    for row in measure:
        spread = dot(row, (c[0], c[1], c[2])), dot(row, (c[1], c[3], c[4])), dot(row, (c[2], c[4], c[5]))
        total = abs(dot(spread, measure[0])) + abs(dot(spread, measure[1])) + abs(dot(spread, measure[2]))
        largest = max(largest, total)
    return largest
