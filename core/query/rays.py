"""Every splat that a ray meets."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..checks import check_flag
from ..lod.deletion_mask import surviving
from ..lod.forest import Forest
from ..lod.layout import NODE
from ..maths.matrices import Symmetric, Triple
from ..maths.vectors import dot, plus
from ..raster.placement import SceneLike, placements_of
from ..runtime.jit import Array, Record, inline, kernel
from ..runtime.simd import table_at
from ..splats import Doubles
from . import ellipsoids
from .ellipsoids import DEVIATIONS, OPACITY, SearchSpace
from .ranges import boxes_met, checked_rays

LEAST_OPACITY = 0.2
_DISTANCE, _PEAK, _ALPHA, _ID = range(4)  # the columns of hits; the last is a splat's row, and then its placement


@dataclass(frozen=True, eq=False)
class Hits:
    """The splats that a ray meets. Nearest first. Distances are from the ray's origin, in the world's units."""

    distances: Doubles  # where the ray enters each splat, or leaves it if that is before `near`
    points: Doubles  # (n, 3), at those distances
    peaks: Doubles  # the distance at which the splat is densest along the ray
    alphas: Doubles  # its opacity there
    placements: Array  # the number of its placement, as int64

    def __len__(self) -> int:
        return len(self.distances)


def raycast(
    scene: SceneLike,
    origin: ArrayLike,
    direction: ArrayLike,
    near: float = 0,
    far: float = math.inf,
    *,
    wait: bool = True,
) -> Hits:
    """Return the original splats that a ray meets between `near` and `far`, but for faint and removed ones.

    A streamed scan loads its finest level along the ray. Without `wait`, it is met at the levels that are loaded.
    """
    start, heading = checked_rays(np.squeeze(origin), np.squeeze(direction), near, far)
    if start.ndim > 1:
        raise ValueError("raycast takes one origin and one direction. For many rays, use cast_rays")
    check_flag(wait, "wait")
    found, span = [np.empty((0, 4))], (float(near), float(far))
    for number, placement in enumerate(placements_of(scene)):
        matrix, look = placement.from_origin
        linear, moved = np.hsplit(np.asarray(matrix, float)[:3], [3])
        if not np.linalg.det(linear):  # a scan that is scaled flat has no inside
            continue
        # The stored direction is not made a unit, so that distances along it stay the world's.
        ray = np.linalg.solve(linear, np.transpose([start - moved[:, 0], heading])).T.copy()
        for forest in placement.scan.finest(boxes_met(ray[None], span)) if wait else placement.scan.forests:
            hits = _cast(forest, ray, span)
            hits = hits[surviving(forest, look, hits[:, _ID].astype(np.int64))] if look.hides_splats else hits
            hits[:, _ALPHA], hits[:, _ID] = np.minimum(hits[:, _ALPHA] * look.opacity, 1), number
            found.append(hits)
    hits = np.concatenate(found)
    distances, peaks, alphas, numbers = hits[hits[:, _DISTANCE].argsort(kind="stable")].T
    return Hits(distances, start + distances[:, None] * heading, peaks, alphas, numbers.astype(np.int64))


def _cast(forest: Forest, ray: Array, span: tuple[float, float]) -> Array:
    """Return a row for each hit of a ray, which is an origin and a direction in the forest's coordinates."""
    hits = np.empty((256, 4))
    while (count := _search(ellipsoids.search_space(forest), ray, span, hits)) > len(hits):
        hits = np.empty((count, 4))
    return hits[:count]


@kernel
def _search(space: SearchSpace, ray: Array, span: tuple[float, float], hits: Array) -> int:
    """Write the ray's hits. Returns how many hits there are, which may be more than it could store."""
    tables, stack, waiting, rows, leaf = space
    nodes, count = table_at(tables[2], NODE), 0
    while waiting:
        waiting -= 1
        node = nodes[stack[waiting]]
        if not _meets_box(node, ray, span):
            continue
        waiting, splats = ellipsoids.open_node(space, node, waiting)
        for i in range(splats):
            if leaf[OPACITY, i] >= 0.998 * LEAST_OPACITY:  # as it is stored, 0.2 may be a little less
                hit = hits[min(count, len(hits) - 1)]
                if _meets_splat(leaf, i, ray, span, hit):
                    hit[_ID], count = rows[i], count + 1
    return count


@inline
def _meets_box(node: Record, ray: Array, span: tuple[float, float]) -> bool:
    """Return whether the ray passes through a node's box within its span of distances."""
    enters, leaves = span
    for axis in range(3):
        offset, half = node.middle[axis] - ray[0, axis], ellipsoids.half_side(node, axis)
        half += 1e-14 * abs(offset)  # the rounding of a far origin
        if ray[1, axis]:
            middle, reach = offset / ray[1, axis], half / abs(ray[1, axis])
            enters, leaves = max(enters, middle - reach), min(leaves, middle + reach)
        elif abs(offset) > half:
            return False
    return enters <= leaves


@inline
def _meets_splat(leaf: Array, column: int, ray: Array, span: tuple[float, float], hit: Array) -> bool:
    """Return whether the ray meets a splat, and if so write the hit.

    It is solved about the ray's nearest point to the centre, so that a far origin loses nothing.
    """
    centre, covariance = ellipsoids.centre_of(leaf, column), ellipsoids.covariance_of(leaf, column)
    if not covariance[0] > 0:
        return False
    heading = ray[1, 0], ray[1, 1], ray[1, 2]
    offset = ray[0, 0] - centre[0], ray[0, 1] - centre[1], ray[0, 2] - centre[2]
    nearest = -dot(offset, heading) / dot(heading, heading)
    offset, heading = _in_deviations(covariance, plus(offset, heading, nearest)), _in_deviations(covariance, heading)
    further = -dot(offset, heading) / dot(heading, heading)
    miss = plus(offset, heading, further)
    if dot(miss, miss) > DEVIATIONS**2:
        return False
    peak, half = nearest + further, math.sqrt((DEVIATIONS**2 - dot(miss, miss)) / dot(heading, heading))
    distance = peak - half if peak - half >= span[0] else peak + half
    if not span[0] <= distance <= span[1]:
        return False
    hit[_DISTANCE], hit[_PEAK], hit[_ALPHA] = distance, peak, leaf[OPACITY, column] * math.exp(-dot(miss, miss) / 2)
    return True


@inline
def _in_deviations(covariance: Symmetric, v: Triple) -> Triple:
    """Return a vector in the space where the splat is round, by the covariance's Cholesky factor."""
    l00 = math.sqrt(covariance[0])
    l10, l20 = covariance[1] / l00, covariance[2] / l00
    l11 = math.sqrt(covariance[3] - l10 * l10)
    l21 = (covariance[4] - l10 * l20) / l11
    x = v[0] / l00
    y = (v[1] - l10 * x) / l11
    return x, y, (v[2] - l20 * x - l21 * y) / math.sqrt(covariance[5] - l20 * l20 - l21 * l21)
