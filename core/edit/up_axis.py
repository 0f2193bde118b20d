"""Guess which way is up in a scan whose file does not say.

Nearly all files have -Y, +Y or +Z up. So a scan is only turned over, or stood on ground that faces +Z.
"""

from typing import NamedTuple

import numpy as np

from ..checks import check_splats
from ..coordinates import is_far
from ..splats import SAMPLED, SAMPLED_FROM, Array, Axis, Doubles, Splats, nearest_axis, sample, sample_by_place, upright
from .ground import areas_of, find_ground, weighted_sample

_FEWEST = 1000  # splats, without the sky
_LEVEL = 0.97  # the least cosine between the ground and +Z. Writers that put z up have levelled the scan
_FIRM, _BARE = 0.1, 0.8  # shares of the area: ground that is trusted, and a plane that may be a wall or a picture
_TALLEST = 0.85  # for the ground's width. Levelling allows less, as it takes ground that faces any way
_SURROUNDED = 2.5  # nine splats in ten lie within this many times the median distance, unless there is a background
_MOST = 0.4  # that one sign counts for, so that it never decides by itself
# The sum of signs that turns a scan over. Many SPZ files hold a trainer's axes, but few others hold SPZ's.
_STRONG, _STRONG_FROM_SPZ = 0.8, 0.5


class _Signs(NamedTuple):
    """How much a scan looks upright, each from -1 to 1."""

    lit_from_above: float
    bottom_heavy: float
    narrowing: float  # things stand on something wider
    finer_above: float  # the camera hardly sees an underside, and a trainer fills it with large splats


def guess_up(splats: Splats) -> Axis:
    """Return the axis that points up. That is `splats.up`, unless no file stated it and the shape is much against it.

    Only a sample is looked at. For a `Scan`, pass `scan.sample_splats()`.
    """
    check_splats(splats)
    if splats.up_stated or not len(splats):
        return splats.up
    rows = sample(np.arange(len(splats)), SAMPLED_FROM)
    # A built scan has its splats in another order, and must get the same answer.
    sampled, weights = weighted_sample(splats[rows[sample_by_place(splats.positions[rows], SAMPLED)]])
    _, north, height = np.median(sampled.positions, axis=0) + splats.origin
    if is_far(north) and not is_far(height):  # only a map's coordinates are like that
        return "+Z"
    if len(sampled) < _FEWEST:
        return splats.up

    turn = upright(splats.up)[:3, :3]
    points = sampled.positions @ turn.T
    evidence = _uprightness(points, sampled, weights)
    if ground := find_ground(points, weights, _TALLEST):
        facing = ground.normal[2]
        if (turn.T @ ground.normal)[2] > _LEVEL and _FIRM < ground.share < _BARE and evidence < _STRONG_FROM_SPZ:
            return "+Z"
        if facing > 0 and ground.share > _FIRM:
            return splats.up
        evidence += facing * _MOST * min(ground.share / _FIRM, 1) ** 2
    needed = _STRONG_FROM_SPZ if splats.up == "+Y" else _STRONG
    return nearest_axis(-turn[2]) if evidence < -needed else splats.up


def _uprightness(points: Doubles, splats: Splats, weights: Doubles) -> float:
    """Return the sum of the signs that splats at these points have z up. It is negative if they have z down."""
    offsets = points - np.median(points, axis=0)
    heights = offsets[:, 2]
    low, high = np.percentile(heights, [2, 98])
    signs = _Signs(
        _correlation(heights, splats.sh[:, 0].sum(axis=1)),
        float((low + high) / 2 - weights @ heights.clip(low, high)) / (high - low or 1),
        -_correlation(heights, np.linalg.norm(offsets[:, :2], axis=1)),
        -_correlation(heights, areas_of(splats)),
    )
    median, far = np.percentile(np.linalg.norm(offsets, axis=1), [50, 90])
    if far > _SURROUNDED * median:  # walls, trees and clouds are high, wide and coarse
        signs = signs._replace(narrowing=0, finer_above=0)
    return float(np.clip(signs, -_MOST, _MOST).sum())


def _correlation(first: Array, second: Array) -> float:
    """Return Spearman's rank correlation, or zero if either is constant."""
    a, b = _ranks(first), _ranks(second)
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) or 1))


def _ranks(values: Array) -> Doubles:
    """Return each value's rank, measured from the middle one. Equal values share theirs."""
    ordered = np.sort(values)
    return np.asarray((ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(values)) / 2)
