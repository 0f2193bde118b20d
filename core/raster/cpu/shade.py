"""Colour splats by their spherical harmonics and their grade, or by their level of detail."""

import numpy as np

from ...lod.layout import HARMONIC_BIAS, NODE, SPLAT, level_of, unpack_colour, unpack_harmonic_step, unpack_harmonics
from ...runtime.jit import Array, Record, inline, step
from ...runtime.simd import Lanes, Lanes3, gather, maximum, scatter, spread, sqrt, table_at
from ..view import affine, ray_at
from ..work_lists import ROW
from .sprite import PAINT_COLOUR

Four = tuple[Lanes, ...]

# From the original splats up: red, orange, yellow, green, cyan, blue, violet, magenta, white.
_PALETTE = np.array(
    [(4, 0, 0), (4, 2, 0), (4, 4, 0), (0, 4, 0), (0, 4, 4), (0, 1, 4), (2, 0, 4), (4, 0, 3), (4, 4, 4)], np.float32
)


@inline
def shade(view: Record, rows: Array, at: int, opacity: Lanes, sprites: Array, keys: Array) -> None:
    """Give a vector of sprites their colour, multiplied by their opacity."""
    red, green, blue = unpack_colour(table_at(view.splats, SPLAT), rows, at)
    if view.degree:
        shift = _harmonics(view, rows, at)
        red, green, blue = red + shift[0], green + shift[1], blue + shift[2]
    if view.graded:  # before colours are held to zero, as when a grade is baked
        rgb = red, green, blue
        red, green, blue = affine(view.colour[0], rgb), affine(view.colour[1], rgb), affine(view.colour[2], rgb)
    red, green, blue = maximum(red, 0.0), maximum(green, 0.0), maximum(blue, 0.0)
    scatter(sprites, keys, at, PAINT_COLOUR, (red * opacity, green * opacity, blue * opacity, opacity))


@step
def tint_by_level(view: Record, rows: Array, count: int, sprites: Array, keys: Array) -> None:
    """Give sprites their level's colour, keeping some of their brightness."""
    nodes = table_at(view.nodes, NODE)
    for i in range(count):
        level = view.level + (level_of(np.float32(nodes[rows[i]]["count"])) if rows[i] < len(nodes) else 0)
        sprite, colour = sprites[keys[i] & ROW], _PALETTE[min(level, len(_PALETTE) - 1)]
        light = 0.1 * sprite.opacity + 0.05 * (sprite.red + sprite.green + sprite.blue)
        sprite.red, sprite.green, sprite.blue = light * colour[0], light * colour[1], light * colour[2]


@inline
def _direction(view: Record, rows: Array, at: int) -> Lanes3:
    """Return the unit direction in which the camera sees each splat, in stored coordinates."""
    x, y, z, _ = gather(table_at(view.splats, SPLAT), rows, at, 0)
    x, y, z = ray_at(view, x, y, z)
    unit = 1.0 / sqrt(x * x + y * y + z * z + 1e-30)
    return x * unit, y * unit, z * unit


@inline
def basis_of(x: Lanes, y: Lanes, z: Lanes) -> tuple[Lanes, ...]:
    """Return the 16 harmonics of unit directions, but with zero for the first, which is constant."""
    xx, yy, zz = x * x, y * y, z * z
    ring, zonal = 0.45704580 - 2.28522900 * zz, z * (1.86588166 * zz - 1.11952900)
    a = spread(0.0), -0.48860251 * y, 0.48860251 * z, -0.48860251 * x
    b = 1.09254843 * x * y, -1.09254843 * y * z, 0.94617470 * zz - 0.31539157, -1.09254843 * x * z
    c = 0.54627422 * (xx - yy), 0.59004359 * y * (yy - 3.0 * xx), 2.89061144 * x * y * z, y * ring
    d = zonal, x * ring, 1.44530572 * z * (xx - yy), 0.59004359 * x * (3.0 * yy - xx)
    return a + b + c + d


@inline
def _harmonics(view: Record, rows: Array, at: int) -> Lanes3:
    """Return what the bands above the first add, four functions of the basis at a time."""
    x, y, z = _direction(view, rows, at)
    table, basis, zero = table_at(view.harmonics, np.uint8), basis_of(x, y, z), spread(0.0)
    sums = _add(unpack_harmonics(table, rows, at, 0), basis[:4], (zero, zero, zero, zero))
    if view.degree > 1:
        sums = _add(unpack_harmonics(table, rows, at, 1), basis[4:8], sums)
    if view.degree == 2:
        sums = _add(unpack_harmonics(table, rows, at, 2), (basis[8], zero, zero, zero), sums)
    if view.degree == 3:
        sums = _add(unpack_harmonics(table, rows, at, 2), basis[8:12], sums)
        sums = _add(unpack_harmonics(table, rows, at, 3), basis[12:], sums)
    bias, unit = sums[3] * HARMONIC_BIAS, unpack_harmonic_step(table, rows, at)
    return (sums[0] - bias) * unit, (sums[1] - bias) * unit, (sums[2] - bias) * unit


@inline
def _add(coefficients: tuple[Four, Four, Four], basis: Four, sums: Four) -> Four:
    """Add four terms to each sum. `sums` are those of red, green and blue, and of the basis alone."""
    red, green, blue = coefficients
    total = sums[3] + basis[0] + basis[1] + basis[2] + basis[3]
    return _weigh(red, basis, sums[0]), _weigh(green, basis, sums[1]), _weigh(blue, basis, sums[2]), total


@inline
def _weigh(coefficients: Four, basis: Four, total: Lanes) -> Lanes:
    """Add the dot product of four coefficients and the basis to a total."""
    a, b, c, d = coefficients
    return total + a * basis[0] + b * basis[1] + c * basis[2] + d * basis[3]
