"""Find the splats that hang together with a point: a whole object, without the floor or the table that it stands on.

Needs Numba.
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from ..splats import Array, Doubles, Floats, Mask
from . import regions
from .grid import around, cell_keys
from .groups import groups_of


class Connected(NamedTuple):
    """What hangs together with a point, within a sphere."""

    region: str
    is_free: bool  # it ends inside the sphere, at least above some height
    floor: float  # that height; minus infinity if it touches nothing


def connected(positions: Floats, point: Doubles, radius: float, side: float, up: Doubles) -> Connected:
    """Return what hangs together with a point, among the positions within a radius, in cells of this side.

    Where that reaches the sphere only by going down, it is cut off at the lowest height that frees it.
    """
    keys, firsts, cell_of = np.unique(cell_keys(positions, side), return_index=True, return_inverse=True)
    distances, heights = np.linalg.norm(positions[firsts] - point, axis=1), positions @ up
    tops = np.full(len(keys), -np.inf)
    np.maximum.at(tops, cell_of, heights)
    seed, is_outermost = int(distances.argmin()), distances > radius - 2 * side

    def above(height: float) -> Mask:
        """Return the cells that hang together with the seed's, by those that reach above a height."""
        rows, group = np.flatnonzero(tops >= height), np.zeros(len(keys), np.bool_)
        groups = groups_of(keys[rows])
        group[rows[groups == groups[rows.searchsorted(seed)]]] = True
        return group

    floors = np.unique(tops[tops <= tops[seed]])
    lowest = bisect_left(floors, True, key=lambda floor: not is_outermost[above(floor)].any())
    is_free = lowest < len(floors) and (not lowest or floors[lowest] < tops[seed] - side)
    floor = float(floors[lowest]) if lowest and is_free else -np.inf
    return Connected(regions.of_keys(_filled(keys, above(floor)), side), is_free, floor)


def _filled(keys: Array, taken: Mask) -> Array:
    """Return the cells that are taken, and the empty ones beside them, where faint and merged splats may lie."""
    return np.setdiff1d(around(keys[taken]), keys[~taken], assume_unique=True)
