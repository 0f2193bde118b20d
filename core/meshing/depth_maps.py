"""Draw a scene's depth and colour from many cameras, and find points of the grid in those pictures."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..camera import Camera
from ..maths.matrices import Triple
from ..maths.vectors import Vector, dot, plus, unit
from ..offline.batch import render_many
from ..options import Options
from ..raster.placement import Placement
from ..runtime.jit import Array, Record, inline, kernel
from ..runtime.memory import check_free
from ..runtime.progress import Progress
from ..splats import Floats

# A square perspective camera, whose pixels start at `first`. `rows` lead from the grid to camera space.
LENS = np.dtype([("rows", "f4", (3, 4)), ("focal", "f4"), ("near", "f4"), ("side", "i4"), ("first", "i8")], align=True)
# `depth` is the median, in voxels. `facing` is the cosine between the ray and the normal, out of 255 as `colour` is.
PIXEL = np.dtype([("depth", "f4"), ("facing", "u1"), ("colour", "u1", 3)])

_OPTIONS = Options(median_depth=True, normals=True, pixels=1.5)  # what is merged is no wider than a voxel
_EDGE = 4.0  # voxels, or widths of a pixel if those are more. A greater step in depth is an outline


class DepthMaps(NamedTuple):
    """What each of some cameras sees."""

    lenses: Array
    pixels: Array  # of all the cameras, row by row


def depth_maps(placements: Sequence[Placement], cameras: Sequence[Camera], progress: Progress) -> DepthMaps:
    """Draw the scene with each camera."""
    firsts = np.cumsum([0, *(math.prod(camera.size) for camera in cameras)], dtype=np.int64)
    rows = [(c.view[:3], c.focal[0], c.near, c.size[0], first) for c, first in zip(cameras, firsts, strict=False)]
    check_free(int(firsts[-1]) * PIXEL.itemsize)
    maps = DepthMaps(np.array(rows, LENS), np.empty(firsts[-1], PIXEL))
    for number, frame in enumerate(render_many(placements, cameras, _OPTIONS)):
        assert frame.median_depth is not None and frame.normals is not None
        _store(maps.lenses[number], frame.median_depth, frame.normals, frame.rgba, maps.pixels)
        progress((number + 1) / len(cameras))
    return maps


@kernel
def _store(lens: Record, depths: Floats, normals: Floats, rgba: Floats, pixels: Array) -> None:
    """Fill in a camera's pixels. Outlines grow by a pixel, or what is thinner than a voxel would be carved away."""
    for y, x in np.ndindex(lens.side, lens.side):
        v, u, last = y, x, lens.side - 1
        for j, i in ((y, max(x - 1, 0)), (y, min(x + 1, last)), (max(y - 1, 0), x), (min(y + 1, last), x)):
            if depths[j, i] < min(depths[v, u], depths[y, x] - _EDGE * max(depths[j, i] / lens.focal, 1.0)):
                v, u = j, i
        pixel = pixels[lens.first + y * lens.side + x]
        pixel.depth = depths[v, u]
        pixel.facing = int(255 * min(abs(dot(normals[v, u], unit(ray_of(lens, u, v)))), 1.0))
        for channel in range(3):
            pixel.colour[channel] = int(255 * min(max(rgba[v, u, channel] / max(rgba[v, u, 3], 1e-6), 0.0), 1.0) + 0.5)


@inline
def turned(lens: Record, vector: Vector) -> Triple:
    """Return a direction of the grid in camera space."""
    return dot(lens.rows[0], vector), dot(lens.rows[1], vector), dot(lens.rows[2], vector)


@inline
def turned_back(lens: Record, vector: Vector) -> Triple:
    """Return a direction of camera space in the grid."""
    return dot(lens.rows[:, 0], vector), dot(lens.rows[:, 1], vector), dot(lens.rows[:, 2], vector)


@inline
def seen_at(lens: Record, point: Vector) -> Triple:
    """Return a point of the grid in camera space."""
    return plus(turned(lens, point), lens.rows[:, 3], 1.0)


@inline
def ray_of(lens: Record, x: int, y: int) -> Triple:
    """Return the step in the grid, for a unit of depth, along the ray through the middle of a pixel."""
    return turned_back(lens, ((x + 0.5 - lens.side / 2) / lens.focal, (y + 0.5 - lens.side / 2) / lens.focal, 1.0))


@inline
def pixel_at(lens: Record, seen: Triple) -> int:
    """Return the number of the pixel that a point in camera space is in, or -1."""
    scale, half = lens.focal / seen[2], lens.side / 2
    x, y = seen[0] * scale + half, seen[1] * scale + half
    if seen[2] > lens.near and 0 <= x < lens.side and 0 <= y < lens.side:
        return int(lens.first + int(y) * lens.side + int(x))
    return -1


@inline
def may_see(lens: Record, middle: Vector, radius: float) -> bool:
    """Say whether any of a sphere may be in a camera's frame."""
    seen, tangent = seen_at(lens, middle), lens.side / 2 / lens.focal
    return bool(max(abs(seen[0]), abs(seen[1])) < seen[2] * tangent + radius * math.sqrt(1 + tangent**2))


@inline
def sharpness(lens: Record, depth: float) -> float:
    """Return a weight that is 1 unless a pixel is wider than a voxel at this depth."""
    return float(min(lens.focal / depth, 1.0) ** 2)
