"""Blending sprites into a tile, near to far."""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from ..jit import Array, Record, inline, step
from ..simd import LANES, Lanes, absolute, clamp, lane_numbers, load, maximum, minimum, spread, sqrt, store, truncate, where
from .layers import add_to_layers
from .occlusion import block_rows, shows, unpack_box
from .order import ROW
from .workspace import BLUE, CLEAR, DEPTH, GREEN, LIMIT, RED, ROWS
import os

# exp(-q / 2) is ((_PEAK - _SLOPE * q) ** 2 + _BASE) ** 8 to within 0.0023 for q up to 12, by least squares.
_PEAK, _SLOPE, _BASE = np.float32(0.77270945), np.float32(0.039949425), np.float32(0.40264327)
_ROOT_SLOPE = np.sqrt(_SLOPE)
_WIDE = int(os.environ.get("T_WIDE", 3))


@step
def fill(tile: Record, sprites: Array, keys: Array, ceiling: float) -> None:
    # With a constant for `extras`, the common case is compiled with no tests in its innermost loop.
    if tile.with_depth | tile.with_layers | tile.with_limit:
        _fill(tile, sprites, keys, ceiling, np.bool_(True))
    else:
        _fill(tile, sprites, keys, ceiling, np.bool_(False))


@inline
def _fill(tile: Record, sprites: Array, keys: Array, ceiling: float, extras: bool) -> None:
    tops, bottoms = tile.lanes[0], tile.lanes[1]
    for key in keys:
        sprite = sprites[key & ROW]
        if not shows(tile, sprite.box):
            continue
        tile.stats[4] += 1
        first, last, top, bottom = unpack_box(sprite.box)
        wide = last - first >= _WIDE
        if wide:
            for strip in range(first, last + 1, LANES):
                _find_spans(sprite, strip, top, bottom, tops, bottoms)
        shape = sprite.x, sprite.y, sprite.a * _ROOT_SLOPE, sprite.b * _ROOT_SLOPE, sprite.c * _ROOT_SLOPE, _PEAK - _SLOPE * sprite.cutoff
        paint = sprite.red, sprite.green, sprite.blue, sprite.opacity, ceiling, sprite.depth
        for strip in range(first, last + 1):
            if wide:
                top, bottom = tops[strip] & 127, bottoms[strip] & 127
            blocks = block_rows(top, bottom) & tile.open[strip, strip]
            if blocks and top <= bottom:
                tile.touched[strip] |= blocks
                start, end = max(top, 4 * trailing_zeros(blocks)), min(bottom, 255 - 4 * leading_zeros(blocks))
                _blend_strip(tile, strip, start, end, shape, paint, extras)


@inline
def _find_spans(sprite: Record, first: int, top: int, bottom: int, tops: Array, bottoms: Array) -> None:
    """The rows in which the ellipse meets each of LANES strips."""
    dx = (lane_numbers() + first) * 4.0 + (np.float32(1.5) - sprite.x)
    nearest, scale = maximum(absolute(dx) - 1.5, 0.0) * sprite.a, np.float32(1) / sprite.c
    middle = sprite.y - dx * (sprite.b * scale)
    half = (sqrt(maximum(sprite.cutoff - nearest * nearest, 0.0)) + np.float32(1.5) * abs(sprite.b)) * scale
    store(tops, first, truncate(clamp(middle - half + 0.999, top, 127)))
    store(bottoms, first, truncate(clamp(middle + half, 0, bottom)))


@inline
def _blend_strip(
    tile: Record, strip: int, top: int, bottom: int, shape: tuple[float, ...], paint: tuple[float, ...], extras: bool
) -> None:
    x, y, a, b, c, edge = shape
    red, green, blue, opacity, ceiling, depth = paint
    canvas = tile.canvas[strip]
    dx = (lane_numbers() & 3) + spread(np.float32(4 * strip) - x)
    dy = (lane_numbers() >> 2) + spread(np.float32(top) - y)
    across, along = _PEAK - (a * dx) * (a * dx), b * dx + c * dy
    at = 4 * top
    tile.stats[5] += 1
    tile.stats[6] += (bottom - top) // ROWS + 1
    while True:
        u = across - along * along
        along += c * np.float32(ROWS)
        falloff = u * u + _BASE
        falloff *= falloff
        falloff *= falloff
        alpha = where(u >= edge, minimum(falloff * falloff * opacity, ceiling), 0.0)
        if extras and tile.with_limit:
            alpha = where(load(canvas, LIMIT + at) < depth, 0.0, alpha)
        clear = load(canvas, CLEAR + at)
        share = alpha * clear
        store(canvas, CLEAR + at, clear - share)
        _accumulate(canvas, RED + at, share, red)
        _accumulate(canvas, GREEN + at, share, green)
        _accumulate(canvas, BLUE + at, share, blue)
        if extras and tile.with_depth:
            _accumulate(canvas, DEPTH + at, share, depth)
        if extras and tile.with_layers:
            add_to_layers(tile.layers[strip], at, share, red, green, blue, depth)
        at += LANES
        if at > 4 * bottom:
            break


@inline
def _accumulate(canvas: Array, at: int, share: Lanes, value: float) -> None:
    store(canvas, at, load(canvas, at) + share * value)
