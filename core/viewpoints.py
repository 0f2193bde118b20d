"""Choose cameras from which people would look at a scan: round an object, within a room, or over a site."""

import math
from collections.abc import Iterator
from itertools import count
from typing import Literal

import numpy as np

from .camera import Camera
from .framing import VIEW_POINTS, Sampled, distance_to_see, middle, padding_of, without_floaters
from .rooms import sight_within
from .splats import Array, Doubles, Splats, sample, upright

Kind = Literal["object", "room", "site"]  # a yard among tall buildings is a room too
Size = tuple[int, int]

_AROUND_SHARE: dict[Kind, float] = {"object": 0.875, "room": 0.0625, "site": 0.125}
_FAR_FOV, _NEAR_FOV = 0.7, 1.0  # radians
_IN_VIEW = 300_000  # splats that a view from nearby is about as wide as
_COMPACT = 0.25  # of an object's radius, which such a view spans at least
_GRID_POINTS, _CELLS = 400_000, 2_000_000
_DIRECTIONS = 32  # that are tried from each target
_PLASTIC = 1.324717957244746  # its powers spread any number of points evenly over a square


class Viewpoints:
    """The places from which one scan is seen. Each method yields cameras without end, in stored coordinates.

    The same seed gives the same cameras, and any run of them covers the scan about evenly.
    """

    def __init__(self, scan: Sampled) -> None:
        if isinstance(scan, Splats):
            raise ValueError("Viewpoints takes a Scan. Pass splatlod.build(splats)")
        if not scan.count:
            raise ValueError("the scan has no splats to look at")
        self._to_stored, self._origin = upright(scan.up)[:3, :3].T, np.array(scan.origin)
        points = without_floaters(scan.sample(_GRID_POINTS)) @ self._to_stored
        self._points, self._middle = sample(points, VIEW_POINTS), middle(points)
        self.padding = padding_of(scan)
        self._radius = float(np.linalg.norm(self._points - self._middle, axis=1).max()) + self.padding or 1.0
        self._share_in_view = min(_IN_VIEW / scan.count, 0.5)
        reach = np.median([self._reach(point) for point in sample(self._points, 33)])
        is_room = scan.count > VIEW_POINTS and sight_within(self._points) is not None
        is_compact = scan.count < VIEW_POINTS or reach > _COMPACT * self._radius
        self.kind: Kind = "room" if is_room else "object" if is_compact else "site"
        self._space = None if self.kind == "object" else _OpenSpace(points, self.kind == "room")

    def cameras(self, size: Size, seed: int = 0, depth: float = math.inf) -> Iterator[Camera]:
        """Yield views from `around` and from `nearby`, in the shares that suit this kind of scan."""
        share, around, nearby = _AROUND_SHARE[self.kind], self.around(size, seed), self.nearby(size, seed, depth)
        for number in count():
            yield next(around if int((number + 1.5) * share) > int((number + 0.5) * share) else nearby)

    def around(self, size: Size, seed: int = 0) -> Iterator[Camera]:
        """Yield views of the whole scan. An object is seen from below too, though less often."""
        for turn, rise in _even_pairs(seed):
            height = 1 - 2 * rise**1.3 if self.kind == "object" else 1 - 0.8 * rise
            back = _direction(turn, height)
            aim = Camera.look_at(back, (0, 0, 0), (0, 0, 1), _FAR_FOV, size)
            distance = distance_to_see(self._points - self._middle, aim, self.padding)
            yield self._camera(self._middle, back * distance, _FAR_FOV, size)

    def nearby(self, size: Size, seed: int = 0, depth: float = math.inf) -> Iterator[Camera]:
        """Yield views of parts of the scan, most often of where it has most splats.

        They end at `depth` times the width of that part.
        """
        random = np.random.default_rng(seed)
        for place, _ in _even_pairs(seed):
            target = self._points[int(place * len(self._points))]
            reach = self._reach(target) or self._radius
            backs = np.array([_direction(*pair) for pair in random.uniform((0, -0.6), (1, 0.9), (_DIRECTIONS, 2))])
            if self._space:
                wanted = reach * random.uniform(1, 2.5)
                clear = self._space.clear_distances(target, backs, wanted)
                choice = (clear * random.uniform(0.6, 1, _DIRECTIONS)).argmax()
                back = backs[choice] * (clear[choice] or wanted)
            else:
                target = (target + self._middle) / 2
                back = self._middle + backs[0] * self._radius * random.uniform(1.3, 1.8) - target
            yield self._camera(target, back, _NEAR_FOV if self._space else _FAR_FOV, size, 2 * depth * reach)

    def _reach(self, point: Doubles) -> float:
        """Return the radius round a point that holds as many splats as one view should."""
        return float(np.quantile(np.linalg.norm(self._points - point, axis=1), self._share_in_view))

    def _camera(self, target: Doubles, back: Doubles, fov_y: float, size: Size, beyond: float = math.inf) -> Camera:
        """Return the camera that stands `back` from a target, both of which are given with z up."""
        eye, target = (self._to_stored @ point + self._origin for point in (target + back, target))
        distance = float(np.linalg.norm(back))
        return Camera.look_at(
            eye, target, self._to_stored[:, 2], fov_y, size, near=distance / 20, far=distance + beyond
        )


class _OpenSpace:
    """A grid of the cells in which a camera can stand: those that are empty, and over the ground."""

    def __init__(self, points: Doubles, is_room: bool) -> None:
        sides = np.ptp(points, axis=0)
        margin = 0 if is_room else sides.max() / 4
        self._low, sides = points.min(axis=0) - (margin, margin, 0), sides + margin * np.array([2, 2, 1])
        self._cell = float(np.cbrt(np.prod(np.maximum(sides, sides.max() / 100)) / _CELLS))
        solid = np.zeros((sides / self._cell).astype(int) + 1, bool)
        solid[*self._cells(points)] = True
        # A room ends where its floor does, but a site may be seen from beside it.
        over_ground = np.logical_or.accumulate(solid, axis=2) | ~(is_room | solid.any(axis=2, keepdims=True))
        self._open = np.pad(over_ground & ~solid, 1)

    def clear_distances(self, target: Doubles, directions: Doubles, most: float) -> Doubles:
        """Return how far a camera can draw back from a target in each direction, and still see it."""
        steps = np.arange(2.5 * self._cell, max(most, 4 * self._cell), self._cell)  # the target's own cells are solid
        cells = self._cells(target + directions[:, None] * steps[:, None]) + 1
        is_open = self._open.take(np.ravel_multi_index(cells, self._open.shape, "clip"))
        return np.asarray(0.85 * (np.logical_and.accumulate(is_open, axis=1) * steps).max(axis=1))

    def _cells(self, points: Doubles) -> Array:
        return np.floor(np.moveaxis(points - self._low, -1, 0) / self._cell).astype(int)  # type: ignore[no-any-return]


def _even_pairs(seed: int) -> Iterator[Doubles]:
    """Yield points of the unit square, of which any run is evenly spread."""
    start = np.random.default_rng(seed).random(2)
    return ((start + number / _PLASTIC ** np.array([1, 2])) % 1 for number in count())


def _direction(turn: float, height: float) -> Doubles:
    """Return the unit vector of a height, at a share of a whole turn round the z axis."""
    height = min(max(height, -0.999), 0.999)
    across = math.sqrt(1 - height**2)
    return np.array([across * math.cos(math.tau * turn), across * math.sin(math.tau * turn), height])
