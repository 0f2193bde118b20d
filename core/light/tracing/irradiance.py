"""Trace the light at each point of a coarse grid over a picture, and smooth it along the surfaces."""

import numpy as np

from ...maths.matrices import Triple
from ...maths.vectors import ONE, ZERO, dot, plus, put, scaled, triple
from ...offline.surfaces import likeness
from ...runtime.jit import Array, Record, inline, kernel
from ...runtime.threads import in_chunks
from ...splats import Floats
from ..surroundings import Rays
from .emitters import cone_at, incoming
from .paths import (
    CAPTURED,
    DIFFUSE,
    LIFT,
    Point,
    Scene,
    captured_light,
    gather,
    passes_scans,
    share_past_cg,
    side_at,
    trace_scans,
)
from .sampling import RAYS, SAMPLES, TILE, samples_at, scattered
from .trace import FAR, STACK, WAITING, normal_at, trace

# The channels of `captured`: the light of the scans and the world, without the CG and with it. Then some for each
# emitter: its weight where the scans let it through; where the CG does too; and the part that its cone lets out.
BEFORE, AFTER, EMITTERS = 0, 3, 6
UNSHADED, SHADED, CONE = range(PER_EMITTER := 3)
AMBIENT = 0.01  # light from all sides that nothing in the scene explains, without which a lone floor has no shadows
_ANY_RAY = DIFFUSE | Rays.ALL.value
_SEARCH = 0.1  # of a point's depth, within which its stand-in is looked for
_LYING, _PARALLEL = 0.015, 0.95  # of its depth, within which CG lies on a point; and the cosine between them
_FEW_RAYS, _INDIRECT_RAYS = 4, 8
_ROWS = 2


def captured(scene: Scene, surfaces: Array, threads: int | None) -> Floats:
    """Return the light that each point was captured in, and what the CG leaves of it. It fills in their `lift`."""
    light = np.zeros((*surfaces.shape, EMITTERS + PER_EMITTER * len(scene.emitters)), np.float32)

    def trace_rows(start: int, stop: int) -> None:
        _trace_captured(scene, np.empty(STACK, WAITING), surfaces, start, stop, light)

    in_chunks(trace_rows, len(surfaces), _ROWS, threads)
    light = smoothed(surfaces, light, threads)
    light[..., :EMITTERS] = smoothed(surfaces, light[..., :EMITTERS].copy(), threads)  # it has no sharp edges to lose
    return light


def indirect(scene: Scene, surfaces: Array, wanted: int, before: Floats, threads: int | None) -> Floats:
    """Return the ADDED or RELIT light at each point, but for what comes straight from emitters."""
    light = np.zeros((*surfaces.shape, 3), np.float32)

    def trace_rows(start: int, stop: int) -> None:
        _trace_indirect(scene, np.empty(STACK, WAITING), surfaces, wanted, before, start, stop, light)

    in_chunks(trace_rows, len(surfaces), _ROWS, threads)
    return smoothed(surfaces, smoothed(surfaces, light, threads), threads)


def smoothed(surfaces: Array, light: Floats, threads: int | None) -> Floats:
    smooth = np.zeros_like(light)
    in_chunks(lambda start, stop: _smooth(surfaces, light, start, stop, smooth), len(surfaces), 8 * _ROWS, threads)
    return smooth


@inline
def point_of(surface: Record, position: Triple) -> Point:
    """Return a position on a surface, as a start for rays. It is raised a little, off any mesh that lies under it."""
    normal = triple(surface.normal)
    return Point(plus(position, normal, 0.05 * surface.footprint), normal, np.float64(surface.lift))


@kernel
def _trace_captured(scene: Scene, stack: Array, surfaces: Array, start: int, stop: int, light: Array) -> None:
    for y in range(start, stop):
        for x in range(surfaces.shape[1]):
            if surfaces[y, x].footprint:
                _raise_over_cg(scene, stack, surfaces[y, x])
                _find_lift(scene, stack, surfaces[y, x])
                point = point_of(surfaces[y, x], triple(surfaces[y, x].position))
                _trace_ambient(scene, stack, point, y, x, light[y, x])
                for number in range(len(scene.emitters)):
                    put(light[y, x], EMITTERS + PER_EMITTER * number, _trace_emitter(scene, stack, number, point, y, x))


@inline
def _raise_over_cg(scene: Scene, stack: Array, surface: Record) -> None:
    """Raise a point over any CG that lies flat on it, as a rug does. What shows of the scan there is above that."""
    position, normal = triple(surface.position), triple(surface.normal)
    hit = trace(scene.cg, stack, position, normal, 0.0, _LYING * abs(surface.depth), _ANY_RAY)
    if hit.instance >= 0 and dot(normal_at(scene.cg, hit, normal), normal) < -_PARALLEL:
        put(surface.position, 0, plus(position, normal, hit.distance))
        put(surface.normal, 0, scaled(normal_at(scene.cg, hit, normal), -1.0))


@inline
def _find_lift(scene: Scene, stack: Array, surface: Record) -> None:
    """Give a point a lift that clears the surfels that stand for it."""
    position, ray, reach = triple(surface.position), triple(surface.ray), _SEARCH * abs(surface.depth)
    hit = trace(scene.scans, stack, plus(position, ray, -reach), ray, 0.0, 2 * reach, _ANY_RAY)
    surface.lift = 4 * surface.footprint
    if hit.instance >= 0:
        side, height = side_at(scene, hit), (hit.distance - reach) * dot(ray, surface.normal)
        surface.lift = LIFT * side + min(max(height, 0.0), 2 * side)


@inline
def _trace_ambient(scene: Scene, stack: Array, point: Point, y: int, x: int, light: Array) -> None:
    """Fill in a point's BEFORE and AFTER. Where no ray meets the CG they are the same, and need fewer rays."""
    count = _FEW_RAYS
    for sample in samples_at(y, x, RAYS):
        if _meets_cg(scene, stack, point, scattered(point.normal, sample), FAR):
            count = RAYS
            break
    before, after, shaded = ZERO, ZERO, 0  # which has a bit for each ray that meets the CG first
    for number, sample in enumerate(samples_at(y, x, count)):
        ray = scattered(point.normal, sample)
        scan = trace_scans(scene, stack, point, ray, FAR, DIFFUSE)
        found = plus(captured_light(scene, scan, ray), ONE, AMBIENT)
        before = plus(before, found, 1 / count)
        if count == RAYS and _meets_cg(scene, stack, point, ray, scan.distance + point.lift):
            shaded |= 1 << number
        else:
            after = plus(after, found, 1 / count)
    others = SAMPLES * (x // TILE + 5 * (y // TILE))  # few rays meet a small object, so each tile's go on differently
    for number, sample in enumerate(samples_at(y, x, count)):
        if (shaded >> number) & 1:
            after = plus(after, gather(scene, stack, point, sample + others, CAPTURED, before), 1 / count)
    put(light, BEFORE, before)
    put(light, AFTER, after)


@inline
def _meets_cg(scene: Scene, stack: Array, point: Point, ray: Triple, far: float) -> bool:
    return trace(scene.cg, stack, point.position, ray, 0.0, far, DIFFUSE).instance >= 0


@inline
def _trace_emitter(scene: Scene, stack: Array, number: int, point: Point, y: int, x: int) -> Triple:
    """Return an emitter's channels at a point."""
    emitter, unshaded, shaded = scene.emitters[number], 0.0, 0.0
    count = emitter.rays
    for sample in samples_at(y, x, count):
        light = incoming(emitter, sample, point.position, point.normal)
        if light.weight and passes_scans(scene, stack, emitter, point, light):
            unshaded += light.weight
            shaded += light.weight * share_past_cg(scene, stack, emitter, point, light)
    return unshaded / count, shaded / count, cone_at(emitter, point.position)


@kernel
def _trace_indirect(
    scene: Scene, stack: Array, surfaces: Array, wanted: int, before: Array, start: int, stop: int, light: Array
) -> None:
    for y in range(start, stop):
        for x in range(surfaces.shape[1]):
            if surfaces[y, x].footprint:
                point = point_of(surfaces[y, x], triple(surfaces[y, x].position))
                total = ZERO
                for sample in samples_at(y, x, _INDIRECT_RAYS):
                    found = gather(scene, stack, point, sample, wanted, triple(before[y, x]))
                    total = plus(total, found, 1 / _INDIRECT_RAYS)
                put(light[y, x], 0, total)


@kernel
def _smooth(surfaces: Array, light: Array, start: int, stop: int, smooth: Array) -> None:
    """Average each point with its like. The edges of the window count half, so each sample has the same weight."""
    reach, (height, width) = TILE // 2, surfaces.shape
    for y in range(start, stop):
        for x in range(width):
            total, position = 1e-30, triple(surfaces[y, x].position)
            for down in range(-reach, reach + 1):
                for across in range(-reach, reach + 1):
                    row, column = _within(y + down, height), _within(x + across, width)
                    weight = likeness(surfaces[row, column], position) / (
                        (1 + abs(down) // reach) * (1 + abs(across) // reach)
                    )
                    total += weight
                    for channel in range(light.shape[2]):
                        smooth[y, x, channel] += weight * light[row, column, channel]
            for channel in range(light.shape[2]):
                smooth[y, x, channel] /= total


@inline
def _within(index: int, count: int) -> int:
    """Return the nearest index of the grid that has the same samples."""
    return min(max(index + TILE * ((index < 0) - (index >= count)), 0), count - 1)
