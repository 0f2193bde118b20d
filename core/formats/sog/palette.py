"""Quantise many splats' harmonics to SOG's palette. Needs Numba."""

import numpy as np

from ...splats import Array, sample
from ..common.blocks import parallel_map
from .k_means import k_means

_FAN_OUT = 512  # the most centres that a point is compared with at once


def palette(points: Array, size: int) -> tuple[Array, Array]:
    """Return at most `size` centres for points (N, D), and each point's label.

    Points that are few enough stay exact.
    """
    fingerprints = np.einsum("ij,j->i", points, np.random.default_rng(0).normal(size=points.shape[1]))
    _, firsts, copies, weights = np.unique(fingerprints, return_index=True, return_inverse=True, return_counts=True)
    unit = np.abs(sample(points, 4096)).max() or 1  # keeps squares within the range of 32 bits
    with np.errstate(all="ignore"):
        centres, labels = _cluster(
            np.clip(points[firsts] / unit, -1e6, 1e6, dtype=np.float32), weights.astype(np.float32), size
        )
    return centres * unit, labels[copies]


def _cluster(points: Array, weights: Array, size: int) -> tuple[Array, Array]:
    """Return centres and labels by k-means. A large palette is shared among coarse cells, each clustered alone."""
    if len(points) <= size:
        return points, np.arange(len(points))
    coarse, labels = k_means(points, weights, size if size <= _FAN_OUT else min(-(-2 * size // _FAN_OUT), _FAN_OUT))
    if size <= _FAN_OUT or len(coarse) == 1:
        return coarse, labels
    members = np.bincount(labels)
    misses = points - coarse.take(labels, axis=0)
    errors = np.bincount(labels, weights * np.einsum("ij,ij->i", misses, misses))
    cells = np.split(np.argsort(labels, kind="stable"), np.cumsum(members)[:-1])
    sizes = _share_out(size, np.sqrt(members * errors), members)
    results = parallel_map(lambda n: _cluster(points[cells[n]], weights[cells[n]], sizes[n]), range(len(cells)))
    first = 0
    for rows, (centres, cell_labels) in zip(cells, results, strict=True):
        labels[rows] = first + cell_labels
        first += len(centres)
    return np.concatenate([centres for centres, _ in results]), labels


def _share_out(total: int, claims: Array, limits: Array) -> Array:
    """Return whole shares in proportion to the claims, each from 1 to its limit, that sum to at most the total."""
    low, high = 0.0, total / claims[claims > 0].min(initial=1)
    for _ in range(60):
        rate = (low + high) / 2
        low, high = (rate, high) if np.clip(claims * rate, 1, limits).astype(int).sum() <= total else (low, rate)
    return np.asarray(np.clip(claims * low, 1, limits).astype(int))
