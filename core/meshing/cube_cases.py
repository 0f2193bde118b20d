"""Work out the triangles of marching cubes for each way that a cube's corners can be inside or outside.

Corner `n` is at (n >> 2, n >> 1 & 1, n & 1). An edge is `3 * corner + axis`, with the corner at its lower end.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from ..splats import Array

_STEPS = 4, 2, 1  # from a corner to the next along each axis
_MOST_TRIANGLES = 5


@cache
def cube_cases() -> Array:
    """Return the edges (256, 5, 3) that the triangles join, by a bit for each corner inside. Unused rows are -1.

    Two cubes cut the face between them alike, and no triangle has another edge in a face. So the surface is manifold.
    """
    cases = np.full((256, _MOST_TRIANGLES, 3), -1, np.int8)
    for case, rows in enumerate(cases):
        for row, triangle in enumerate(triangle for loop in _loops(case) for triangle in _fan(loop)):
            rows[row] = triangle
    return cases


@cache
def _faces() -> list[dict[int, int]]:
    """Return each face's corners, anticlockwise from outside, each with the edge that leads to the next."""
    faces = []
    for axis in range(3):
        along, u, v = _STEPS[axis:] + _STEPS[:axis]
        for ring in ([0, v, u + v, u], [along, along + u, along + u + v, along + v]):
            pairs = zip(ring, ring[1:] + ring[:1], strict=True)
            faces.append({a: 3 * min(a, b) + _STEPS.index(a ^ b) for a, b in pairs})
    return faces


def _loops(case: int) -> Iterator[list[int]]:
    """Yield the rings of edges that the surface crosses. Corners inside are joined across a face's diagonal."""
    following: dict[int, int] = {}
    for face in _faces():
        inside, edges = [case >> corner & 1 for corner in face], list(face.values())
        crossed = [n for n in range(4) if inside[n] != inside[(n + 1) % 4]]
        following |= {edges[n]: edges[crossed[at - 1]] for at, n in enumerate(crossed) if not inside[n]}
    while following:
        loop = [next(iter(following))]
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        yield loop


def _fan(loop: list[int]) -> list[tuple[int, int, int]]:
    """Return a ring's triangles, as a fan none of whose diagonals lies in a face of the cube."""
    turns = (loop[start:] + loop[:start] for start in range(len(loop)))
    hub, *rim = next(turn for turn in turns if not any(_share_a_face(turn[0], edge) for edge in turn[2:-1]))
    return [(hub, rim[n], rim[n + 1]) for n in range(len(rim) - 1)]


def _share_a_face(a: int, b: int) -> bool:
    return any({a, b} <= {*face.values()} for face in _faces())
