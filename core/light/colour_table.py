"""Take the scans' colours to scene-linear light by a lookup table, which can hold any view transform's inverse."""

import math

import numpy as np

from ..runtime.jit import Array, inline, kernel
from ..runtime.threads import in_chunks
from ..splats import Floats

_STEPS = 1024


def to_light(table: Floats, colours: Floats) -> Floats:
    """Return the light of (..., 3) colours. `table[r, g, b]` has it at even steps from 0 to 1."""
    light = np.array(colours, np.float32, order="C")
    _look_up(table, light.reshape(-1, 3))
    return light


def multiply_light(table: Floats, rgba: Floats, gain: Floats, threads: int | None) -> None:
    """Change premultiplied (H, W, 4) colours so that their light is `gain` times as much, by the table's greys."""
    steps, levels = np.arange(len(table)), np.linspace(0, 1, _STEPS + 1)
    roots = np.maximum.accumulate(table[steps, steps, steps, 1]) ** 0.5
    curve = np.interp(levels, steps / steps[-1], roots / roots[-1])
    inverse = np.interp(levels, curve, levels)
    in_chunks(lambda start, stop: _multiply(curve, inverse, rgba[start:stop], gain[start:stop]), len(rgba), 64, threads)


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
def _look_up(table: Array, colours: Array) -> None:
    """Replace each colour by the table's, interpolated trilinearly."""
    for colour in colours:
        (r, red), (g, green), (b, blue) = _place(table, colour[0]), _place(table, colour[1]), _place(table, colour[2])
        colour[0] = colour[1] = colour[2] = 0
        for corner in range(8):
            i, j, k = corner >> 2, (corner >> 1) & 1, corner & 1
            weight = (red if i else 1 - red) * (green if j else 1 - green) * (blue if k else 1 - blue)
            for channel in range(3):
                colour[channel] += weight * table[r + i, g + j, b + k, channel]


@inline
def _place(table: Array, level: float) -> tuple[int, float]:
    """Return the step of the table below a level, and how far it is to the next."""
    place = min(level, 1.0) * (len(table) - 1) if level > 0 else 0.0
    step = min(int(place), len(table) - 2)
    return step, place - step
