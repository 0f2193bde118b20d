"""The colour of splats from the camera's direction."""

import numpy as np

from ..jit import Array, Record, inline
from ..lod.layout import HARMONIC_BIAS, SPLAT, unpack_coefficients, unpack_colour, unpack_harmonic_step
from ..simd import Lanes, gather, maximum, scatter, spread, sqrt, table_at
from .views import from_eye

Colour = tuple[Lanes, Lanes, Lanes]
Four = tuple[Lanes, Lanes, Lanes, Lanes]


@inline
def shade(view: Record, rows: Array, at: int, opacity: Lanes, sprites: Array, keys: Array) -> None:
    red, green, blue = unpack_colour(table_at(view.splats, SPLAT), rows, at)
    if view.harmonics[2]:
        shift = _harmonics(view, rows, at)
        red, green, blue = red + shift[0], green + shift[1], blue + shift[2]
    red, green, blue = maximum(red, 0.0), maximum(green, 0.0), maximum(blue, 0.0)
    scatter(sprites, keys, at, 8, (red * opacity, green * opacity, blue * opacity, opacity))


@inline
def _direction(view: Record, rows: Array, at: int) -> tuple[Lanes, Lanes, Lanes]:
    x, y, z, _ = gather(table_at(view.splats, SPLAT), rows, at, 0)
    x, y, z = from_eye(view, x, y, z)
    x, y, z = (
        x * view.perspective + view.gaze[0],
        y * view.perspective + view.gaze[1],
        z * view.perspective + view.gaze[2],
    )
    unit = 1.0 / sqrt(x * x + y * y + z * z + 1e-30)
    return x * unit, y * unit, z * unit


@inline
def _harmonics(view: Record, rows: Array, at: int) -> Colour:
    """What the bands above the first add. Each group of the table holds four functions of the basis."""
    x, y, z = _direction(view, rows, at)
    xx, yy, zz, zero = x * x, y * y, z * z, spread(0.0)
    table = table_at(view.harmonics, np.uint8)
    first = gather(table, rows, at, 0)
    sums = _add(first, (zero, -0.48860251 * y, 0.48860251 * z, -0.48860251 * x), (zero, zero, zero, zero))
    if table.shape[1] > 12:
        basis = 1.09254843 * x * y, -1.09254843 * y * z, 0.94617470 * zz - 0.31539157, -1.09254843 * x * z
        sums = _add(gather(table, rows, at, 3), basis, sums)
        sectors = xx - yy
        if table.shape[1] == 36:
            sums = _add(gather(table, rows, at, 6), (0.54627422 * sectors, zero, zero, zero), sums)
        else:
            ring = 0.45704580 - 2.28522900 * zz
            basis = 0.54627422 * sectors, 0.59004359 * y * (yy - 3.0 * xx), 2.89061144 * x * y * z, y * ring
            sums = _add(gather(table, rows, at, 6), basis, sums)
            zonal = z * (1.86588166 * zz - 1.11952900)
            basis = zonal, x * ring, 1.44530572 * z * sectors, 0.59004359 * x * (3.0 * yy - xx)
            sums = _add(gather(table, rows, at, 9), basis, sums)
    bias = sums[3] * HARMONIC_BIAS
    return (
        (sums[0] - bias) * unpack_harmonic_step(first[0]),
        (sums[1] - bias) * unpack_harmonic_step(first[1]),
        (sums[2] - bias) * unpack_harmonic_step(first[2]),
    )


@inline
def _add(words: Four, basis: Four, sums: Four) -> Four:
    """`sums` are those of red, green and blue, and of the basis alone."""
    red, green, blue = (
        _weigh(words[0], basis, sums[0]),
        _weigh(words[1], basis, sums[1]),
        _weigh(words[2], basis, sums[2]),
    )
    return red, green, blue, sums[3] + basis[0] + basis[1] + basis[2] + basis[3]


@inline
def _weigh(word: Lanes, basis: Four, total: Lanes) -> Lanes:
    a, b, c, d = unpack_coefficients(word)
    return total + a * basis[0] + b * basis[1] + c * basis[2] + d * basis[3]
