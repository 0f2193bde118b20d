"""Lay a grid over the part of a picture that CG may be in, and give its vertices a depth on each sheet."""

import math
from typing import NamedTuple

import numpy as np

from ...maths.neighbourhoods import pick_within
from ...raster.cpu.deep_layers import ALPHA, DEPTH
from ...runtime.jit import Array, kernel
from ...runtime.threads import in_chunks
from ...splats import Floats, Mask
from ..projections.base import Projection
from ..surfaces import depths_of
from .boxes import meets_cg
from .plan import SheetPlan

_MOST_CELLS = 50_000
_LEAST_AREA = 0.1  # of the picture. The grid's arrays cover it all, so less CG makes it no finer
_BLOCK = 16  # pixels, by which the area is first found
_THIN = 0.02  # of their depth, within which layers are one surface to fog
_FAINT = 0.03  # of a pixel's alpha. A layer with less does not draw a sheet to its depth
_LEAST_ALPHA = 0.002
_PARALLAX = 0.02  # of the picture's width, by which the far sheet runs on behind nearer things


class Grid(NamedTuple):
    """Square cells of pixels."""

    step: int  # pixels
    cells: Mask  # (R, C), those that have sheets
    is_deep: Mask  # those that need more than one, as CG may lie among their layers. Each costs the engine time
    depths: Floats  # (R + 1, C + 1, 3), of each sheet. The first and last enclose the cells' layers


def lay(layers: Floats, camera: Projection, plan: SheetPlan, threads: int | None) -> Grid:
    """Return the grid for a picture's `Frame.layers`, which is as fine as its area allows."""
    shape = [math.ceil(side / _BLOCK) for side in camera.size[::-1]]
    blocks = np.ones(shape, bool) if plan.covers_all else meets_cg(camera, plan, _BLOCK, None, threads)
    step = max(math.ceil(_BLOCK * math.sqrt(max(blocks.sum(), _LEAST_AREA * blocks.size) / _MOST_CELLS)), 1)
    down, across = (np.arange(0, side, step) for side in camera.size[::-1])
    cells = blocks[down // _BLOCK][:, across // _BLOCK]
    ends = np.full((2, *cells.shape), np.nan, np.float32)
    in_chunks(lambda start, stop: _find_ends(layers, step, cells, start, stop, ends), len(cells), 8, threads)
    near, far = _at_vertices(ends[0], np.fmin), _at_vertices(ends[1], np.fmax)
    ranges = np.array([_at_vertices(near, np.fmin), _at_vertices(far, np.fmax)])[:, 1:-1, 1:-1].copy()
    if plan.has_parallax:
        far = pick_within(far, np.fmax, math.ceil(_PARALLAX * len(across)))
    middle = _middle_depths(layers, step, threads)
    depths = np.dstack([near, np.fmin(np.fmax(middle, near), far), far]).clip(max=plan.furthest)
    is_deep = meets_cg(camera, plan, step, ranges, threads)
    if plan.covers_all:
        is_deep |= ends[1] > (1 + _THIN) * ends[0]
    cells = np.isfinite(ends[0])
    if not (plan.covers_all or plan.may_tint):  # the alpha is enough to put CG before the scans
        ranges[1] = np.inf
        cells &= meets_cg(camera, plan, step, ranges, threads)
    return Grid(step, cells, is_deep & cells, depths)


def _middle_depths(layers: Floats, step: int, threads: int | None) -> Floats:
    """Return the depth of the surface at each vertex, between the two pixels on its diagonal."""
    vertices = [np.arange(0, side + step, step) for side in layers.shape[1:3]]
    depths, (down, across) = depths_of(layers, threads), vertices
    before, after = (
        depths.take(down + offset, 0, mode="clip").take(across + offset, 1, mode="clip") for offset in (-1, 0)
    )
    return np.asarray((before + after) / 2)


def _at_vertices(cells: Floats, pick: np.ufunc) -> Floats:
    """Pick among the four cells round each vertex."""
    cells = np.pad(cells, 1, "edge")
    return np.asarray(pick(pick(cells[1:, 1:], cells[1:, :-1]), pick(cells[:-1, 1:], cells[:-1, :-1])))


@kernel
def _find_ends(layers: Array, step: int, cells: Array, start: int, stop: int, ends: Array) -> None:
    """Find the least and the greatest depth in some rows of cells."""
    for y in range(start * step, min(stop * step, layers.shape[1])):
        for x in range(layers.shape[2]):
            row, column = y // step, x // step
            if cells[row, column]:
                alpha = layers[0, y, x, ALPHA] + layers[1, y, x, ALPHA] + layers[2, y, x, ALPHA]
                for layer in layers[:, y, x]:
                    if alpha > _LEAST_ALPHA and layer[ALPHA] > _FAINT * alpha:
                        ends[0, row, column] = np.fmin(ends[0, row, column], layer[DEPTH])
                        ends[1, row, column] = np.fmax(ends[1, row, column], layer[DEPTH])
