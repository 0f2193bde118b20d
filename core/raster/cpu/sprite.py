"""A sprite is a projected splat, in one cache line. `falloff` explains its shape.

Its colour is multiplied by its opacity, and its `most_alpha` divided by it. Its first eight words are its paint: what
is needed for every pixel, and so in the precision of the canvas.
"""

import numpy as np

_NAMES = "c", "edge", "most_alpha", "box", "red", "green", "blue", "opacity", "a", "a0", "b", "b0", "depth"
SPRITE = np.dtype(
    {
        "names": [*_NAMES, "words"],  # the last is all of them, and padding
        "formats": [*("i4" if name == "box" else "f4" for name in _NAMES), "16f4"],
        "offsets": [*range(0, 4 * len(_NAMES), 4), 0],
    }
)

# The words of a paint, and where a sprite's `a` is.
C, EDGE, MOST_ALPHA, _, PAINT_COLOUR, _, _, OPACITY, SHAPE = range(9)
PAINT_WORDS = 8
