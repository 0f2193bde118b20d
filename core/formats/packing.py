"""Encodings that several formats share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..splats import SH_DC, Floats, Splats

Array = NDArray[Any]
Bytes = NDArray[np.uint8]

BYTE_VALUES = np.arange(256, dtype=np.float32)  # decoded once, these make a look-up table
DEGREE_OF_REST = {0: 0, 3: 1, 8: 2, 15: 3, 24: 4}  # by the number of harmonics after DC
ROOT_HALF = 0.5**0.5  # no component of a unit quaternion but the largest is greater


def rest_count(degree: int) -> int:
    return (degree + 1) ** 2 - 1


def lerp(low: Array | float, high: Array | float, fraction: Array) -> Array:
    return low + (high - low) * fraction


def sigmoid(logits: Array) -> Array:
    exponentials: Array = np.exp(-logits)
    return 1 / (1 + exponentials)


def dc_of(colours: Array) -> Array:
    return (colours - 0.5) / SH_DC


def set_rgba(block: Splats, rgba: Bytes) -> None:
    block.sh[:, 0] = dc_of(BYTE_VALUES / 255).take(rgba[:, :3])
    block.opacities[:] = rgba[:, 3] / np.float32(255)


def set_rest_by_channel(block: Splats, rest: Array) -> None:
    """Fill the harmonics after DC from rows in PLY's order: all the reds, then the greens, then the blues."""
    for channel, values in enumerate(np.split(rest, 3, axis=1)):
        block.sh[:, 1:, channel] = values


def bit_fields(words: Array, widths: tuple[int, ...]) -> Array:
    """Split 32-bit words into fields, the highest first: (N,) -> (fields, N)."""
    shifts = 32 - np.cumsum(widths)
    return np.stack([(words >> int(shift)) & (2**width - 1) for shift, width in zip(shifts, widths, strict=True)])


def from_smallest_three(largest: Array, three: Array) -> Floats:
    """Quaternions (N, 4) from the place (N,) of the component that was left out, and the others (3, N) in order."""
    a, b, c = three
    fourth = np.sqrt(np.maximum(1 - a * a - b * b - c * c, 0))
    quaternions = np.empty((len(largest), 4), np.float32)
    quaternions[:, 0] = np.where(largest == 0, fourth, a)
    quaternions[:, 1] = np.where(largest == 1, fourth, np.where(largest < 1, a, b))
    quaternions[:, 2] = np.where(largest == 2, fourth, np.where(largest < 2, b, c))
    quaternions[:, 3] = np.where(largest == 3, fourth, c)
    return quaternions
