"""Arrays of points, and the boxes round them. A box is its lowest and its highest corner."""

import math
from itertools import product

import numpy as np

from ..splats import Array, Doubles

GOLDEN_ANGLE = math.pi * (3 - 5**0.5)  # points that each turn so far from the last are spread evenly
CORNERS = np.array(list(product((0, 1), repeat=3)))  # of the unit cube


def box_of(points: Array) -> Doubles:
    """Return the (..., 2, 3) lowest and highest corners round (..., N, 3) points."""
    return np.stack([points.min(axis=-2), points.max(axis=-2)], axis=-2).astype(float)


def corners_of(boxes: Array) -> Doubles:
    """Return the (..., 8, 3) corners of boxes."""
    return np.asarray(boxes[..., CORNERS, np.arange(3)])


def moved(points: Array, matrices: Array) -> Doubles:
    """Return (..., N, 3) points after (..., 4, 4) matrices."""
    return np.asarray(points @ matrices[..., :3, :3].swapaxes(-2, -1) + matrices[..., None, :3, 3])


def normals_of(corners: Array) -> Doubles:
    """Return the normals of (N, 3, 3) triangles, twice as long as their areas."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]).astype(float)


def radii_of(boxes: Array) -> Doubles:
    """Return half the diagonal of each box."""
    return np.asarray(np.linalg.norm(boxes[..., 1, :] - boxes[..., 0, :], axis=-1) / 2)


def distances_to(boxes: Array, point: Array) -> Doubles:
    """Return how far a point lies outside each of (N, 2, 3) boxes."""
    return np.asarray(np.linalg.norm(point.clip(boxes[:, 0], boxes[:, 1]) - point, axis=1))
