"""Which blocks of 4x4 pixels in a tile are finished, and whether anything shows in a box of its pixels."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...runtime.jit import Record, inline, step
from ...runtime.simd import (
    LANES,
    ROUNDER,
    Lanes,
    as_ints,
    lane_bits,
    lanes_of,
    load,
    load_floats,
    maximum,
    minimum,
    where,
)
from .canvas import TRANSMITTANCE
from .workspace import LIMIT

Area = tuple[np.float32, np.float32, np.float32, np.float32]

_NOWHERE = 4 << 16  # a box whose first row is a block after its last


@inline
def tile_area(tile: Record) -> Area:
    """Return the centre of the tile's first pixel in the frame, and its last column and row."""
    return np.float32(tile.x + 0.5), np.float32(tile.y + 0.5), np.float32(tile.width - 1), np.float32(tile.height - 1)


@inline
def pack_box(area: Area, validity: Lanes, left: Lanes, right: Lanes, top: Lanes, bottom: Lanes) -> Lanes:
    """Return the tile's pixels from the one nearest each bound, as a byte each for left, right, top and bottom.

    Coordinates count from the centre of the tile's first pixel. Where `validity` is negative there are none.
    """
    # Rounded, but left as floats, which keep their order however far out they are.
    left, right = maximum(left, 0.0) + ROUNDER, minimum(right, area[2]) + ROUNDER
    top, bottom = maximum(top, 0.0) + ROUNDER, minimum(bottom, area[3]) + ROUNDER
    box = (as_ints(left) & 255) | ((as_ints(right) << 8) & 0xFF00) | (as_ints(top) << 16) | (as_ints(bottom) << 24)
    return where(minimum(validity, minimum(right - left, bottom - top)) >= 0.0, box, _NOWHERE)


@inline
def unpack_box(box: int) -> tuple[int, int, int, int]:
    """Return a box's first strip, last strip, first row and last row."""
    return (box >> 2) & 31, (box >> 10) & 31, (box >> 16) & 127, (box >> 24) & 127


@inline
def block_rows(top: Lanes, bottom: Lanes) -> Lanes:
    """Return a bit for each row of blocks that these rows of pixels meet. They may be scalars too."""
    return (2 << (bottom >> 2)) - (1 << (top >> 2))


@inline
def shows(tile: Record, box: int) -> int:
    """Return 1 if a box meets an unfinished block, or else 0.

    It is done by a carry: LLVM would turn counting by a comparison into a branch, which is often mispredicted.
    """
    first, last, top, bottom = unpack_box(box)
    return int(((tile.open[first, (last - first) & 31] & block_rows(top, bottom)) + 0xFFFFFFFF) >> 32)


@inline
def open_all(tile: Record) -> None:
    """Mark every block of the tile as unfinished."""
    tile.open[: (tile.width + 3) >> 2] = block_rows(0, tile.height - 1)


@step
def close_finished(tile: Record, canvas: Record, front: float) -> bool:
    """Close the blocks where nothing from depth `front` on can show. Returns whether any is left."""
    strips = (tile.width + 3) >> 2
    for strip in range(strips - 1, -1, -1):
        unchecked = np.int64(tile.open[strip, 0])
        while unchecked:
            block = trailing_zeros(unchecked) & 31
            unchecked &= unchecked - 1
            if _is_finished(tile, canvas, strip, block, front):
                tile.open[strip, 0] ^= 1 << block
        for more in range(strips - strip - 1):
            tile.open[strip, more + 1] = tile.open[strip, 0] | tile.open[strip + 1, more]
    return bool(tile.open[0, strips - 1])


@inline
def _is_finished(tile: Record, canvas: Record, strip: int, block: int, front: float) -> bool:
    """Return whether each pixel of a block is opaque, or has a surface nearer than `front`."""
    planes, first = canvas.planes[strip], TRANSMITTANCE + 16 * block
    if front <= tile.nearest_limit:
        brightest = load(planes, first)
        for at in range(lanes_of(planes), 16, lanes_of(planes)):
            brightest = maximum(brightest, load(planes, first + at))
        return bool(lane_bits(brightest >= tile.least_transmittance) == 0)
    unfinished = 0
    for at in range(0, 16, LANES):
        is_seen = load(tile.depth_planes[strip], LIMIT + 16 * block + at) >= front
        unfinished |= lane_bits(is_seen & (load_floats(planes, first + at) >= tile.least_transmittance))
    return unfinished == 0
