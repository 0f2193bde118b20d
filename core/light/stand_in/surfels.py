"""Turn each cell into a surfel: an opaque rectangle that lies as the cell's splats do, and hides as much."""

import math

import numpy as np

from ...maths.matrices import Triple
from ...maths.vectors import cross, dot, plus, put, scaled, unit
from ...runtime.jit import Array, Record, inline, kernel
from .cells import HALVINGS

SURFEL = np.dtype([("corner", "f4", 3), ("edges", "f4", (2, 3)), ("colour", "f4", 3), ("side", "f4")])
_LEAST_AREA = 0.25  # of a cell's side squared. Fainter cells are dithered: a few get a surfel of this size
_OVERLAP = 1.3  # times the length of its splats' spread, which closes the seams of a wall
_LONGEST = 2.0  # sides


def surfels_of(cells: Array, side: float) -> Array:
    """Return the SURFELs of the cells of a grid whose largest have this side."""
    surfels = np.empty(len(cells), SURFEL)
    return surfels[: _make(cells, side, surfels, np.empty((3, 3)))].copy()


@kernel
def _make(cells: Array, largest_side: float, surfels: Array, covariance: Array) -> int:
    count = 0
    for cell in cells:
        if cell.area > _LEAST_AREA * _noise(cell.key):
            _make_one(cell, largest_side / (1 << cell.key[HALVINGS]), surfels[count], covariance)
            count += 1
    return count


@inline
def _make_one(cell: Record, side: float, surfel: Record, covariance: Array) -> None:
    mean = scaled(cell.first, 1 / cell.area)
    for i in range(3):
        for j in range(3):
            covariance[i, j] = cell.second[i, j] / cell.area - mean[i] * mean[j] + (i == j) * 1e-5
    along, across = _principal_axes(covariance)
    length, width = _extent(covariance, along), _extent(covariance, across)
    # A ball hides as much from every side, which a rectangle does on average only if it is twice as large.
    roundness = min(_extent(covariance, cross(along, across)) / width, 1.0) ** 2
    shrink = math.sqrt(
        min(max(cell.area * (1 + 0.15 * roundness), _LEAST_AREA) / (length * width), 1 + 0.6 * roundness)
    )
    along, across = scaled(along, length * shrink * side), scaled(across, width * shrink * side)
    put(surfel.corner, 0, plus(scaled(plus(mean, cell.key, 1.0), side), plus(along, across, 1.0), -0.5))
    put(surfel.edges[0], 0, along)
    put(surfel.edges[1], 0, across)
    put(surfel.colour, 0, scaled(cell.colour, 1 / cell.area))
    surfel.side = side


@inline
def _extent(covariance: Array, axis: Triple) -> float:
    """Return the length of an even spread that has this variance along an axis, and a little more."""
    return min(_OVERLAP * math.sqrt(12 * max(dot(axis, _times(covariance, axis)), 1e-6)), _LONGEST)


@inline
def _principal_axes(covariance: Array) -> tuple[Triple, Triple]:
    """Return the directions of the greatest and the second greatest variance, by orthogonal iteration."""
    along, across = (0.8, 0.48, 0.36), (-0.48, 0.87, -0.1)
    for _ in range(12):
        along, across = unit(_times(covariance, along)), _times(covariance, across)
        across = unit(cross(cross(along, across), along))
    return along, across


@inline
def _times(matrix: Array, vector: Triple) -> Triple:
    return dot(matrix[0], vector), dot(matrix[1], vector), dot(matrix[2], vector)


@inline
def _noise(key: Array) -> float:
    """Return a number from 0 to 1 that a cell always has, and that is unlike its neighbours'."""
    return float((0.8191725134 * key[0] + 0.6710436067 * key[1] + 0.5497004779 * key[2] + 0.5) % 1)
