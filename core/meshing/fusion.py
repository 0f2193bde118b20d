"""Fuse depth maps into a truncated signed distance field (Curless and Levoy, 1996), in blocks near the surface."""

import math
from typing import NamedTuple

import numpy as np

from ..maths.matrices import Triple
from ..maths.vectors import ONE, dot, plus, scaled, triple
from ..runtime.jit import Array, Record, inline, kernel
from ..runtime.memory import check_free
from ..runtime.progress import Progress
from ..runtime.threads import in_chunks, in_rounds
from ..splats import Floats
from .depth_maps import DepthMaps, may_see, pixel_at, ray_of, seen_at, sharpness, turned_back

BLOCK = 8  # voxels along a side
TRUNCATION = 3.0  # voxels; the field knows no greater distance

_LEAST_COSINE = 0.25
# A camera from which a voxel is hidden counts for little, as the voxel may be in the open behind a leaf. But many such
# outweigh the odd one that sees into a soft surface.
_HIDDEN, _SEEN_PAST = 0.08, 0.3  # weights
_DEEPEST = 24.0  # voxels behind what a camera sees, beyond which it has no say
_MARK_EVERY = 2  # pixels
_BYTES = 60_000  # that a block takes at the peak, most of them for its triangles


class Field(NamedTuple):
    """The distance in voxels from each voxel to the surface. It is negative inside, and NaN where no camera saw."""

    numbers: Array  # (X, Y, Z), the number of the block at each place, or -1. The outermost places have none
    places: Array  # (blocks, 3)
    distances: Floats  # (blocks, BLOCK, BLOCK, BLOCK)


def fuse(maps: DepthMaps, shape: tuple[int, int, int], progress: Progress) -> Field:
    """Return the weighted mean of the distances that the depth maps give, in a grid of this shape."""
    marked = np.zeros([-(-count // BLOCK) + 2 for count in shape], np.bool_)
    in_chunks(lambda number, _: _mark(maps.lenses[number], maps.pixels, shape, marked), len(maps.lenses), 1)
    places = np.ascontiguousarray(np.argwhere(marked), np.int32)
    check_free(len(places) * _BYTES)
    numbers = np.full(marked.shape, -1, np.int32)
    numbers[marked] = np.arange(len(places))
    distances = np.zeros((len(places), BLOCK, BLOCK, BLOCK), np.float32)

    def integrate(start: int, stop: int) -> None:
        _integrate(maps, places[start:stop], distances[start:stop], np.empty_like(distances[0]))

    in_rounds(integrate, len(places), 16, progress)
    return Field(numbers, places, distances)


@inline
def first_voxel(place: Array) -> Triple:
    """Return where a block's first voxel is in the grid."""
    return (place[0] - 1.0) * BLOCK, (place[1] - 1.0) * BLOCK, (place[2] - 1.0) * BLOCK


@kernel
def _mark(lens: Record, pixels: Array, shape: tuple[int, int, int], marked: Array) -> None:
    """Mark the places of the blocks that are near what a camera sees."""
    eye = scaled(turned_back(lens, lens.rows[:, 3]), -1.0)
    for y in range(0, lens.side, _MARK_EVERY):
        for x in range(0, lens.side, _MARK_EVERY):
            depth = pixels[lens.first + y * lens.side + x].depth
            if depth < math.inf:
                a, b, c = plus(eye, ray_of(lens, x, y), depth)
                for i in _places_near(a, shape[0]):
                    for j in _places_near(b, shape[1]):
                        for k in _places_near(c, shape[2]):
                            marked[i, j, k] = True


@inline
def _places_near(at: float, count: int) -> range:
    """Return the places, along an axis of so many voxels, that lie within the truncation of a point."""
    low, high = min(max(at - TRUNCATION + 1, 0), count), max(min(at + TRUNCATION, count - 1), -1)
    return range(int(low + BLOCK) // BLOCK, int(high + BLOCK) // BLOCK + 1 if low <= high else 0)


@kernel
def _integrate(maps: DepthMaps, places: Array, distances: Floats, weights: Floats) -> None:
    for block in range(len(places)):
        first, sums = first_voxel(places[block]), distances[block]
        weights[:] = 0
        for lens in maps.lenses:
            if may_see(lens, plus(first, ONE, (BLOCK - 1) / 2), BLOCK * 3**0.5 / 2):
                _add_camera(lens, maps.pixels, first, sums, weights)
        for i, j, k in np.ndindex(BLOCK, BLOCK, BLOCK):
            sums[i, j, k] /= weights[i, j, k]


@inline
def _add_camera(lens: Record, pixels: Array, first: Triple, sums: Floats, weights: Floats) -> None:
    """Add what one camera says of each voxel of a block."""
    middle = seen_at(lens, plus(first, ONE, (BLOCK - 1) / 2))
    depth = max(middle[2], BLOCK)
    stretch, trust = max(math.sqrt(dot(middle, middle)) / depth, 1.0), sharpness(lens, depth)
    step = triple(lens.rows[:, 2])
    for i in range(BLOCK):
        for j in range(BLOCK):
            row = seen_at(lens, (first[0] + i, first[1] + j, first[2]))
            for k in range(BLOCK):
                seen = plus(row, step, k)
                number = pixel_at(lens, seen)
                if number >= 0:
                    pixel = pixels[number]
                    distance, weight = _vote((pixel.depth - seen[2]) * stretch, pixel.facing * (1 / 255))
                    sums[i, j, k] += trust * weight * distance
                    weights[i, j, k] += trust * weight


@inline
def _vote(along_ray: float, cosine: float) -> tuple[float, float]:
    """Return a voxel's distance from the plane of the surface that its ray meets, and how far to trust that."""
    cosine = max(cosine, _LEAST_COSINE)
    distance = along_ray * cosine
    if distance >= TRUNCATION:
        return TRUNCATION, _SEEN_PAST
    if along_ray <= -_DEEPEST:
        return 0.0, 0.0
    return max(distance, -TRUNCATION), cosine * min(max(1 + distance, _HIDDEN), 1.0)
