"""Find the gain at each pixel of a picture of scans: what their captured light is multiplied by in this scene.

It is the light with the CG over the light without it, as in Debevec's differential rendering (SIGGRAPH 1998). So a
shadow that is already in the capture is not cast again, and far from any CG or added lamp the gain is 1.
"""

import math
from typing import NamedTuple

import numpy as np

from ...maths.matrices import Triple
from ...maths.vectors import cross, dot, plus, put, triple
from ...offline import surfaces
from ...offline.projections.base import Projection
from ...offline.surfaces import likeness
from ...runtime.jit import Array, Record, inline, kernel
from ...runtime.threads import in_chunks
from ...splats import Floats, Mask
from . import irradiance
from .emitters import cone_at, incoming
from .irradiance import AFTER, BEFORE, CONE, EMITTERS, PER_EMITTER, SHADED, UNSHADED, point_of
from .paths import ADDED, RELIT, Point, Scene, share_past_cg
from .sampling import RAYS, SPHERE, next_sample
from .trace import STACK, WAITING

# The channels of a grid's `light`: what each point was captured in; the part of that which the CG leaves; the added
# light; that times the point's whiteness; the light that replaces the captured; and Relight. Then the emitters'.
_BEFORE, _LEFT, _ADDED, _WHITENESS, _RELIT, _RELIGHT, _EMITTERS = 0, 3, 6, 9, 12, 15, 16
_SHARP = 0.02, 0.08  # steps in an emitter's shadow from point to point, between which pixels take over from the grid
_NOISE = 0.06, 0.15  # the difference from the grid that a pixel's rays may have by chance, and that they cannot
_ON_SURFACE = 3.0  # footprints, within which a pixel is moved onto the smooth surface


class Picture(NamedTuple):
    """What a projection shows of the scans."""

    projection: Projection
    depths: Floats  # (H, W), from `surfaces.depths_of`
    captured: Floats  # (h, w, 3), the scans' light at every `stride`th pixel from the first
    relight: Floats | float  # at the same pixels
    stride: int
    relit_scales: Floats  # (H, W), from the captured light to the colour that a relit scan is taken to have


def gain(scene: Scene, picture: Picture, threads: int | None) -> Floats:
    """Return the (H, W, 3) gain. Light is traced at every `stride`th pixel, and the edges of shadows at all."""
    (height, width), stride = picture.depths.shape, picture.stride
    rays = picture.projection.rays(np.arange(0.5, width, stride), np.arange(0.5, height, stride))
    grid = surfaces.fit(*rays, picture.depths[::stride, ::stride], threads)
    light = _light(scene, grid, picture.captured, picture.relight, threads)
    gains = np.ones((height, width, 3), np.float32)

    def shade_rows(start: int, stop: int) -> None:
        starts, rays = picture.projection.rays(np.arange(0.5, width), np.arange(start + 0.5, stop))
        pixels = np.stack([starts + rays * picture.depths[start:stop, :, None], rays], axis=2)
        room = np.empty(STACK, WAITING), np.empty(light.shape[2])
        _shade(scene, *room, grid, light, stride, start, pixels, picture.relit_scales[start:stop], gains[start:stop])

    in_chunks(shade_rows, height, 16, threads)
    return _spread(gains, np.isfinite(picture.depths))


def _spread(gains: Floats, known: Mask) -> Floats:
    """Give the pixels that show no scan the mean gain, for a blur or another view that finds some scan there."""
    if known.any() and not known.all():
        gains[~known] = gains[::4, ::4][known[::4, ::4]].mean(axis=0) if known[::4, ::4].any() else 1
    return gains


def _light(scene: Scene, grid: Array, captured: Floats, relight: Floats | float, threads: int | None) -> Floats:
    """Return the channels of each point of the grid."""
    traced, emitters = irradiance.captured(scene, grid, threads), scene.emitters
    in_capture = emitters["colour"] * (emitters["adds_light"] == 0)[:, None]
    lamps = traced[..., EMITTERS::PER_EMITTER] @ in_capture.astype(np.float32)
    light = np.zeros((*grid.shape, _EMITTERS + PER_EMITTER * len(emitters)), np.float32)
    before = light[..., _BEFORE:_LEFT] = traced[..., BEFORE:AFTER] + lamps + 1e-9
    light[..., _LEFT:_ADDED], light[..., _EMITTERS:] = traced[..., AFTER:EMITTERS], traced[..., EMITTERS:]
    if emitters["adds_light"].any():
        # A scan clips its lamps and windows, so it was captured in more light than it shows. No surface is over white.
        before = np.maximum(before, irradiance.smoothed(grid, captured, threads).max(axis=2, keepdims=True))
        light[..., _ADDED:_WHITENESS] = irradiance.indirect(scene, grid, ADDED, before, threads)
        light[..., _WHITENESS:_RELIT] = 1 / before
    if np.any(relight):
        light[..., _RELIT:_RELIGHT] = irradiance.indirect(scene, grid, RELIT, before, threads)
        light[..., _RELIGHT] = relight
    return light


@kernel
def _shade(
    scene: Scene,
    stack: Array,
    light: Array,
    grid: Array,
    lights: Array,
    stride: int,
    top: int,
    pixels: Array,
    scales: Array,
    gains: Array,
) -> None:
    """Fill in the gain of some rows of pixels, each of which has a position and a ray. `light` is room for one's."""
    for y in range(len(pixels)):
        for x in range(pixels.shape[1]):
            position, row, column = triple(pixels[y, x, 0]), (top + y) / stride, x / stride
            if math.isnan(position[0]):
                continue
            found, grid_y, grid_x = _interpolate(grid, lights, row, column, position, light)
            if not found:
                continue
            surface = grid[grid_y, grid_x]
            point = point_of(surface, _onto(surface, position, triple(pixels[y, x, 1])))
            around = lights[int(row) : int(row) + 2, int(column) : int(column) + 2]
            _add_emitters(scene, stack, point, surface.footprint / stride, around, light)
            for channel in range(3):
                # Light that the CG sends back only fills its own shadows, so that a scan beside it stays as captured.
                left = min(light[_LEFT + channel] / light[_BEFORE + channel], 1.0)
                kept = left + light[_ADDED + channel] * light[_WHITENESS + channel]
                gains[y, x, channel] = kept + light[_RELIGHT] * (light[_RELIT + channel] * scales[y, x] - kept)


@inline
def _interpolate(
    grid: Array, lights: Array, row: float, column: float, position: Triple, light: Array
) -> tuple[bool, int, int]:
    """Fill `light` from the points round a pixel that lie on its surface. Return if any does, and the likeliest."""
    total, best, best_y, best_x = 0.0, 0.0, 0, 0
    light[:] = 0
    for reach in range(2):  # a thin thing may lie between the points
        for y in range(max(int(row) - reach, 0), min(int(row) + 2 + reach, grid.shape[0])):
            for x in range(max(int(column) - reach, 0), min(int(column) + 2 + reach, grid.shape[1])):
                nearness = max(1 - abs(y - row), 1e-3) * max(1 - abs(x - column), 1e-3)
                weight = nearness * likeness(grid[y, x], position)
                total += weight
                for channel in range(len(light)):
                    light[channel] += weight * lights[y, x, channel]
                if weight > best:
                    best, best_y, best_x = weight, y, x
        if total > 1e-3:
            break
    for channel in range(len(light)):
        light[channel] /= total + 1e-300
    return total > 0, best_y, best_x


@inline
def _onto(surface: Record, position: Triple, ray: Triple) -> Triple:
    """Return a position after moving it along its ray onto a point's plane, if that is near."""
    height = dot(plus(surface.position, position, -1.0), surface.normal)
    if abs(height) > _ON_SURFACE * surface.footprint:
        return position
    return plus(position, ray, height / min(dot(ray, surface.normal), -0.05))


@inline
def _add_emitters(scene: Scene, stack: Array, point: Point, width: float, around: Array, light: Array) -> None:
    """Add the emitters to the light of a pixel of some width. Where the points round it differ, trace its shadow."""
    for number in range(len(scene.emitters)):
        emitter, at = scene.emitters[number], _EMITTERS + PER_EMITTER * number
        if not light[at + UNSHADED] > 0:
            continue
        share = np.float64(light[at + SHADED] / light[at + UNSHADED])
        sharpness = _ramp(_step_in_shadow(around, at) / (0.25 + 3 * min(share, 1 - share)), _SHARP)  # less at its ends
        if sharpness:
            traced = _share_lit(scene, stack, emitter, point, width, share)
            # In a wide penumbra the grid is right, and the pixel's few rays would add only noise.
            share += sharpness * (_ramp(abs(traced - share), _NOISE) if 0 < traced < 1 else 1.0) * (traced - share)
        weight = share * light[at + UNSHADED]
        crisp = weight * cone_at(emitter, point.position) / max(light[at + CONE], 1e-3)
        put(light, _RELIT, plus(light[_RELIT:], emitter.colour, crisp))
        target = _ADDED if emitter.adds_light else _LEFT
        put(light, target, plus(light[target:], emitter.colour, crisp if emitter.adds_light else weight))


@inline
def _ramp(value: float, ends: tuple[float, float]) -> float:
    return min(max((value - ends[0]) / (ends[1] - ends[0]), 0.0), 1.0)


@inline
def _step_in_shadow(around: Array, at: int) -> float:
    """Return how much the share of an emitter that passes the CG differs between some points."""
    least, most = 1.0, 0.0
    for y in range(around.shape[0]):
        for x in range(around.shape[1]):
            if around[y, x, at + UNSHADED] > 0:
                share = around[y, x, at + SHADED] / around[y, x, at + UNSHADED]
                least, most = min(least, share), max(most, share)
    return most - least


@inline
def _share_lit(scene: Scene, stack: Array, emitter: Record, point: Point, width: float, guess: float) -> float:
    """Return the share of an emitter's light that passes the CG to a pixel, or the guess if it gives none."""
    unshaded, shaded = 0.0, 0.0
    for sample in range(RAYS):  # the same at each pixel, or a penumbra would show a pattern
        aside = cross(point.normal, SPHERE[next_sample(sample)])
        start = Point(plus(point.position, aside, 0.7 * width), point.normal, point.lift)
        light = incoming(emitter, sample, start.position, start.normal)
        if light.weight:
            unshaded += light.weight
            shaded += light.weight * share_past_cg(scene, stack, emitter, start, light)
    return shaded / unshaded if unshaded else guess
