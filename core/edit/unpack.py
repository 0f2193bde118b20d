"""Rows of a forest's compact tables as plain numbers again. Needs Numba."""

from typing import NamedTuple

import numpy as np

from ..jit import Array, kernel
from ..lod.layout import SPLAT, unpack_geometry
from ..simd import LANES, locate, store, table_at
from ..splats import Floats


class Shapes(NamedTuple):
    opacities: Floats
    factors: Floats  # (6, N): the covariance's Cholesky factor, by rows

    @property
    def sizes(self) -> Floats:
        """As `Cleaning` measures them."""
        return np.asarray(np.sqrt(np.square(self.factors).sum(axis=0)))


def shapes(splats: Array, rows: Array) -> Shapes:
    padded = np.zeros(len(rows) + -len(rows) % LANES, np.int32)
    padded[: len(rows)] = rows
    planes = np.empty((7, len(padded)), np.float32)
    _unpack_shapes(np.array(locate(splats)), padded, planes)
    return Shapes(planes[6, : len(rows)], planes[:6, : len(rows)])


@kernel
def _unpack_shapes(splats: Array, rows: Array, planes: Array) -> None:
    for at in range(0, len(rows), LANES):
        _, factor, unit, opacity = unpack_geometry(table_at(splats, SPLAT), rows, at)
        for plane, steps in enumerate(factor):
            store(planes[plane], at, steps * unit)
        store(planes[6], at, opacity)
