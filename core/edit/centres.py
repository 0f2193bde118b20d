"""The centres and colours of some splats, on which regions are tested."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..runtime.threads import in_chunks
from ..splats import SH_DC, Doubles, Floats, Mask, Splats

BLOCK = 8192  # splats


class Centres(NamedTuple):
    """Splats as a region sees them."""

    positions: Floats
    colours: Callable[[slice], Floats]  # gives the sRGB-encoded base colours of some rows
    boxes: Floats | None = None  # (blocks, 2, 3): the least and the greatest position in each BLOCK

    @classmethod
    def of(cls, splats: Splats) -> "Centres":
        return cls(splats.positions, lambda rows: 0.5 + SH_DC * splats.sh[rows, 0])

    def passing(self, test: Callable[["Centres", slice], Mask], planes: Doubles) -> Mask:
        """Return which splats pass a test. None does that lies on the negative side of any of the planes (n, 4)."""
        passed, starts = np.zeros(len(self.positions), np.bool_), np.arange(0, len(self.positions), BLOCK)
        if self.boxes is not None:
            ends = (self.boxes[:, :, None] * planes[:, :3]).max(axis=1)
            starts = starts[~(ends.sum(axis=2) + planes[:, 3] < 0).any(axis=1)]

        def work(number: int, _: int) -> None:
            rows = slice(starts[number], starts[number] + BLOCK)
            passed[rows] = test(self, rows)

        in_chunks(work, len(starts), 1)
        return passed
