"""Quantise many numbers to the 256 of one of SOG's codebooks."""

import numpy as np

from ...splats import Array, sample

_CELLS = 8192  # of the table that finds most values' codes


def codebook(values: Array) -> Array:
    """Return 256 ascending numbers near which the values lie, by Lloyd's method."""
    chosen = np.append(sample(values, 2**18), [values.min(), values.max()])
    distinct, counts = np.unique(chosen.astype(np.float64), return_counts=True)
    if len(distinct) <= 256:  # they have been through a codebook before, and even the rarest can stay exact
        distinct, counts = np.unique(values.astype(np.float64), return_counts=True)
    if len(distinct) <= 256:
        distinct += 0.0  # turns -0.0 into 0.0, as which of them `unique` keeps is left to chance
        return np.pad(distinct, (0, 256 - len(distinct)), mode="edge")
    # The least squared error comes with codes as dense as the cube root of the values' density, so start there.
    shares = np.cumsum(np.cbrt(counts * np.gradient(distinct) ** 2))
    codes: Array = np.interp((np.arange(256) + 0.5) / 256 * shares[-1], shares, distinct)
    running = np.pad(np.cumsum([counts, counts * distinct], axis=1), ((0, 0), (1, 0)))
    for _ in range(50):
        members, sums = np.diff(running[:, [0, *np.searchsorted(distinct, _midpoints(codes)), -1]])
        codes = np.sort(np.where(members > 0, sums / np.maximum(members, 1), codes))
    return codes


def nearest_codes(values: Array, codes: Array) -> Array:
    """Return the index of the code that is nearest to each value."""
    # Searching is slow, and so is kept for the values near a midpoint.
    midpoints, step = _midpoints(codes), (codes[-1] - codes[0]) / _CELLS or 1
    edges = np.searchsorted(midpoints, codes[0] + step * np.arange(-1, _CELLS + 3)).astype(np.int16)
    cells = ((values - codes[0]) * (1 / step)).clip(0, _CELLS).astype(np.intp)
    found = np.where(edges[:-3] == edges[3:], edges[1:-2], -1).take(cells)
    found[found < 0] = np.searchsorted(midpoints, values[found < 0])
    return np.asarray(found, np.uint8)


def _midpoints(codes: Array) -> Array:
    return np.asarray((codes[1:] + codes[:-1]) / 2)
