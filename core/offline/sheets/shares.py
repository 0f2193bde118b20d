"""Share each pixel's layers out among the sheets."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...maths.matrices import Triple
from ...maths.neighbourhoods import pick_within
from ...maths.vectors import plus, put, scaled, triple
from ...raster.cpu.deep_layers import ALPHA, DEPTH
from ...runtime.jit import Array, inline, kernel
from ...runtime.threads import in_chunks
from ...splats import Floats
from ..deep_image import DeepImage
from ..projections.base import Projection
from .glow import Glow
from .grid import Grid, lay
from .meshes import sheet_sets
from .plan import SheetPlan, SheetSet

_MIDDLE = 1
_STEEPNESS = 0.25  # of the depths that a sheet spans in a cell, by which it may miss a pixel's
_SCANT, _BORROWED = 0.05, 0.02  # a share under which a pixel borrows colour, and the weight of each neighbour


class SharedOut:
    """A deep image whose layers have each gone to the sheet that is closest to it."""

    def __init__(self, deep: DeepImage, camera: Projection, plan: SheetPlan, threads: int | None) -> None:
        self._deep, self._camera, self._plan, self._threads = deep, camera, plan, threads
        self._grid = lay(deep.layers, camera, plan, threads)
        self._shares = np.zeros((*deep.layers.shape[:3], 4), np.float32)  # premultiplied colours
        in_chunks(partial(_share_rows, deep.layers, self._grid, self._shares), camera.size[1], 32, threads)

    def pack(self, images: Sequence[Floats]) -> None:
        """Fill an image for each sheet with its straight colour and its share."""
        grid = self._grid._replace(cells=pick_within(self._grid.cells, np.logical_or, 1))
        in_chunks(partial(_pack_rows, self._shares, grid, tuple(images)), len(images[0]), 32, self._threads)

    def sheet_sets(self, glow: Glow | None) -> list[SheetSet]:
        return list(sheet_sets(self._deep, self._shares, self._grid, self._camera, self._plan, glow, self._threads))


@kernel
def _share_rows(layers: Array, grid: Grid, shares: Array, start: int, stop: int) -> None:
    for y in range(start, stop):
        for x in range(layers.shape[2]):
            is_deep = grid.is_deep[y // grid.step, x // grid.step]
            for number in range(len(layers)):
                if layers[number, y, x, ALPHA] > 0:
                    sheet = _closest(grid, y, x, layers[number, y, x, DEPTH]) if is_deep else _MIDDLE
                    for channel in range(4):
                        shares[sheet, y, x, channel] += layers[number, y, x, channel]


@inline
def _closest(grid: Grid, y: int, x: int, depth: float) -> int:
    row, column = y // grid.step, x // grid.step
    down, across = (y + 0.5) / grid.step - row, (x + 0.5) / grid.step - column
    best, least = 0, np.inf
    for sheet in range(grid.depths.shape[2]):
        a, b = grid.depths[row, column, sheet], grid.depths[row, column + 1, sheet]
        c, d = grid.depths[row + 1, column, sheet], grid.depths[row + 1, column + 1, sheet]
        here = (1 - down) * (a + across * (b - a)) + down * (c + across * (d - c))
        miss = abs(here - depth) + _STEEPNESS * (max(a, b, c, d) - min(a, b, c, d))
        if miss < least:
            best, least = sheet, miss
    return best


@kernel
def _pack_rows(shares: Array, grid: Grid, images: tuple[Array, ...], start: int, stop: int) -> None:
    """Fill some rows of the sheets' images.

    The engine's filter shows a sheet in pixels that have little of it, so those borrow their neighbours' colour.
    """
    for y in range(start, stop):
        for x in range(shares.shape[2]):
            for sheet in range(len(images)):
                own, pixel = shares[sheet, y, x], images[sheet][y, x]
                colour, alpha = triple(own), own[3] + 0.0
                if alpha < _SCANT and grid.cells[y // grid.step, x // grid.step]:
                    for other in range(len(images)):  # its own sheet, unless that has nothing
                        colour, alpha = _with_neighbours(shares[(sheet + other) % len(images)], y, x, colour, alpha)
                        if alpha:
                            break
                put(pixel, 0, scaled(colour, 1 / max(alpha, 1e-30)))
                pixel[3] = own[3]


@inline
def _with_neighbours(sheet: Array, y: int, x: int, colour: Triple, alpha: float) -> tuple[Triple, float]:
    for row in range(max(y - 1, 0), min(y + 2, sheet.shape[0])):
        for column in range(max(x - 1, 0), min(x + 2, sheet.shape[1])):
            colour, alpha = plus(colour, sheet[row, column], _BORROWED), alpha + _BORROWED * sheet[row, column, 3]
    return colour, alpha
