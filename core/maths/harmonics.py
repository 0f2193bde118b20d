"""Spherical harmonics as functions of direction, so that they can be rotated or refitted."""

from math import factorial, pi, sqrt

import numpy as np

from ..splats import Doubles
from .points import GOLDEN_ANGLE


def spread_directions(count: int = 64) -> Doubles:
    """Return unit vectors (count, 3) along a golden-angle spiral. 64 are ample for the 25 harmonics of degree 4."""
    heights = (2 * np.arange(count) + 1) / count - 1
    ring = np.sqrt(1 - heights**2) * np.exp(1j * GOLDEN_ANGLE * np.arange(count))
    return np.column_stack([ring.real, ring.imag, heights])


def basis(directions: Doubles, degree: int) -> Doubles:
    """Return the real harmonics (directions, K), in the order and with the signs that every splat format shares."""
    x, y, z = directions.T
    columns = []
    for band in range(degree + 1):
        for signed_order in range(-band, band + 1):
            order = abs(signed_order)
            norm = sqrt((2 * band + 1) / ((2 if order else 4) * pi) * factorial(band - order) / factorial(band + order))
            around = (-x - 1j * y) ** order
            height = np.polynomial.Legendre.basis(band).deriv(order)(z)
            columns.append(norm * height * (around.imag if signed_order < 0 else around.real))
    return np.column_stack(columns)


def sh_rotation(rotation: Doubles, degree: int) -> Doubles:
    """Return the (..., K, K) matrices that carry harmonics along with rotations or mirrors (..., 3, 3)."""
    directions, count = spread_directions(2 * degree + 4), (degree + 1) ** 2  # enough, as each band turns by itself
    turned = basis((directions @ rotation).reshape(-1, 3), degree).reshape(*rotation.shape[:-2], -1, count)
    matrices, plain = np.zeros((*rotation.shape[:-2], count, count)), basis(directions, degree)
    for band in (slice(band**2, (band + 1) ** 2) for band in range(degree + 1)):
        matrices[..., band, band] = np.linalg.pinv(plain[:, band]) @ turned[..., band]
    return matrices
