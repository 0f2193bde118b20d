"""The splats of a frame as one list in order of depth, for a graphics card to rasterise.

The tiles' own traversal and sort make it, on a single tile that holds the whole frame made small. Threads share slabs
of depth. Nothing is rasterised, so splats that others hide are listed too, as coarsely as the cut has them.
"""

import math
import threading

import numpy as np

from ...lod.layout import SPLAT
from ...runtime.jit import Array, Record, inline, kernel
from ...runtime.simd import LANES, gather, minimum, pad, store, table_at
from ...runtime.threads import in_chunks
from ..cpu.canvas import LARGEST_TILE
from ..cpu.early_termination import open_all
from ..cpu.sort import BEYOND, depth_of, make_key, take_nearer
from ..cpu.traverse import FULL, find_clusters, list_splats, next_view, queue_roots
from ..cpu.workspace import Workspace, make_workspace
from ..select.crop_culling import drop_removed
from ..view import to_camera
from ..work_lists import ROW

_AT_ONCE = 4096  # splats
_SLABS, _LEAST_SLAB = 32, 256  # at most; and the rough splats in each at least
_ROUGH = 8  # times as many pixels to a splat, in the list from which slabs of about equal work are found

Depths = tuple[int, int]  # the keys of two depths: from the first, up to the second

_per_thread = threading.local()


def sorted_slabs(views: Array, size: tuple[int, int], threads: int | None = None) -> list[Array]:
    """Return a cut's splats in slabs of (n, 2), all near to far: each one's row in its forest, and its view."""
    shrink = 2.0 ** min(math.floor(math.log2(LARGEST_TILE / max(size))), 0)  # exact, so the same nodes are merged
    tile = math.ceil(shrink * size[0]), math.ceil(shrink * size[1])
    small = _shrunk(views, shrink)
    rough = small.copy()
    rough["pixels"] = _ROUGH * np.maximum(rough["pixels"], shrink)
    _, keys = _slab(rough, tile, (-BEYOND, BEYOND))
    step = max(len(keys) // _SLABS + 1, _LEAST_SLAB)
    bounds = [-BEYOND, *np.unique(keys[step::step] & ~ROW).tolist(), BEYOND]
    slabs: dict[int, Array] = {}

    def take(number: int, _: int) -> None:
        splats, keys = _slab(small, tile, (bounds[number], bounds[number + 1]))
        slabs[number] = splats.take(keys & ROW, axis=0)

    in_chunks(take, len(bounds) - 1, 1, threads)
    return [slabs[number] for number in sorted(slabs)]


def _slab(views: Array, tile: tuple[int, int], bounds: Depths) -> tuple[Array, Array]:
    """Return the splats between two depths, and their keys in order. Both last until this thread's next call."""
    space = vars(_per_thread).pop("space", None) or make_workspace(1 << 17)
    while True:
        space.tiles["width"], space.tiles["height"] = tile
        splats = space.sprites["words"].view(np.int32).reshape(-1, 2)  # no sprites are made, so their memory is free
        count, side = _list_in_order(views.copy(), space, bounds, splats)
        if count != FULL:
            _per_thread.space = space
            return splats, space.sorting[side, :count]
        space = make_workspace(4 * len(space.keys))


def _shrunk(views: Array, shrink: float) -> Array:
    """Return the views of a frame that is scaled by `shrink`."""
    small = views.copy()
    for name in ("skew", "centre", "slopes", "zoom", "pixels"):
        small[name] *= shrink
    small["matrix"][:, :2] *= shrink
    small["stretch"][:, :2] *= shrink
    small["occlusion_scale"][small["occlusion"][:, 1] > 0] /= shrink  # it is unset without a pre-pass
    return small


@kernel
def _list_in_order(views: Array, space: Workspace, bounds: Depths, splats: Array) -> tuple[int, int]:
    """Traverse all views, and list and sort the splats within the bounds.

    Returns how many they are, or FULL, and which row of the workspace's `sorting` has their keys.
    """
    tile, keys, count = space.tiles[0], space.keys, 0
    tile.queued = 0
    open_all(tile)
    for number, view in enumerate(views):
        view.near = max(view.near, depth_of(bounds[0])) if bounds[0] > -BEYOND else view.near
        view.far = min(view.far, depth_of(bounds[1]))
        if not queue_roots(tile, space.queue, view, number):
            return FULL, 0
    while tile.queued:
        number = next_view(space.queue)
        view, rows = views[number], space.lists[3]
        clusters, _ = find_clusters(tile, space.queue, space.lists[0], view, _AT_ONCE)
        listed = FULL if clusters == FULL else list_splats(view, space.lists, clusters)
        if listed == FULL or count + listed >= len(keys):
            return FULL, 0
        listed = drop_removed(view, rows, listed) if view.removes else listed
        count = _append_keys(tile, view, number, rows[: listed + LANES], bounds, splats, keys, count)
    tile.waiting = count
    return count, take_nearer(tile, keys, space.sorting, BEYOND)[0]


@inline
def _append_keys(
    tile: Record, view: Record, number: int, rows: Array, bounds: Depths, splats: Array, keys: Array, count: int
) -> int:
    """Add the splats that lie within the bounds to the `count` before them. `rows` ends with a spare vector."""
    listed = len(rows) - LANES
    pad(rows, listed)
    for start in range(0, listed, LANES):
        x, y, z, _ = gather(table_at(view.splats, SPLAT), rows, start, 0)
        store(tile.screen[0], 0, minimum(to_camera(view, (x, y, z))[2], 1e30))
        for i in range(start, min(start + LANES, listed)):
            splats[count, 0], splats[count, 1] = rows[i], number
            keys[count] = key = make_key(tile.screen[0, i - start], count)
            count += (bounds[0] <= key) & (key < bounds[1])
    return count
