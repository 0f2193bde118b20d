"""Tell which splats lie under a stroke. Needs Numba."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from ..maths.vectors import dot
from ..runtime.jit import Array, inline, kernel
from ..splats import Doubles, Floats, Mask
from .regions import Seen

_ALL_SEEN = Seen(np.zeros(4), 1e30, (0, 0), np.ones((1, 1), np.float32))


class Stroke(NamedTuple):
    """The pixels that a stroke paints, and how deep it reaches there. Pixels count from the corner of those."""

    projection: Doubles
    painted: Mask
    seen: Seen

    @classmethod
    def of(cls, projection: Doubles, points: Array, radius: int, seen: Seen | None) -> "Stroke":
        """Take the arguments of `regions.behind`."""
        corner, (row, side, seen_from, depths) = points.min(axis=0) - radius, seen or _ALL_SEEN
        moved = projection - np.outer([*corner, 0, 0], projection[3])
        x, y = np.subtract(seen_from, corner).tolist()
        return cls(moved, _paint(points - corner, radius), Seen(row, float(side), (x, y), depths.copy()))

    @property
    def planes(self) -> Doubles:
        """Planes that enclose it."""
        (x, y, _, w), (height, width) = self.projection, self.painted.shape
        return np.array([x, y, width * w - x, height * w - y])

    def holds(self, positions: Floats) -> Mask:
        inside = np.empty(len(positions), np.bool_)
        _test(self, np.array(positions, np.float32, order="C"), inside)
        return inside


def _paint(points: Array, radius: int) -> Mask:
    """Return the pixels that a brush of this radius covers along the points, or without one that they enclose."""
    image = Image.new("1", tuple((points.max(axis=0) + radius + 1).tolist()))
    pen = ImageDraw.Draw(image)
    path = [(x, y) for x, y in points.tolist()]
    if radius:
        pen.line(path, 1, 2 * radius + 1)
        for x, y in path:
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), 1)
    else:
        pen.polygon([*path, path[0]], 1)
    return np.asarray(np.asarray(image) != 0)


@kernel
def _test(stroke: Stroke, positions: Array, inside: Array) -> None:
    m, painted, (row, side, (left, top), depths) = stroke
    for i, p in enumerate(positions):
        x, y, w = dot(m[0], p) + m[0, 3], dot(m[1], p) + m[1, 3], dot(m[3], p) + m[3, 3]
        inside[i] = False
        if 0 <= x < painted.shape[1] * w and 0 <= y < painted.shape[0] * w and abs(dot(m[2], p) + m[2, 3]) <= w:
            x, y = x / w, y / w
            deepest = depths[_held((y - top) / side, len(depths)), _held((x - left) / side, depths.shape[1])]
            is_painted = painted[_held(y, len(painted)), _held(x, painted.shape[1])]
            inside[i] = is_painted & (dot(row, p) + row[3] <= deepest)


@inline
def _held(place: float, count: int) -> int:
    """Return the one of so many cells that a place is in, or the nearest."""
    return min(max(int(place), 0), count - 1)
