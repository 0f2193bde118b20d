"""Tell whether a scan is a room, and where to stand in it."""

from typing import NamedTuple

import numpy as np

from .splats import Array, Doubles, sample

# Any object is hollow too. So a room must be this high in the file's units, and this wide for its height.
_ROOM_HEIGHT, _ROOM_WIDTH = 2.0, 1.2
_ROOM_DEPTH = 0.6  # of its height, which must be clear ahead
_TOWERING = 4  # times the height of most of a scan: buildings round a yard, seen only from within
_COVERED = 0.5  # of a room's floor, which has a ceiling over it
_DIRECTIONS = 16


class Sight(NamedTuple):
    """Where to stand, and what to look at."""

    eye: Doubles
    target: Doubles


def sight_within(points: Doubles, unit: float = 1) -> Sight | None:
    """Return a level view from inside a scan with z up, if a ceiling or tall surroundings would hide it from outside.

    `unit` is the length among the points of one unit of the scan's file.
    """
    low, high = np.percentile(points, [2, 98], axis=0)
    *sides, height = high - low
    most = np.percentile(points[:, 2], 80) - low[2]
    if is_yard := height > _TOWERING * most:
        height = most
    if height <= _ROOM_HEIGHT * unit or max(sides) < _ROOM_WIDTH * height:
        return None
    plan, levels = (points[:, 0] + 1j * points[:, 1]) / height, (points[:, 2] - low[2]) / height
    floor, ceiling = sample(plan[levels < 0.15], 400), sample(plan[levels > 0.75], 1000)
    walls = sample(plan[abs(levels - 0.55) < 0.15], 2000)
    if is_yard:  # whose middle is the best scanned
        places = floor[abs(floor - floor.mean()).argsort()[: len(floor) // 4 + 1]]
    else:
        places = floor[abs(floor[:, None] - ceiling).min(axis=1) < 0.2]
    if len(walls) < 10 * _DIRECTIONS or not (is_yard or len(places) > _COVERED * len(floor)):
        return None
    # Stand on the floor where the walls are furthest all round, and face the deepest part of the room.
    depths = np.array([_depths_around(walls - place) for place in places])
    best = np.sqrt(depths).sum(axis=1).argmax()
    ahead = np.mean([np.roll(np.sqrt(depths[best]), turn) for turn in (-1, 0, 1)], axis=0) ** 2
    if ahead.max() < _ROOM_DEPTH:
        return None
    step = np.exp(2j * np.pi * ahead.argmax() / _DIRECTIONS) * ahead.max() / 2
    eye, target = (
        np.array([at.real, at.imag, 0.55]) * height + (0, 0, low[2]) for at in (places[best], places[best] + step)
    )
    return Sight(eye, target)


def _depths_around(offsets: Array) -> Doubles:
    """Return the distance to the nearest of some complex offsets in each direction, or zero where there is none."""
    depths = np.full(_DIRECTIONS, np.inf)
    np.minimum.at(depths, np.rint(np.angle(offsets) * _DIRECTIONS / (2 * np.pi)).astype(int), abs(offsets))
    return np.where(depths < np.inf, depths, 0)
