"""The splats of a frame as one list in order of depth, for a fill that is not ours.

The tiles' own walk and sort make it, on a single tile that holds the whole frame made small. Nothing is filled, so
splats that others hide are listed too.
"""

import math

import numpy as np

from .. import simd
from ..jit import Array, Record, inline, kernel
from ..lod.layout import SPLAT
from ..simd import LANES, table_at
from .cuts import drop_cut
from .occlusion import open_all
from .order import BEYOND, ROW, make_key, take_nearer
from .views import to_camera
from .walk import FULL, find_clusters, list_splats, next_placement, queue_roots
from .workspace import LARGEST_TILE, Workspace, make_workspace

_AT_ONCE = 4096  # splats


def ordered(views: Array, size: tuple[int, int]) -> Array:
    """(n, 2), near to far: each splat's row in its forest, and the number of its view."""
    shrink = 2.0 ** min(math.floor(math.log2(LARGEST_TILE / max(size))), 0)  # exact, so the same nodes are merged
    small, capacity, room = _shrunk(views, shrink), 1 << 16, 1 << 22
    while True:
        space, splats, keys = make_workspace(capacity), np.empty((room, 2), np.int32), np.empty((3, room), np.int64)
        space.tiles["width"], space.tiles["height"] = (math.ceil(shrink * side) for side in size)
        count, side = _list_in_order(small, space, splats, keys[0], keys[1:])
        if count == FULL:
            capacity *= 4
        elif count > room:
            room *= 4
        else:
            return splats.take(keys[1 + side, :count] & ROW, axis=0)


def _shrunk(views: Array, shrink: float) -> Array:
    small = views.copy()
    for name in ("skew", "centre", "slopes", "zoom", "pixels"):
        small[name] *= shrink
    small["matrix"][:, :2] *= shrink
    small["stretch"][:, :2] *= shrink
    small["cells"] /= shrink
    return small


@kernel
def _list_in_order(views: Array, space: Workspace, splats: Array, keys: Array, sorting: Array) -> tuple[int, int]:
    """Returns how many they are, or FULL, or more than there is room for; and which row of `sorting` has their keys."""
    tile, count = space.tiles[0], 0
    open_all(tile)
    for number in range(len(views)):
        if not queue_roots(tile, space.queue, views[number], number):
            return FULL, 0
    while tile.queued:
        number = next_placement(space.queue)
        view, rows = views[number], space.lists[3]
        clusters, _ = find_clusters(tile, space.queue, space.lists[0], view, _AT_ONCE)
        listed = FULL if clusters == FULL else list_splats(view, space.lists, clusters)
        if listed == FULL:
            return FULL, 0
        if count + listed >= len(keys):
            return len(keys) + 1, 0
        listed = drop_cut(view, rows, listed) if view.cut else listed
        _note(tile, view, number, rows, listed, splats, keys, count)
        count += listed
    tile.waiting = count
    return count, take_nearer(tile, keys, sorting, BEYOND)[0]


@inline
def _note(
    tile: Record, view: Record, number: int, rows: Array, listed: int, splats: Array, keys: Array, at: int
) -> None:
    simd.pad(rows, listed)
    for start in range(0, listed, LANES):
        x, y, z, _ = simd.gather(table_at(view.splats, SPLAT), rows, start, 0)
        simd.store(tile.screen[0], 0, simd.minimum(to_camera(view, (x, y, z))[2], 1e30))
        for i in range(start, min(start + LANES, listed)):
            splats[at + i, 0], splats[at + i, 1] = rows[i], number
            keys[at + i] = make_key(tile.screen[0, i - start], at + i)
