"""Test nodes and splats against crops and the deletion mask, while a frame is drawn.

Crops are tested where traversal meets them, so moving one costs nothing beforehand. A node with nothing left is taken
merged, and that one splat is then dropped with the rest.
"""

import numpy as np

from ...edit.crops import CROP
from ...lod.deletion_mask import DELETED, DELETION_GAIN
from ...lod.layout import MERGED_DEVIATION, NODE, SPLAT, unpack_nodes
from ...runtime import simd
from ...runtime.jit import Array, Record, inline, step
from ...runtime.simd import LANES, Lanes, Lanes3, absolute, as_ints, gather, maximum, minimum, spread, table_at, where

_REACH = 2 * MERGED_DEVIATION  # of its node's size: how far a merged splat shows
_UNSEEN = 0.5  # pixels; a node of this size may be merged across a crop's edge


@step
def error_after_removal(view: Record, rows: Array, at: int, error: Lanes, pixels: Lanes) -> Lanes:
    """Return the screen-space error of nodes whose sizes span these pixels, given what is removed from them."""
    middle, half, _, size, _ = unpack_nodes(table_at(view.nodes, NODE), rows, at)
    deleted, reach = _deleted_share(view, rows, at), _REACH * size
    surely = _crop_margin(view, middle, (half[0] + reach, half[1] + reach, half[2] + reach), 1)
    error = where((surely < 0.0) & (pixels > _UNSEEN), np.inf, error * (1.0 + deleted * (DELETION_GAIN / DELETED)))
    return where((_crop_margin(view, middle, half, -1) < 0.0) | (deleted >= DELETED), -1.0, error)


@step
def drop_removed(view: Record, rows: Array, count: int) -> int:
    """Move the splats that stay to the front of the list, and return how many they are."""
    simd.pad(rows, count)
    kept, zero = 0, spread(0.0)
    for at in range(0, count, LANES):
        x, y, z, _ = gather(table_at(view.splats, SPLAT), rows, at, 0)
        inside = _crop_margin(view, (x, y, z), (zero, zero, zero), 1) >= 0.0
        stays = simd.lane_bits(inside & (_deleted_share(view, rows, at) <= DELETED // 2))
        for i in range(min(LANES, count - at)):
            rows[kept] = rows[at + i]
            kept += (stays >> i) & 1
    return kept


@inline
def _deleted_share(view: Record, rows: Array, at: int) -> Lanes:
    """Return these rows of the deletion mask, or zeros if there is none."""
    mask = view.deletion_mask
    return as_ints(gather(table_at(mask, np.uint8), rows, at, 0)[0]) & DELETED if mask[1] else spread(0)


@inline
def _crop_margin(view: Record, middle: Lanes3, half: Lanes3, doubt: int) -> Lanes:
    """Return a negative number for boxes that the crops may reach into (`doubt` 1), or surely take whole (-1)."""
    kept, spared = spread(-1.0 if view.any_crop_keeps else 1.0), spread(1.0)
    for crop in table_at(view.crops, CROP):
        offset = middle[0] - crop.centre[0], middle[1] - crop.centre[1], middle[2] - crop.centre[2]
        outwards, far = doubt if crop.keeps else -doubt, spread(0.0)
        for row in crop.axes:
            along = absolute(offset[0] * row[0] + offset[1] * row[1] + offset[2] * row[2])
            along = maximum(along + outwards * span_along(row, half), 0.0)
            far = far + along * along if crop["round"] else maximum(far, along)
        if crop.keeps:
            kept = maximum(kept, 1.0 - far)
        else:
            spared = minimum(spared, far - 1.0)
    return minimum(kept, spared)


@inline
def span_along(row: Array, half: Lanes3) -> Lanes:
    """Return how far a box reaches from its middle along a row of a matrix."""
    return half[0] * abs(row[0]) + half[1] * abs(row[1]) + half[2] * abs(row[2])
