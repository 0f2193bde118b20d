"""How a built scan lies in memory, with each encoding beside its decoding.

Row i of every table belongs to tree node i, whose splat is the merged one. The original splats follow the last node.
"""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.jit import Array, Record, inline
from ..runtime.simd import WHOLE, Lanes, as_floats, as_ints, field, gather, rounded
from ..splats import SH_DC
from .quantisation import COLOUR_STEPS, LEAST_EXPONENT, LEAST_HARMONIC_STEP, OPACITY_STEPS

# `shape` is the covariance's Cholesky factor by rows, in steps of a power of two that `opacity_exponent` holds in
# its low 6 bits. The other 10 are the root of the opacity.
SPLAT = np.dtype([("centre", "f4", 3), ("shape", "u2", 6), ("colour", "u2", 3), ("opacity_exponent", "u2")])
# `middle` and `extents` bound a node's splats: the half sides of the box round their centres, then their largest
# deviation, each as the top half of a float32. Its children are rows `first` onwards: nodes, or for a leaf original
# splats. It is merged while its `size`, no less than any under it, is small on screen.
# `count` is how many splats it holds, up to 65535.
NODE = np.dtype(
    [("middle", "f4", 3), ("size", "f4"), ("extents", "u2", 4), ("first", "u4"), ("children", "u2"), ("count", "u2")]
)
ROOT = np.dtype([("row", "i4")])

MOST_CHILDREN = 8
HIGHEST_DEGREE = 3
HARMONIC_BIAS = WHOLE / 256 + 128
MOST_OPACITY = 2.0  # above 1, a splat has an opaque core
MERGED_OPACITY = 16.0  # a merged splat's opacity is stored in this unit, as it may hold many layers
MERGED_DEVIATION = 0.7  # no merged splat's deviation is more than this share of its node's size


class Tables(NamedTuple):
    """The arrays of a built scan: rows of SPLAT, of `harmonic_bytes` and of NODE."""

    splats: Array
    harmonics: Array
    nodes: Array


def harmonic_bytes(degree: int) -> int:
    """Return the length of a row of harmonics, which has a byte for the red, green and blue of each coefficient.

    Coefficient 0, which SPLAT holds as a colour, gives its first byte to the code of the row's step.
    """
    return 4 * math.ceil(3 * (degree + 1) ** 2 / 4) if degree else 0


def degree_of(row_bytes: int) -> int:
    """Return the degree of harmonics whose rows have this length."""
    return math.isqrt(row_bytes // 3 + 1) - 1


@inline
def level_of(count: Lanes) -> Lanes:
    """Return the level of a node with so many splats: 1 up to 8, and one more for each fourfold.

    It may be a float32 too.
    """
    level = (((as_ints(count) - 1) >> 23) - 126) >> 1
    return level + (((level - 1) >> 31) & 1)


def most_at(level: int) -> int:
    """Return the most splats that a merged one stands for at a level; level 0 is the original splats."""
    return 2 << (2 * min(level, 8)) if level > 0 else 0


@inline
def pack_extent(length: float) -> int:
    """Return the top half of a length's float32, rounded up."""
    return int((as_ints(length) >> 16) + 1)


@inline
def unpack_nodes(nodes: Array, rows: Array, at: int) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes]:
    """Decode a vector of nodes: the middle, the half sides, the deviation, the size and the count."""
    x, y, z, size = gather(nodes, rows, at, 0)
    first, second, _, last = gather(nodes, rows, at, 4)
    # A word read whole is its top half, rounded up a little more.
    half = as_floats(as_ints(first) << 16), first, as_floats(as_ints(second) << 16)
    return (x, y, z), half, second, size, field(last, 2, 2, 0) - WHOLE


@inline
def _rounded(x: float, largest: int) -> int:
    """Round to an integer within `largest` of zero."""
    return int(max(min(rounded(np.float32(x)), largest), -largest))


@inline
def pack_splat(splat: Record, centre: Array, covariance: Array, growth: float, opacity: float, sh: Array) -> None:
    """Encode one SPLAT. `covariance` holds xx, xy, xz, yy, yz, zz and is multiplied by `growth`."""
    xx, xy, xz, yy, yz, zz = covariance[0], covariance[1], covariance[2], covariance[3], covariance[4], covariance[5]
    guard = 1e-12 * (xx + yy + zz) + 1e-60  # keeps the pivots of flat and empty splats positive
    l00 = math.sqrt(xx + guard)
    l10, l20 = xy / l00, xz / l00
    l11 = math.sqrt(max(yy - l10 * l10, 0.0) + guard)
    l21 = (yz - l10 * l20) / l11
    l22 = math.sqrt(max(zz - l20 * l20 - l21 * l21, 0.0))
    stretch = math.sqrt(growth)
    octave = (as_ints(stretch * math.sqrt(max(xx, yy, zz))) >> 23) - 127
    code = min(max(octave - 14 - LEAST_EXPONENT, 0), 63)
    steps = stretch * as_floats((127 - LEAST_EXPONENT - code) << 23)
    factor = l00, l10, l11, l20, l21, l22
    for i in range(6):
        splat["shape"][i] = _rounded(factor[i] * steps, 32767) + 32768
    for i in range(3):
        splat.centre[i] = centre[i]
        splat.colour[i] = _rounded((0.5 + SH_DC * sh[i]) * COLOUR_STEPS, 32767) + 32768
    splat.opacity_exponent = (
        _rounded(math.sqrt(min(max(opacity, 0.0), MOST_OPACITY)) * OPACITY_STEPS, 1023) << 6
    ) | code


@inline
def _halves(word: Lanes) -> tuple[Lanes, Lanes]:
    """Decode the two biased 16-bit numbers of a word."""
    return field(word, 0, 2, 0) - (WHOLE + 32768), field(word, 2, 2, 0) - (WHOLE + 32768)


@inline
def unpack_geometry(splats: Array, rows: Array, at: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Decode a vector of splats: the centre, the Cholesky factor in steps, a step's length, and the opacity."""
    x, y, z, first = gather(splats, rows, at, 0)
    second, third, _, last = gather(splats, rows, at, 4)
    step = as_floats(((as_ints(last) << 7) & (63 << 23)) + ((127 + LEAST_EXPONENT) << 23))
    root = (field(as_ints(last) & (-1 << 22), 2, 2, 0) - WHOLE) * (1 / (64 * OPACITY_STEPS))
    return (x, y, z), _halves(first) + _halves(second) + _halves(third), step, root * root


@inline
def weight_of(splat: Record) -> float:
    """Return what goes as a SPLAT's opacity times the square of its size."""
    squares = 0.0
    for step in splat["shape"]:
        squares += (step - 32768.0) ** 2
    return float(squares * 4.0 ** (splat.opacity_exponent & 63) * (splat.opacity_exponent >> 6) ** 2)


@inline
def unpack_colour(splats: Array, rows: Array, at: int) -> tuple[Lanes, Lanes, Lanes]:
    _, _, red_green, last = gather(splats, rows, at, 4)
    red, green = _halves(red_green)
    return red * (1 / COLOUR_STEPS), green * (1 / COLOUR_STEPS), _halves(last)[0] * (1 / COLOUR_STEPS)


@inline
def pack_harmonics(row: Array, sh: Array) -> None:
    """Encode one row of harmonics. `sh` is each coefficient's red, green and blue."""
    bands, coded, largest = sh[3:], row[3:], np.int32(0)
    for k in range(len(bands)):
        largest = np.int32(max(largest, np.int32(as_ints(bands[k]) & 0x7FFFFFFF)))  # LLVM compares bits in vectors
    row[0] = code = min(max(((as_ints(as_floats(largest) / 127) - LEAST_HARMONIC_STEP) >> 20) + 1, 0), 255)
    steps = np.float32(127) / max(as_floats(largest), np.float32(127) * as_floats((code << 20) + LEAST_HARMONIC_STEP))
    for k in range(len(bands)):
        coded[k] = as_ints(bands[k] * steps + np.float32(WHOLE + 128))


@inline
def unpack_bands(row: Array, sh: Array) -> None:
    """Decode one row of harmonics into `sh`, but for coefficient 0."""
    step = as_floats((np.int32(row[0]) << 20) + LEAST_HARMONIC_STEP)
    for k in range(3, len(sh)):
        sh[k] = (np.float32(row[k]) - np.float32(128)) * step


@inline
def unpack_harmonics(table: Array, rows: Array, at: int, group: int) -> tuple[Lanes, Lanes, Lanes]:
    """Return the red, green and blue of four coefficients from `4 * group`, in steps, each plus HARMONIC_BIAS."""
    a, b, c, _ = gather(table, rows, at, 3 * group)
    red = field(a, 0, 1, 1), field(a, 3, 1, 1), field(b, 2, 1, 1), field(c, 1, 1, 1)
    green = field(a, 1, 1, 1), field(b, 0, 1, 1), field(b, 3, 1, 1), field(c, 2, 1, 1)
    return red, green, (field(a, 2, 1, 1), field(b, 1, 1, 1), field(c, 0, 1, 1), field(c, 3, 1, 1))


@inline
def unpack_harmonic_step(table: Array, rows: Array, at: int) -> Lanes:
    """Return the value of one step of each row's coefficients."""
    return as_floats(((as_ints(gather(table, rows, at, 0)[0]) & 255) << 20) + LEAST_HARMONIC_STEP)
