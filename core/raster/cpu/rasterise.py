"""Blending sprites into a tile, near to far.

Sprites are split into spans, mostly one for each strip, and spans into blocks of one vector each. Every stage is one
flat loop over a list: loops within loops would be mispredicted for nearly every sprite, at more than its pixels cost.
"""

from ...runtime import simd
from ...runtime.jit import Array, Record, inline, step
from ...runtime.simd import (
    LANES,
    WHOLE,
    Lanes,
    as_ints,
    clamp,
    gather,
    load,
    load_spread,
    maximum,
    minimum,
    rounded,
    store,
)
from ..work_lists import CHUNK, ROW
from .canvas import BLUE, GREEN, RED, TRANSMITTANCE, WIDEST_SPAN, in_halves, mix_paint
from .deep_layers import add_to_layers
from .early_termination import block_rows, close_finished, unpack_box
from .falloff import PEAK, Block, falloff, nearness
from .sort import depth_of
from .sprite import OPACITY, PAINT_COLOUR, SHAPE, C
from .surfaces import Surfaces, blend_surfaces, number_sprites
from .workspace import DEPTH, LIMIT

_BETWEEN_CHECKS = 65536  # pixels to blend before looking again for finished ones

# A block is the number of its sprite in the chunk, its strip and its first row, in 6, 5 and 7 bits. Above its first
# block, a span has how many more strips it is wide.
_SPRITE, _STRIP, _WIDTH = 12, 7, 20


@step
def rasterise(tile: Record, canvas: Record, sprites: Array, keys: Array, surfaces: Surfaces | None) -> None:
    """Blend the sprites of these keys, which are in order, into the tile."""
    blended, lanes = 0, simd.lanes_of(canvas.peak)
    for start in range(0, len(keys), CHUNK):
        chunk = keys[start : start + CHUNK]
        if blended > _BETWEEN_CHECKS:
            blended = 0
            close_finished(tile, canvas, depth_of(chunk[0]))
        if surfaces is not None:
            number_sprites(tile, canvas, surfaces, chunk)
        spans = _split_into_spans(tile, canvas, sprites, chunk)
        for at in range(0, spans, LANES):
            _find_rows(tile, sprites, at)
        for at in range(0, spans, LANES):
            _trim(tile, at, lanes // 4)
        blocks = _split_into_blocks(tile, canvas, spans)
        # With constants for their last arguments, the common cases are compiled with no tests in their loops.
        if not in_halves(canvas) and tile.is_prepass | tile.with_layers | (depth_of(chunk[-1]) > tile.nearest_limit):
            _blend(tile, canvas, sprites, chunk, blocks, tile.with_depth, True, surfaces)
        elif tile.with_depth:
            _blend(tile, canvas, sprites, chunk, blocks, True, False, surfaces)
        else:
            _blend(tile, canvas, sprites, chunk, blocks, False, False, surfaces)
        blended += blocks * lanes
    tile.drawn += len(keys)


@step
def _split_into_spans(tile: Record, canvas: Record, sprites: Array, keys: Array) -> int:
    """Ready each sprite's paint, list its spans, and return how many they are."""
    count = 0
    for number, key in enumerate(keys):
        mix_paint(canvas, number, sprites[key & ROW])
        first, last, top, bottom = unpack_box(sprites[key & ROW].box)
        # A sprite of a few strips and at most four vectors of rows is one wide span.
        more = (last - first) & (((last - first - WIDEST_SPAN) & (bottom - top - simd.lanes_of(canvas.peak))) >> 63)
        spans = last - first + 1 - more
        simd.store_run(tile.owners, count, key, 0, spans, LANES)
        simd.store_run(
            tile.strips, count, (more << _WIDTH) | (number << _SPRITE) | (first << _STRIP), 1 << _STRIP, spans, LANES
        )
        count += spans
    simd.pad(tile.owners, count)
    simd.pad(tile.strips, count)
    return count


@inline
def _find_rows(tile: Record, sprites: Array, at: int) -> None:
    """Leave in `firsts` and `counts` the first and last row in which each ellipse meets its span's strips."""
    a, a0, b, b0 = gather(sprites, tile.owners, at, SHAPE)
    c, edge, _, box = gather(sprites, tile.owners, at, C)
    span = load(tile.strips, at)
    strip, more = (span >> _STRIP) & 31, span >> _WIDTH
    reach = (simd.field(more, 0, 1, 0) - WHOLE) * 2.0 + 1.5  # from the span's middle to its outermost pixels
    x, per_c = (simd.field(strip, 0, 1, 0) - WHOLE) * 4.0 + reach, 1.0 / c
    nearest = maximum(simd.absolute(a * x + a0) - reach * a, 0.0)
    half = (simd.sqrt(maximum(PEAK - edge - nearest * nearest, 0.0)) + reach * simd.absolute(b)) * per_c - 0.499
    middle = (0.0 - b0 - b * x) * per_c
    store(tile.firsts, at, maximum(rounded(clamp(middle - half, 0.0, 127.0)) & 127, (as_ints(box) >> 16) & 127))
    store(tile.counts, at, minimum(rounded(clamp(middle + half, 0.0, 127.0)) & 127, (as_ints(box) >> 24) & 127))
    store(tile.owners, at, (strip << 5) | more)


@inline
def _trim(tile: Record, at: int, rows: int) -> None:
    """Turn each span's rows into its first block and how many it has, less the finished ones at its ends."""
    top, bottom, span = load(tile.firsts, at), load(tile.counts, at), load(tile.strips, at)
    unfinished = block_rows(top, bottom) & as_ints(simd.look_up(tile.open, load(tile.owners, at)))
    top = maximum(top, 124 - 4 * simd.leading_zeros(unfinished & (0 - unfinished)))
    bottom = minimum(bottom, 127 - 4 * simd.leading_zeros(unfinished))
    store(tile.firsts, at, span | top)
    vectors = maximum(bottom - top + rows, 0) >> (rows // 2)  # divides by 2 or 4
    store(tile.counts, at, vectors * ((span >> _WIDTH) + 1))


@step
def _split_into_blocks(tile: Record, canvas: Record, spans: int) -> int:
    """List the blocks of every span, and return how many they are."""
    count = 0
    for span in range(spans):
        first, blocks, done = tile.firsts[span], tile.counts[span], 0
        offsets = canvas.block_offsets[(first >> _WIDTH) & 3]
        while True:
            for at in range(0, 16, LANES):
                store(tile.blocks, count + done + at, load(offsets, at) + first)
            done, first = done + 16, first + 4 * simd.lanes_of(canvas.peak)
            if done >= blocks:
                break
        count += blocks
    simd.pad(tile.blocks, count)
    return count


@inline
def _blend(
    tile: Record,
    canvas: Record,
    sprites: Array,
    keys: Array,
    count: int,
    with_depth: bool,
    extras: bool,
    surfaces: Surfaces | None,
) -> None:
    """Blend the listed blocks in order.

    Three blocks are under way at once: one alone is too long a chain of steps to keep the processor busy.
    """
    first, second = _block(tile, keys, 0), _block(tile, keys, 1)
    alpha = falloff(canvas, first, nearness(tile, canvas, sprites, first))
    u = nearness(tile, canvas, sprites, second)
    for i in range(count):
        third = _block(tile, keys, i + 2)
        next_u, next_alpha = nearness(tile, canvas, sprites, third), falloff(canvas, second, u)
        _composite(tile, canvas, sprites[first[0]], first, alpha, with_depth, extras, surfaces)
        first, second, alpha, u = second, third, next_alpha, next_u


@inline
def _block(tile: Record, keys: Array, i: int) -> Block:
    block = tile.blocks[i] & ROW
    number = (block >> _SPRITE) & (CHUNK - 1)
    return keys[number] & ROW, number, (block >> _STRIP) & 31, block & 127


@inline
def _composite(
    tile: Record,
    canvas: Record,
    sprite: Record,
    block: Block,
    alpha: Lanes,
    with_depth: bool,
    extras: bool,
    surfaces: Surfaces | None,
) -> None:
    """Blend one vector of a sprite's pixels under those before it.

    `extras` allows for the limit, the pre-pass and deep layers, which only a canvas of floats has.
    """
    _, number, strip, row = block
    paint = canvas.paints[number]
    planes, depths, at, depth = canvas.planes[strip], tile.depth_planes[strip], 4 * row, sprite.depth
    if extras and depth > tile.nearest_limit:
        alpha = simd.where(simd.load_like(paint, depths, LIMIT + at) < depth, 0.0, alpha)
    transmittance = load(planes, TRANSMITTANCE + at)
    share = alpha * transmittance
    left = transmittance - share * load_spread(paint, OPACITY)
    store(planes, TRANSMITTANCE + at, left)
    for channel, plane in enumerate((RED, GREEN, BLUE)):
        _accumulate(planes, plane + at, share, load_spread(paint, PAINT_COLOUR + channel))
    if surfaces is not None:
        blend_surfaces(canvas, number, strip, at, transmittance, alpha)
    if extras and tile.is_prepass:
        unfinished = simd.in_floats(transmittance)[0] >= tile.least_transmittance
        store(depths, DEPTH + at, simd.where(unfinished, depth, load(depths, DEPTH + at)))
    elif with_depth:
        # What each pixel has taken, as it was rounded, so that the weights add up to its alpha.
        for part, taken in enumerate(simd.in_floats(transmittance - left)):
            _accumulate(depths, DEPTH + at + part * LANES, taken, depth)
    if extras and tile.with_layers:
        colour = sprite.red, sprite.green, sprite.blue, sprite.opacity
        add_to_layers(tile.layers[strip], at, simd.in_floats(share)[0], colour, depth)


@inline
def _accumulate(planes: Array, at: int, share: Lanes, value: Lanes) -> None:
    store(planes, at, load(planes, at) + share * value)
