"""Evenly spaced points on a scan's surfaces, from which to make a coarse mesh."""

from typing import NamedTuple

import numpy as np

from ..splats import Floats, Splats
from .grid import cell_keys
from .ground import areas_of
from .transform import rotation_matrices

_THROWS = 24  # for each square of one spacing
_MOST_THROWS = 1_500_000
_LARGEST = 4.0  # times the resolution: the most squares that one splat counts for, as a great blur is no surface
_SOLID = 0.3  # a cell is on a surface if its splats could hide this share of one side


class Surface(NamedTuple):
    points: Floats
    spacing: float


def surface(splats: Splats, resolution: int) -> Surface:
    """`resolution` points span the longest side of the scan, without its outliers."""
    random = np.random.default_rng(0)
    some = splats[random.integers(len(splats), size=20_000)] if len(splats) else splats
    spacing = (
        float(np.ptp(np.percentile(some.positions, [1, 99], axis=0), axis=0).max()) / resolution if len(some) else 0
    )
    squares = np.minimum(areas_of(splats) / (spacing**2 or np.inf), _LARGEST * resolution)
    if not squares.any():
        raise ValueError("the scan has no surface, or all of it is cropped away")
    rate = min(_THROWS, _MOST_THROWS / squares.sum())
    throws = np.diff(np.floor(np.cumsum(rate * squares)), prepend=0).astype(int)
    hit = splats.limited_to(0)[throws > 0]
    axes = (rotation_matrices(hit.rotations) * hit.scales[:, None]).repeat(throws[throws > 0], axis=0)
    offsets = np.einsum("nij,nj->ni", axes, random.standard_normal((len(axes), 3), np.float32).clip(-2, 2))
    points = hit.positions.repeat(throws[throws > 0], axis=0) + offsets
    _, cells, counts = np.unique(cell_keys(points, spacing), return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(cells, axis) for axis in points.T]) / counts[:, None]
    solid = means[counts >= _SOLID * rate]
    if not len(solid):
        raise ValueError("the scan is too faint to have a surface")
    return Surface(solid.astype(np.float32), spacing)
