"""A Gaussian in five multiplications.

At q squared deviations from the centre, let u = PEAK - SLOPE q. Then (u^2 + BASE)^8 is exp(-q / 2) to within 0.002,
for q up to 12; the constants are the best fit that half precision can hold.

A sprite's shape is scaled so that at the tile's pixel (x, y)

    u = PEAK - (a x + a0)^2 - (b x + c y + b0)^2,

which loses no precision however long and thin it is. It is drawn where u is at least its `edge`.
"""

import numpy as np

from ...runtime.jit import Array, Record, inline
from ...runtime.simd import Lanes, load, load_repeated, load_spread, minimum, repeated_like, where
from .sprite import EDGE, MOST_ALPHA, C

PEAK, SLOPE, BASE = np.float32(1581 / 2048), np.float32(0.040008), np.float32(1654 / 4096)

Block = tuple[int, int, int, int]  # a vector of pixels: its sprite, its paint, its strip and its first row


@inline
def nearness(tile: Record, canvas: Record, sprites: Array, block: Block) -> Lanes:
    """Return u, for a block. Its first row is found in single precision."""
    sprite, paint = sprites[block[0]], canvas.paints[block[1]]
    x, y = load_repeated(tile.columns, 4 * block[2]), load_repeated(tile.rows, 4 * block[3])
    across = repeated_like(paint, sprite.a0 + x * sprite.a)
    along = repeated_like(paint, sprite.b0 + x * sprite.b + y * sprite.c)
    along += load(canvas.rows, 0) * load_spread(paint, C)
    return load_spread(canvas.peak, 0) - across * across - along * along


@inline
def falloff(canvas: Record, block: Block, u: Lanes) -> Lanes:
    """Return alpha, as a share of the sprite's opacity."""
    paint, root = canvas.paints[block[1]], u * u + load(canvas.base, 0)
    root *= root
    root *= root
    return where(u >= load_spread(paint, EDGE), minimum(root * root, load_spread(paint, MOST_ALPHA)), 0.0)
