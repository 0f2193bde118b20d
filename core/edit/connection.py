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

_CLEAR = 0.6  # of the sphere's radius. What reaches further may have been cut off by the sphere itself
_HAZE = 0.25  # a cell that holds less opacity than this, over the median, joins nothing
_FEWEST = 30  # cells of an object. Fewer are a speck on its surface


class Connected(NamedTuple):
    """What hangs together with a point, within a sphere."""

    region: str
    is_whole: bool  # it ends well inside the sphere


def connected(
    positions: Floats, opacities: Floats, point: Doubles, radius: float, side: float, up: Doubles
) -> Connected:
    """Return what hangs together with a point, among the splats within a radius, in cells of this side.

    Where that reaches the sphere only by going down, it is cut off at the lowest height that frees it.
    """
    keys, firsts, cell_of = np.unique(cell_keys(positions, side), return_index=True, return_inverse=True)
    held = np.bincount(cell_of, opacities)
    solid, heights = held >= _HAZE * np.median(held), np.bincount(cell_of, opacities * (positions @ up)) / held
    keys, heights, distances = keys[solid], heights[solid], np.linalg.norm(positions[firsts[solid]] - point, axis=1)
    seeds, is_outermost = distances <= distances.min() + side, distances > radius - 2 * side
    floors = np.unique(heights[heights < heights[seeds].min()])

    def frees(floor: float) -> bool:
        return not is_outermost[_group_of(keys, heights >= floor, seeds)].any()

    lowest = bisect_left(floors, True, key=frees)
    floor = floors[lowest] + side / 4 if 0 < lowest < len(floors) else -np.inf
    taken = _group_of(keys, (heights >= floor) | seeds, seeds)
    # The cells beside those hold the faint splats of its surface, and the merged ones of coarser levels.
    filled = np.setdiff1d(around(keys[taken]), keys[~taken & (heights >= floor)], assume_unique=True)
    region = regions.of_keys(filled, side, (*up, -floor) if floor > -np.inf else None)
    return Connected(region, bool(taken.sum() >= _FEWEST and distances[taken].max() < _CLEAR * radius))


def _group_of(keys: Array, among: Mask, seeds: Mask) -> Mask:
    """Return which of some cells hang together with any of the seeds, which are among them."""
    groups, group = groups_of(keys[among]), np.zeros(len(keys), np.bool_)
    group[among] = np.isin(groups, groups[seeds[among]])
    return group
