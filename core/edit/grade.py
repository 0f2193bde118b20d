"""Exposure, tint and saturation, as one matrix on the colours that splats blend in."""

import math
from collections.abc import Sequence

import numpy as np

from ..look import GAMMA, Look, Row
from ..splats import Floats

_LUMA = 0.2126, 0.7152, 0.0722


def grade(exposure: float = 0.0, tint: Sequence[float] = (1, 1, 1), saturation: float = 1.0) -> tuple[Row, Row, Row]:
    """Return the `Look.colour` of a colour grade. `exposure` is in stops, and `tint` multiplies linear light."""
    if not (abs(exposure) <= 32 and all(0 <= value < math.inf for value in (*tint, saturation))):
        raise ValueError("exposure must be within 32 stops, and tint and saturation must be numbers from 0 up")

    def row(channel: int) -> Row:
        gain = (2**exposure * tint[channel]) ** (1 / GAMMA)
        weights = [(1 - saturation) * luma for luma in _LUMA]
        weights[channel] += saturation
        r, g, b = (gain * weight for weight in weights)
        return r, g, b, 0

    return row(0), row(1), row(2)


def graded_colours(colours: Floats, look: Look) -> Floats:
    """Return (N, 3) colours after a look's grade, held between 0 and 1."""
    matrix = np.array(look.colour, np.float32)
    return np.asarray(colours @ matrix[:, :3].T + matrix[:, 3]).clip(0, 1)
