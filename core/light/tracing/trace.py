"""Find the first face that a ray meets. A node's boxes, and a leaf's faces, are each tested as one vector."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...maths.bvh import COUNT, FIRST, IS_LAST
from ...maths.matrices import Triple
from ...maths.vectors import ONE, Vector, cross, dot, plus, product, scaled, triple, unit
from ...runtime.jit import Array, Record, inline, step
from ...runtime.simd import LANES, lane, lane_bits, load, maximum, minimum, spread
from .geometry import MASK_SIDE, SLOT, Geometry

FAR = 1e18
WAITING = np.dtype([("row", "i4"), ("distance", "f4")])  # a node, or the complement of an item's number
STACK = 24 * LANES
_MOST_LAYERS = 12  # of glass or leaves, after which a ray is stopped


class Hit(NamedTuple):
    """Where a ray ends."""

    distance: float
    instance: int  # -1 if it met nothing
    face: int
    u: float  # along the face's first edge
    v: float


@step
def trace(geometry: Geometry, stack: Array, origin: Triple, ray: Triple, near: float, far: float, kind: int) -> Hit:
    """Return the first hit between two distances, on the instances that are visible to this kind of ray."""
    hit, waiting, inverse = Hit(far, -1, 0, 0.0, 0.0), _push(stack, 0, 0, 0, near), _inverse(ray)
    while waiting:
        waiting -= 1
        row = stack[waiting].row
        if stack[waiting].distance > hit.distance:
            continue
        if row >= 0:
            waiting = _open(geometry, stack, waiting, row, origin, inverse, near, hit.distance)
        elif geometry.instances[~row].rays & kind:
            hit = _trace_instance(geometry, stack[waiting:], ~np.int64(row), origin, ray, near, hit)
    return hit


@step
def trace_opaque(
    geometry: Geometry, stack: Array, origin: Triple, ray: Triple, far: float, kind: int
) -> tuple[Hit, Triple]:
    """Return the first hit on an opaque face of the CG, and the share of light that passes the faces before it."""
    passed, near = ONE, 0.0
    for _ in range(_MOST_LAYERS):
        hit = trace(geometry, stack, origin, ray, near, far, kind)
        if hit.instance < 0:
            break
        passes = _passes(geometry, hit)
        if max(passes) < 0.01:
            break
        passed, near = product(passed, passes), hit.distance * (1 + 1e-5) + 1e-9
    return hit, passed


@inline
def material_at(geometry: Geometry, hit: Hit) -> Record:
    return geometry.materials[geometry.instances[hit.instance].first_material + int(geometry.surfaces[hit.face, SLOT])]


@inline
def normal_at(geometry: Geometry, hit: Hit, ray: Triple) -> Triple:
    """Return the normal of the face that was hit, on the side that the ray came from."""
    face, to_shape = geometry.faces[hit.face // LANES, :, hit.face % LANES], geometry.instances[hit.instance].to_shape
    x, y, z = cross(triple(face[3:]), triple(face[6:]))
    normal = unit(plus(plus(scaled(to_shape[0], x), to_shape[1], y), to_shape[2], z))
    return scaled(normal, -math.copysign(1.0, dot(normal, ray)))


@inline
def _passes(geometry: Geometry, hit: Hit) -> Triple:
    """Return the share of light that goes through a face of the CG."""
    material, cover = material_at(geometry, hit), 1.0
    if material.mask >= 0:
        uvs, w = geometry.uvs[geometry.instances[hit.instance].first_uv + hit.face], 1 - hit.u - hit.v
        x, y = dot((w, hit.u, hit.v), uvs[:, 0]), dot((w, hit.u, hit.v), uvs[:, 1])
        row, column = math.floor(y * MASK_SIDE) % MASK_SIDE, math.floor(x * MASK_SIDE) % MASK_SIDE
        cover = geometry.masks[material.mask, row, column]
    return plus(scaled(ONE, 1 - cover), material.passes, cover)


@inline
def _trace_instance(
    geometry: Geometry, stack: Array, number: Any, origin: Triple, ray: Triple, near: float, hit: Hit
) -> Hit:
    """Return the first hit on one instance, if that is before `hit`."""
    instance = geometry.instances[number]
    m = instance.to_shape
    origin = dot(m[0], origin) + m[0, 3], dot(m[1], origin) + m[1, 3], dot(m[2], origin) + m[2, 3]
    ray = dot(m[0], ray), dot(m[1], ray), dot(m[2], ray)
    waiting, inverse = _push(stack, 0, 0, instance.root, near), _inverse(ray)
    while waiting:
        waiting -= 1
        row = stack[waiting].row
        if stack[waiting].distance > hit.distance:
            continue
        if row >= 0:
            waiting = _open(geometry, stack, waiting, row, origin, inverse, near, hit.distance)
        else:
            hit = _meet_faces(geometry.faces, ~row, number, instance.reach, origin, ray, near, hit)
    return hit


@inline
def _open(
    geometry: Geometry, stack: Array, waiting: int, node: int, origin: Triple, inverse: Triple, near: float, far: float
) -> int:
    """Push the children whose boxes the ray passes through, with the nearest on top. Return the stack's new height."""
    enters, leaves = spread(near), spread(far)
    for axis in range(3):
        low = (load(geometry.boxes, (6 * node + axis) * LANES) - origin[axis]) * inverse[axis]
        high = (load(geometry.boxes, (6 * node + axis + 3) * LANES) - origin[axis]) * inverse[axis]
        enters, leaves = maximum(enters, minimum(low, high)), minimum(leaves, maximum(low, high))
    links, bottom = geometry.links[node], waiting
    bits = lane_bits(enters <= leaves * 1.000001) & ((1 << links[COUNT]) - 1)
    while bits:
        child, bits = _lowest(bits), bits & (bits - 1)
        row = links[FIRST] + child
        waiting = _push(stack, bottom, waiting, ~row if links[IS_LAST] else row, lane(enters, child))
    return waiting


@inline
def _push(stack: Array, bottom: int, waiting: int, row: int, distance: float) -> int:
    """Insert an entry among those from `bottom` up, which are in order from far to near."""
    at = waiting
    while at > bottom and stack[at - 1].distance < distance:
        stack[at].row, stack[at].distance = stack[at - 1].row, stack[at - 1].distance
        at -= 1
    stack[at].row, stack[at].distance = row, distance
    return waiting + 1


@inline
def _meet_faces(
    faces: Array, vector: int, instance: int, reach: float, origin: Triple, ray: Triple, near: float, hit: Hit
) -> Hit:
    """Return the first hit among a vector of faces, if it is before `hit`, by Möller and Trumbore's method."""
    row = 9 * vector
    corner, along, across = _vectors(faces, row), _vectors(faces, row + 3), _vectors(faces, row + 6)
    offset = plus(origin, corner, -1.0)
    p, q = cross(ray, across), cross(offset, along)
    volume = dot(along, p)
    scale = volume / (volume * volume + 1e-36)
    u, v, distances = dot(offset, p) * scale, dot(ray, q) * scale, dot(across, q) * scale
    inside = (minimum(u, v) >= -1e-6) & (maximum(u, v) <= 1.000001) & (u + v <= reach + 1e-6)
    bits = lane_bits(inside & (distances > near) & (distances < hit.distance))
    while bits:
        face, bits = _lowest(bits), bits & (bits - 1)
        if lane(distances, face) < hit.distance:
            hit = Hit(lane(distances, face), instance, vector * LANES + face, lane(u, face), lane(v, face))
    return hit


@inline
def _vectors(table: Array, row: int) -> Vector:
    return load(table, row * LANES), load(table, (row + 1) * LANES), load(table, (row + 2) * LANES)


@inline
def _inverse(ray: Triple) -> Triple:
    return 1 / _not_zero(ray[0]), 1 / _not_zero(ray[1]), 1 / _not_zero(ray[2])


@inline
def _not_zero(x: float) -> float:
    return x if abs(x) > 1e-18 else 1e-18


@inline
def _lowest(bits: int) -> int:
    """Return the number of the lowest bit that is set."""
    return int(np.int64(trailing_zeros(bits)))
