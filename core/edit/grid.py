"""A grid of cubes over stored space. Saved erasures hold its keys, so they may not change."""

import numpy as np

from ..splats import Array, Floats

BITS = 20  # an axis. The grid repeats beyond that, and the origin is in its middle
STEPS = np.array([1 << (2 * BITS), 1 << BITS, 1])  # from a key to the next along x, y and z
_MOST_LOOKED_AT = 4096  # keys; more take as long as the splats between the corners


def cell_keys(positions: Floats, side: float) -> Array:
    """Return a number for the cell of each position, with x in its highest bits and z in its lowest."""
    steps = np.floor(np.clip(np.divide(positions, side, dtype=np.float64), -1e18, 1e18)).astype(np.int64)
    x, y, z = ((steps + (1 << (BITS - 1))) & ((1 << BITS) - 1)).T
    return np.asarray((x << (2 * BITS)) | (y << BITS) | z)


def any_between(keys: Array, box: Floats, side: float) -> bool:
    """Say whether any of some sorted keys may be that of a cell between two corners."""
    first, last = cell_keys(box, side)
    if (np.ptp(box, axis=0) >= side * ((1 << BITS) - 2)).any() or (_steps(first) > _steps(last)).any():
        return True  # the grid repeats there
    near = keys[keys.searchsorted(first) : keys.searchsorted(last, "right"), None]
    if len(near) > _MOST_LOOKED_AT:
        return True
    return bool(((_steps(near) >= _steps(first)) & (_steps(near) <= _steps(last))).all(axis=1).any())


def around(keys: Array) -> Array:
    """Return the sorted keys of these cells, and of all that touch them."""
    for step in STEPS:
        keys = np.unique([keys - step, keys, keys + step])
    return keys


def _steps(keys: Array) -> Array:
    return np.asarray(keys // STEPS & ((1 << BITS) - 1))
