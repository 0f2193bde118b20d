"""A tile's pixels: readying them, and handing them to the frame."""

import math
from typing import NamedTuple

import numpy as np

from ..jit import Array, Record, inline, step
from ..simd import LANES, lane_numbers, load, spread, store, where
from .occlusion import OPAQUE
from .workspace import BLUE, CLEAR, DEPTH, GREEN, LAYER_PLANES, LAYERS, LIMIT, PLANE, RED


class Images(NamedTuple):
    """The frame's arrays. Those that are not wanted are empty."""

    rgba: Array
    depth: Array
    layers: Array
    limit: Array


@step
def clear_canvas(tile: Record, limit: Array) -> None:
    zero, rows = spread(0.0), tile.height + 3 & ~3
    for strip in range(tile.width + 3 >> 2):
        canvas, inside = tile.canvas[strip], (lane_numbers() & 3) < tile.width - 4 * strip
        for at in range(0, 4 * (rows + 4), LANES):
            # Pixels past the frame's edge start opaque, so that they keep no block open.
            store(canvas, CLEAR + at, where(inside & (lane_numbers() < 4 * tile.height - at), 1.0, 0.0))
            for plane in (RED, GREEN, BLUE, DEPTH):
                store(canvas, plane + at, zero)
            for plane in range(LAYERS * LAYER_PLANES if tile.with_layers else 0):
                store(tile.layers[strip], plane * PLANE + at, zero)
    for y in range(tile.height if tile.with_limit else 0):
        for x, depth in enumerate(limit[tile.y + y, tile.x : tile.x + tile.width]):
            tile.canvas[x >> 2, LIMIT + 4 * y + (x & 3)] = depth


@step
def write_nothing(tile: Record, images: Images) -> None:
    left, right = tile.x, tile.x + tile.width
    for y in range(tile.y, tile.y + tile.height):
        row = images.rgba[y, left:right]
        for x in range(len(row)):
            for channel in range(4):
                row[x, channel] = 0


@step
def write_canvas(tile: Record, images: Images) -> None:
    for y in range(tile.height):
        row = images.rgba[tile.y + y, tile.x : tile.x + tile.width]
        for x in range(len(row)):
            canvas, at = tile.canvas[x >> 2], 4 * (y & 127) + (x & 3)
            alpha = np.float32(1) - canvas[CLEAR + at]
            # What little light a finished pixel would let through is given to its own colour, so that none leaks.
            gain = np.float32(1) / alpha if alpha > np.float32(1 - OPAQUE) else np.float32(1)
            row[x, 0], row[x, 1], row[x, 2] = canvas[RED + at] * gain, canvas[GREEN + at] * gain, canvas[BLUE + at] * gain
            row[x, 3] = np.float32(1) if alpha > np.float32(1 - OPAQUE) else alpha
            if tile.with_depth and alpha > 0:
                images.depth[tile.y + y, tile.x + x] = canvas[DEPTH + at] / alpha
            if tile.with_layers:
                _write_layers(tile.layers[x >> 2], at, gain, images.layers[:, tile.y + y, tile.x + x])


@inline
def _write_layers(planes: Array, at: int, gain: float, pixel: Array) -> None:
    for layer in range(LAYERS):
        first = at + layer * LAYER_PLANES * PLANE
        alpha = planes[first + 3 * PLANE]
        if alpha > 0:
            for channel in range(4):
                pixel[layer, channel] = planes[first + channel * PLANE] * gain
            pixel[layer, 4], pixel[layer, 5] = planes[first + 4 * PLANE], math.sqrt(planes[first + 5 * PLANE] / alpha)
