"""One range for each of many rays, as a lidar measures."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..edit.crops import crop_table
from ..formats.common.morton import morton_order
from ..lod.deletion_mask import deletion_mask
from ..lod.scan import BoxTest
from ..maths import bvh
from ..raster.cpu.surfaces import NO_PLACEMENT
from ..raster.placement import Placement, SceneLike, placements_of
from ..runtime.simd import locate
from ..runtime.threads import in_chunks
from ..splats import Array, Doubles, Mask
from .median_hit import TARGET, Targets, follow
from .tight_boxes import tight_boxes

_CHUNK = 2048  # rays
_NO_TABLE = 0, 0, 0


@dataclass(frozen=True, eq=False)
class Ranges:
    """Where each ray turns half opaque. The arrays have the shape of the rays."""

    distances: Doubles  # from its origin, in the world's units; infinite if it never does
    points: Doubles  # (..., 3), at those distances; or NaN
    placements: Array  # int32, the number of the placement there; or -1


def cast_rays(
    scene: SceneLike,
    origins: ArrayLike,
    directions: ArrayLike,
    near: float = 0,
    far: float = math.inf,
    *,
    threads: int | None = None,
) -> Ranges:
    """Return where each ray turns half opaque between `near` and `far`, as `Frame.median_depth` does for pixels.

    `origins` and `directions` are (..., 3), and are broadcast together. Rays meet the original splats.
    """
    starts, headings = checked_rays(origins, directions, near, far)
    rays, span = np.stack([starts.reshape(-1, 3), headings.reshape(-1, 3)], axis=1), (float(near), float(far))
    distances, numbers = np.full(len(rays), np.inf), np.full(len(rays), NO_PLACEMENT, np.int32)
    scenery, wanted = _Scenery(), boxes_met(rays, span)
    for number, placement in enumerate(placements_of(scene)):
        scenery.add(placement, number, wanted)
    if scenery.roots and len(rays):
        targets, middle = scenery.targets()
        order = _coherent_order(rays)

        def cast(start: int, stop: int) -> None:
            rows = order[start:stop]
            some, found, placed = rays[rows], distances[rows], numbers[rows]
            some[:, 0] -= middle
            follow(targets, some, span, found, placed)
            distances[rows], numbers[rows] = found, placed

        in_chunks(cast, len(rays), _CHUNK, threads)
    points, shape = rays[:, 0] + np.where(numbers < 0, np.nan, distances)[:, None] * rays[:, 1], starts.shape[:-1]
    return Ranges(distances.reshape(shape), points.reshape(starts.shape), numbers.reshape(shape))


def checked_rays(origins: ArrayLike, directions: ArrayLike, near: float, far: float) -> tuple[Doubles, Doubles]:
    """Return origins and unit directions of one shape, or raise ValueError."""
    starts, headings = np.asarray(origins, float), np.asarray(directions, float)
    if starts.shape[-1:] != (3,) or not np.isfinite(starts).all():
        raise ValueError("each origin must be three finite numbers")
    largest = abs(headings).max(axis=-1, keepdims=True) if headings.shape[-1:] == (3,) else np.zeros(1)
    if not ((largest > 0) & (largest < math.inf)).all():
        raise ValueError("each direction must be three finite numbers, and not zero")
    if not near <= far:
        raise ValueError(f"near ({near}) must not be more than far ({far})")
    headings = headings / largest
    headings /= np.linalg.norm(headings, axis=-1, keepdims=True)
    try:
        starts, headings = np.broadcast_arrays(starts, headings)
    except ValueError:
        raise ValueError(f"origins {starts.shape} and directions {headings.shape} must be as many, or one") from None
    return starts, headings


def boxes_met(rays: Doubles, span: tuple[float, float]) -> BoxTest:
    """Return a test for the boxes that any of some rays (N, 2, 3) may pass through. For one ray it is exact."""
    return partial(_may_cross, rays.min(axis=0, initial=1e300), rays.max(axis=0, initial=-1e300), span)


def _may_cross(low: Doubles, high: Doubles, span: tuple[float, float], middles: Doubles, halves: Doubles) -> Mask:
    """Test boxes against the box of all rays' points at each distance, whose sides move at a steady rate."""
    if span[0] < 0 and (low != high).any():  # backwards, the sides change places
        return np.ones(len(middles), np.bool_)
    rates = np.r_[low[1], -high[1]]
    limits = np.hstack([middles + halves - low[0], high[0] - middles + halves]) / np.where(rates == 0, 1e-100, rates)
    return np.asarray(
        limits[:, rates < 0].max(axis=1, initial=span[0]) <= limits[:, rates >= 0].min(axis=1, initial=span[1])
    )


def _coherent_order(rays: Doubles) -> Array:
    """Return an order in which a ray mostly meets what the last did, and so finds it in the processor's cache."""
    origins = rays[:, 0] - rays[0, 0]
    return morton_order((origins + rays[:, 1] * (np.ptp(origins) or 1)).astype(np.float32))


class _Scenery:
    """Gathers the trees that rays may meet, and keeps alive the tables that its targets point to."""

    def __init__(self) -> None:
        self.roots: list[Array] = []
        self._boxes: list[Doubles] = []
        self._forests: list[tuple[object, ...]] = []
        self._alive: list[object] = []

    def add(self, placement: Placement, number: int, wanted: BoxTest) -> None:
        placed, look = placement.from_origin
        matrix, crops = np.asarray(placed, float), crop_table(look.crops)
        if not np.linalg.det(matrix):  # a scan that is scaled flat has no inside
            return
        inverse = np.linalg.inv(matrix)[:3]

        for forest in placement.scan.finest(lambda middles, halves: wanted(*_placed(matrix, middles, halves))):
            if not len(forest.roots):
                continue
            mask, boxes = deletion_mask(forest, look.cleaning), tight_boxes(forest)
            tables = [locate(crops) if look.crops else _NO_TABLE, _NO_TABLE if mask is None else locate(mask)]
            removal = look.hides_splats, any(crop.keeps for crop in look.crops)
            self.roots.append(np.c_[np.full_like(forest.roots, len(self._forests)), forest.roots])
            self._forests.append((forest.locations[0], locate(boxes), *tables, *removal, look.opacity, number, inverse))
            self._boxes.append(np.hstack(_placed(matrix, *_middles_and_halves(boxes[forest.roots]))))
            self._alive += forest, crops, mask

    def targets(self) -> tuple[Targets, Doubles]:
        """Return the targets, and the point among them that they are measured from."""
        middles, halves = np.hsplit(np.concatenate(self._boxes), 2)
        middle, forests = np.median(middles, axis=0), np.array(self._forests, TARGET)
        forests["inverse"][..., 3] += forests["inverse"][..., :3] @ middle
        middles = middles - middle
        order, halves = bvh.order_of(middles), halves + 1e-5 * (halves + abs(middles))
        tree = bvh.build(np.c_[middles - halves, middles + halves][order])
        return Targets(forests, tree, np.concatenate(self.roots)[order]), middle


def _middles_and_halves(boxes: Array) -> tuple[Doubles, Doubles]:
    low, high = boxes["low"].astype(float), boxes["high"].astype(float)
    return (low + high) / 2, (high - low) / 2


def _placed(matrix: Doubles, middles: Doubles, halves: Doubles) -> tuple[Doubles, Doubles]:
    """Return the boxes along the world's axes that hold some placed boxes."""
    return middles @ matrix[:3, :3].T + matrix[:3, 3], halves @ abs(matrix[:3, :3]).T
