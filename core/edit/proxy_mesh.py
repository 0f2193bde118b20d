"""Make a coarse mesh of a scan: a thin closed shell round evenly spaced points on its surfaces."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ..maths.transforms import rotation_matrices
from ..splats import Array, Floats, Mask, Splats
from .grid import STEPS, cell_keys
from .ground import areas_of
from .sky import below_sky

_SAMPLES = 24  # random points for each square of one spacing
_MOST_SAMPLES = 1_500_000
_LARGEST = 4.0  # times the resolution: the most squares that one splat counts for, as a great blur is no surface
_SOLID = 0.3  # a cell is on a surface if its splats could hide this share of one side
_APART = 0.05  # cells: each side of the shell stands so far off the points


class Surface(NamedTuple):
    """A mesh of quads."""

    vertices: Floats
    quads: Array  # (N, 4) int32, anticlockwise from outside


def surface(splats: Splats, resolution: int) -> Surface:
    """Return a closed mesh of the scan. `resolution` faces span its longest side, without sky or outliers."""
    return _shell(*_spaced_points(splats.limited_to(0)[below_sky(splats.positions)], resolution))


def _spaced_points(splats: Splats, resolution: int) -> tuple[Floats, float]:
    """Return one point for each cell of a grid that the scan's surfaces pass through, and the cells' side."""
    random = np.random.default_rng(0)
    sampled = splats.positions[random.integers(len(splats), size=20_000)] if len(splats) else np.zeros((1, 3))
    spacing = float(np.ptp(np.percentile(sampled, [1, 99], axis=0), axis=0).max()) / resolution
    squares = np.minimum(areas_of(splats) / (spacing**2 or np.inf), _LARGEST * resolution)
    if not squares.any():
        raise ValueError("the scan has no surface, or all of it is cropped away")
    rate = min(_SAMPLES, _MOST_SAMPLES / squares.sum())
    samples = np.diff(np.floor(np.cumsum(rate * squares)), prepend=0).astype(int)
    hit = splats.limited_to(0)[samples > 0]
    axes = (rotation_matrices(hit.rotations) * hit.scales[:, None]).repeat(samples[samples > 0], axis=0)
    offsets = np.einsum("nij,nj->ni", axes, random.standard_normal((len(axes), 3), np.float32).clip(-2, 2))
    points = hit.positions.repeat(samples[samples > 0], axis=0) + offsets
    _, cells, counts = np.unique(cell_keys(points, spacing), return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(cells, axis) for axis in points.T]) / counts[:, None]
    solid = means[counts >= _SOLID * rate]
    if not len(solid):
        raise ValueError("the scan is too faint to have a surface")
    return solid.astype(np.float32), spacing


def _shell(points: Floats, side: float) -> Surface:
    """Return a thin closed mesh round points that lie one to a cell of a grid.

    Each point fills the eight corners of its cell, which closes small holes. A quad crosses each edge of the grid that
    has one end filled, with a vertex in each of the four cells round it.
    """
    cells, first = np.unique(cell_keys(points, side), return_index=True)
    filled = np.unique(cells[:, None] + np.array(list(product((0, 1), repeat=3))) @ STEPS)
    rings = []
    for along, u, v in (np.roll(STEPS, -axis) for axis in range(3)):
        ring = np.array([0, -u, -u - v, -v])
        rings.append(filled[~_find(filled, filled + along)[0], None] + ring)
        rings.append(filled[~_find(filled, filled - along)[0], None] - along + ring[::-1])
    around, rows = np.unique(np.concatenate(rings), return_inverse=True)
    quads = rows.reshape(-1, 4).astype(np.int32)
    return Surface(_smoothed(_vertices_near_points(around, cells, points[first], side), quads), quads)


def _vertices_near_points(around: Array, cells: Array, points: Floats, side: float) -> Floats:
    """Return, for each cell `around`, the mean of the points next to it."""
    sums, counts = np.zeros((len(around), 3)), np.zeros((len(around), 1))
    for offset in np.array(list(product((-1, 0, 1), repeat=3))):
        held, rows = _find(cells, around + offset @ STEPS)
        sums[held] += points[rows[held]] - _APART * side * offset
        counts[held] += 1
    return np.asarray(sums / counts, np.float32)


def _smoothed(vertices: Floats, quads: Array) -> Floats:
    """Move each vertex to the mean of its quads' middles, which unfolds those that were drawn to nearly one place."""
    sums = [np.bincount(quads.ravel(), axis.repeat(4)) for axis in vertices[quads].mean(axis=1).T]
    return np.asarray(np.column_stack(sums) / np.bincount(quads.ravel())[:, None], np.float32)


def _find(ordered: Array, wanted: Array) -> tuple[Mask, Array]:
    """Return whether each wanted key is among the sorted ones, and where."""
    rows = np.minimum(ordered.searchsorted(wanted), len(ordered) - 1)
    return ordered[rows] == wanted, rows
