"""Vectors of three numbers in kernels. Each argument may be a tuple or an array, and each result is a tuple.

Each number may also be `Lanes` of them.
"""

import math

from ..runtime.jit import Array, inline
from .matrices import Triple

Vector = Triple | Array
ZERO, ONE = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)


@inline
def scaled(a: Vector, times: float) -> Triple:
    return a[0] * times, a[1] * times, a[2] * times


@inline
def plus(a: Vector, b: Vector, times: float) -> Triple:
    """Return `a + b * times`."""
    return a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times


@inline
def product(a: Vector, b: Vector) -> Triple:
    """Multiply two vectors number by number, as colours are."""
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inline
def quotient(a: Vector, b: Vector) -> Triple:
    return a[0] / b[0], a[1] / b[1], a[2] / b[2]


@inline
def dot(a: Vector, b: Vector) -> float:
    total: float = a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
    return total


@inline
def cross(a: Vector, b: Vector) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def unit(a: Vector) -> Triple:
    """Return the vector at length 1, or zero if it has no length."""
    return scaled(a, 1 / math.sqrt(dot(a, a) + 1e-300))


@inline
def triple(a: Vector) -> Triple:
    """Return the first three numbers as 64-bit floats."""
    return scaled(a, 1.0)


@inline
def put(target: Array, at: int, a: Vector) -> None:
    """Store a vector in an array, from index `at`."""
    target[at], target[at + 1], target[at + 2] = a[0], a[1], a[2]
