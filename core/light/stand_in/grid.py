"""The grid of a stand-in: cubes that are fixed in the scan, and halved again and again near the CG."""

from typing import NamedTuple

import numpy as np

from ...maths.points import radii_of
from ...maths.vectors import Vector
from ...runtime.jit import Array, inline, kernel
from ...splats import Doubles

MOST_HALVINGS = 12
_CELLS = 20  # a cell is halved within this many of its sides from an object's middle
_SNAP = 8  # cells, to which those regions are rounded, so that most moves change nothing


class Grid(NamedTuple):
    """Cells of one size, and the boxes in which they are smaller."""

    side: float
    regions: Doubles  # (halvings, boxes, 2, 3). The cells in the boxes of row n are halved n + 1 times


def uniform(side: float) -> Grid:
    return Grid(side, np.empty((0, 0, 2, 3)))


def refined(side: float, least_side: float, boxes: Doubles, coarseness: float) -> Grid:
    """Return the grid that is finer round some boxes, the more so the smaller they are."""
    sides = side / 2.0 ** np.arange(MOST_HALVINGS)[:, None, None]
    margins = _CELLS / coarseness * sides - radii_of(boxes)[:, None]
    low, high = (boxes[:, 0] - margins) / (_SNAP * sides), (boxes[:, 1] + margins) / (_SNAP * sides)
    needed = (margins > 0) & (sides / 2 >= least_side)
    regions = np.stack([np.floor(low + 0.49), np.ceil(high - 0.49)], axis=2) * (_SNAP * sides * needed)[..., None]
    return Grid(side, regions[needed.any(axis=(1, 2))] + 0.0)  # no -0.0, as the bytes name the grid


def sides_at(grid: Grid, points: Array) -> Doubles:
    """Return the side of the cell that each point lies in."""
    sides = np.empty(len(points))
    _sides_at(grid, np.ascontiguousarray(points, np.float32), sides)
    return sides


def least_sides_in(grid: Grid, boxes: Doubles) -> Doubles:
    """Return the side of the smallest cell in each box."""
    low, high = grid.regions[:, :, None, 0], grid.regions[:, :, None, 1]
    overlaps: Array = np.asarray((np.maximum(low, boxes[:, 0]) < np.minimum(high, boxes[:, 1] + 1e-9)).all(axis=3))
    return np.asarray(grid.side / 2.0 ** overlaps.any(axis=1).sum(axis=0))


@inline
def halvings_at(grid: Grid, point: Vector) -> int:
    """Return how many times the cell at a point is halved."""
    for halvings in range(len(grid.regions)):
        inside = False
        for box in grid.regions[halvings]:
            across = box[0, 0] <= point[0] < box[1, 0] and box[0, 1] <= point[1] < box[1, 1]
            if inside := across and box[0, 2] <= point[2] < box[1, 2]:
                break
        if not inside:
            return halvings
    return len(grid.regions)


@kernel
def _sides_at(grid: Grid, points: Array, sides: Array) -> None:
    for i in range(len(points)):
        sides[i] = grid.side / (1 << halvings_at(grid, points[i]))
