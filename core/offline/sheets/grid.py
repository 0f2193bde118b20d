"""Lay a grid over the part of a picture that CG may be in, and give its vertices a depth on each sheet."""

import math
from typing import NamedTuple

import numpy as np

from ...raster.cpu.deep_layers import ALPHA, DEPTH
from ...runtime.jit import Array, kernel
from ...runtime.threads import in_chunks
from ...splats import Doubles, Floats, Mask
from ..projections.base import Projection
from ..surfaces import depths_of
from .plan import SheetPlan

_MOST_CELLS = 50_000
_LEAST_AREA = 0.1  # of the picture. The grid's arrays cover it all, so less CG makes it no finer
_BLOCK = 16  # pixels. One ray of each block is tested against the CG
_MOST_BOXES = 128
_FAINT = 0.03  # of a pixel's alpha. A layer with less does not draw a sheet to its depth
_LEAST_ALPHA = 0.002
_PARALLAX = 0.02  # of the picture's width, by which the far sheet runs on behind nearer things


class Grid(NamedTuple):
    """Square cells of pixels."""

    step: int  # pixels
    cells: Mask  # (R, C), those that have sheets
    depths: Floats  # (R + 1, C + 1, 3), of each sheet. The first and last enclose the cells' layers


def lay(layers: Floats, camera: Projection, plan: SheetPlan, threads: int | None) -> Grid:
    """Return the grid for a picture's `Frame.layers`, which is as fine as its area allows."""
    blocks = _blocks_with_cg(camera, plan)
    step = max(math.ceil(_BLOCK * math.sqrt(max(blocks.sum(), _LEAST_AREA * blocks.size) / _MOST_CELLS)), 1)
    down, across = (np.arange(0, side, step) for side in camera.size[::-1])
    cells = blocks[down // _BLOCK][:, across // _BLOCK]
    ends = np.full((2, *cells.shape), np.nan, np.float32)
    in_chunks(lambda start, stop: _find_ends(layers, step, cells, start, stop, ends), len(cells), 8, threads)
    near, far = _at_vertices(ends[0], np.fmin), _at_vertices(ends[1], np.fmax)
    if plan.has_parallax:
        far = spread(far, np.fmax, math.ceil(_PARALLAX * len(across)))
    middle = _middle_depths(layers, step, threads)
    depths = np.dstack([near, np.fmin(np.fmax(middle, near), far), far]).clip(max=plan.furthest)
    return Grid(step, np.isfinite(ends[0]), depths)


def _middle_depths(layers: Floats, step: int, threads: int | None) -> Floats:
    """Return the depth of the surface at each vertex, between the two pixels on its diagonal."""
    vertices = [np.arange(0, side + step, step) for side in layers.shape[1:3]]
    beside = (
        [(at + offset).clip(0, side - 1) for at, side in zip(vertices, layers.shape[1:3], strict=True)]
        for offset in (-1, 0)
    )
    before, after = (
        depths_of(np.ascontiguousarray(layers[:, rows[:, None], columns]), threads) for rows, columns in beside
    )
    return np.asarray((before + after) / 2)


def _blocks_with_cg(camera: Projection, plan: SheetPlan) -> Mask:
    """Say which blocks of pixels may show any CG."""
    starts, steps = camera.rays(*(np.arange(0, side + _BLOCK, _BLOCK, dtype=float) for side in camera.size))
    if plan.boxes is None:
        return np.ones(starts.shape[:2], bool)
    spacing, turning = (
        max(np.linalg.norm(np.diff(rays, axis=axis), axis=2).max() for axis in (0, 1)) for rays in (starts, steps)
    )
    met, slowness = np.zeros(starts.shape[:2], bool), 1 / np.where(steps == 0, 1e-30, steps)
    for box in _fewer(plan.boxes):
        reach = np.linalg.norm(np.abs(box - starts[0, 0]).max(axis=0))
        for _ in range(2):  # first as if all of it were at its furthest, and then where each ray leaves that
            blur = plan.lens.radius * np.maximum(reach / plan.lens.focus, 1) if plan.lens else 0
            margin = spacing + turning * reach + blur  # so that it cannot lie between two rays
            low, high = (box[0] - margin - starts) * slowness, (box[1] + margin - starts) * slowness
            enters, leaves = np.minimum(low, high).max(axis=2).clip(0), np.maximum(low, high).min(axis=2)
            reach = np.minimum(reach, leaves[..., None].clip(0))
        met |= enters <= leaves
    return spread(met, np.logical_or, 1)


def _fewer(boxes: Doubles) -> list[Doubles]:
    """Return at most _MOST_BOXES boxes that hold all of these."""
    groups = [boxes] if len(boxes) else []
    while len(groups) < min(len(boxes), _MOST_BOXES):
        groups = [half for group in groups for half in _halves(group) if len(half)]
    return [np.array([group[:, 0].min(axis=0), group[:, 1].max(axis=0)]) for group in groups]


def _halves(boxes: Doubles) -> list[Doubles]:
    centres = boxes.mean(axis=1)
    return np.array_split(boxes[centres[:, np.ptp(centres, axis=0).argmax()].argsort()], 2)


def _at_vertices(cells: Floats, pick: np.ufunc) -> Floats:
    """Pick among the four cells round each vertex."""
    cells = np.pad(cells, 1, "edge")
    return np.asarray(pick(pick(cells[1:, 1:], cells[1:, :-1]), pick(cells[:-1, 1:], cells[:-1, :-1])))


def spread(values: Array, pick: np.ufunc, reach: int) -> Array:
    """Pick among the values within reach of each."""
    for _ in range(2 * reach):
        values = _at_vertices(values, pick)
    return values[reach:-reach, reach:-reach]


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
