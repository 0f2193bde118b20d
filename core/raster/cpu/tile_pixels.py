"""A tile's pixels: readying them, and handing them to the frame."""

import math
from typing import NamedTuple

import numpy as np

from ...options import Options
from ...runtime.jit import Array, Record, step
from ...runtime.simd import (
    LANES,
    Lanes,
    lane_numbers,
    load,
    load_floats,
    maximum,
    minimum,
    prefetch,
    scatter,
    spread,
    store,
    store_floats,
    where,
)
from ...splats import Floats
from .canvas import BLUE, GREEN, PLANE, RED, TRANSMITTANCE, colour_at
from .deep_layers import load_layer, weighted, write_pixels
from .workspace import CHEAPEST, DEPTH, LAYER_PLANES, LAYERS, LIMIT, ROWS


class Images(NamedTuple):
    """The frame's arrays. Those that are not wanted are empty."""

    rgba: Array
    pixels: Array  # the same as (H * W, 4)
    depth: Array
    layers: Array
    layer_pixels: Array  # the same as (3, H * W, 6)
    limit: Array
    is_prepass: bool = False  # `depth` is that of the splat that finished each pixel, not the mean
    in_halves: bool = False  # if the processor can


def make_images(
    size: tuple[int, int], options: Options, limit: Floats | None, out: Floats | None, out_layers: Floats | None
) -> Images:
    """Allocate the images that the options ask for, and check those that the caller of `render` has given."""
    shape = size[::-1]
    if limit is not None and np.shape(limit) != shape:
        raise ValueError(f"limit must have the frame's shape {shape}, not {np.shape(limit)}")
    rgba, nothing = _image("out", out, (*shape, 4)), np.empty((0, 0), np.float32)
    depth = np.empty(shape, np.float32) if options.depth else nothing
    layers = _image("out_layers", out_layers, (LAYERS, *(shape if options.layers else (0, 0)), LAYER_PLANES))
    limit = nothing if limit is None else np.require(limit, np.float32, ("C", "A", "W"))
    in_halves = not options.exact if options.half_precision is None else options.half_precision
    return Images(
        rgba,
        rgba.reshape(-1, 4),
        depth,
        layers,
        layers.reshape(LAYERS, -1, LAYER_PLANES),
        limit,
        in_halves=bool(in_halves and not options.layers),
    )


def _image(name: str, given: Floats | None, shape: tuple[int, ...]) -> Floats:
    """Return the array that was given, if it is fit to draw into, or else a new one if none was."""
    if given is not None and not (given.shape == shape and given.dtype == np.float32 and given.flags.carray):
        raise ValueError(f"{name} must be a contiguous, writable float32 array of shape {shape}")
    return np.empty(shape, np.float32) if given is None else given


@step
def clear_canvas(tile: Record, canvas: Record) -> None:
    """Make the tile's pixels transparent."""
    zero, rows = spread(0.0), (tile.height + 3) & ~3
    for strip in range((tile.width + 3) >> 2):
        planes, inside = canvas.planes[strip], (lane_numbers() & 3) < tile.width - 4 * strip
        for at in range(0, 4 * (rows + 4), LANES):
            # Pixels past the frame's edge start opaque, so that they keep no block open.
            store_floats(planes, TRANSMITTANCE + at, where(inside & (lane_numbers() < 4 * tile.height - at), 1.0, 0.0))
            for plane in (RED, GREEN, BLUE):
                store_floats(planes, plane + at, zero)
            if tile.with_depth:
                store(tile.depth_planes[strip], DEPTH + at, zero)
            for plane in range(CHEAPEST // PLANE + 1 if tile.with_layers else 0):
                store(tile.layers[strip], plane * PLANE + at, zero)


@step
def take_limit(tile: Record, limit: Array) -> None:
    """Copy the tile's part of the limit, and note its nearest depth."""
    nearest = np.float32(np.inf)
    for y in range(tile.height if limit.size else 0):
        for x, depth in enumerate(limit[tile.y + y, tile.x : tile.x + tile.width]):
            tile.depth_planes[x >> 2, LIMIT + 4 * (y & 127) + (x & 3)] = depth
            if depth < nearest:
                nearest = depth
    tile.nearest_limit = nearest


@step
def write_nothing(tile: Record, images: Images) -> None:
    """Give the frame an empty tile."""
    left, right = tile.x, tile.x + tile.width
    for y in range(tile.y, tile.y + tile.height):
        row = images.rgba[y, left:right]
        for x in range(len(row)):
            for channel in range(4):
                row[x, channel] = 0
        if tile.with_depth:
            images.depth[y, left:right] = math.inf
        if tile.with_layers:
            images.layers[:, y, left:right] = 0


@step
def write_canvas(tile: Record, canvas: Record, images: Images) -> None:
    """Give the frame the tile's pixels."""
    pixels, width = tile.kept, images.rgba.shape[1]
    first = np.int64(tile.y) * width + tile.x
    frame = images.pixels[first:]
    for top in range(0, tile.height, ROWS):
        # Lanes past the frame's edge aim at the last pixel inside it, whose own lane is stored after them.
        rows = minimum((lane_numbers() >> 2) + top, tile.height - 1) * width
        for strip in range((tile.width + 3) >> 2):
            planes, at = canvas.planes[strip], 4 * top
            alpha = 1.0 - load_floats(planes, TRANSMITTANCE + at)
            # What little light a finished pixel would let through is given to its own colour, so that none leaks.
            finished = alpha > 1 - tile.least_transmittance
            gain = where(finished, 1.0 / alpha, 1.0)
            red, green = colour_at(canvas, strip, RED + at, alpha), colour_at(canvas, strip, GREEN + at, alpha)
            blue = colour_at(canvas, strip, BLUE + at, alpha)
            for row in range(ROWS, 2 * ROWS):
                prefetch(frame, (top + row) * width + 4 * strip)
            store(pixels, 0, rows + minimum((lane_numbers() & 3) + 4 * strip, tile.width - 1))
            scatter(frame, pixels, 0, 0, (red * gain, green * gain, blue * gain, where(finished, 1.0, alpha)))
            if tile.with_layers:
                _write_layers(tile, strip, at, gain, images.layer_pixels, first)
    if tile.with_depth:
        _write_depth(tile, canvas, images.depth)


@step
def _write_depth(tile: Record, canvas: Record, image: Array) -> None:
    for strip in range((tile.width + 3) >> 2):
        planes, depths = canvas.planes[strip], tile.depth_planes[strip]
        for at in range(0, 4 * tile.height, LANES):
            alpha, depth = 1.0 - load_floats(planes, TRANSMITTANCE + at), load(depths, DEPTH + at)
            if tile.is_prepass:
                store(depths, DEPTH + at, where(alpha > 1 - tile.least_transmittance, depth, math.inf))
            else:
                store(depths, DEPTH + at, where(alpha > 0.0, depth / maximum(alpha, 1e-30), math.inf))
    for y in range(tile.height):
        row = image[tile.y + y, tile.x : tile.x + tile.width]
        for x in range(len(row)):
            row[x] = tile.depth_planes[x >> 2, DEPTH + 4 * (y & 127) + (x & 3)]


@step
def _write_layers(tile: Record, strip: int, at: int, gain: Lanes, layer_pixels: Array, first: int) -> None:
    """Write a vector's deep layers to the pixels in `tile.kept`, with their colour and alpha multiplied by `gain`."""
    for layer in range(LAYERS):
        write_pixels(
            layer_pixels[layer, first:], tile.kept, 0, weighted(load_layer(tile.layers[strip], at, layer), gain, 1.0)
        )
