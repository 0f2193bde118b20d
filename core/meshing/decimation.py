"""Take faces out of a mesh by collapsing edges. A manifold mesh stays so, with the same pieces and holes.

Each round collapses the cheapest edges that share no vertex, so it needs no heap.
"""

import math
from typing import NamedTuple

import numpy as np

from ..maths.matrices import Triple
from ..maths.vectors import cross, dot, plus, unit
from ..runtime.jit import Array, inline, kernel
from ..runtime.progress import Progress
from ..runtime.threads import in_chunks
from ..splats import Floats, sample
from .quadrics import VERTEX, add_plane, best_collapse, merge
from .triangles import area_normal, without_unused

_SHARE = 0.3  # of the edges, which a round tries
_LEAST_COSINE = 0.2  # between a triangle's normals before and after a collapse
_BORDER = 4.0  # the weight of the planes that hold a border in place
_GONE = -1  # in the first corner of a triangle


class _Fans(NamedTuple):
    """A mesh, with the triangles round each vertex."""

    vertices: Array
    triangles: Array
    starts: Array  # of each vertex's run in `around`
    around: Array


def decimate(
    positions: Floats, triangles: Array, colours: Floats, faces: int, progress: Progress
) -> tuple[Floats, Array, Floats]:
    """Return a mesh with no more than so many faces, or with as few as its pieces and holes allow."""
    vertices, count, share = np.zeros(len(positions), VERTEX), len(triangles), _SHARE
    vertices["position"], vertices["colour"] = positions, colours
    fans = _fans(vertices, triangles.copy())
    _add_planes(fans)
    while (before := len(fans.triangles)) > faces and share < 2:
        _collapse_cheapest(fans, before - faces, min(share, 1.0))
        fans = _fans(vertices, fans.triangles[fans.triangles[:, 0] != _GONE])
        if before - len(fans.triangles) < 0.02 * (before - faces):  # the cheapest are all ones that may not collapse
            share *= 1.5
        progress(min((count - len(fans.triangles)) / (count - faces), 1))
    kept, triangles = without_unused(vertices, fans.triangles)
    return np.ascontiguousarray(kept["position"]), triangles, np.ascontiguousarray(kept["colour"])


def _fans(vertices: Array, triangles: Array) -> _Fans:
    ends = np.cumsum(np.bincount(triangles.ravel(), minlength=len(vertices) + 1), dtype=np.int32)
    fans = _Fans(vertices, triangles, ends, np.empty(triangles.size, np.int32))
    _fill_fans(fans)
    return fans


def _collapse_cheapest(fans: _Fans, spare: int, share: float) -> None:
    """Try a share of the edges, cheapest first, until so many faces have gone."""
    costs = np.empty(fans.triangles.shape, np.float32)
    in_chunks(lambda start, stop: _find_costs(fans, start, stop, costs), len(costs), 1 << 15)
    some = sample(costs, 20_000)
    edges = np.flatnonzero(costs <= np.quantile(some[some < np.inf], share, method="higher"))
    # Sorted only by the octave of their cost, they stay near each other in memory.
    octaves = (costs.ravel()[edges].view(np.int32) >> 23).astype(np.int16)
    _collapse(fans, edges[octaves.argsort(kind="stable")], spare, np.zeros(len(fans.vertices), np.bool_))


@kernel
def _fill_fans(fans: _Fans) -> None:
    """Fill in `around`, which takes each of `starts` from the end of its run to the start."""
    for number, triangle in enumerate(fans.triangles):
        for vertex in triangle:
            fans.starts[vertex] -= 1
            fans.around[fans.starts[vertex]] = number


@inline
def _run(fans: _Fans, vertex: int) -> slice:
    return slice(fans.starts[vertex], fans.starts[vertex + 1])


@inline
def _has(triangle: Array, vertex: int) -> bool:
    return bool(triangle[0] != _GONE and (triangle[0] == vertex or triangle[1] == vertex or triangle[2] == vertex))


@inline
def _shared(fans: _Fans, a: int, b: int) -> int:
    """Return how many of one vertex's triangles have another."""
    count = 0
    for number in fans.around[_run(fans, a)]:
        count += _has(fans.triangles[number], b)
    return count


@kernel
def _add_planes(fans: _Fans) -> None:
    """Give each vertex the planes of its triangles, and one across each of its edges that is on a border."""
    vertices = fans.vertices
    for triangle in fans.triangles:
        normal = area_normal(
            vertices[triangle[0]].position, vertices[triangle[1]].position, vertices[triangle[2]].position
        )
        for corner in range(3):
            a, b = vertices[triangle[corner]], vertices[triangle[corner - 1]]
            add_plane(a, unit(normal), math.sqrt(dot(normal, normal)) / 3)
            a.area += math.sqrt(dot(normal, normal)) / 3
            if _shared(fans, triangle[corner], triangle[corner - 1]) == 1:
                edge = plus(a.position, b.position, -1.0)
                add_plane(a, unit(cross(edge, normal)), _BORDER * dot(edge, edge))
                add_plane(b, unit(cross(edge, normal)), _BORDER * dot(edge, edge))
                a.on_border = b.on_border = True


@kernel
def _find_costs(fans: _Fans, start: int, stop: int, costs: Floats) -> None:
    """Find the cost of the edge that ends at each corner. Of two triangles with an edge, one is enough."""
    for number in range(start, stop):
        for corner in range(3):
            i, j = fans.triangles[number, corner], fans.triangles[number, corner - 1]
            a, b = fans.vertices[i], fans.vertices[j]
            costs[number, corner] = best_collapse(a, b)[1] if i < j or (a.on_border and b.on_border) else math.inf


@kernel
def _collapse(fans: _Fans, edges: Array, spare: int, used: Array) -> None:
    """Collapse those of the edges that may be. The fan of a vertex that has been `used` is out of date."""
    for edge in edges:
        triangle = fans.triangles[edge // 3]
        a, b = triangle[edge % 3], triangle[edge % 3 - 1]
        if spare <= 0 or triangle[0] == _GONE or used[a] or used[b] or not _keeps_topology(fans, a, b):
            continue
        position, _ = best_collapse(fans.vertices[a], fans.vertices[b])
        if _folds(fans, a, b, position) or _folds(fans, b, a, position):
            continue
        merge(fans.vertices[a], fans.vertices[b], position)
        used[a] = used[b] = True
        for number in fans.around[_run(fans, b)]:
            triangle = fans.triangles[number]
            if _has(triangle, a):
                triangle[0], spare = _GONE, spare - 1
            for corner in range(3):
                if triangle[corner] == b:
                    triangle[corner] = a


@inline
def _keeps_topology(fans: _Fans, a: int, b: int) -> bool:
    """Say whether the only neighbours that an edge's ends share are those of its own triangles, and enough is left."""
    shared, left = _shared(fans, a, b), _shared(fans, a, a) + _shared(fans, b, b)
    first, second = fans.vertices[a].on_border, fans.vertices[b].on_border
    if (first and second and shared != 1) or left - 2 * shared < (1 if first or second else 3):
        return False
    for number in fans.around[_run(fans, a)]:
        triangle = fans.triangles[number]
        if triangle[0] != _GONE and not _has(triangle, b):
            for other in triangle:
                if other != a and _shared(fans, b, other) and not _is_opposite(fans, a, b, other):
                    return False
    return True


@inline
def _is_opposite(fans: _Fans, a: int, b: int, other: int) -> bool:
    """Say whether three vertices make a triangle."""
    for number in fans.around[_run(fans, a)]:
        if _has(fans.triangles[number], b) and _has(fans.triangles[number], other):
            return True
    return False


@inline
def _folds(fans: _Fans, moved: int, other: int, position: Triple) -> bool:
    """Say whether moving one end of an edge would turn over any of its triangles that outlast the collapse."""
    for number in fans.around[_run(fans, moved)]:
        triangle = fans.triangles[number]
        if triangle[0] != _GONE and not _has(triangle, other):
            at = (triangle[1] == moved) + 2 * (triangle[2] == moved)
            b, c = fans.vertices[triangle[at - 2]].position, fans.vertices[triangle[at - 1]].position
            before, after = area_normal(fans.vertices[moved].position, b, c), area_normal(position, b, c)
            if dot(before, after) <= _LEAST_COSINE * math.sqrt(dot(before, before) * dot(after, after)):
                return True
    return False
