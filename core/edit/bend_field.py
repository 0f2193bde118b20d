"""Spread a bend from its points to all of space. Needs Numba.

Each vertex of a fine grid takes the value of a linear function that is fitted to the points nearest to it, as in
moving least squares (Lancaster and Salkauskas, 1981). Values are interpolated between vertices, and beyond the grid
positions follow the bend's best affine map.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..look import Bend
from ..maths.harmonics import sh_rotation
from ..maths.matrices import solve
from ..maths.vectors import Vector, cross, dot, plus, put, scaled, triple
from ..runtime.jit import Array, inline, kernel
from ..runtime.simd import LANES, Lanes, load, store
from ..runtime.threads import in_chunks
from ..splats import Floats

CHANNELS = 8  # of a point's values
SIZE, TINT, OPACITY = 3, 4, 7  # where those are among them
_VERTICES, _LONGEST_SIDE = 100_000, 256  # of the grid
_NEIGHBOURS = 16
_DAMPING = 1e-4  # of a fit's slope, for points that lie in a plane


class Field(NamedTuple):
    """A bend on a grid."""

    values: Floats  # CHANNELS for each vertex, end to end
    nearest: Array  # (X, Y, Z): the point that is nearest to each vertex
    low: Floats  # the first vertex
    per_unit: Floats  # cells, along each axis
    beyond: Floats  # (3, CHANNELS), flat: how values change along each axis outside the grid


class _Grid(NamedTuple):
    """What depends only on where the points rest."""

    low: Floats
    per_unit: Floats
    neighbours: Array  # (X, Y, Z, _NEIGHBOURS): the points of each vertex, nearest first
    weights: Floats  # likewise
    vertices: Floats  # (X * Y * Z, 3)
    fit: Array  # (4, N): from the points' values to their best affine map


@lru_cache(2)
def field_of(bend: Bend) -> Field:
    """Return a bend's field."""
    grid, (rest, values) = _grid(bend.rest), bend.arrays
    affine = np.zeros((4, CHANNELS), np.float32)
    affine[:, :3] = grid.fit @ (values[:, :3] - rest) + np.eye(4, 3)
    residuals = np.append(values - rest @ affine[:3] - affine[3], np.zeros(LANES)).astype(np.float32)
    out, beyond = np.empty(len(grid.vertices) * CHANNELS + LANES, np.float32), np.pad(affine.ravel(), (0, LANES))
    _spread(grid.neighbours.reshape(len(grid.vertices), -1), grid.weights, grid.vertices, residuals, beyond, out)
    return Field(out, grid.neighbours[..., 0], grid.low, grid.per_unit, beyond)


@lru_cache(2)
def harmonic_turns(bend: Bend, degree: int) -> Floats:
    """Return the matrix (N, K, K) that turns the harmonics of the splats nearest to each point."""
    rest, _ = bend.arrays
    if not degree:
        return np.ones((len(rest), 1, 1), np.float32)
    slopes = values_at(field_of(bend), rest)[1]
    _to_rotations(slopes)
    return sh_rotation(slopes, degree).astype(np.float32)


def values_at(field: Field, positions: Floats) -> tuple[Floats, Array, Array]:
    """Return the values (n, CHANNELS), the Jacobians (n, 3, 3) and the nearest points at some positions."""
    count = len(positions)
    out = np.empty((count, CHANNELS), np.float32), np.empty((count, 3, 3)), np.empty(count, np.int64)
    _sample_all(field, np.array(positions, np.float32), np.empty((4, LANES), np.float32), *out)
    return out


@lru_cache(4)
def _grid(rest: bytes) -> _Grid:
    points = np.frombuffer(rest, np.float32).reshape(-1, 3).astype(float)
    low, sides = points.min(axis=0), np.ptp(points, axis=0)
    sides = np.maximum(sides, sides.max() / _LONGEST_SIDE or 1.0)
    cells = np.ceil(sides / max((sides.prod() / _VERTICES) ** (1 / 3), sides.max() / _LONGEST_SIDE)).astype(int)
    vertices = low + np.indices(cells + 1).reshape(3, -1).T * sides / cells
    neighbours = np.zeros((len(vertices), min(_NEIGHBOURS, len(points))), np.int32)
    weights, columns = np.empty(neighbours.shape, np.float32), points.T.copy()

    def weigh(start: int, stop: int) -> None:
        scratch = np.empty(len(points)), np.empty(neighbours.shape[1])
        _weigh(columns, vertices[start:stop], *scratch, neighbours[start:stop], weights[start:stop])

    in_chunks(weigh, len(vertices), 4096)
    middle = points.mean(axis=0)
    slopes = np.linalg.pinv(points - middle, 1e-5)
    fit = np.vstack([slopes, 1 / len(points) - middle @ slopes])
    low, per_unit, vertices = (array.astype(np.float32) for array in (low, cells / sides, vertices))
    return _Grid(low, per_unit, neighbours.reshape(*cells + 1, -1), weights, vertices, fit)


@kernel
def _weigh(points: Array, vertices: Array, squares: Array, nearest: Array, neighbours: Array, weights: Array) -> None:
    """Find each vertex's neighbours among the points (3, N), and their weights. The two between are scratch."""
    for v, vertex in enumerate(vertices):
        x, y, z = vertex
        for i in range(len(squares)):
            squares[i] = (points[0, i] - x) ** 2 + (points[1, i] - y) ** 2 + (points[2, i] - z) ** 2
        limit = 0.0 if v else np.inf  # no neighbour is further than all of the last vertex's
        for i in neighbours[v - 1] if v else neighbours[0, :0]:
            limit = max(limit, squares[i])
        _least(squares, limit, nearest, neighbours[v])
        _fit(points, vertex, nearest, neighbours[v], weights[v])


@inline
def _least(squares: Array, limit: float, nearest: Array, found: Array) -> None:
    """Find the least of some numbers, in order, and where they are. None is over the limit."""
    nearest[:] = np.inf
    for i, square in enumerate(squares):
        if square <= limit and square < nearest[-1]:
            at = len(found) - 1
            while at and nearest[at - 1] > square:
                nearest[at], found[at] = nearest[at - 1], found[at - 1]
                at -= 1
            nearest[at], found[at] = square, i


@inline
def _fit(points: Array, vertex: Array, squares: Array, found: Array, weights: Array) -> None:
    """Find how much each neighbour's value counts in the linear function that fits them, at a vertex."""
    reach, total, middle = 1.01 * math.sqrt(squares[-1]) + 1e-30, 0.0, (0.0, 0.0, 0.0)
    for k, i in enumerate(found):  # the weight falls to nothing, so that it does not jump as neighbours change
        squares[k] = (1 / (math.sqrt(squares[k]) / reach + 0.05) - 1 / 1.05) ** 2
        total, middle = total + squares[k], plus(middle, points[:, i], squares[k])
    middle = scaled(middle, 1 / total)
    xx = yy = zz = _DAMPING * reach * reach * total
    xy = xz = yz = 0.0
    for k, i in enumerate(found):
        x, y, z = plus(points[:, i], middle, -1.0)
        wx, wy, wz = scaled((x, y, z), squares[k])
        xx, xy, xz, yy, yz, zz = xx + wx * x, xy + wx * y, xz + wx * z, yy + wy * y, yz + wy * z, zz + wz * z
    slope = solve((xx, xy, xz, yy, yz, zz), plus(vertex, middle, -1.0))
    for k, i in enumerate(found):
        weights[k] = squares[k] * (1 / total + dot(slope, plus(points[:, i], middle, -1.0)))


@kernel
def _spread(neighbours: Array, weights: Array, vertices: Array, residuals: Array, affine: Array, out: Array) -> None:
    """Give each vertex its values. A vector that is wider than they are is overwritten by the next."""
    for v, (x, y, z) in enumerate(vertices):
        total = _outside(affine, x, y, z) + load(affine, 3 * CHANNELS)
        for k in range(neighbours.shape[1]):
            total += weights[v, k] * load(residuals, CHANNELS * neighbours[v, k])
        store(out, CHANNELS * v, total)


@inline
def _outside(affine: Array, x: np.float32, y: np.float32, z: np.float32) -> Lanes:
    return x * load(affine, 0) + y * load(affine, CHANNELS) + z * load(affine, 2 * CHANNELS)


@inline
def _along(field: Field, axis: int, position: Vector) -> tuple[int, np.float32, np.float32]:
    """Return a position's cell along an axis, how far through that it is, and how far outside the grid."""
    place, cells = (position[axis] - field.low[axis]) * field.per_unit[axis], field.nearest.shape[axis] - 1
    inside = min(max(place, np.float32(0)), np.float32(cells))
    cell = min(int(inside), cells - 1)
    return (
        cell,
        inside - np.float32(cell),
        (place - inside) / field.per_unit[axis] if place != inside else np.float32(0),
    )


@inline
def _between(a: Lanes, b: Lanes, part: np.float32) -> Lanes:
    return a + (b - a) * part


@inline
def sample(field: Field, position: Vector, out: Array) -> int:
    """Write the values at a position to `out[3]`, and their slopes along the axes before them. Returns its point."""
    i, u, far_x = _along(field, 0, position)
    j, v, far_y = _along(field, 1, position)
    k, w, far_z = _along(field, 2, position)
    _, ys, zs = field.nearest.shape
    values, at, next_x, next_y = field.values, CHANNELS * ((i * ys + j) * zs + k), CHANNELS * ys * zs, CHANNELS * zs
    a, b = load(values, at), load(values, at + next_y)
    c, d = load(values, at + next_x), load(values, at + next_x + next_y)
    at += CHANNELS
    up_a, up_b = load(values, at) - a, load(values, at + next_y) - b
    up_c, up_d = load(values, at + next_x) - c, load(values, at + next_x + next_y) - d
    a, b, c, d = a + up_a * w, b + up_b * w, c + up_c * w, d + up_d * w
    near, far = _between(a, b, v), _between(c, d, v)
    slopes = far - near, _between(b - a, d - c, u), _between(_between(up_a, up_b, v), _between(up_c, up_d, v), u)
    for axis, outside in enumerate((far_x, far_y, far_z)):
        store(out[axis], 0, load(field.beyond, CHANNELS * axis) if outside else slopes[axis] * field.per_unit[axis])
    store(out[3], 0, _between(near, far, u) + _outside(field.beyond, far_x, far_y, far_z))
    for channel in range(SIZE, CHANNELS):  # a fit may overshoot
        out[3, channel] = max(out[3, channel], np.float32(0))
    return int(field.nearest[i + (u > 0.5), j + (v > 0.5), k + (w > 0.5)])


@kernel
def _sample_all(field: Field, positions: Array, scratch: Array, values: Array, slopes: Array, nearest: Array) -> None:
    for n, position in enumerate(positions):
        nearest[n] = sample(field, position, scratch)
        for channel in range(CHANNELS):
            values[n, channel] = scratch[3, channel]
        for axis in range(3):
            put(slopes[n, :, axis], 0, scratch[axis])


@kernel
def _to_rotations(matrices: Array) -> None:
    """Replace each matrix by the rotation or mirror that is nearest, by Newton's method (Higham, 1986)."""
    for m in matrices:
        a, b, c = triple(m[0]), triple(m[1]), triple(m[2])
        for _ in range(6):
            volume = dot(a, cross(b, c))
            if not abs(volume) > 1e-30:  # squashed flat, so any will do
                a, b, c = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
                break
            gain = abs(volume) ** (-1 / 3)
            kept, added, across = gain / 2, 0.5 / (gain * volume), (cross(b, c), cross(c, a), cross(a, b))
            a = plus(scaled(a, kept), across[0], added)
            b = plus(scaled(b, kept), across[1], added)
            c = plus(scaled(c, kept), across[2], added)
        put(m[0], 0, a)
        put(m[1], 0, b)
        put(m[2], 0, c)
