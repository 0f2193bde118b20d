"""Stand a scan on its ground, at its true size."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..checks import affine
from ..coordinates import translation
from ..maths.points import moved
from ..splats import SAMPLED, Doubles, Splats, sample
from .sky import below_sky

_SEEDS, _PATCH = 300, 48  # planes are tried through patches of the points, round the seeds
_THICKNESS = 0.012  # of the scan's radius
_LEAST_SHARE = 0.05  # of the scan's area
# The side of a body or of a plinth can pass for ground. So the scan must lie low on a plane that is steeper than the
# first cosine. One that is steeper than the second must also hold this share of a slab three times as thick.
_TILTED, _STEEP, _THIN = 0.85, 0.7, 0.65
_LOW, _LOW_WITH_CEILING = 0.65, 0.2  # the most height, for each unit of the ground's lesser width
_ANY_WAY_UP = 0.15  # a plane that faces sideways or down counts this much, where one that faces up counts 1 more


class Plane(NamedTuple):
    """A plane through weighted points and, once `_scored` has judged it, how likely it is to be the ground."""

    normal: Doubles  # of unit length
    middle: Doubles
    score: float = 0.0
    share: float = 0.0  # of the weight, which lies on it


def areas_of(splats: Splats) -> Doubles:
    """Return the area that each splat hides, facing its flat side."""
    _, b, c = np.sort(splats.scales, axis=1).astype(np.float64).T
    return np.asarray(2 * np.pi * b * c * splats.opacities.clip(0, 1))


def weighted_sample(splats: Splats) -> tuple[Splats, Doubles]:
    """Return some of the splats, without the sky, and weights that follow their areas and sum to 1."""
    sampled = splats[np.random.default_rng(0).permutation(sample(np.arange(len(splats)), SAMPLED))]
    sampled = sampled[below_sky(sampled.positions)]
    areas = areas_of(sampled) + 1e-300
    weights = np.minimum(areas, np.percentile(areas, 90)) if len(areas) else areas  # no few huge splats may outvote
    return sampled, weights / weights.sum()


def levelling(splats: Splats, placed: ArrayLike) -> Doubles:
    """Return the least turn, and a drop, that put the scan's ground at z = 0 of the world where it is `placed` (4, 4).

    The ground is a large plane with nearly all else on one side. Of several, one that already faces up wins.
    """
    sampled, weights = weighted_sample(splats)
    if len(sampled) < _PATCH:
        raise ValueError("there are too few splats to find the ground")
    matrix = affine(placed, "the matrix") @ translation(splats.origin)
    if not (ground := find_ground(moved(sampled.positions, matrix), weights)):
        raise ValueError("no flat ground was found. Crop the scan to a level part of it, or turn it by hand")
    normal, middle = ground.normal, ground.middle
    result = np.eye(4)
    result[:3, :3] = _rotation_to_z(normal)
    result[:3, 3] = middle * (1, 1, 0) - result[:3, :3] @ middle
    return result


def scaling(first: ArrayLike, second: ArrayLike, distance: float, about: ArrayLike = (0, 0, 0)) -> Doubles:
    """Return the even scale (4, 4) that puts two points this far apart."""
    apart = float(np.linalg.norm(np.subtract(first, second)))
    if not (0 < apart < np.inf and 0 < distance < np.inf):
        raise ValueError("the two points must be apart, and their distance more than zero")
    result = np.diag([*[distance / apart] * 3, 1])
    result[:3, 3] = np.multiply(about, 1 - distance / apart)
    return result


def find_ground(points: Doubles, weights: Doubles, low: float = _LOW) -> Plane | None:
    """Return the ground, if any, among points with z about up. Planes are fitted to random patches, as in RANSAC.

    `low` is the most height that may stand on steep open ground, for each unit of its lesser width.
    """
    centre = np.median(points, axis=0)
    radius = np.percentile(np.linalg.norm(points - centre, axis=1), 80) or 1.0
    points = (points - centre) / radius
    seeds = points[np.random.default_rng(0).choice(len(points), _SEEDS, p=weights)]
    patches = (np.square(points).sum(axis=1) - 2 * seeds @ points.T).argpartition(_PATCH - 1, axis=1)[:, :_PATCH]
    planes = [_fit(points[patch], weights[patch]) for patch in patches]
    for count, slack in (40, 3.0), (8, 1.0), (4, 1.0), (2, 1.0):  # only the best are worth refining
        best = sorted(planes, key=lambda plane: -_scored(points, weights, plane, slack).score)[:count]
        planes = [_refine(points, weights, plane, [3, 2, 1.5, 1, 1]) for plane in best]
    ground = max((_scored(points, weights, plane, 1.0) for plane in planes), key=lambda plane: plane.score)
    # Closer still, so that rugs and the feet of walls do not tip it.
    closer = _refine(points, weights, ground, [0.5] * 4 + [0.25] * 8)
    closer = closer._replace(normal=closer.normal * np.sign(closer.normal @ ground.normal))
    is_steep = ground.normal[2] < _TILTED
    if ground.share < _LEAST_SHARE or (is_steep and not _is_surely_ground(points, weights, closer, low)):
        return None
    return ground._replace(normal=closer.normal, middle=closer.middle * radius + centre)


def _is_surely_ground(points: Doubles, weights: Doubles, plane: Plane, low: float) -> bool:
    """Say whether a plane is thin, and wide for the height of what stands on it, as a site's ground is."""
    heights = (points - plane.middle) @ plane.normal
    on = abs(heights) < _THICKNESS
    share = weights @ on
    if on.sum() < 3 or (plane.normal[2] < _STEEP and share < _THIN * (weights @ (abs(heights) < 3 * _THICKNESS))):
        return False
    _, axes = np.linalg.eigh(np.cov(points[on].T))
    width, height = np.ptp(np.percentile(points[on] @ axes[:, 1], [1, 99])), np.percentile(heights, 90)
    # A box, unlike open ground, has a like face opposite.
    upper = heights > max(height / 2, 4 * _THICKNESS)
    slabs = np.bincount(np.minimum(heights[upper] / _THICKNESS, 1000).astype(int), weights[upper], minlength=3)
    has_ceiling = np.convolve(slabs, np.ones(3)).max() > share / 2
    return bool(height < width * (_LOW_WITH_CEILING if has_ceiling else low))


def _fit(points: Doubles, weights: Doubles) -> Plane:
    """Fit a plane by weighted least squares."""
    middle = weights @ points / weights.sum()
    _, axes = np.linalg.eigh((points - middle).T * weights @ (points - middle))
    return Plane(axes[:, 0], middle)


def _refine(points: Doubles, weights: Doubles, plane: Plane, slacks: list[float]) -> Plane:
    """Refit a plane to the points within each of these multiples of _THICKNESS in turn."""
    for slack in slacks:
        on = abs(points @ plane.normal - plane.middle @ plane.normal) < slack * _THICKNESS
        plane = _fit(points[on], weights[on]) if on.sum() >= 3 else plane
    return plane


def _scored(points: Doubles, weights: Doubles, plane: Plane, slack: float) -> Plane:
    """Return the plane with its score and its share, facing the way that scores better."""
    normal, middle = plane.normal, plane.middle
    heights = (points @ normal - middle @ normal) / _THICKNESS
    share = float(weights @ (abs(heights) < slack))
    under, over = weights @ np.c_[heights < -4, heights > 4]
    support = share * min(share / _LEAST_SHARE, 1)  # or a shelf too small to accept could beat a floor on its side
    as_it_is = support * (1 - under) ** 10 * (_ANY_WAY_UP + max(normal[2], 0) ** 2)
    flipped = support * (1 - over) ** 10 * (_ANY_WAY_UP + max(-normal[2], 0) ** 2)
    return Plane(normal if as_it_is >= flipped else -normal, middle, max(as_it_is, flipped), share)


def _rotation_to_z(normal: Doubles) -> Doubles:
    """Return the least rotation (3, 3) that takes a unit vector to +Z, by Rodrigues' formula."""
    if normal[2] < 1e-9 - 1:
        return np.diag([1.0, -1, -1])
    cross = np.outer((0, 0, 1), normal) - np.outer(normal, (0, 0, 1))
    return np.asarray(np.eye(3) + cross + cross @ cross / (1 + normal[2]))
