"""Measure and tidy a mesh of triangles."""

import numpy as np

from ..edit.groups import flatten, union
from ..maths.matrices import Triple
from ..maths.vectors import Vector, cross, plus, put, scaled
from ..runtime.jit import Array, inline, kernel
from ..splats import Doubles, Floats

_TAUBIN = 0.5, -0.53  # steps toward the neighbours. The second undoes the shrinking of the first


def vertex_normals(vertices: Floats, triangles: Array) -> Floats:
    """Return each vertex's unit normal, to which each of its triangles adds by its area."""
    normals = np.zeros_like(vertices)
    _add_normals(vertices, triangles, normals)
    normals[~normals.any(axis=1), 2] = 1
    return np.asarray(normals / np.linalg.norm(normals, axis=1, keepdims=True))


def smoothed(vertices: Floats, triangles: Array, rounds: int) -> Floats:
    """Return the vertices without the ripples of the grid, by Taubin's method."""
    counts = np.bincount(triangles.ravel()).astype(np.float32)[:, None]
    for step in rounds * _TAUBIN:
        sums = np.zeros_like(vertices)
        _add_neighbours(vertices, triangles, sums)
        vertices = np.asarray(vertices + step * (sums / (2 * counts) - vertices), np.float32)
    return vertices


def pieces_of(triangles: Array) -> Array:
    """Return, for each triangle, the number of the connected piece that it is in."""
    parents = np.arange(triangles.max(initial=0) + 1)
    _join_corners(triangles, parents)
    flatten(parents)
    return np.asarray((np.cumsum(parents == np.arange(len(parents))) - 1)[parents[triangles[:, 0]]])


def volumes_of(vertices: Floats, triangles: Array, pieces: Array) -> Doubles:
    """Return the volume of each closed piece. That of a hollow's wall is negative."""
    a, b, c = vertices[triangles.T]
    return np.bincount(pieces, np.einsum("ij,ij->i", a, np.cross(b - a, c - a), dtype=float)) / 6


def without_unused(vertices: Array, triangles: Array) -> tuple[Array, Array]:
    """Return a mesh without the vertices that no triangle has."""
    used = np.bincount(triangles.ravel(), minlength=len(vertices)) > 0
    return vertices[used], (np.cumsum(used, dtype=np.int32) - 1)[triangles]


@inline
def area_normal(a: Vector, b: Vector, c: Vector) -> Triple:
    """Return a triangle's normal, times its area."""
    return scaled(cross(plus(b, a, -1.0), plus(c, a, -1.0)), 0.5)


@kernel
def _add_normals(vertices: Floats, triangles: Array, normals: Floats) -> None:
    for triangle in triangles:
        normal = area_normal(vertices[triangle[0]], vertices[triangle[1]], vertices[triangle[2]])
        for vertex in triangle:
            put(normals[vertex], 0, plus(normals[vertex], normal, 1.0))


@kernel
def _add_neighbours(vertices: Floats, triangles: Array, sums: Floats) -> None:
    for triangle in triangles:
        whole = plus(plus(vertices[triangle[0]], vertices[triangle[1]], 1.0), vertices[triangle[2]], 1.0)
        for vertex in triangle:
            put(sums[vertex], 0, plus(sums[vertex], plus(whole, vertices[vertex], -1.0), 1.0))


@kernel
def _join_corners(triangles: Array, parents: Array) -> None:
    for triangle in triangles:
        union(parents, triangle[0], triangle[1])
        union(parents, triangle[0], triangle[2])
