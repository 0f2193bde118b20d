"""Quaternions to and from rotation matrices."""

import numpy as np

from ..splats import Array, Doubles


def rotation_matrices(wxyz: Array) -> Array:
    """Convert unit quaternions (N, 4) to matrices (N, 3, 3)."""
    w, x, y, z = wxyz.T
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(np.array(rows), 2, 0)


def quaternions_of(axes: Doubles) -> Doubles:
    """Convert orthonormal axes (N, 3, 3) to wxyz.

    Mirrored axes are all reversed, which leaves an ellipsoid as it is.
    """
    (a, b, c), (d, e, f), (g, h, i) = np.moveaxis(axes, 0, 2) * np.sign(np.linalg.det(axes))
    # Row n is the quaternion times 4 of its component n, so the row with the greatest diagonal is the most exact.
    rows = [
        [1 + a + e + i, h - f, c - g, d - b],
        [h - f, 1 + a - e - i, b + d, c + g],
        [c - g, b + d, 1 - a + e - i, f + h],
        [d - b, c + g, f + h, 1 - a - e + i],
    ]
    products = np.array(rows)
    best = products[products.diagonal().argmax(axis=1), :, np.arange(len(axes))]
    return np.asarray(best / np.linalg.norm(best, axis=1, keepdims=True))
