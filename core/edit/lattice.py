"""The points that stand for a scan in Blender: the corners of those cells of a coarse grid that hold its splats."""

import numpy as np

from ..maths.points import CORNERS
from ..splats import Array, Floats

MOST_POINTS = 4096
_THINNEST = 0.01  # of the longest side, since points in one plane could not tell how it turns
_MOST_CELLS = 128  # along a side
_PLACES = np.array([1 << 16, 1 << 8, 1])  # of x, y and z in a key


def points_round(positions: Floats) -> Floats:
    """Return the corners of the smallest cells that hold some positions with at most MOST_POINTS, in random order."""
    low, sides = positions.min(axis=0).astype(float), np.ptp(positions.astype(float), axis=0)
    thickened = np.maximum(sides, _THINNEST * (sides.max() or 1.0))
    low, places = low - (thickened - sides) / 2, (positions - low + (thickened - sides) / 2) / thickened

    def corners(longest: int) -> tuple[Array, Array]:
        cells = np.ceil(longest * thickened / thickened.max())
        keys = np.unique(np.minimum(places * cells, cells - 1).astype(np.int32) @ _PLACES)
        return np.unique(keys[:, None] + CORNERS @ _PLACES), cells

    fits, too_many = 1, _MOST_CELLS + 1
    while too_many - fits > 1:
        middle = (fits + too_many) // 2
        fits, too_many = (middle, too_many) if len(corners(middle)[0]) <= MOST_POINTS else (fits, middle)
    keys, cells = corners(fits)
    points = (low + (keys[:, None] // _PLACES & 255) * thickened / cells).astype(np.float32)
    return np.random.default_rng(0).permutation(np.unique(points, axis=0))


def quads_of(points: Floats) -> Array:
    """Return the rows (n, 4) of the points that are the corners of a cell's side. Scattered points have none."""
    lines = [np.unique(axis, return_inverse=True) for axis in points.T]
    if max(len(values) for values, _ in lines) > _MOST_CELLS + 1:
        return np.empty((0, 4), np.int64)
    steps = [np.rint((values - values[0]) / np.diff(values).min(initial=np.inf))[rows] for values, rows in lines]
    keys = np.transpose(steps).astype(np.int64) @ _PLACES
    order = keys.argsort()
    sides = [(0, a, a + b, b) for a, b in zip(_PLACES, np.roll(_PLACES, 1), strict=True)]
    wanted = (keys[:, None, None] + np.array(sides)).reshape(-1, 4)
    rows = order[keys.searchsorted(wanted, sorter=order).clip(max=len(keys) - 1)]
    return np.asarray(rows[(keys[rows] == wanted).all(axis=1)])
