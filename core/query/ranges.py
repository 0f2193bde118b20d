"""One range for each of many rays, as a lidar measures."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..lod.scan import BoxTest
from ..maths.morton import morton_order
from ..raster.cpu.surfaces import NO_PLACEMENT
from ..raster.placement import SceneLike, placements_of
from ..runtime.threads import in_chunks
from ..splats import Array, Doubles, Mask
from .median_hit import follow
from .scenery import Scenery

_CHUNK = 2048  # rays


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
    scenery, wanted = Scenery(), boxes_met(rays, span)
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
