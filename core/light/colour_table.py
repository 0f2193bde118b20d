"""Take the scans' colours to scene-linear light by a lookup table, which can hold any view transform's inverse."""

import numpy as np

from ..runtime.jit import Array, inline, kernel
from ..splats import Floats


def to_light(table: Floats, colours: Floats) -> Floats:
    """Return the light of (..., 3) colours. `table[r, g, b]` has it at even steps from 0 to 1."""
    light = np.array(colours, np.float32, order="C")
    _look_up(table, light.reshape(-1, 3))
    return light


def times_light(table: Floats, colours: Floats, gain: Floats) -> Floats:
    """Return the colours whose light is `gain` times as much, by the table's curve for greys."""
    steps = np.arange(len(table))
    curve = np.maximum.accumulate(table[steps, steps, steps, 1]) ** (1 / 2.2)  # which is nearly straight
    levels = steps / steps[-1]
    return np.interp(np.interp(colours, levels, curve) * gain ** (1 / 2.2), curve, levels).astype(np.float32)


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
