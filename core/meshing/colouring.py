"""Find the colours of points on a surface, from the cameras that see them."""

import math

import numpy as np

from ..maths.vectors import dot, plus, put, scaled
from ..runtime.jit import Record, inline, kernel
from ..runtime.progress import Progress
from ..runtime.threads import in_rounds
from ..splats import Floats
from .depth_maps import DepthMaps, may_see, pixel_at, seen_at, sharpness, turned

_NEAR = 1.5  # voxels between a point and what a camera sees, beyond which that camera's weight falls fast
_GLANCING = 1e-3  # the weight of a camera that sees the surface edge on, or from behind
_TOGETHER = 256  # points in a row, which are taken to be near each other


def add_colours(maps: DepthMaps, points: Floats, normals: Floats, sums: Floats, progress: Progress) -> None:
    """Add to `sums` (N, 4) the colour that each camera sees at each point, times a weight, and then that weight."""

    def add(start: int, stop: int) -> None:
        _add(maps, points[start:stop], normals[start:stop], sums[start:stop])

    in_rounds(add, len(points), 16 * _TOGETHER, progress)


def mean_colours(sums: Floats) -> Floats:
    """Return the sRGB-encoded colours, from 0 to 1, of such sums."""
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
    """A camera counts for more the more squarely it sees the point, and the nearer to it what it sees there is."""
    seen = seen_at(lens, point)
    number = pixel_at(lens, seen)
    if number >= 0 and maps.pixels[number].depth < math.inf:
        pixel = maps.pixels[number]
        cosine = max(-dot(turned(lens, normal), seen), 0.0) / math.sqrt(dot(seen, seen))
        apart = (pixel.depth - seen[2]) / _NEAR
        weight = (cosine**4 + _GLANCING) * sharpness(lens, seen[2]) / (1 + apart**2) ** 3
        put(sums, 0, plus(sums, scaled(pixel.colour, 1.0), weight))
        sums[3] += weight
