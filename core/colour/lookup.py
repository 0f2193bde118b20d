"""Look colours up in a colour table."""

import math

import numpy as np

from ..maths.matrices import Triple
from ..maths.vectors import ZERO, plus, put
from ..runtime.jit import Array, inline, kernel
from ..runtime.threads import in_chunks
from ..splats import Floats
from .table import ColourTable


def to_light(table: ColourTable, colours: Floats) -> Floats:
    """Return the light of (..., 3) colours."""
    light = np.array(colours, np.float32, order="C")
    _look_up_all(table.lattice, table.greys, light.reshape(-1, 3))
    return light


def encoded_greys(table: ColourTable) -> Floats:
    """Return the curve for `look_up` that gives levels of the table's encoding, in place of light."""
    return np.asarray(table.encoding.encode(table.greys.astype(float)), np.float32)


def multiply_light(table: ColourTable, rgba: Floats, gain: Floats, threads: int | None) -> None:
    """Change premultiplied (H, W, 4) colours so that their light is `gain` times as much, by the table's greys."""
    levels, curve = np.linspace(0, 1, len(table.greys)), np.sqrt(table.greys / table.greys[-1], dtype=float)
    inverse = np.interp(levels, curve, levels)
    in_chunks(lambda start, stop: _multiply(curve, inverse, rgba[start:stop], gain[start:stop]), len(rgba), 64, threads)


@inline
def look_up(lattice: Array, curve: Array, colour: Triple) -> Triple:
    """Interpolate a colour in the lattice, and each channel of that in a curve.

    It takes the corners of a tetrahedron and not of the cube, so that a grey depends only on greys.
    """
    (r, red), (g, green), (b, blue) = _place(lattice, colour[0]), _place(lattice, colour[1]), _place(lattice, colour[2])
    most, least = max(red, green, blue), min(red, green, blue)
    middle = max(min(red, green), min(max(red, green), blue))
    total = plus(plus(ZERO, lattice[r, g, b], 1 - most), lattice[r + 1, g + 1, b + 1], least)
    total = plus(total, lattice[r + (red == most), g + (green == most), b + (blue == most)], most - middle)
    total = plus(total, lattice[r + (red > least), g + (green > least), b + (blue > least)], middle - least)
    return _along(curve, total[0]), _along(curve, total[1]), _along(curve, total[2])


@kernel
def _multiply(curve: Array, inverse: Array, rgba: Array, gain: Array) -> None:
    """`curve` leads from a level to the root of its light, both from 0 to 1."""
    for y in range(rgba.shape[0]):
        for x in range(rgba.shape[1]):
            alpha = rgba[y, x, 3]
            for channel in range(3):
                if alpha > 0 and gain[y, x, channel] != 1:
                    root = _along(curve, rgba[y, x, channel] / alpha) * math.sqrt(gain[y, x, channel])
                    rgba[y, x, channel] = alpha * _along(inverse, root)


@inline
def _along(curve: Array, level: float) -> float:
    step, part = _place(curve, level)
    return float(curve[step] + part * (curve[step + 1] - curve[step]))


@kernel
def _look_up_all(lattice: Array, curve: Array, colours: Array) -> None:
    for colour in colours:
        put(colour, 0, look_up(lattice, curve, (colour[0], colour[1], colour[2])))


@inline
def _place(table: Array, level: float) -> tuple[int, float]:
    """Return the step of the table below a level, and how far it is to the next."""
    place = min(level, 1.0) * (len(table) - 1) if level > 0 else 0.0
    step = min(int(place), len(table) - 2)
    return step, place - step
