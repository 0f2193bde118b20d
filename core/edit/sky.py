"""Tell a scan's sky from the rest of it. Trainers put the sky on far splats."""

import math
from typing import NamedTuple

import numpy as np

from ..look import Crop
from ..splats import Doubles, Floats, Mask, sample

SAMPLES = 20_000  # of a scan's positions, which are enough
# A shell is empty if it is this many times as wide outside, and has this share of the splats.
_GAP, _EMPTY = 1.25, 0.003
_FURTHEST = 12  # times the median distance, beyond which anything may be sky
_STRAY = 2  # times the distance of nearly all splats, beyond which the rest are sky, whichever side they are on
_SURROUNDING = 0.3  # of all directions
_DISTANT = 3  # times the reach of the rest, which leaves room for a camera that shows all of that


class Sky(NamedTuple):
    """The splats outside a sphere, in stored coordinates."""

    centre: Doubles
    radius: float  # infinite if the scan has no sky
    reach: float  # of nearly all the other splats, from the centre

    @property
    def crop(self) -> Crop:
        """The crop that leaves only the sky."""
        return Crop.around("sphere", self.centre, self.radius, keeps=False)


def find_sky(positions: Floats) -> Sky:
    """Return the sky among a scan's positions: what lies beyond an empty shell round it, if that is on many sides."""
    points = positions.astype(float)
    centre = np.median(points, axis=0) if len(points) else np.zeros(3)
    offsets = points - centre
    distances = np.linalg.norm(offsets, axis=1)
    ordered = np.sort(distances)
    if not ordered.any():
        return Sky(centre, math.inf, 0.0)
    radii = ordered[len(ordered) // 5 :]
    within = np.searchsorted(ordered, _GAP * radii, "right") - np.searchsorted(ordered, radii, "right")
    radius = min(_GAP * radii[within <= _EMPTY * len(ordered)][0], _FURTHEST * float(np.median(ordered)))
    if not radius or _share_of_directions(offsets[distances > radius]) < _SURROUNDING:
        radius = _STRAY * float(np.percentile(ordered, 99))
    if not 0 < radius < ordered[-1]:
        radius = math.inf
    return Sky(centre, radius, float(np.percentile(ordered[ordered <= radius], 99)))


def below_sky(positions: Floats) -> Mask:
    """Return which positions are not those of a distant sky. A near one may be the walls of a room."""
    sky = find_sky(sample(positions, SAMPLES))
    distances = np.linalg.norm(positions - sky.centre, axis=1)
    beyond: Mask = distances > sky.radius
    return ~beyond if beyond.any() and np.median(distances[beyond]) > _DISTANT * sky.reach else np.ones_like(beyond)


def _share_of_directions(offsets: Doubles) -> float:
    """Return the share of 72 equal parts of a sphere that these vectors point into."""
    x, y, z = (offsets / np.linalg.norm(offsets, axis=1, keepdims=True)).T
    counts, *_ = np.histogram2d(np.arctan2(y, x), z, (12, 6), [(-np.pi, np.pi), (-1, 1)])
    return float(np.mean(counts > 0))
