"""Find the surface where a field has one value (Lorensen and Cline, 1987)."""

import math

import numpy as np

from ..runtime.jit import Array, inline, kernel
from ..splats import Floats
from .cube_cases import cube_cases
from .fusion import BLOCK, TRUNCATION, Field, first_voxel
from .triangles import without_unused

_APART = 0.02  # of an edge. Vertices keep so far from its ends, so that no two are in one place


def marching_cubes(field: Field, level: float, closed: bool) -> tuple[Floats, Array]:
    """Return the vertices, block by block in the grid, and the triangles, anticlockwise from outside.

    What no camera saw has no surface beside it. With `closed` it counts as outside, and so the surface has no border.
    """
    # A cube or an edge belongs to the block of its first corner, which may be one before those that the field has.
    wanted = field.numbers >= 0
    for axis in range(3):
        wanted = wanted | np.roll(wanted, -1, axis)
    places = np.ascontiguousarray(np.argwhere(wanted), np.int32)
    numbers = (np.cumsum(wanted, dtype=np.int32) - 1).reshape(wanted.shape)
    firsts = np.empty((len(places), BLOCK, BLOCK, BLOCK), np.int32)
    cases = np.empty(firsts.shape, np.uint8)
    unseen, block = TRUNCATION if closed else math.nan, np.empty(3 * [BLOCK + 1], np.float32)
    count = _find_vertices(field, places, level, unseen, block, firsts, cases, np.empty((0, 3), np.float32))
    vertices = np.empty((count, 3), np.float32)
    _find_vertices(field, places, level, unseen, block, firsts, cases, vertices)
    triangles = np.empty(((cube_cases()[..., 0] >= 0).sum(axis=1, dtype=np.uint8)[cases].sum(), 3), np.int32)
    _find_triangles(numbers, places, firsts, cases, cube_cases(), triangles)
    return without_unused(vertices, triangles)


@kernel
def _find_vertices(
    field: Field, places: Array, level: float, unseen: float, block: Floats, firsts: Array, cases: Array, out: Floats
) -> int:
    """Return how many edges the surface crosses, and store a vertex for each if there is room.

    A voxel's `firsts` has the number of its first vertex, and then a bit for each axis along which it has one.
    """
    count = 0
    for number, place in enumerate(places):
        _gather(field, place, level, unseen, block)
        x, y, z = first_voxel(place)
        for i, j, k in np.ndindex(BLOCK, BLOCK, BLOCK):
            firsts[number, i, j, k], cases[number, i, j, k] = count << 3, _case(block, i, j, k)
            for axis in range(3):
                here, there = block[i, j, k], block[i + (axis == 0), j + (axis == 1), k + (axis == 2)]
                if here < 0 <= there or there < 0 <= here:
                    if len(out):
                        out[count, 0], out[count, 1], out[count, 2] = x + i, y + j, z + k
                        out[count, axis] += min(max(here / (here - there), _APART), 1 - _APART)
                    firsts[number, i, j, k] |= 1 << axis
                    count += 1
    return count


@kernel
def _find_triangles(numbers: Array, places: Array, firsts: Array, cases: Array, table: Array, out: Array) -> None:
    count = 0
    for number, i, j, k in np.ndindex(cases.shape):
        place = places[number]
        for edge in table[cases[number, i, j, k]].flat:
            if edge < 0:
                break
            corner, axis = edge // 3, edge % 3
            a, b, c = i + (corner >> 2), j + (corner >> 1 & 1), k + (corner & 1)
            owner = numbers[place[0] + a // BLOCK, place[1] + b // BLOCK, place[2] + c // BLOCK]
            first = firsts[owner, a % BLOCK, b % BLOCK, c % BLOCK]
            before = first & (1 << axis) - 1
            out[count // 3, count % 3] = (first >> 3) + (before & 1) + (before >> 1)
            count += 1


@inline
def _gather(field: Field, place: Array, level: float, unseen: float, block: Floats) -> None:
    """Copy a block's distances, less the level, with the first layer of each of its following neighbours."""
    for i, j, k in np.ndindex(BLOCK + 1, BLOCK + 1, BLOCK + 1):
        number = field.numbers[place[0] + i // BLOCK, place[1] + j // BLOCK, place[2] + k // BLOCK]
        distance = field.distances[number, i % BLOCK, j % BLOCK, k % BLOCK] if number >= 0 else math.nan
        block[i, j, k] = (unseen if math.isnan(distance) else distance) - level


@inline
def _case(block: Floats, i: int, j: int, k: int) -> int:
    """Return a bit for each corner of a cube that is inside, or none if any corner is unknown."""
    case = 0
    for corner in range(8):
        distance = block[i + (corner >> 2), j + (corner >> 1 & 1), k + (corner & 1)]
        if math.isnan(distance):
            return 0
        case |= (distance < 0) << corner
    return case
