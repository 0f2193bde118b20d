"""Project packets of splats into sprites, as `raster/cpu/project.py` does, and carry gradients back again."""

import math

import numpy as np

from ..maths.vectors import cross, dot, plus, product, scaled
from ..raster.cpu.shade import basis_of
from ..raster.view import divisor, from_eye, to_camera
from ..runtime import simd
from ..runtime.jit import Array, Record, inline, kernel
from ..runtime.simd import (
    LANES,
    Lanes,
    Lanes3,
    as_floats,
    clamp,
    gather,
    load,
    maximum,
    rounded,
    scatter,
    sqrt,
    store,
    where,
)
from ..splats import SH_DC
from .parameters import HARMONICS, OPACITY, POSITION, ROTATION, SCALE, SHOWN, axes_of, load3, store3
from .tables import COLOUR, SUM_WORDS, WPQ, Grid, W
from .tiles import tile_count

_LANE_NUMBERS = np.arange(LANES, dtype=np.int32)


@kernel
def project(views: Array, grid: Grid, packets: Array, listed: Array, sprites: Array) -> None:
    """Write a sprite for each lane of the listed packets."""
    view, per_stride = simd.local_copy(views[0]), 1 / grid.stride
    for i, number in enumerate(listed):
        packet, rows = packets[number], sprites[i * LANES :]
        x, y, depth, across, down, _ = _on_screen(view, packet)
        scales = load3(packet, SCALE)
        u, v = product(across, scales), product(down, scales)
        a, b, c, thinning, _ = _filtered(view, u, v)
        opacity = load(packet, OPACITY) * thinning
        cutoff = simd.minimum(2 * math.log(2) * simd.log2(opacity * (1 / view.least_alpha)), view.cutoff)
        cutoff = where((depth > view.near) & (depth < view.far) & (a * c > 1e-18), cutoff, -1.0)
        x, y = (x + (view.centre[0] - 0.5 - grid.x)) * per_stride, (y + (view.centre[1] - 0.5 - grid.y)) * per_stride
        left, right = _samples(x, dot(u, u) + (view.dilation + view.blur), cutoff, per_stride, grid.width)
        top, bottom = _samples(y, dot(v, v) + (view.dilation + view.blur), cutoff, per_stride, grid.height)
        red, green, blue = _colour(view, packet)
        scatter(rows, _LANE_NUMBERS, 0, 0, (x, y, a * grid.stride, b * grid.stride))
        scatter(rows, _LANE_NUMBERS, 0, 4, (c * grid.stride, opacity, cutoff, depth))
        scatter(rows, _LANE_NUMBERS, 0, 8, (maximum(red, 0.0), maximum(green, 0.0), maximum(blue, 0.0), depth))
        scatter(rows, _LANE_NUMBERS, 0, 12, (left, right, top, bottom))


@inline
def _on_screen(view: Record, packet: Array) -> tuple[Lanes, Lanes, Lanes, Lanes3, Lanes3, Lanes3]:
    """Return the centres from the optical axis, their depths, and three rates along each splat's own axes.

    Those are the two rows of the Jacobian, and the rate at which perspective's divisor grows by a share of itself.
    """
    x, y, depth = to_camera(view, load3(packet, POSITION))
    scale, axes = 1.0 / divisor(view, depth), axes_of(packet)
    x, y = x * scale, y * scale
    away = _along(view.matrix[2], axes, scale * view.perspective)
    across = plus(_along(view.matrix[0], axes, scale), away, 0.0 - clamp(x, view.slopes[0, 0], view.slopes[0, 1]))
    down = plus(_along(view.matrix[1], axes, scale), away, 0.0 - clamp(y, view.slopes[1, 0], view.slopes[1, 1]))
    return x, y, depth, across, down, away


@inline
def _along(row: Array, axes: tuple[Lanes3, Lanes3, Lanes3], scale: Lanes) -> Lanes3:
    direction = row[0], row[1], row[2]
    return dot(axes[0], direction) * scale, dot(axes[1], direction) * scale, dot(axes[2], direction) * scale


@inline
def _filtered(view: Record, u: Lanes3, v: Lanes3) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes]:
    """Apply the rule to the covariance whose factor has the rows `u` and `v`.

    Returns a sprite's a, b and c in pixels, the factor for its opacity, and the determinant before the filter.
    """
    xx, yy, normal, filters = dot(u, u), dot(v, v), cross(u, v), view.dilation + view.blur
    sharp = dot(normal, normal)
    inverse, per_xx = 1.0 / (sharp + filters * (xx + yy + filters)), 1.0 / (xx + filters)
    c = sqrt((xx + filters) * inverse)
    thinning = where(simd.spread(view.blur) > 0.0, sqrt(sharp * inverse), 1.0)
    return sqrt(per_xx), 0.0 - dot(u, v) * per_xx * c, c, thinning, sharp


@inline
def _samples(centre: Lanes, variance: Lanes, cutoff: Lanes, per_stride: float, count: int) -> tuple[Lanes, Lanes]:
    """Return the bits of an ellipse's first and last sample along one axis. If it has none, the last is -1."""
    half = sqrt(simd.absolute(cutoff) * variance) * per_stride - 0.499
    first, last = rounded(clamp(centre - half, 0.0, count)), rounded(clamp(centre + half, -1.0, count - 1))
    return as_floats(first), as_floats(where((cutoff > 0.0) & (first <= last), last, -1))


@inline
def _basis(view: Record, packet: Array) -> tuple[Lanes, ...]:
    """Return the harmonics for the direction in which each splat is seen."""
    x, y, z = load3(packet, POSITION)
    ray = view.ray_direction[0], view.ray_direction[1], view.ray_direction[2]
    x, y, z = plus(scaled(from_eye(view, x, y, z), view.perspective), ray, simd.spread(1.0))
    unit = 1.0 / sqrt(x * x + y * y + z * z + 1e-30)
    return basis_of(x * unit, y * unit, z * unit)


@inline
def _colour(view: Record, packet: Array) -> Lanes3:
    half = simd.spread(0.5)
    colour = plus(scaled(load3(packet, HARMONICS), SH_DC), (half, half, half), 1.0)
    if view.degree:
        basis = _basis(view, packet)
        for k in range(1, (view.degree + 1) ** 2):
            colour = plus(colour, load3(packet, HARMONICS + 3 * LANES * k), basis[k])
    return colour


@kernel
def project_back(
    views: Array, grid: Grid, packets: Array, listed: Array, sprites: Array, sums: Array, scratch: Array, out: Array
) -> None:
    """Write a packet of gradients for each listed packet, from what the tiles added up for its sprites.

    As is usual, a change of colour with the direction to a splat that moves is left out.
    """
    view = simd.local_copy(views[0])
    for i, number in enumerate(listed):
        _add_tiles(sprites[i * LANES : (i + 1) * LANES], sums, scratch)
        moments = gather(scratch, _LANE_NUMBERS, 0, W) + gather(scratch, _LANE_NUMBERS, 0, WPQ)[:2]
        red, green, blue, filled = gather(scratch, _LANE_NUMBERS, 0, COLOUR)
        _shape_back(view, packets[number], moments, out[i])
        _colour_back(
            view, packets[number], (red, green, blue), gather(sprites[i * LANES :], _LANE_NUMBERS, 0, 8), out[i]
        )
        store(out[i], SHOWN, filled)


@inline
def _add_tiles(sprites: Array, sums: Array, totals: Array) -> None:
    """Add up each sprite's sums over its tiles."""
    for lane, sprite in enumerate(sprites):
        for word in range(SUM_WORDS):
            totals[lane, word] = 0
        for row in range(sprite.first_sum, sprite.first_sum + tile_count(sprite)):
            for word in range(SUM_WORDS):
                totals[lane, word] += sums[np.uint64(row), word]


@inline
def _shape_back(view: Record, packet: Array, moments: tuple[Lanes, ...], out: Array) -> None:
    """Write the gradients by position, scale, rotation and opacity."""
    w, wp, wq, wpp, wpq, wqq = moments
    x, y, _, across, down, away = _on_screen(view, packet)
    scales = load3(packet, SCALE)
    u, v = product(across, scales), product(down, scales)
    a, b, c, _, sharp = _filtered(view, u, v)
    thinned = where(simd.spread(view.blur) > 0.0, w, 0.0)
    p, q = scaled(u, a), plus(scaled(u, b), v, c)
    by_p, by_q = plus(scaled(p, wpp - thinned), q, wpq), plus(scaled(p, wpq), q, wqq - thinned)
    normal, by_area = cross(u, v), thinned / maximum(sharp, 1e-30)
    by_u = plus(plus(scaled(by_p, a), by_q, b), cross(v, normal), by_area)
    by_v = plus(scaled(by_q, c), cross(normal, u), by_area)
    store3(out, SCALE, plus(product(by_u, across), product(by_v, down), 1.0))
    store3(out, ROTATION, plus(cross(product(by_u, scales), across), cross(product(by_v, scales), down), 1.0))
    store(out, OPACITY, w / maximum(load(packet, OPACITY), 1e-30))
    # Moving a splat moves its centre, and also changes the Jacobian, until that stops following it.
    slope_x, slope_y = clamp(x, view.slopes[0, 0], view.slopes[0, 1]), clamp(y, view.slopes[1, 0], view.slopes[1, 1])
    deep = product(away, scales)
    by_x = a * wp + b * wq - where(simd.absolute(x - slope_x) > 0.0, 0.0, dot(by_u, deep))
    by_y = c * wq - where(simd.absolute(y - slope_y) > 0.0, 0.0, dot(by_v, deep))
    by_divisor = by_x * (slope_x - x) + by_y * (slope_y - y) - dot(by_u, u) - dot(by_v, v)
    store3(out, POSITION, plus(plus(scaled(across, by_x), down, by_y), away, by_divisor))


@inline
def _colour_back(view: Record, packet: Array, by_colour: Lanes3, colour: tuple[Lanes, ...], out: Array) -> None:
    """Write the gradients by the harmonics. A colour that is held to zero can only rise."""
    by_colour = _held(by_colour[0], colour[0]), _held(by_colour[1], colour[1]), _held(by_colour[2], colour[2])
    store3(out, HARMONICS, scaled(by_colour, SH_DC))
    if view.degree:
        basis = _basis(view, packet)
        for k in range(1, (view.degree + 1) ** 2):
            store3(out, HARMONICS + 3 * LANES * k, scaled(by_colour, basis[k]))


@inline
def _held(gradient: Lanes, colour: Lanes) -> Lanes:
    return where(colour > 0.0, gradient, simd.minimum(gradient, 0.0))
