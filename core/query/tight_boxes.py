"""The box that just holds each node's splats.

A node's own box allows for its largest splat on every side, which is right for a frame. A ray would pass through
several times as many of those.
"""

from weakref import WeakKeyDictionary

import numpy as np

from ..lod.forest import Forest, Masks
from ..lod.layout import NODE, SPLAT, unpack_geometry
from ..raster.cpu.tangent_planes import REACH
from ..runtime.jit import Array, Record, inline, kernel
from ..runtime.simd import LANES, lane_numbers, minimum, sqrt, store, table_at

# `first` and `children` are the node's, so that a ray reads nothing else.
BOX = np.dtype([("low", "f4", 3), ("first", "u4"), ("high", "f4", 3), ("children", "u4")])
_MARGIN = 2e-3 * 2**15  # steps of a splat's shape, for the thickness that a flat one is given

_kept: WeakKeyDictionary[Masks, Array] = WeakKeyDictionary()  # forests that have the same tables share their masks


def tight_boxes(forest: Forest) -> Array:
    """Return a BOX for each node. They are kept for as long as the forest's tables are."""
    with forest.masks.lock:
        if forest.masks not in _kept:
            boxes = np.empty(len(forest.tables.nodes), BOX)
            _fit(forest.locations, boxes, np.empty(LANES, np.int32), np.empty((6, LANES), np.float32))
            _kept[forest.masks] = boxes
        return _kept[forest.masks]


@kernel
def _fit(tables: Array, boxes: Array, rows: Array, corners: Array) -> None:
    """Fill in the boxes, from the last. Children have later rows than their parent."""
    splats, nodes = table_at(tables[0], SPLAT), table_at(tables[2], NODE)
    for row in range(len(nodes) - 1, -1, -1):
        box, first, count = boxes[row], np.int64(nodes[row].first), np.int64(nodes[row].children)
        box.first, box.children = first, count
        box.low[:], box.high[:] = np.inf, -np.inf
        if first < len(nodes):
            for child in boxes[first : first + count]:
                _widen(box, child.low, child.high)
        else:
            store(rows, 0, minimum(lane_numbers(), count - 1) + first)
            _find_corners(splats, rows, corners)
            for i in range(count):
                _widen(box, corners[:3, i], corners[3:, i])


@inline
def _find_corners(splats: Array, rows: Array, corners: Array) -> None:
    """Write the lowest corners of a vector of splats, and then the highest."""
    centre, f, unit, _ = unpack_geometry(splats, rows, 0)
    variances = f[0] * f[0], f[1] * f[1] + f[2] * f[2], f[3] * f[3] + f[4] * f[4] + f[5] * f[5]
    for axis in range(3):
        reach = (sqrt(variances[axis]) + _MARGIN) * unit * REACH
        store(corners[axis], 0, centre[axis] - reach)
        store(corners[3 + axis], 0, centre[axis] + reach)


@inline
def _widen(box: Record, low: Array, high: Array) -> None:
    for axis in range(3):
        box.low[axis], box.high[axis] = min(box.low[axis], low[axis]), max(box.high[axis], high[axis])
