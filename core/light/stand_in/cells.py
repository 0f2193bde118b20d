"""Add splats into the cells of a grid, as moments. A splat that is larger than its cell is halved until it fits."""

import math

import numpy as np

from ...maths.vectors import Vector, cross, dot, plus, put, scaled, triple
from ...runtime.jit import Array, Record, inline, kernel
from .grid import Grid, halvings_at

# `area` is what the cell's splats would cover if they lay side by side, in squares of its side. The sums are weighted
# by it: of their places from the cell's corner, in sides; of those places' products; and of their colours.
CELL = np.dtype(
    [("key", "i4", 4), ("area", "f4"), ("first", "f4", 3), ("second", "f4", (3, 3)), ("colour", "f4", 3)], align=True
)
HALVINGS = 3  # in `key`, after the cell's number along each axis
_FITS = 0.45  # sides: the largest deviation that is added whole
_APART = 3**0.5 / 2  # deviations from the middle, at which two halves of half the deviation keep the variance
_FAINTEST = 0.02  # opacity
_MOST_PARTS = 1 << 14  # of one splat, for each unit of its opacity. A great blur is left coarse
_DEEPEST = 64


def fill(splats: Array, grid: Grid, most: int) -> Array | None:
    """Return the cells that these FLOAT_ROWs touch, or None if there are more than `most`."""
    cells, table = np.zeros(most, CELL), np.full(2 << most.bit_length(), -1, np.int32)
    count = _fill(splats, grid, cells, table, np.empty((_DEEPEST, 5, 3)))
    return cells[:count] if count < most else None


@kernel
def _fill(splats: Array, grid: Grid, cells: Array, table: Array, stack: Array) -> int:
    """Add every splat, and return how many cells are in use. `table` is a hash table of their rows.

    Each part on the stack has its centre, three axes whose outer products sum to its covariance, and its share.
    """
    count = 0
    for splat in splats:
        if splat.opacity < _FAINTEST:
            continue
        area, waiting = _start(splat, stack[0]), 1
        while waiting and count < len(cells):
            part = stack[waiting - 1]
            halvings, longest = halvings_at(grid, part[0]), _longest_axis(part)
            side, length = grid.side / (1 << halvings), math.sqrt(dot(part[longest], part[longest]))
            if length > _FITS * side and part[4, 0] * splat.opacity * _MOST_PARTS > 1:
                _halve(part, stack[waiting], longest)
                waiting += 1
                continue
            waiting -= 1
            row = _find(cells, table, count, scaled(part[0], 1 / side), halvings)
            count = max(count, row + 1)
            _add(cells[row], part, side, area * part[4, 0] / (side * side), splat.colour)
    return count


@inline
def _start(splat: Record, part: Array) -> float:
    """Write a whole splat as a part, and return the area of an opaque disc that would hide as much."""
    f = splat.factor
    a, b, c = triple((f[0], f[1], f[3])), triple((f[0] * 0, f[2], f[4])), triple((f[0] * 0, f[0] * 0, f[5]))
    for row, vector in enumerate((triple(splat.centre), a, b, c, (1.0, 0.0, 0.0))):
        put(part[row], 0, vector)
    ab, bc, ca = cross(a, b), cross(b, c), cross(c, a)
    depth = splat.opacity * (1 + 0.5 * min(splat.opacity, 1.0) ** 2)  # optical, and averaged over the splat
    return float(2 * math.pi * depth * math.sqrt(dot(ab, ab) + dot(bc, bc) + dot(ca, ca)))


@inline
def _longest_axis(part: Array) -> int:
    a, b, c = dot(part[1], part[1]), dot(part[2], part[2]), dot(part[3], part[3])
    return 1 if a >= max(b, c) else 2 if b >= c else 3


@inline
def _halve(part: Array, other: Array, axis: int) -> None:
    """Split a part along one of its axes, into itself and `other`."""
    centre, along = triple(part[0]), triple(part[axis])
    put(part[axis], 0, scaled(along, 0.5))
    part[4, 0] /= 2
    for row in range(1, 5):
        put(other[row], 0, part[row])
    put(part[0], 0, plus(centre, along, _APART))
    put(other[0], 0, plus(centre, along, -_APART))


@inline
def _find(cells: Array, table: Array, count: int, place: Vector, halvings: int) -> int:
    """Return the row of the cell at a place, which is row `count` if it is new."""
    x, y, z = _whole(place[0]), _whole(place[1]), _whole(place[2])
    slot = (x * 73856093 + y * 19349663 + z * 83492791 + halvings * 2654435761) & (len(table) - 1)
    while table[slot] >= 0:
        key = cells[table[slot]].key
        if key[0] == x and key[1] == y and key[2] == z and key[HALVINGS] == halvings:
            return int(table[slot])
        slot = (slot + 1) & (len(table) - 1)
    table[slot], key = count, cells[count].key
    key[0], key[1], key[2], key[HALVINGS] = x, y, z, halvings
    return count


@inline
def _whole(place: float) -> int:
    return math.floor(min(max(place, -2e9), 2e9))


@inline
def _add(cell: Record, part: Array, side: float, area: float, colour: Array) -> None:
    place = plus(scaled(part[0], 1 / side), cell.key, -1.0)
    cell.area += area
    for i in range(3):
        cell.first[i] += area * place[i]
        cell.colour[i] += area * colour[i]
        for j in range(3):
            spread = part[1, i] * part[1, j] + part[2, i] * part[2, j] + part[3, i] * part[3, j]
            cell.second[i, j] += area * (place[i] * place[j] + spread / (side * side))
