"""The light that sheets give off where an engine cannot say what becomes of it, as in EEVEE's reflections.

It is the scans' own, but so smooth that the compositor can take it away again however the engine has filtered it.
"""

import numpy as np

from ...colour.lookup import to_light
from ...colour.table import ColourTable
from ...splats import Array, Doubles, Floats

_BLOCK = 12  # pixels
_DIMMEST, _BRIGHTEST = 0.05, 2.0  # a tint shows in every channel, and highlights do not spread


class Glow:
    """The mean light of each block of a picture."""

    def __init__(self, rgba: Floats, table: ColourTable) -> None:
        sums = rgba
        for axis in (0, 1):
            sums = np.add.reduceat(sums, np.arange(0, sums.shape[axis], _BLOCK), axis)
        around = np.lib.stride_tricks.sliding_window_view(np.pad(sums, ((1, 1), (1, 1), (0, 0))), (3, 3), (0, 1))
        sums += 0.1 * around.sum(axis=(3, 4))  # so that an empty block has its neighbours' light
        self._blocks = to_light(table, sums[..., :3] / (sums[..., 3:] + 1e-30)).clip(_DIMMEST, _BRIGHTEST)

    def at(self, x: Doubles, y: Doubles) -> Floats:
        """Return the light at pixel positions, which are broadcast together."""
        (top, bottom, down), (left, right, across) = map(_between, (y, x), self._blocks.shape)
        upper, lower = (
            self._blocks[row, left] * (1 - across) + self._blocks[row, right] * across for row in (top, bottom)
        )
        return np.asarray(upper * (1 - down) + lower * down)


def _between(positions: Doubles, count: int) -> tuple[Array, Array, Floats]:
    """Return the blocks on either side of each position, and how far it is from the first."""
    places = (positions / _BLOCK - 0.5).clip(0, count - 1)
    return places.astype(int), np.ceil(places).astype(int), (places % 1).astype(np.float32)[..., None]
