"""Share each pixel's layers out among the sheets."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...raster.cpu.deep_layers import ALPHA, DEPTH
from ...runtime.jit import Array, inline, kernel
from ...runtime.threads import in_chunks
from ...splats import Floats
from ..deep_image import DeepImage
from ..projections.base import Projection
from .grid import Grid, lay
from .meshes import sheet_sets
from .plan import SheetPlan, SheetSet

_STEEPNESS = 0.25  # of the depths that a sheet spans in a cell, by which it may miss a pixel's
_BORROWED = 0.01  # the weight of other sheets in a borrowed colour


class SharedOut:
    """A deep image whose layers have each gone to the sheet that is closest to it."""

    def __init__(self, deep: DeepImage, camera: Projection, plan: SheetPlan, threads: int | None) -> None:
        self._deep, self._camera, self._plan, self._threads = deep, camera, plan, threads
        self._grid = lay(deep.layers, camera, plan, threads)
        self._shares = np.zeros((*deep.layers.shape[:3], 4), np.float32)  # premultiplied colours
        in_chunks(partial(_share_rows, deep.layers, self._grid, self._shares), camera.size[1], 32, threads)

    def pack(self, images: Sequence[Floats]) -> None:
        """Fill an image for each sheet with its straight colour and its share."""
        in_chunks(partial(_pack_rows, self._shares, self._grid, tuple(images)), len(images[0]), 32, self._threads)

    def sheet_sets(self) -> list[SheetSet]:
        return list(sheet_sets(self._deep, self._shares, self._grid, self._camera, self._plan, self._threads))


@kernel
def _share_rows(layers: Array, grid: Grid, shares: Array, start: int, stop: int) -> None:
    for y in range(start, stop):
        for x in range(layers.shape[2]):
            for layer in layers[:, y, x]:
                if layer[ALPHA] > 0:
                    sheet = _closest(grid, y, x, layer[DEPTH]) if grid.cells[y // grid.step, x // grid.step] else 0
                    for channel in range(4):
                        shares[sheet, y, x, channel] += layer[channel]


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
    """The engine's filter shows a sheet in pixels next to its own, so those borrow their neighbours' colour."""
    _, height, width, _ = shares.shape
    for y in range(start, stop):
        for x in range(width):
            has_sheets = grid.cells[y // grid.step, x // grid.step]
            for sheet in range(len(images)):
                own, pixel = shares[sheet, y, x], images[sheet][y, x]
                red, green, blue, alpha = own[0], own[1], own[2], own[3]
                if alpha == 0 and has_sheets:
                    red, green, blue, alpha = _borrowed(
                        shares, sheet, max(y - 1, 0), min(y + 2, height), max(x - 1, 0), min(x + 2, width)
                    )
                scale = 1 / max(alpha, np.float32(1e-30))
                pixel[0], pixel[1], pixel[2], pixel[3] = red * scale, green * scale, blue * scale, own[3]


@inline
def _borrowed(shares: Array, sheet: int, top: int, bottom: int, left: int, right: int) -> tuple[np.float32, ...]:
    """Return the sum of a sheet's colours in a rectangle, with a little of the other sheets' in case it has none."""
    red = green = blue = alpha = np.float32(0)
    for other in range(len(shares)):
        weight = np.float32(1 if other == sheet else _BORROWED)
        for y in range(top, bottom):
            for x in range(left, right):
                colour = shares[other, y, x]
                red, green = red + weight * colour[0], green + weight * colour[1]
                blue, alpha = blue + weight * colour[2], alpha + weight * colour[3]
    return red, green, blue, alpha
