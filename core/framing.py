"""Find the main part of a scan, and a camera that shows it."""

import math
from typing import TYPE_CHECKING, Protocol

import numpy as np

from .camera import Camera
from .checks import check_type
from .coordinates import Point
from .edit.sky import below_sky
from .splats import Axis, Doubles, Floats, upright

if TYPE_CHECKING:  # Blender's process imports this module, and must not load Numba
    from .lod.scan import Scan

VIEW_POINTS = 20_000  # of a scan's positions, which are enough to choose a view

_FAR = 3.0  # a splat this many times as far out as nine in ten are is sky or a floater, however many there are
_FLOATERS = 1  # per cent of the others on each side that may be floaters too
_SLACK = 0.15  # of the rest's size: those within this, such as the tip of a leaf, belong to the scan
_MARGIN = 1.08


class Sampled(Protocol):
    """A scan, or anything else that says as a scan does where its splats are."""

    up: Axis
    origin: Point

    @property
    def count(self) -> int: ...

    @property
    def largest_deviation(self) -> float: ...

    def sample(self, count: int) -> Floats: ...


def without_floaters(points: Floats) -> Floats:
    """Return the points (N, 3) that are neither sky nor far from the rest."""
    points = points[below_sky(points)]
    reach = np.linalg.norm(points - np.median(points.astype(float), axis=0), axis=1)
    points = points[reach <= _FAR * np.percentile(reach, 90)]
    low, high = np.percentile(points.astype(float), [_FLOATERS, 100 - _FLOATERS], axis=0, method="nearest")
    slack = _SLACK * (high - low).max()
    return np.asarray(points[((points >= low - slack) & (points <= high + slack)).all(axis=1)])


def main_part(scan: "Scan") -> Doubles:
    """Return a sample of the scan's positions, without its floaters."""
    return without_floaters(scan.sample(VIEW_POINTS)) + np.array(scan.origin) if scan.count else np.zeros((1, 3))


def middle(points: Doubles) -> Doubles:
    """Return the centre of the box round the points."""
    return np.asarray((points.min(axis=0) + points.max(axis=0)) / 2)


def frame_scan(scan: "Scan", size: tuple[int, int], fov_y: float = 0.7, turn: float = 0.5, tilt: float = 0.3) -> Camera:
    """Return the nearest view of the whole upright scan from `turn` radians right of its front and `tilt` above it."""
    from .lod.scan import Scan

    check_type(scan, Scan, "scan")
    points = main_part(scan)
    target = middle(points)
    to_stored = upright(scan.up)[:3, :3].T
    back = to_stored @ (math.sin(turn) * math.cos(tilt), -math.cos(turn) * math.cos(tilt), math.sin(tilt))
    up = to_stored[:, 2]
    distance = distance_to_see(points - target, Camera.look_at(back, (0, 0, 0), up, fov_y, size), padding_of(scan))
    distance = max(distance, 1e-9 * abs(target).max())  # or the eye is rounded to the target
    return Camera.look_at(target + distance * back, target, up, fov_y, size, near=distance / 1000)


def padding_of(scan: Sampled) -> float:
    """Return the room to leave round the centres of a scan's splats. A scan of a few is as big as they are."""
    return 3 * scan.largest_deviation if scan.count < 100 else 0


def distance_to_see(offsets: Doubles, aim: Camera, padding: float) -> float:
    """Return how far back from zero a camera that is turned as `aim` is sees all the points (N, 3)."""
    return distance_to_fit(offsets @ aim.view[:3, :3].T, np.divide(aim.centre, aim.focal), padding)


def distance_to_fit(seen: Doubles, tangents: Doubles, padding: float = 0) -> float:
    """Return how far back from zero a camera sees all the points (N, 3), whose z is away from it.

    `tangents` are those of half its angles of view, across and up.
    """
    return float(((_MARGIN * abs(seen[:, :2]) + padding) / tangents - seen[:, 2:]).max()) or 1.0
