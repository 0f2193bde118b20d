"""The cost of collapsing an edge: by quadrics (Garland and Heckbert, 1997), and by how much colour is lost."""

import numpy as np

from ..maths.matrices import Triple, solve
from ..maths.vectors import Vector, dot, plus, put, scaled
from ..runtime.jit import Array, Record, inline

# `quadric` gives the sum of squared distances to some planes, each times its area: a symmetric matrix, a vector and a
# number. `colour` is the mean over `area`.
VERTEX = np.dtype(
    [("quadric", "f8", 10), ("position", "f4", 3), ("colour", "f4", 3), ("area", "f4"), ("on_border", "?")], align=True
)

_COLOUR = 9.0  # squared voxels of error, which count as much as the whole range of a channel
_EVEN = 2e-4  # the share of a move along the surface that counts, which keeps triangles on a plane well shaped


@inline
def add_plane(vertex: Record, normal: Triple, weight: float) -> None:
    """Add the plane through a vertex that has this unit normal."""
    (x, y, z), offset, q = normal, -dot(normal, vertex.position), vertex.quadric
    for at, term in enumerate(
        (x * x, x * y, x * z, y * y, y * z, z * z, x * offset, y * offset, z * offset, offset**2)
    ):
        q[at] += weight * term


@inline
def best_collapse(a: Record, b: Record) -> tuple[Triple, float]:
    """Return where two vertices are best joined, and what that costs."""
    p, q, area = a.quadric, b.quadric, a.area + b.area + 1e-9
    middle = scaled(plus(a.position, b.position, 1.0), 0.5)
    pull = 0.02 * area  # to the middle, where the planes do not decide
    matrix = p[0] + q[0] + pull, p[1] + q[1], p[2] + q[2], p[3] + q[3] + pull, p[4] + q[4], p[5] + q[5] + pull
    best = solve(matrix, plus(plus(scaled(middle, pull), p[6:9], -1.0), q[6:9], -1.0))
    edge, tint = plus(a.position, b.position, -1.0), plus(a.colour, b.colour, -1.0)
    merging = a.area * b.area / area * (_COLOUR * dot(tint, tint) + _EVEN * dot(edge, edge))
    return best, _error(p, best) + _error(q, best) + merging


@inline
def merge(kept: Record, gone: Record, position: Vector) -> None:
    """Make one vertex stand for both."""
    for at in range(10):
        kept.quadric[at] += gone.quadric[at]
    kept.area += gone.area
    put(kept.colour, 0, plus(kept.colour, plus(gone.colour, kept.colour, -1.0), gone.area / (kept.area + 1e-9)))
    put(kept.position, 0, position)
    kept.on_border |= gone.on_border


@inline
def _error(q: Array, at: Triple) -> float:
    x, y, z = at
    squares = q[0] * x * x + q[3] * y * y + q[5] * z * z
    return float(squares + 2 * (x * (q[1] * y + q[2] * z + q[6]) + y * (q[4] * z + q[7]) + z * q[8]) + q[9])
