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
_FEW = 0.01  # of the splats. So few are floaters
_FLAT = 0.1  # the least variance of a sky over its most, which for a dome is a quarter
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
    centre, offsets, distances = _from_middle(positions)
    ordered = np.sort(distances)
    if not ordered.any():
        return Sky(centre, math.inf, 0.0)
    radius = min(_GAP * _before_gaps(ordered)[0], _FURTHEST * float(np.median(ordered)))
    if not radius or _share_of_directions(offsets[distances > radius]) < _SURROUNDING:
        radius = _STRAY * float(np.percentile(ordered, 99))
    if not 0 < radius < ordered[-1]:
        radius = math.inf
    return Sky(centre, radius, float(np.percentile(ordered[ordered <= radius], 99)))


def below_sky(positions: Floats) -> Mask:
    """Return which positions are not those of a distant sky. A near one may be a room, and a flat one ground."""
    centre, offsets, distances = _from_middle(sample(positions, SAMPLES))
    radius, ordered = math.inf, np.sort(distances)
    inner = _before_gaps(ordered)
    for start in inner[np.diff(inner, prepend=-math.inf) > (_GAP - 1) * inner][::-1]:  # shells, from the outside in
        shell = (distances > _GAP * start) & (distances <= radius)
        if shell.sum() > max(_FEW * len(shell), 3):
            spreads = np.linalg.eigvalsh(np.cov((offsets[shell] / np.median(distances[shell])).T))
            is_round = spreads[0] > _FLAT * spreads[-1] and _share_of_directions(offsets[shell]) >= _SURROUNDING
            if not (is_round and np.median(distances[shell]) > _DISTANT * start):
                break
            radius = _GAP * start
    return np.asarray(np.linalg.norm(positions - centre, axis=1) <= radius)


def _from_middle(positions: Floats) -> tuple[Doubles, Doubles, Doubles]:
    """Return the median of some positions, and their offsets and distances from it."""
    centre = np.median(positions.astype(float), axis=0) if len(positions) else np.zeros(3)
    return centre, positions - centre, np.linalg.norm(positions - centre, axis=1)


def _before_gaps(ordered: Doubles) -> Doubles:
    """Return those of some sorted distances beyond which an empty shell begins."""
    radii = ordered[len(ordered) // 5 :]
    within = np.searchsorted(ordered, _GAP * radii, "right") - np.searchsorted(ordered, radii, "right")
    return np.asarray(radii[within <= _EMPTY * len(ordered)])


def _share_of_directions(offsets: Doubles) -> float:
    """Return the share of 72 equal parts of a sphere that these vectors point into."""
    x, y, z = (offsets / np.linalg.norm(offsets, axis=1, keepdims=True)).T
    counts, *_ = np.histogram2d(np.arctan2(y, x), z, (12, 6), [(-np.pi, np.pi), (-1, 1)])
    return float(np.mean(counts > 0))
