"""The memory in which one thread draws one tile after another.

A tile is stored as strips 4 pixels wide, so that a vector covers LANES / 4 rows of a strip, starting at any row.
"""

from typing import NamedTuple

import numpy as np

from ..jit import Array
from ..simd import LANES

LARGEST_TILE = 128
STRIPS = LARGEST_TILE // 4
ROWS = LANES // 4
PLANE = 4 * (LARGEST_TILE + 4)  # floats in one plane of a strip; a vector may hang over the last row

# The planes of a strip. CLEAR is the share of light that still gets through.
CLEAR, RED, GREEN, BLUE, DEPTH, LIMIT = range(0, 6 * PLANE, PLANE)
LAYERS, LAYER_PLANES = 3, 6

BATCH = 1024  # splats that wait to be projected together

# A projected splat. A pixel (dx, dy) from its centre is (a dx)^2 + (b dx + c dy)^2 squared deviations away.
SPRITE = np.dtype(
    [(name, "f4") for name in ("x", "y", "a", "b", "c", "cutoff", "depth")]
    + [("box", "i4")]
    + [(name, "f4") for name in ("red", "green", "blue", "opacity")]
)

TILE = np.dtype(
    [
        ("canvas", "f4", (STRIPS, 6 * PLANE)),
        ("layers", "f4", (STRIPS, LAYERS * LAYER_PLANES * PLANE)),
        ("batch", "i4", BATCH + 2 * LANES),
        ("nodes", "i4", BATCH + 2 * LANES),
        ("lanes", "i4", (4, 2 * STRIPS)),  # vectors on their way to scalar code
        ("open", "u4", (STRIPS, STRIPS)),  # [first, last]: the 4x4 blocks, by row, that some strip there has unfinished
        ("touched", "u4", STRIPS),
        ("digits", "u4", 2048),
        *[(name, "i4") for name in ("x", "y", "width", "height")],
        *[(name, "u4") for name in ("queued", "batched", "waiting", "drawn", "placement")],
        *[(name, "?") for name in ("with_depth", "with_layers", "with_limit")],
        ("stats", "i8", 16),
    ],
    align=True,
)


class Workspace(NamedTuple):
    tiles: Array  # the one TILE
    queue: Array  # (n, 2): the heap of nodes still to visit
    sprites: Array
    # Each key is a depth above a sprite's row. The first `waiting` are in use, and the rest name the free rows.
    keys: Array
    sorting: Array  # (2, n) keys


def make_workspace(capacity: int) -> Workspace:
    memory = np.zeros(TILE.itemsize + 64, np.uint8)
    tiles = memory[-memory.ctypes.data % 64 :][: TILE.itemsize].view(TILE)  # vectors should not straddle cache lines
    queue, sorting = np.empty((capacity, 2), np.int64), np.empty((2, capacity), np.int64)
    return Workspace(tiles, queue, np.empty(capacity, SPRITE), np.arange(capacity, dtype=np.int64), sorting)
