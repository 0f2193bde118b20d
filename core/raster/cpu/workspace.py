"""The memory in which one thread draws one tile after another."""

from typing import NamedTuple

import numpy as np

from ...lod.layout import MOST_CHILDREN
from ...runtime.simd import LANES
from ...splats import Array
from ..work_lists import BATCH, CHUNK, ROUND, SPARE
from .canvas import LARGEST_TILE, PLANE, STRIPS, aligned, make_canvas
from .sprite import SPRITE

ROWS = LANES // 4  # of a strip, in a vector of floats
DEPTH, LIMIT = 0, PLANE  # in a tile's `depth_planes`. These and its `layers` are laid out as a canvas is
LAYERS, LAYER_PLANES = 3, 6
CHEAPEST = LAYERS * LAYER_PLANES * PLANE  # the plane after the layers: the most that a splat may add to the far one

STAGES = "idle", "traverse", "project", "sort", "rasterise", "canvas"
IDLE, TRAVERSE, PROJECT, SORT, RASTERISE, CANVAS = range(len(STAGES))

TILE = np.dtype(
    [
        ("depth_planes", "f4", (STRIPS, 2 * PLANE)),
        ("layers", "f4", (STRIPS, CHEAPEST + PLANE)),
        ("columns", "f4", LARGEST_TILE),  # the x of each pixel in a row, and the y of each in a strip
        ("rows", "f4", PLANE),
        # What one stage hands to the next.
        *[(name, "i4", MOST_CHILDREN * ROUND + SPARE) for name in ("opened", "depths", "estimate")],
        *[(name, "i4", BATCH + SPARE) for name in ("boxes", "kept")],
        ("screen", "f4", (8, BATCH)),
        *[(name, "i4", CHUNK * STRIPS + SPARE) for name in ("owners", "strips", "firsts", "counts")],
        ("blocks", "i4", CHUNK * STRIPS * LARGEST_TILE // ROWS + SPARE),
        ("digits", "u4", 2048),
        ("open", "u4", (STRIPS, STRIPS)),  # [strip, n]: a bit for each 4 rows, if unfinished there or in the next n
        ("drawn", "i8"),
        *[(name, "i4") for name in ("x", "y", "width", "height")],
        *[(name, "u4") for name in ("queued", "waiting", "numbered")],
        ("stage", "u4"),  # the index in STAGES of what is being done, for a profiler on another thread to read
        ("nearest_limit", "f4"),  # sprites before this depth need no test against LIMIT
        ("least_transmittance", "f4"),  # a pixel that lets less light through is finished
        *[(name, "?") for name in ("with_depth", "with_layers", "is_prepass")],
    ],
    align=True,
)


class Workspace(NamedTuple):
    """One thread's arrays, since kernels allocate nothing."""

    tiles: Array  # the one TILE
    floats: Array  # the one canvas of each precision
    halves: Array
    queue: Array  # (n, 2): the heap of nodes still to visit
    lists: Array  # (4, n + BATCH + SPARE) rows of nodes and splats
    sprites: Array
    # Each key is a depth above a sprite's row. The first `waiting` are in use, and the rest name the free rows.
    keys: Array
    sorting: Array  # (2, n) keys


def make_workspace(capacity: int) -> Workspace:
    """Allocate a workspace for so many sprites, and as many queued nodes."""
    tiles = aligned(1, TILE)
    tiles["columns"], tiles["rows"] = np.arange(LARGEST_TILE), np.arange(PLANE) // 4
    return Workspace(
        tiles,
        make_canvas(np.float32),
        make_canvas(np.float16),
        np.empty((capacity, 2), np.int64),
        np.zeros((4, capacity + BATCH + SPARE), np.int32),
        aligned(capacity, SPRITE),
        np.arange(capacity, dtype=np.int64),
        np.empty((2, capacity), np.int64),
    )
