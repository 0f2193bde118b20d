"""Follow one ray's path from a point of a scan. Every surface is taken to be matte."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...maths.matrices import Triple
from ...maths.vectors import ONE, ZERO, plus, product, quotient, scaled, triple
from ...runtime.jit import Array, Record, inline, step
from ..surroundings import Rays
from .emitters import Incoming, incoming
from .geometry import SIDE, Geometry
from .sampling import SAMPLES, next_sample, scattered
from .trace import FAR, Hit, material_at, normal_at, trace, trace_opaque

# As plain ints, Numba would compile the tracer afresh for each.
DIFFUSE: Any = np.int64(Rays.DIFFUSE)
SHADOW: Any = np.int64(Rays.SHADOW)
# Which light a path gathers: what was in the capture; what has been added to it; or all that lights a relit scan.
CAPTURED, ADDED, RELIT = range(3)
LIFT = 2.0  # sides of a surfel's cell. Rays start this far off a stand-in, which is that rough
_BOUNCES = 4
_IN_SHADE = 0.4  # of the light round it: a guess at what falls on a side of the CG that faces a scan
_WHITEST = 0.9  # no surface sends back more of its light


class Scene(NamedTuple):
    """All that rays can meet."""

    cg: Geometry
    scans: Geometry
    emitters: Array
    backgrounds: Array  # (2, H, W, 3), equirectangular: the world and the scans' skies; the same once they are relit


class Point(NamedTuple):
    """A place on a surface."""

    position: Triple
    normal: Triple
    lift: float  # how far off the surface its rays start among the stand-ins


@inline
def trace_scans(scene: Scene, stack: Array, point: Point, ray: Triple, far: float, kind: int) -> Hit:
    return trace(scene.scans, stack, plus(point.position, point.normal, point.lift), ray, 0.0, far, kind)


@inline
def captured_light(scene: Scene, hit: Hit, ray: Triple) -> Triple:
    """Return the light that a ray finds among the scans, or beyond them."""
    return triple(scene.scans.surfaces[hit.face]) if hit.instance >= 0 else _background(scene.backgrounds[0], ray)


@inline
def passes_scans(scene: Scene, stack: Array, emitter: Record, point: Point, light: Incoming) -> bool:
    """Say whether an emitter's light reaches a point with no scan in the way."""
    far = light.distance - 2 * point.lift  # a lamp may be set against a wall
    return not emitter.casts_shadows or trace_scans(scene, stack, point, light.direction, far, SHADOW).instance < 0


@inline
def share_past_cg(scene: Scene, stack: Array, emitter: Record, point: Point, light: Incoming) -> float:
    """Return the share of an emitter's light that the CG lets through to a point."""
    if not emitter.casts_shadows:
        return 1.0
    hit, passed = trace_opaque(scene.cg, stack, point.position, light.direction, light.distance, SHADOW)
    return (passed[0] + passed[1] + passed[2]) / 3 if hit.instance < 0 else 0.0


@step
def gather(scene: Scene, stack: Array, point: Point, sample: int, wanted: int, before: Triple) -> Triple:
    """Return the light that comes to a point along one ray, but for what comes straight from emitters.

    `before` is the light that the point was captured in, which is taken to be that of the scan round it too.
    """
    light, weight = ZERO, ONE
    for _ in range(_BOUNCES):
        ray = scattered(point.normal, sample)
        scan = trace_scans(scene, stack, point, ray, FAR, DIFFUSE)
        cg, passed = trace_opaque(scene.cg, stack, point.position, ray, scan.distance + point.lift, DIFFUSE)
        weight, sample = product(weight, passed), next_sample(sample)
        if cg.instance >= 0:
            point, weight = _on_cg(scene, point, cg, ray), product(weight, material_at(scene.cg, cg).colour)
        elif scan.instance >= 0:
            point = _on_scan(scene, point, scan, ray)
            emits, colour = _scan_surface(scene, stack, point, scan, sample, wanted, before)
            light, weight = plus(light, product(weight, emits), 1.0), product(weight, colour)
        else:
            return plus(light, product(weight, _background(scene.backgrounds[wanted // RELIT], ray)), wanted != ADDED)
        if max(weight) < 0.02:
            break
        direct, share = _from_one_emitter(scene, stack, point, sample, wanted)
        light = plus(light, product(weight, direct), share)
    return light


@inline
def _scan_surface(
    scene: Scene, stack: Array, point: Point, hit: Hit, sample: int, wanted: int, before: Triple
) -> tuple[Triple, Triple]:
    """Return the wanted light that a surfel gives of itself, and the share that it sends back."""
    light, relight = triple(scene.scans.surfaces[hit.face]), scene.scans.instances[hit.instance].relight
    if wanted == ADDED:
        return ZERO, _no_whiter(quotient(light, before))
    if wanted == RELIT:
        return scaled(light, 1.0 - relight), _no_whiter(scaled(light, 1.0 * relight))
    # The CG shades this surface too, and most where the two are close.
    shading, passed = trace_opaque(scene.cg, stack, point.position, scattered(point.normal, sample), FAR, DIFFUSE)
    left = passed if shading.instance < 0 else scaled(material_at(scene.cg, shading).colour, _IN_SHADE)
    ambient = product(before, left)
    direct, share = _from_one_emitter(scene, stack, point, sample, wanted)
    return product(light, quotient(plus(ambient, direct, share), plus(before, direct, 1.0))), ZERO


@inline
def _no_whiter(colour: Triple) -> Triple:
    return min(colour[0], _WHITEST), min(colour[1], _WHITEST), min(colour[2], _WHITEST)


@step
def _from_one_emitter(scene: Scene, stack: Array, point: Point, sample: int, wanted: int) -> tuple[Triple, float]:
    """Estimate the wanted emitters' light at a point, from one that is picked by its strength there.

    Returns the light that passes the scans, and the share of that which passes the CG.
    """
    total = _sum_strengths(scene, point, sample, wanted, math.inf)[1]
    if not total:
        return ZERO, 0.0
    until = total * (next_sample(sample) + 0.5) / SAMPLES
    emitter = scene.emitters[_sum_strengths(scene, point, sample, wanted, until)[0]]
    light, colour = incoming(emitter, sample, point.position, point.normal), triple(emitter.colour)
    if not passes_scans(scene, stack, emitter, point, light):
        return ZERO, 0.0
    return scaled(colour, total / max(colour)), share_past_cg(scene, stack, emitter, point, light)


@inline
def _sum_strengths(scene: Scene, point: Point, sample: int, wanted: int, until: float) -> tuple[int, float]:
    """Add up the wanted emitters' light at a point. Return the emitter that takes it over `until`, and the sum."""
    total = 0.0
    for number in range(len(scene.emitters)):
        emitter = scene.emitters[number]
        if wanted == RELIT or emitter.adds_light == wanted:
            total += incoming(emitter, sample, point.position, point.normal).weight * max(triple(emitter.colour))
            if total > until:
                return number, total
    return 0, total


@inline
def _on_cg(scene: Scene, start: Point, hit: Hit, ray: Triple) -> Point:
    normal, position = normal_at(scene.cg, hit, ray), plus(start.position, ray, hit.distance)
    rounding = 1e-5 * (abs(position[0]) + abs(position[1]) + abs(position[2]) + hit.distance)
    return Point(plus(position, normal, rounding), normal, 0.0)


@inline
def _on_scan(scene: Scene, start: Point, hit: Hit, ray: Triple) -> Point:
    position = plus(plus(start.position, start.normal, start.lift), ray, hit.distance)
    return Point(position, normal_at(scene.scans, hit, ray), LIFT * side_at(scene, hit))


@inline
def side_at(scene: Scene, hit: Hit) -> float:
    """Return the side, in the world, of the cell of a surfel."""
    return float(scene.scans.surfaces[hit.face, SIDE] * scene.scans.instances[hit.instance].scale)


@inline
def _background(picture: Array, ray: Triple) -> Triple:
    height, width, _ = picture.shape
    row, column = math.acos(min(max(ray[2], -1.0), 1.0)) / math.pi, 0.5 - math.atan2(ray[1], ray[0]) / (2 * math.pi)
    return triple(picture[min(int(row * height), height - 1), min(int(column * width), width - 1)])
