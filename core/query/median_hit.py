"""The kernel that follows each ray to the splat that takes it past half opaque.

A ray visits the nearest boxes first, and keeps the splats that it meets in order of distance. As soon as those hide
half of the light, nothing further away can matter.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..lod.layout import SPLAT, unpack_geometry
from ..maths.bvh import COUNT, FIRST, IS_LAST, Tree
from ..maths.matrices import Triple
from ..maths.vectors import cross, dot, plus, triple
from ..raster.cpu.surfaces import MEDIAN, NO_PLACEMENT
from ..raster.cpu.tangent_planes import REACH, SHAPE_STEPS, inverse_shape, whitened
from ..raster.select.crop_culling import drop_removed
from ..raster.view import REMOVAL
from ..runtime import simd
from ..runtime.jit import Array, Record, inline, kernel, step
from ..runtime.simd import (
    LANES,
    Lanes,
    Lanes3,
    gather,
    lane_bits,
    lane_numbers,
    load,
    maximum,
    minimum,
    store,
    table_at,
    where,
)
from .ellipsoids import WAITING
from .tight_boxes import BOX

# One forest of one placement. `drop_removed` reads it as it does a VIEW.
TARGET = np.dtype(
    [
        *[(table, "i8", 3) for table in ("splats", "boxes")],
        *REMOVAL,
        ("opacity", "f4"),
        ("placement", "i4"),
        ("inverse", "f8", (3, 4)),  # to the forest's coordinates
    ],
    align=True,
)
_LEAST_ALPHA = 1 / 255
_MOST_HITS = math.ceil(math.log(MEDIAN) / math.log(1 - _LEAST_ALPHA)) + 2  # even the faintest then hide half

_VISIT = np.dtype([("enters", "f4"), ("row", "i4")])  # a box that waits, and the distance at which the ray enters it
_HIT = np.dtype([("distance", "f8"), ("passes", "f4"), ("placement", "i4")])
_RAY = np.dtype(
    [
        ("hits", _HIT, _MOST_HITS),  # nearest first
        *[(name, _VISIT, WAITING) for name in ("trees", "nodes")],  # stacks, with the nearest on top
        ("rows", "i4", 2 * LANES),
        *[(name, "f4", LANES) for name in ("distances", "exponents", "opacities")],
        *[(name, "f8", 3) for name in ("origin", "direction")],
        *[(name, "f8") for name in ("near", "far")],  # `far` draws in as splats are met
        ("count", "i8"),
        ("stopped", "?"),
    ],
    align=True,
)


class Targets(NamedTuple):
    """What rays may meet."""

    forests: Array  # of TARGET
    tree: Tree  # over the boxes of all their trees, in the world
    roots: Array  # (N, 2) int32: the forest and the root's row, for each of those boxes


def follow(targets: Targets, rays: Array, span: tuple[float, float], distances: Array, placements: Array) -> None:
    """Write the distance at which each ray, an origin and a unit direction, turns half opaque, and on what."""
    _follow(targets, rays, span, distances, placements, np.empty(1, _RAY))


@kernel
def _follow(
    targets: Targets, rays: Array, span: tuple[float, float], distances: Array, placements: Array, space: Array
) -> None:
    ray = space[0]
    for i in range(len(rays)):
        for axis in range(3):
            ray.origin[axis], ray.direction[axis] = rays[i, 0, axis], rays[i, 1, axis]
        ray.near, ray.far, ray["count"], ray.stopped = span[0], span[1], 0, False
        _visit_trees(ray, targets)
        distances[i] = ray.far if ray.stopped else math.inf
        placements[i] = ray.hits[ray["count"] - 1].placement if ray.stopped else NO_PLACEMENT


@inline
def _visit_trees(ray: Record, targets: Targets) -> None:
    """Go through the boxes of the scene's trees. On the stack, a tree's own box has a negative row."""
    boxes, links = targets.tree
    origin, inverse = _in_floats(triple(ray.origin)), _inverse(triple(ray.direction))
    slack = np.float32(1e-6 * math.sqrt(dot(ray.origin, ray.origin)))  # for the rounding of a far origin
    ray.trees[0].enters, ray.trees[0].row, waiting = ray.near, 0, 1
    while waiting:
        waiting -= 1
        enters, row = ray.trees[waiting].enters, ray.trees[waiting].row
        if enters > ray.far:
            continue
        if row < 0:
            _visit_nodes(ray, targets.forests[targets.roots[~row, 0]], targets.roots[~row, 1], np.float64(enters))
            continue
        box, link = boxes[row], links[row]
        low = load(box[0], 0) - slack, load(box[1], 0) - slack, load(box[2], 0) - slack
        high = load(box[3], 0) + slack, load(box[4], 0) + slack, load(box[5], 0) + slack
        met = _meet_boxes(ray, origin, inverse, low, high, 0.0) & ((1 << link[COUNT]) - 1)
        waiting = _push(ray, ray.trees, waiting, met, link[FIRST], -link[IS_LAST])


@step
def _visit_nodes(ray: Record, target: Record, root: int, start: float) -> None:
    """Go through one tree. Distances are measured from `start`, at its box, so that 32 bits are enough."""
    m, at = target.inverse, plus(ray.origin, ray.direction, start)
    origin = _in_floats((dot(m[0], at) + m[0, 3], dot(m[1], at) + m[1, 3], dot(m[2], at) + m[2, 3]))
    heading = dot(m[0], ray.direction), dot(m[1], ray.direction), dot(m[2], ray.direction)
    nodes, direction, inverse = table_at(target.boxes, BOX), _in_floats(heading), _inverse(heading)
    ray.nodes[0].enters, ray.nodes[0].row, waiting = 0, root, 1
    while waiting:
        waiting -= 1
        if start + ray.nodes[waiting].enters > ray.far:
            continue
        node = nodes[ray.nodes[waiting].row]
        first, count = int(np.int64(node.first)), int(np.int64(node.children))
        store(ray.rows, 0, minimum(lane_numbers(), count - 1) + first)
        if first >= len(nodes):
            _meet_splats(ray, target, count, origin, direction, start)
            continue
        met = _meet_boxes(ray, origin, inverse, gather(nodes, ray.rows, 0, 0), gather(nodes, ray.rows, 0, 4), start)
        before, waiting = waiting, _push(ray, ray.nodes, waiting, met & ((1 << count) - 1), first, 0)
        for visit in ray.nodes[before:waiting]:
            below = np.int64(nodes[visit.row].first)
            table = table_at(target.boxes if below < len(nodes) else target.splats, BOX)  # their rows are as long
            for row in range(0, 6, 2):
                simd.prefetch(table, below + row)


@inline
def _in_floats(v: Triple) -> Lanes3:
    return simd.spread(v[0]), simd.spread(v[1]), simd.spread(v[2])


@inline
def _inverse(v: Triple) -> Lanes3:
    return _in_floats((1 / (v[0] or 1e-20), 1 / (v[1] or 1e-20), 1 / (v[2] or 1e-20)))


@inline
def _meet_boxes(ray: Record, origin: Lanes3, inverse: Lanes3, low: Lanes, high: Lanes, start: float) -> int:
    """Return a bit for each box that the ray passes through, and leave where it enters in `ray.distances`."""
    enters, leaves = simd.spread(ray.near - start), simd.spread(ray.far - start)
    for axis in range(3):
        a, b = (low[axis] - origin[axis]) * inverse[axis], (high[axis] - origin[axis]) * inverse[axis]
        enters, leaves = maximum(enters, minimum(a, b)), minimum(leaves, maximum(a, b))
    store(ray.distances, 0, enters)
    return int(lane_bits(enters <= leaves))


@inline
def _push(ray: Record, stack: Array, waiting: int, met: int, first: int, flip: int) -> int:
    """Put the boxes that were met on a stack, nearest last, and return its height. `flip` is -1 to invert rows."""
    bottom = waiting
    while met:
        lane, hole = trailing_zeros(met), waiting
        while hole > bottom and stack[hole - 1].enters < ray.distances[lane]:
            stack[hole] = stack[hole - 1]
            hole -= 1
        stack[hole].enters, stack[hole].row = ray.distances[lane], (first + lane) ^ flip
        met, waiting = met & (met - 1), waiting + 1
    return waiting


@inline
def _meet_splats(ray: Record, target: Record, count: int, origin: Lanes3, direction: Lanes3, start: float) -> None:
    """Add those of the splats in `ray.rows` that the ray meets, each where it is densest along the ray."""
    if target.removes:
        count = drop_removed(target, ray.rows, count)
    centre, factor, unit, opacity = unpack_geometry(table_at(target.splats, SPLAT), ray.rows, 0)
    a, per_step = inverse_shape(factor), 1.0 / (unit * SHAPE_STEPS)
    offset = (centre[0] - origin[0]) * per_step, (centre[1] - origin[1]) * per_step, (centre[2] - origin[2]) * per_step
    # There the splat is round, and its variance is the determinant of `a`.
    offset, heading = whitened(a, offset), whitened(a, direction)
    per_length, across = 1.0 / (dot(heading, heading) + 1e-37), cross(offset, heading)
    squared = dot(across, across) * per_length / (a[0] * a[2] * a[5])
    distance = dot(offset, heading) * per_length * (unit * SHAPE_STEPS)
    is_met = (squared < REACH * REACH) & (distance >= ray.near - start) & (distance <= ray.far - start)
    met = lane_bits(is_met) & ((1 << count) - 1)
    store(ray.distances, 0, distance)
    store(ray.exponents, 0, where(is_met, squared * -0.5, 0.0))
    store(ray.opacities, 0, opacity * target.opacity)
    while met:
        lane = trailing_zeros(met)
        met &= met - 1
        alpha = ray.opacities[lane] * math.exp(ray.exponents[lane])
        if alpha >= _LEAST_ALPHA and start + ray.distances[lane] <= ray.far:
            _add_hit(ray, start + ray.distances[lane], 1 - alpha, target.placement)


@inline
def _add_hit(ray: Record, distance: float, passes: float, placement: int) -> None:
    """Put a hit in its place, and forget all that lie behind the one that leaves half of the light or less."""
    hits, hole = ray.hits, ray["count"]
    while hole and hits[hole - 1].distance > distance:
        hits[hole] = hits[hole - 1]
        hole -= 1
    hits[hole].distance, hits[hole].passes, hits[hole].placement = distance, passes, placement
    ray["count"] += 1
    transmittance = 1.0
    for i in range(ray["count"]):
        transmittance *= hits[i].passes
        if transmittance <= MEDIAN:
            ray["count"], ray.far, ray.stopped = i + 1, hits[i].distance, True
            break
