"""Which parts of a tile are finished, and whether anything shows in a box of its pixels."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..jit import Record, inline, step
from ..simd import LANES, Lanes, clamp, floor, lane_bits, load, maximum, spread, store, truncate, where
from .workspace import CLEAR, LIMIT
import os

OPAQUE = float(os.environ.get("T_OPAQUE", 1 / 255))  # a pixel that lets less light through is finished
_NOWHERE = 4  # a box whose first strip is after its last


@inline
def pack_box(tile: Record, valid: Lanes, left: Lanes, right: Lanes, top: Lanes, bottom: Lanes) -> Lanes:
    """The tile's pixels within these bounds, as a byte each for first column, last column, first row and last row.

    Coordinates count from the centre of the tile's first pixel.
    """
    left, top = maximum(0.0 - floor(0.0 - left), 0.0), maximum(0.0 - floor(0.0 - top), 0.0)
    right, bottom = clamp(floor(right), -1.0, tile.width - 1), clamp(floor(bottom), -1.0, tile.height - 1)
    box = truncate(left + right * 256.0) | truncate(top + bottom * 256.0) << 16
    return where(valid & (left <= right) & (top <= bottom), box, _NOWHERE)


@inline
def unpack_box(box: int) -> tuple[int, int, int, int]:
    """First strip, last strip, first row, last row."""
    return box >> 2 & 31, box >> 10 & 31, box >> 16 & 127, box >> 24 & 127


@inline
def block_rows(top: int, bottom: int) -> int:
    """A bit for each row of blocks that these rows of pixels meet."""
    return (2 << (bottom >> 2)) - (1 << (top >> 2))


@inline
def shows(tile: Record, box: int) -> bool:
    first, last, top, bottom = unpack_box(box)
    return bool(tile.open[first, last] & block_rows(top, bottom))


@inline
def open_all(tile: Record) -> None:
    for strip in range(tile.width + 3 >> 2):
        tile.open[strip, strip], tile.touched[strip] = block_rows(0, tile.height - 1), 0
    _combine_strips(tile)


@step
def close_finished(tile: Record, front: float) -> bool:
    """Close the blocks where nothing from depth `front` on can show. Returns whether any is left."""
    strips = tile.width + 3 >> 2
    for strip in range(strips):
        canvas, rows = tile.canvas[strip], np.int64(tile.open[strip, strip])
        pending = rows if tile.with_limit else rows & tile.touched[strip]
        while pending:
            block, brightest = trailing_zeros(pending), spread(0.0)
            for at in range(16 * block, 16 * block + 16, LANES):
                clear = load(canvas, CLEAR + at)
                store(canvas, CLEAR + at, where(clear > 1e-9, clear, 0.0))  # x86 is slow with denormal numbers
                if tile.with_limit:
                    clear = where(load(canvas, LIMIT + at) < front, 0.0, clear)
                brightest = maximum(brightest, clear)
            rows ^= (lane_bits(brightest >= OPAQUE) == 0) << block
            pending &= pending - 1
        tile.open[strip, strip], tile.touched[strip] = rows, 0
    _combine_strips(tile)
    return bool(tile.open[0, strips - 1])


@inline
def _combine_strips(tile: Record) -> None:
    strips = tile.width + 3 >> 2
    for first in range(strips):
        rows = tile.open[first, first]
        for last in range(first + 1, strips):
            rows |= tile.open[last, last]
            tile.open[first, last] = rows
