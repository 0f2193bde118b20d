"""The colours of a tile as it is drawn, in single or in half precision.

A canvas is stored as strips 4 pixels wide, so that a vector covers a few rows of a strip, starting at any row.
"""

import numpy as np

from ...runtime.jit import Array, Record, inline
from ...runtime.simd import (
    HALF,
    LANES,
    Lanes,
    lanes_of,
    load,
    load_floats,
    maximum,
    minimum,
    store_floats,
    where,
)
from ..work_lists import CHUNK
from .falloff import BASE, PEAK
from .sprite import PAINT_COLOUR, PAINT_WORDS

LARGEST_TILE = 128
STRIPS = LARGEST_TILE // 4
PLANE = 4 * (LARGEST_TILE + 4)  # values in one plane of a strip; a vector may hang over the last row
WIDEST_SPAN = 3  # strips

# The planes of a strip. TRANSMITTANCE is the share of light that still gets through.
TRANSMITTANCE, RED, GREEN, BLUE = range(0, 4 * PLANE, PLANE)

GREY = 0.5  # a canvas of halves adds up differences from this colour, as smaller sums are rounded less
_BRIGHTEST_HALF = 2e4  # leaves room for sums


def _layout(kind: str) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("planes", kind, (STRIPS, 4 * PLANE)),
            ("paints", kind, (CHUNK, max(PAINT_WORDS, LANES))),  # of the sprites that are being blended
            # Constants. On Arm, loading a vector is cheaper than making it or copying it from another register.
            *[(name, kind, 16) for name in ("peak", "base", "rows")],
            ("block_offsets", "i4", (WIDEST_SPAN, 16)),  # of a span's blocks from its first, for each width
            ("greys", "f4", 16),  # a paint whose colour is GREY
            # Likewise for `surfaces`. Memory that is never touched costs nothing.
            ("surface_planes", kind, (STRIPS, 4 * PLANE)),
            ("surface_paints", kind, (CHUNK, LANES)),
        ]
    )


def make_canvas(precision: type[np.floating]) -> Array:
    """Allocate the one canvas of a precision."""
    kind = np.dtype(precision).str[1:]
    canvas = aligned(1, _layout(kind))
    canvas["peak"], canvas["base"], canvas["rows"] = PEAK, BASE, np.arange(16) // 4
    canvas["greys"][0, PAINT_COLOUR : PAINT_COLOUR + 3] = GREY
    rows, strips = np.divmod(np.arange(16), np.arange(1, WIDEST_SPAN + 1)[:, None])
    canvas["block_offsets"] = strips * LARGEST_TILE + rows * LANES // np.dtype(precision).itemsize
    return canvas.view(_layout(HALF)) if precision is np.float16 else canvas


def aligned(count: int, dtype: np.dtype[np.void]) -> Array:
    """Return zeros that start on a cache line."""
    memory = np.zeros(count * dtype.itemsize + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][: count * dtype.itemsize].view(dtype)


@inline
def in_halves(canvas: Record) -> bool:
    return bool(lanes_of(canvas.planes) > LANES)


@inline
def mix_paint(canvas: Record, number: int, sprite: Record) -> None:
    """Make one of a canvas's paints from a sprite."""
    for at in range(0, PAINT_WORDS, LANES):
        paint = load(sprite.words, at)
        if in_halves(canvas):
            grey = load(canvas.greys, at) * sprite.opacity
            paint = minimum(paint - grey, where(grey > 0.0, sprite.opacity, 1.0) * _BRIGHTEST_HALF)
        store_floats(canvas.paints[number], at, paint)


@inline
def colour_at(canvas: Record, strip: int, at: int, alpha: Lanes) -> Lanes:
    """Return one plane of the premultiplied colour of LANES pixels, which have this alpha."""
    colour = load_floats(canvas.planes[strip], at)
    return maximum(colour + alpha * GREY, 0.0) if in_halves(canvas) else colour
