"""Test the cells of a picture against the boxes that hold the CG."""

from functools import partial

import numpy as np

from ...maths.points import box_of
from ...runtime.jit import Array, inline, kernel
from ...runtime.threads import in_chunks
from ...splats import Doubles, Floats, Mask
from ..projections.base import Projection
from .plan import SheetPlan

_MOST_BOXES = 128
_FILTER = 2  # pixels that an engine's samples may lie from their own


def meets_cg(camera: Projection, plan: SheetPlan, step: int, ranges: Floats | None, threads: int | None) -> Mask:
    """Say of each cell, `step` pixels wide, whether any CG may lie in it between its (2, R, C) depths, or anywhere."""
    rays = camera.rays(*(np.arange(0.0, side, step, dtype=float) + step / 2 for side in camera.size))
    starts, steps = (np.ascontiguousarray(part, float) for part in rays)
    # A box is grown by this much, and by this much for each unit of depth, so that it cannot lie between two rays.
    nudged = camera.camera_rays(camera.size[0] / 2 + np.array([0, 1.0, 0]), camera.size[1] / 2 + np.array([0, 0, 1.0]))
    margin, widening = ((step + _FILTER) * np.ptp(np.atleast_2d(part), axis=0).max() for part in nudged)
    if plan.lens:
        margin, widening = margin + plan.lens.radius, widening + plan.lens.radius / plan.lens.focus
    if ranges is None:
        ranges = np.stack([np.full(starts.shape[:2], depth, np.float32) for depth in (0, np.inf)])
    met, boxes = np.zeros(starts.shape[:2], bool), _fewer(plan.boxes)
    test = partial(_test_rows, starts, steps, ranges, boxes, float(margin), float(widening), met)
    in_chunks(test, len(met), 8, threads)
    return met


def _fewer(boxes: Doubles) -> Doubles:
    """Return at most _MOST_BOXES boxes that hold all of these."""
    groups = [boxes] if len(boxes) else []
    while len(groups) < len(boxes) and 2 * len(groups) <= _MOST_BOXES:
        groups = [half for group in groups for half in _halves(group) if len(half)]
    return np.reshape([box_of(group.reshape(-1, 3)) for group in groups], (-1, 2, 3))


def _halves(boxes: Doubles) -> list[Doubles]:
    centres = boxes.mean(axis=1)
    return np.array_split(boxes[centres[:, np.ptp(centres, axis=0).argmax()].argsort()], 2)


@kernel
def _test_rows(
    starts: Array,
    steps: Array,
    ranges: Array,
    boxes: Array,
    margin: float,
    widening: float,
    met: Array,
    start: int,
    stop: int,
) -> None:
    for y in range(start, stop):
        for x in range(met.shape[1]):
            if ranges[0, y, x] <= ranges[1, y, x]:  # which NaN is not
                for box in boxes:
                    if _meets(starts[y, x], steps[y, x], ranges[0, y, x], ranges[1, y, x], box, margin, widening):
                        met[y, x] = True
                        break


@inline
def _meets(start: Array, step: Array, near: float, far: float, box: Array, margin: float, widening: float) -> bool:
    """Say whether a ray is inside a box, whose sides move out as it goes, at any depth from `near` to `far`."""
    first, last = np.float64(near), np.float64(far)
    for axis in range(3):
        for side, sign in ((0, -1.0), (1, 1.0)):
            outside, rate = sign * (start[axis] - box[side, axis]) - margin, sign * step[axis] - widening
            if rate > 0:
                last = min(last, -outside / rate)
            elif outside > 0:
                first = max(first, outside / max(-rate, 1e-300))
    return bool(first <= last)
