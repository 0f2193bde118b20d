"""The colour of splats from the camera's direction."""

import numpy as np
from ..simd import table_at
from ..lod.layout import SPLAT
from ..jit import Array, Record, inline
from ..lod.layout import unpack_coefficients, unpack_colour, unpack_harmonic_step
from ..simd import Lanes, gather, maximum, scatter, spread, sqrt
from .views import from_eye

Colour = tuple[Lanes, Lanes, Lanes]
Four = tuple[Lanes, Lanes, Lanes, Lanes]


@inline
def shade(view: Record, rows: Array, at: int, sprites: Array, keys: Array) -> None:
    red, green, blue = unpack_colour(table_at(view.splats, SPLAT), rows, at)
    if view.harmonics[2]:
        shift = _harmonics(view, rows, at)
        red, green, blue = red + shift[0], green + shift[1], blue + shift[2]
    opacity = gather(sprites, keys, at, 8)[3]
    scatter(sprites, keys, at, 8, (maximum(red, 0.0), maximum(green, 0.0), maximum(blue, 0.0), opacity))


@inline
def _direction(view: Record, rows: Array, at: int) -> tuple[Lanes, Lanes, Lanes]:
    x, y, z, _ = gather(table_at(view.splats, SPLAT), rows, at, 0)
    x, y, z = from_eye(view, x, y, z)
    x, y, z = x * view.perspective + view.gaze[0], y * view.perspective + view.gaze[1], z * view.perspective + view.gaze[2]
    unit = 1.0 / sqrt(x * x + y * y + z * z + 1e-30)
    return x * unit, y * unit, z * unit


@inline
def _harmonics(view: Record, rows: Array, at: int) -> Colour:
    """What the bands above the first add. Each group of the table holds four functions of the basis."""
    x, y, z = _direction(view, rows, at)
    xx, yy, zz, zero = x * x, y * y, z * z, spread(0.0)
    table = table_at(view.harmonics, np.uint8)
    first = gather(table, rows, at, 0)
    total = _add(first, (zero, -0.48860251 * y, 0.48860251 * z, -0.48860251 * x), (zero, zero, zero))
    if view.harmonics[2] > 12:
        basis = 1.09254843 * x * y, -1.09254843 * y * z, 0.31539157 * (3.0 * zz - 1.0), -1.09254843 * x * z
        total = _add(gather(table, rows, at, 3), basis, total)
        ring, sectors = 5.0 * zz - 1.0, xx - yy
        if view.harmonics[2] == 36:
            total = _add(gather(table, rows, at, 6), (0.54627422 * sectors, zero, zero, zero), total)
        else:
            basis = 0.54627422 * sectors, -0.59004359 * y * (3.0 * xx - yy), 2.89061144 * x * y * z, -0.45704580 * y * ring
            total = _add(gather(table, rows, at, 6), basis, total)
            basis = 0.37317633 * z * (ring - 2.0), -0.45704580 * x * ring, 1.44530572 * z * sectors, -0.59004359 * x * (xx - 3.0 * yy)
            total = _add(gather(table, rows, at, 9), basis, total)
    return (
        total[0] * unpack_harmonic_step(first[0]),
        total[1] * unpack_harmonic_step(first[1]),
        total[2] * unpack_harmonic_step(first[2]),
    )


@inline
def _add(words: Four, basis: Four, total: Colour) -> Colour:
    return _weigh(words[0], basis, total[0]), _weigh(words[1], basis, total[1]), _weigh(words[2], basis, total[2])


@inline
def _weigh(word: Lanes, basis: Four, total: Lanes) -> Lanes:
    a, b, c, d = unpack_coefficients(word)
    return total + a * basis[0] + b * basis[1] + c * basis[2] + d * basis[3]
