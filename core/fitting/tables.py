"""The rows that pass between the stages of one differentiable frame."""

from typing import NamedTuple

import numpy as np

from ..runtime.jit import Array

TILE = 64  # samples a side

# A projected splat, in samples. At an offset (dx, dy) from its centre it is p = a dx deviations across, and
# q = b dx + c dy along. It ends where p^2 + q^2 is `cutoff`, and lies within the samples `left` to `bottom`.
SPRITE = np.dtype(
    [(name, "f4") for name in ("x", "y", "a", "b", "c", "opacity", "cutoff", "depth", "red", "green", "blue")]
    + [(name, "i4") for name in ("first_sum", "left", "right", "top", "bottom")]
)

# What one tile adds up for one sprite. With w the gradient of the loss by the logarithm of alpha, these are the sums
# of w, wp, wq, wpp, wpq and wqq; then the gradient by its colour, and the share of the samples that it fills.
W, WP, WQ, WPP, WPQ, WQQ, COLOUR, _, _, FILLED, OPEN = range(11)
SUM_WORDS = 12


class Grid(NamedTuple):
    """The pixels of a frame that are drawn as samples: every `stride`th across and down, from the pixel (x, y)."""

    stride: int
    x: int
    y: int
    width: int  # in samples
    height: int


class Bins(NamedTuple):
    """The sprites of each tile."""

    starts: Array  # (tiles + 1,), of each tile's keys
    keys: Array
    sums: Array  # (keys, SUM_WORDS). Those of one sprite lie together, so they add up in one order on any thread
