"""The render border: the part of a frame that is rendered, which Blender's interface calls the Render Region."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ..splats import Floats


@dataclass(frozen=True)
class RenderBorder:
    """A rectangle of a frame's pixels."""

    frame_size: tuple[int, int]  # width, height
    rows: slice  # from the top
    columns: slice
    cropped: bool = False  # whether the images hold only that rectangle

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of each RGBA image: (H, W, 4)."""
        if not self.cropped:
            return *self.frame_size[::-1], 4
        return max(self.rows.stop - self.rows.start, 1), max(self.columns.stop - self.columns.start, 1), 4

    @contextmanager
    def filling(self, images: Floats) -> Iterator[Floats]:
        """Give whole frames to fill, top row first, for (N, H, W, 4) images that have their bottom row first."""
        upright, (width, height) = images[:, ::-1], self.frame_size
        if (self.rows, self.columns) == (slice(0, height), slice(0, width)):
            yield upright
            return
        yield (frames := np.zeros((len(images), height, width, 4), np.float32))
        inside, images[...] = frames[:, self.rows, self.columns], 0
        target = (slice(inside.shape[1]), slice(inside.shape[2])) if self.cropped else (self.rows, self.columns)
        upright[:, *target] = inside
