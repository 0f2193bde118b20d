"""The fixed samples that rays are made from. Nothing is random, so a still scene gives the same light in every frame.

The points of a 4x4 tile each take a few of the samples, and a filter of that width joins them (interleaved sampling).
"""

import numpy as np

from ...maths.matrices import Triple
from ...maths.vectors import plus, unit
from ...runtime.jit import inline

TILE = 4
RAYS = 16  # for each point
SAMPLES = RAYS * TILE * TILE

# A Fibonacci lattice, ordered so that each run of 2, 4, 8 and so on is itself spread evenly.
_NUMBERS = np.arange(SAMPLES)
_REVERSED = np.array([int(f"{number:08b}"[::-1], 2) for number in _NUMBERS])
SQUARE = np.column_stack([(_REVERSED + 0.5) / SAMPLES, (_NUMBERS * 0.6180339887 + 0.25) % 1])
_HEIGHTS, _ANGLES = 2 * SQUARE[:, 0] - 1, 2 * np.pi * SQUARE[:, 1]
SPHERE = np.column_stack([*np.sqrt(1 - _HEIGHTS**2) * (np.cos(_ANGLES), np.sin(_ANGLES)), _HEIGHTS])
_SHUFFLED = np.argsort(np.sin(_NUMBERS * _NUMBERS + 1.0))
_BAYER = np.array([[0, 2, 8, 10], [3, 1, 11, 9], [12, 14, 4, 6], [15, 13, 7, 5]])


@inline
def samples_at(row: int, column: int, count: int) -> range:
    """Return so many samples, up to RAYS, for a point in a picture. Those of a tile are together spread evenly."""
    first = count * int(_BAYER[row % TILE, column % TILE])
    return range(first, first + count)


@inline
def next_sample(sample: int) -> int:
    """Return the sample for a path's next bounce. Those that differ by a multiple of SAMPLES part ways here."""
    return int(_SHUFFLED[(sample + 37 * (sample // SAMPLES)) % SAMPLES])


@inline
def scattered(normal: Triple, sample: int) -> Triple:
    """Return a direction that a matte surface takes light from. Their density follows the cosine."""
    return unit(plus(normal, SPHERE[sample % SAMPLES], 0.999))
