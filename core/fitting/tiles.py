"""Blend sprites into tiles of samples, compare those with a picture, and carry the gradient back to the sprites.

Both passes go from near to far, so nothing is stored between them but the finished samples. As on the renderer's
canvas, those lie in strips four wide, and a vector covers a few rows of a strip.
"""

import math

import numpy as np

from ..raster.cpu.falloff import BASE, PEAK, SLOPE
from ..raster.cpu.sort import make_key, radix_sort
from ..raster.work_lists import ROW
from ..runtime import simd
from ..runtime.jit import Array, Record, inline, kernel, step
from ..runtime.simd import LANES, Lanes, load, maximum, minimum, spread, store, total, where
from .tables import COLOUR, FILLED, OPEN, SUM_WORDS, TILE, WP, WPP, WPQ, WQ, WQQ, Bins, Grid, W

_PLANE = 4 * (TILE + 4)  # a vector may hang over the last row
# The planes of a strip. For the backward pass the colours become their gradients, and _BEHIND is the gradient's product
# with all that is still to come.
_TRANSMITTANCE, _RED, _GREEN, _BLUE, _BEHIND = range(0, 5 * _PLANE, _PLANE)
CANVAS = TILE // 4, 5 * _PLANE
_ROWS = LANES // 4
_COLUMN_OF, _ROW_OF = (np.arange(LANES) % 4).astype(np.float32), (np.arange(LANES) // 4).astype(np.float32)

_MOST_ALPHA = 0.99
_LEAST_TRANSMITTANCE = 1 / 128
_BETWEEN_CHECKS = 128  # sprites to blend before looking whether the tile is finished
SMOOTH = 2 / 255  # the loss is the absolute error, with its corner rounded over this much
ALPHA_WEIGHT = 0.5  # beside one channel of colour


@inline
def tile_count(sprite: Record) -> int:
    """Return how many tiles a sprite's box meets."""
    across, down = sprite.right // TILE - sprite.left // TILE + 1, sprite.bottom // TILE - sprite.top // TILE + 1
    return int(across * down if sprite.right | sprite.bottom >= 0 else 0)


@kernel
def count_keys(grid: Grid, sprites: Array, starts: Array) -> None:
    """Give each sprite its rows of the sums, and leave in `starts`, which is zero, where each tile's keys end."""
    across, count = -(-grid.width // TILE), 0
    for sprite in sprites:
        sprite.first_sum = count
        if sprite.right | sprite.bottom >= 0:
            count += tile_count(sprite)
            for row in range(sprite.top // TILE, sprite.bottom // TILE + 1):
                for column in range(sprite.left // TILE, sprite.right // TILE + 1):
                    starts[row * across + column] += 1
    for tile in range(1, len(starts)):
        starts[tile] += starts[tile - 1]


@kernel
def fill_bins(grid: Grid, sprites: Array, bins: Bins) -> None:
    """List each tile's keys from its end, which leaves `starts` at their starts."""
    across = -(-grid.width // TILE)
    for number, sprite in enumerate(sprites):
        if sprite.right | sprite.bottom >= 0:
            for row in range(sprite.top // TILE, sprite.bottom // TILE + 1):
                for column in range(sprite.left // TILE, sprite.right // TILE + 1):
                    bins.starts[row * across + column] -= 1
                    bins.keys[bins.starts[row * across + column]] = make_key(sprite.depth, number)


@kernel
def draw_tiles(
    grid: Grid, sprites: Array, bins: Bins, target: Array, tiles: Array, taken: Array, scratch: tuple[Array, ...]
) -> None:
    """Take tiles until none is left, and fill in their sums. With an empty `target` there is no backward pass."""
    canvas, spare, digits = scratch
    while True:
        turn = simd.fetch_add(taken, 1)
        if turn >= len(tiles):
            return
        keys = bins.keys[bins.starts[tiles[turn]] : bins.starts[tiles[turn] + 1]]
        _sort(keys, spare[: len(keys)], digits)
        row, column = divmod(tiles[turn], -(-grid.width // TILE))
        corner = column * TILE, row * TILE
        _forward(canvas, corner, sprites, keys, bins.sums)
        if len(target):
            _compare(canvas, corner, grid, target)
            _backward(canvas, corner, sprites, keys, bins.sums)


@step
def _sort(keys: Array, spare: Array, digits: Array) -> None:
    low = high = keys[0]
    for key in keys:
        low, high = min(low, key), max(high, key)
    if radix_sort(keys, spare, digits, low >> 32, high >> 32) & 1:
        for i, key in enumerate(spare):
            keys[i] = key


@inline
def _sums_row(sprite: Record, corner: tuple[int, int]) -> int:
    """Return a sprite's row of the sums for one tile."""
    left = sprite.left // TILE
    place = (corner[1] // TILE - sprite.top // TILE) * (sprite.right // TILE - left + 1) + corner[0] // TILE - left
    return int(sprite.first_sum + place) & ROW


@inline
def _strips(sprite: Record, corner: tuple[int, int]) -> range:
    return range(max(sprite.left - corner[0], 0) >> 2, (min(sprite.right - corner[0], TILE - 1) >> 2) + 1)


@inline
def _span(sprite: Record, corner: tuple[int, int], strip: int) -> tuple[int, int, Lanes, Lanes]:
    """Return where in a plane a sprite's vectors in one strip start and stop, and p and q in the first."""
    x, y = np.float32(corner[0] + 4 * strip) - sprite.x, sprite.y - np.float32(corner[1])
    reach, per_c = np.float32(1.5), np.float32(1) / sprite.c  # from the strip's middle to its outer samples
    nearest = max(abs(x + reach) - reach, np.float32(0)) * sprite.a
    half = (math.sqrt(max(sprite.cutoff - nearest * nearest, np.float32(0))) + reach * abs(sprite.b)) * per_c
    middle = y - sprite.b * (x + reach) * per_c
    top = max(math.ceil(middle - half), sprite.top - corner[1], 0)
    bottom = min(math.floor(middle + half), sprite.bottom - corner[1], TILE - 1)
    dx, dy = load(_COLUMN_OF, 0) + x, load(_ROW_OF, 0) + (np.float32(top) - y)
    return 4 * top, 4 * bottom + 1, dx * sprite.a, dx * sprite.b + dy * sprite.c


@inline
def _alpha(peak: Lanes, q: Lanes, edge: Lanes, opacity: Lanes) -> Lanes:
    """Return alpha by the renderer's falloff. `peak` is its u where q is zero."""
    u = peak - SLOPE * q * q
    root = u * u + BASE
    root *= root
    root *= root
    return where(u >= edge, minimum(root * root * opacity, _MOST_ALPHA), 0.0)


@step
def _forward(canvas: Array, corner: tuple[int, int], sprites: Array, keys: Array, sums: Array) -> None:
    """Blend the sprites, and note how much each fills and whether any light reaches it."""
    for planes in canvas:
        for at in range(0, len(planes), LANES):
            store(planes, at, spread(1.0 if at < 4 * TILE else 0.0))
    finished = False
    for i, key in enumerate(keys):
        simd.prefetch(sprites, keys[min(i + 8, len(keys) - 1)])
        sprite = simd.local_copy(sprites[key & ROW])
        finished = finished or (i % _BETWEEN_CHECKS == _BETWEEN_CHECKS - 1 and _is_finished(canvas))
        filled, most = (spread(0.0), spread(0.0)) if finished else _blend(canvas, corner, sprite)
        row = sums[_sums_row(sprite, corner)]
        for word in range(SUM_WORDS):
            row[word] = 0
        row[FILLED], row[OPEN] = total(filled), simd.lane_bits(most > _LEAST_TRANSMITTANCE) != 0


@inline
def _is_finished(canvas: Array) -> bool:
    for planes in canvas:
        for at in range(0, 4 * TILE, LANES):
            if simd.lane_bits(load(planes, _TRANSMITTANCE + at) > _LEAST_TRANSMITTANCE):
                return False
    return True


@inline
def _blend(canvas: Array, corner: tuple[int, int], sprite: Record) -> tuple[Lanes, Lanes]:
    """Blend one sprite. Returns the shares that it took, and the most light that reached it."""
    filled, most, edge = spread(0.0), spread(0.0), PEAK - SLOPE * sprite.cutoff
    for strip in _strips(sprite, corner):
        planes, (start, stop, p, q) = canvas[np.uint64(strip)], _span(sprite, corner, strip)
        peak = PEAK - SLOPE * p * p
        for at in range(start, stop, LANES):
            transmittance = load(planes, _TRANSMITTANCE + at)
            share = transmittance * _alpha(peak, q, edge, sprite.opacity)
            store(planes, _TRANSMITTANCE + at, transmittance - share)
            for plane, colour in ((_RED, sprite.red), (_GREEN, sprite.green), (_BLUE, sprite.blue)):
                store(planes, plane + at, load(planes, plane + at) + share * colour)
            filled, most, q = filled + share, maximum(most, transmittance), q + np.float32(_ROWS) * sprite.c
    return filled, most


@step
def _compare(canvas: Array, corner: tuple[int, int], grid: Grid, target: Array) -> None:
    """Turn the finished samples into the start of the backward pass. `target` has a pixel's four bytes as one word."""
    for strip, planes in enumerate(canvas):
        x = simd.rounded(load(_COLUMN_OF, 0)) + (corner[0] + 4 * strip)
        for at in range(0, 4 * TILE, LANES):
            y = simd.rounded(load(_ROW_OF, 0)) + (corner[1] + at // 4)
            inside = (x < grid.width) & (y < grid.height)
            place = (y * grid.stride + grid.y) * target.shape[1] + x * grid.stride + grid.x
            pixel = simd.as_ints(simd.look_up(target, where(inside, place, 0)))
            left = load(planes, _TRANSMITTANCE + at)
            behind = where(inside, _slope(1.0 - left, pixel >> 24) * -ALPHA_WEIGHT, 0.0) * left
            for channel, plane in enumerate((_RED, _GREEN, _BLUE)):
                colour = load(planes, plane + at)
                gradient = where(inside, _slope(colour, pixel >> (8 * channel)), 0.0)
                store(planes, plane + at, gradient)
                behind += gradient * colour
            store(planes, _BEHIND + at, behind)
            store(planes, _TRANSMITTANCE + at, spread(1.0))


@inline
def _slope(value: Lanes, level: Lanes) -> Lanes:
    """Return the slope of the loss, given the target's level in the lowest byte."""
    return simd.clamp((minimum(value, 1.0) - (level & 255) * (1 / 255)) * (1 / SMOOTH), -1.0, 1.0)


@step
def _backward(canvas: Array, corner: tuple[int, int], sprites: Array, keys: Array, sums: Array) -> None:
    for key in keys:
        sprite = simd.local_copy(sprites[key & ROW])
        row = sums[_sums_row(sprite, corner)]
        if row[OPEN]:
            _blend_back(canvas, corner, sprite, row)


@inline
def _blend_back(canvas: Array, corner: tuple[int, int], sprite: Record, sums: Array) -> None:
    """Take one sprite off the front of the samples, and write its sums."""
    zero, edge = spread(0.0), PEAK - SLOPE * sprite.cutoff
    w = wp = wq = wpp = wpq = wqq = by_red = by_green = by_blue = zero
    for strip in _strips(sprite, corner):
        planes, (start, stop, p, q) = canvas[np.uint64(strip)], _span(sprite, corner, strip)
        peak, strip_w, strip_wq = PEAK - SLOPE * p * p, zero, zero
        for at in range(start, stop, LANES):
            alpha, transmittance = _alpha(peak, q, edge, sprite.opacity), load(planes, _TRANSMITTANCE + at)
            red, green, blue = load(planes, _RED + at), load(planes, _GREEN + at), load(planes, _BLUE + at)
            share = alpha * transmittance
            own = share * (red * sprite.red + green * sprite.green + blue * sprite.blue)
            behind = load(planes, _BEHIND + at) - own
            store(planes, _BEHIND + at, behind)
            store(planes, _TRANSMITTANCE + at, transmittance - share)
            by_log_alpha = own - behind * (alpha / (1.0 - alpha))
            by_red, by_green, by_blue = by_red + share * red, by_green + share * green, by_blue + share * blue
            strip_w, strip_wq, wqq = strip_w + by_log_alpha, strip_wq + by_log_alpha * q, wqq + by_log_alpha * q * q
            q += np.float32(_ROWS) * sprite.c
        w, wp, wq, wpp, wpq = w + strip_w, wp + strip_w * p, wq + strip_wq, wpp + strip_w * p * p, wpq + strip_wq * p
    sums[W], sums[WP], sums[WQ], sums[WPP], sums[WPQ] = total(w), total(wp), total(wq), total(wpp), total(wpq)
    sums[WQQ] = total(wqq)
    sums[COLOUR], sums[COLOUR + 1], sums[COLOUR + 2] = total(by_red), total(by_green), total(by_blue)


@kernel
def read_fills(sprites: Array, sums: Array, filled: Array, reached: Array) -> None:
    """Add up how many samples each sprite fills, and whether any light reaches it."""
    for number, sprite in enumerate(sprites):
        filled[number], reached[number] = 0, False
        for row in range(sprite.first_sum, sprite.first_sum + tile_count(sprite)):
            filled[number] += sums[row, FILLED]
            reached[number] |= sums[row, OPEN] > 0
