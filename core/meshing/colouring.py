"""Find the colours of points on a surface, from the cameras that see them."""

import math
from functools import partial

import numpy as np

from ..maths.vectors import dot, plus, put, triple
from ..runtime.jit import Record, inline, kernel
from ..runtime.progress import Progress, part_of
from ..runtime.threads import in_chunks
from ..splats import Floats
from .depth_maps import DepthMaps, depth_maps, may_see, pixel_at, seen_at, sharpness, turned
from .views import Views

# Voxels between a point and what a camera sees, beyond which that camera's weight falls fast.
_HIDDEN, _SEEN_PAST = 1.5, 4.0
_GLANCING = 1e-3  # the weight of a camera that sees the surface edge on, or from behind
_TOGETHER = 256  # points in a row, which are taken to be near each other
_PIXELS_AT_ONCE = 1 << 24


def colours_at(views: Views, points: Floats, normals: Floats, progress: Progress) -> Floats:
    """Return the sRGB-encoded colours, from 0 to 1, of points in the grid. The pictures are drawn a few at a time."""
    sums = np.zeros((len(points), 4), np.float32)  # of colours times weights, and then of the weights
    count, step = len(views.cameras), _PIXELS_AT_ONCE // max(math.prod(camera.size) for camera in views.cameras) + 1

    def add(maps: DepthMaps, start: int, stop: int) -> None:
        _add(maps, points[start:stop], normals[start:stop], sums[start:stop])

    for first in range(0, count, step):
        drawing = part_of(progress, first / count, min(first + step, count) / count)
        maps = depth_maps(views.placements, views.cameras[first : first + step], drawing)
        in_chunks(partial(add, maps), len(points), 16 * _TOGETHER)
    return np.asarray((sums[:, :3] / np.maximum(255 * sums[:, 3:], 1e-30)).clip(0, 1))


@kernel
def _add(maps: DepthMaps, points: Floats, normals: Floats, sums: Floats) -> None:
    for start in range(0, len(points), _TOGETHER):
        rows, radius = range(start, min(start + _TOGETHER, len(points))), 0.0
        for row in rows:
            offset = plus(points[row], points[start], -1.0)
            radius = max(radius, math.sqrt(dot(offset, offset)))
        for lens in maps.lenses:
            if may_see(lens, points[start], radius):
                for row in rows:
                    _add_camera(lens, maps, points[row], normals[row], sums[row])


@inline
def _add_camera(lens: Record, maps: DepthMaps, point: Floats, normal: Floats, sums: Floats) -> None:
    """Add a camera's colour. It counts most if the camera faces the point, and sees it and not something else."""
    seen = seen_at(lens, point)
    number = pixel_at(lens, seen)
    if number >= 0 and maps.pixels[number].depth < math.inf:
        pixel = maps.pixels[number]
        cosine = max(-dot(turned(lens, normal), seen), 0.0) / math.sqrt(dot(seen, seen))
        apart = (pixel.depth - seen[2]) / (_HIDDEN if pixel.depth < seen[2] else _SEEN_PAST)
        weight = (cosine**4 + _GLANCING) * sharpness(lens, seen[2]) / (1 + apart**2) ** 3
        put(sums, 0, plus(sums, triple(pixel.colour), weight))
        sums[3] += weight
