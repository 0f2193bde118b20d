"""Weight points to bones by letting each bone's heat spread among them, after Baran and Popovic (SIGGRAPH 2007)."""

import numpy as np

from ..splats import Array, Doubles

_ROUNDS = 300
_TINY = 1e-12


def bone_weights(points: Doubles, neighbours: Array, heads: Doubles, tails: Doubles) -> Doubles:
    """Return each point's weight for each bone, as rows that sum to 1. Each point touches its `neighbours` (N, K)."""
    along, offsets = tails - heads, points[:, None] - heads
    parts = ((offsets * along).sum(axis=2) / (np.square(along).sum(axis=1) + _TINY)).clip(0, 1)
    squares = np.square(offsets - parts[..., None] * along).sum(axis=2) + _TINY
    nearest = squares <= 1.0001 * squares.min(axis=1, keepdims=True)
    wanted, pull = nearest / nearest.sum(axis=1, keepdims=True), 1 / squares.min(axis=1, keepdims=True)
    links = 1 / (np.square(points[neighbours] - points[:, None]).sum(axis=2) + _TINY)
    weights, total = wanted, pull + links.sum(axis=1, keepdims=True)
    for _ in range(_ROUNDS):  # Jacobi's method
        weights = (pull * wanted + (links[:, None] @ weights[neighbours])[:, 0]) / total
    return np.asarray(weights)
