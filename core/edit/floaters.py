"""Find floaters: small groups of splats that touch nothing else. Needs Numba.

Splats form groups where they lie in the same or neighbouring cells of a fine grid. Small groups then join where two of
their splats each hold the other's centre, so that a sparse sky of large splats holds together while a large blob beside
fine detail does not. A group that is still small is spared if it lies in a splat of a large one, as a speck on a plain
wall does.
"""

from typing import NamedTuple

import numpy as np

from ..maths.vectors import cross
from ..runtime.jit import Array, inline, kernel
from ..runtime.progress import Progress, no_progress
from ..splats import Mask, Splats, for_kernels, sample
from . import regions
from .cleaning import sizes_of
from .grid import BITS, cell_keys
from .groups import AROUND, ByCell, by_cell, finest_side, flatten, groups_of, neighbour_run, union

_REACH = 3.0  # deviations, within which a splat holds another
_LEAST_SHARE = 0.01  # a group with this share of all the splats is no floater, however few they are


class Floaters(NamedTuple):
    """The floaters of a scan, as a mask of its rows and as a region that can be saved."""

    mask: Mask
    region: str  # holds them and none of the other splats


class _HoldTest(NamedTuple):
    """When one splat's ellipsoid counts as holding another's centre, and the groups that are joined if it does."""

    margin: float  # added to each ellipsoid's radii
    mutual: bool  # each of two splats must hold the other's centre
    parents: Array  # of the union-find: for each splat, an earlier one of its group, or itself


def find_floaters(splats: Splats, gap: float = 1.0, group: int = 32, progress: Progress = no_progress) -> Floaters:
    """Find the lone groups of at most `group` splats. A greater `gap` takes only those further from the rest."""
    if not (0 < gap < np.inf and group >= 1):
        raise ValueError("a floater's gap must be a positive number, and its group at least one splat")
    if not len(splats):
        return Floaters(np.zeros(0, np.bool_), regions.cells(splats.positions, 1.0))
    side = gap * finest_side(splats.positions, sizes_of(sample(splats.scales, 65536)))
    most = min(group, _LEAST_SHARE * len(splats))
    progress(0.2)
    parents = groups_of(cell_keys(splats.positions, side))
    progress(0.5)
    loose = _in_small_groups(parents, most)
    _join_to_holders(splats, np.flatnonzero(loose), np.flatnonzero(loose), _HoldTest(side, True, parents))
    progress(0.6)
    loose = _in_small_groups(parents, most)
    _join_to_holders(splats, np.flatnonzero(~loose), np.flatnonzero(loose), _HoldTest(side, False, parents))
    loose = _in_small_groups(parents, most)
    return Floaters(loose, regions.cells(splats.positions[loose], side))


def _in_small_groups(parents: Array, most: float) -> Mask:
    """Return which splats are in groups of at most `most`. The largest group is never small."""
    flatten(parents)
    members = np.bincount(parents)
    return np.asarray(members <= min(most, members.max() - 1))[parents]


def _join_to_holders(splats: Splats, holders: Array, specks: Array, test: _HoldTest) -> None:
    """Join each speck to the splats that hold its centre. Each holder is looked for on a grid of its own size."""
    shapes = for_kernels(splats.positions, splats.scales, splats.rotations)
    reaches = _REACH * np.maximum.reduce(list(splats.scales.T))[holders].astype(float) + test.margin
    levels = np.ceil(np.log2(reaches / test.margin)).clip(1, BITS).astype(int)
    for level in np.flatnonzero(np.bincount(levels)):
        side = test.margin * 2.0**level
        of_this_size = by_cell(splats.positions, holders[levels == level], side)
        _join_held(of_this_size, by_cell(splats.positions, specks, side), AROUND, shapes, test)


@kernel
def _join_held(holders: ByCell, specks: ByCell, steps: Array, shapes: tuple[Array, ...], test: _HoldTest) -> None:
    """Join each speck to those holders in the cells around it that hold its centre."""
    parents = test.parents
    for step in steps:
        first = 0
        for i, holder in enumerate(holders.rows):
            first, last = neighbour_run(specks.keys, holders.keys[i] + step, first)
            for speck in specks.rows[first:last]:
                held = parents[holder] != parents[speck] and _holds(shapes, holder, speck, test)
                if held and (not test.mutual or _holds(shapes, speck, holder, test)):
                    union(parents, holder, speck)


@inline
def _holds(shapes: tuple[Array, ...], holder: int, speck: int, test: _HoldTest) -> bool:
    """Say whether one splat's ellipsoid, with the margin, holds the centre of another."""
    positions, all_scales, rotations = shapes
    centre, scales, wxyz, point = positions[holder], all_scales[holder], rotations[holder], positions[speck]
    offset = point[0] - centre[0], point[1] - centre[1], point[2] - centre[2]
    axis, squared = (wxyz[1], wxyz[2], wxyz[3]), 0.0
    once = cross(offset, axis)
    twice = cross(once, axis)
    for k in range(3):
        along = offset[k] + 2 * (wxyz[0] * once[k] + twice[k])  # turned back to the holder's own axes
        squared += (along / (_REACH * scales[k] + test.margin)) ** 2
    return squared <= 1
