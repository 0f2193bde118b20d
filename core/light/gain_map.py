"""See the gain of one picture from other cameras: those of a blur, or a viewport's as it moves on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..camera import Camera
from ..maths.vectors import ZERO, plus, put
from ..offline.samples import samples_needed
from ..offline.shot import Shot
from ..offline.surfaces import depths_of
from ..offline.warp import moved, warp_between
from ..runtime.jit import Array, kernel
from ..runtime.threads import in_chunks
from ..splats import Floats
from .lighting import Lighting

_MOST_SAMPLES = 24  # the gain is smooth, and needs fewer than the scans do


class GainMap(NamedTuple):
    """The gain of what one camera shows."""

    camera: Camera
    gains: Floats

    def seen_from(
        self, cameras: Sequence[Camera], depths: Floats, threads: int | None, weights: ArrayLike = 1.0
    ) -> Floats:
        """Return the gain of the pixels of some cameras, which all show the scans at these depths.

        The cameras are added up with `weights`, which may differ from row to row.
        """
        rows = np.full((len(cameras), len(depths)), weights, float)
        warps = np.array([warp_between(camera, self.camera, np.eye(4)) for camera in cameras])
        seen = np.ones((*depths.shape, 3), np.float32)

        def warp_rows(start: int, stop: int) -> None:
            _warp(self.gains, depths, warps, rows, cameras[0].orthographic, start, stop, seen)

        in_chunks(warp_rows, len(depths), 32, threads)
        return seen


def gain_of_shot(lighting: Lighting, shown: Sequence[int], shot: Shot, layers: Floats) -> Floats:
    """Return the gain of a shot of these placements. It is traced once, and then seen from each sample's camera."""
    middle = shot.middle.camera
    sharp = lighting.gain(shown, middle, layers)
    count = min(samples_needed([lighting.placements[number] for number in shown], shot), _MOST_SAMPLES)
    if count == 1 or not isinstance(middle, Camera):
        return sharp
    cameras, weights = zip(*((moment.camera, rows) for moment, rows in shot.sample(count)), strict=True)
    depths = depths_of(layers, lighting.threads)
    return GainMap(middle, sharp).seen_from(cameras, depths, lighting.threads, np.array(weights))


@kernel
def _warp(
    gains: Array, depths: Array, warps: Array, rows: Array, orthographic: bool, start: int, stop: int, seen: Array
) -> None:
    """Fill some rows of `seen`. Past the edge of the gains, their last pixels are a better guess than nothing."""
    height, width, _ = gains.shape
    for y in range(start, stop):
        for x in range(depths.shape[1]):
            if math.isfinite(depths[y, x]):
                total = ZERO
                for number, warp in enumerate(warps):
                    column, row = moved(warp, x + 0.5, y + 0.5, np.float64(depths[y, x]), orthographic)
                    row, column = min(max(row, 0.0), height - 1.0), min(max(column, 0.0), width - 1.0)
                    total = plus(total, gains[int(row), int(column)], rows[number, y])
                put(seen[y, x], 0, total)
