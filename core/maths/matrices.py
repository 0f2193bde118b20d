"""3x3 matrices in kernels. A symmetric one is its six entries xx, xy, xz, yy, yz, zz."""

import math

from ..runtime.jit import Array, inline

Symmetric = tuple[float, float, float, float, float, float] | Array
Triple = tuple[float, float, float]


@inline
def largest_eigenvalue(s: Symmetric) -> float:
    """Return an upper bound on the largest eigenvalue: exact for a sphere or a needle, and a third over for a disc."""
    mean = (s[0] + s[3] + s[5]) / 3
    apart = (s[0] - mean) ** 2 + (s[3] - mean) ** 2 + (s[5] - mean) ** 2 + 2 * (s[1] ** 2 + s[2] ** 2 + s[4] ** 2)
    return float(mean + math.sqrt(apart * 2 / 3))


@inline
def _column_dot(m: Array, i: int, j: int) -> float:
    """Return the dot product of two of a matrix's columns."""
    return float(m[0, i] * m[0, j] + m[1, i] * m[1, j] + m[2, i] * m[2, j])


@inline
def gram_matrix(m: Array) -> Symmetric:
    """Return the transpose of `m` times `m`."""
    xx, yy, zz = _column_dot(m, 0, 0), _column_dot(m, 1, 1), _column_dot(m, 2, 2)
    return xx, _column_dot(m, 0, 1), _column_dot(m, 0, 2), yy, _column_dot(m, 1, 2), zz


@inline
def least_squares(m: Array, gram: Symmetric, target: Triple) -> Triple:
    """Return the point that `m` takes to `target`; where `m` is flat or nearly so, the shortest that comes closest."""
    guard = 1e-9 * (gram[0] + gram[3] + gram[5])
    x = m[0, 0] * target[0] + m[1, 0] * target[1] + m[2, 0] * target[2]
    y = m[0, 1] * target[0] + m[1, 1] * target[1] + m[2, 1] * target[2]
    z = m[0, 2] * target[0] + m[1, 2] * target[1] + m[2, 2] * target[2]
    return solve((gram[0] + guard, gram[1], gram[2], gram[3] + guard, gram[4], gram[5] + guard), (x, y, z))


@inline
def solve(s: Symmetric, target: Triple) -> Triple:
    """Return the point that a positive definite matrix takes to `target`."""
    (xx, xy, xz, yy, yz, zz), (x, y, z) = s, target
    yy, yz, y = yy - xy * xy / xx, yz - xy * xz / xx, y - xy * x / xx
    z = (z - xz * x / xx - yz * y / yy) / (zz - xz * xz / xx - yz * yz / yy)
    y = (y - yz * z) / yy
    return (x - xy * y - xz * z) / xx, y, z
