"""Choose the samples of a shot's blur, and group those that are alike.

There is about one for each pixel that a point is spread over.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from ..camera import Camera
from ..edit.bend_field import field_of, values_at
from ..maths.points import moved
from ..raster.placement import Placement
from ..splats import Array, Doubles, Floats
from .shot import Moment, Shot
from .warp import warp_between

_TRIALS = 12  # views in which the probes are projected
_PROBES = 16_384  # points, over all placements
_WIDTH = 12**0.5  # of a uniform distribution, in deviations
_SHARP = 0.2  # pixels of width that do not show
_FEWEST_SAMPLES = 4
_TOGETHER = 1e-4  # the most by which the matrices of scans that move as one may differ, from rounding
_FEWEST_GROUPS = 8
_LARGEST_GROUP = 8  # samples
_MOST_UNGROUPED = 11  # samples. Drawing so few takes no longer than warping


class Group(NamedTuple):
    """Samples that are so alike that a frame of the first may be warped to the others."""

    moments: list[Moment]
    weights: Doubles  # of each row, in each sample

    @property
    def warps(self) -> Doubles:
        """The matrix of the warp to each."""
        first, cameras = self.moments[0], [cast(Camera, moment.camera) for moment in self.moments]
        pairs = zip(cameras, self.moments, strict=True)
        return np.array([warp_between(cameras[0], camera, _motion(first, moment)) for camera, moment in pairs])


def groups_of(placements: Sequence[Placement], shot: Shot) -> list[Group]:
    """Return the samples whose weighted mean is a shot, in groups."""
    samples = shot.sample(samples_needed(placements, shot))
    if len(samples) <= _MOST_UNGROUPED or not _can_warp(shot):
        return [Group([moment], weights) for moment, weights in samples]
    moments = [moment for moment, _ in samples]
    shifts, groups = _main_shifts(_tracks(placements, shot, moments, _PROBES // 16)), [np.arange(len(moments))]
    while len(groups) < _FEWEST_GROUPS or len(groups[0]) > _LARGEST_GROUP:
        groups = sorted([*groups[1:], *_halves(groups[0], shifts)], key=len, reverse=True)
    return [Group([moments[i] for i in _from_middle(group, shifts)], samples[0][1]) for group in groups]


def _can_warp(shot: Shot) -> bool:
    """Say whether depth alone tells how a shot's pixels move. For that, all its scans must move as one."""
    first = shot.moments[0]
    if shot.holdouts or shot.rolling < 1 or not isinstance(first.camera, Camera):
        return False
    if any(moment.bends != first.bends for moment in shot.moments):
        return False
    return all(abs(_motion(first, end) @ first.matrices - end.matrices).max() < _TOGETHER for end in shot.moments)


def _motion(start: Moment, end: Moment) -> Doubles:
    """Return how the first placement moves in the world."""
    before, after, motion = start.matrices[0], end.matrices[0], np.eye(4)
    motion[:3, :3] = after[:3, :3] @ np.linalg.pinv(before[:3, :3])
    motion[:3, 3] = after[:3, 3] - motion[:3, :3] @ before[:3, 3]
    return motion


def _main_shifts(tracks: Doubles) -> Doubles:
    """Return a few numbers for each sample, whose distances are about those between the samples' pictures."""
    offsets = (tracks - tracks.mean(axis=0)).reshape(len(tracks), -1)
    directions = np.linalg.svd(offsets[:: len(offsets) // _TRIALS], full_matrices=False)[2]
    return np.asarray(offsets @ directions.T)


def _halves(group: Array, shifts: Doubles) -> list[Array]:
    """Split some samples in two, along the direction in which their pictures differ most."""
    offsets = shifts[group] - shifts[group].mean(axis=0)
    along = offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1]
    along *= 1 if along[0] <= along[-1] else -1  # an eigenvector's sign is left to chance
    return np.array_split(group[along.argsort()], 2)


def _from_middle(group: Array, shifts: Doubles) -> Array:
    """Return some samples in order from the one in their middle."""
    distances = np.square(shifts[group] - shifts[group].mean(axis=0)).sum(axis=1)
    return np.asarray(group[(distances * np.linspace(1, 1.1, len(group))).argsort()])  # so that rounding breaks no tie


def samples_needed(placements: Sequence[Placement], shot: Shot) -> int:
    """Return 1 if the shot is sharp, and otherwise the area of its widest blur in pixels, up to `shot.samples`."""
    if not placements or (len(shot.moments) == 1 and not shot.lens):
        return 1
    tracks = _tracks(placements, shot, [moment for moment, _ in shot.sample(_TRIALS)], _PROBES)
    spreads = np.linalg.svd((tracks - tracks.mean(axis=0)).swapaxes(0, 1), compute_uv=False)
    length, width = _WIDTH * spreads[:, :2].max(axis=0, initial=0) / _TRIALS**0.5
    if length < _SHARP:
        return 1
    area = max(length, 1) * max(width, 1)
    area /= max(shot.rolling, 0.01) if shot.lens else 1  # each row needs the whole lens
    return min(max(math.ceil(area), _FEWEST_SAMPLES), shot.samples)


def _tracks(placements: Sequence[Placement], shot: Shot, moments: list[Moment], count: int) -> Doubles:
    """Return the pixel positions of about `count` points at each moment, less those that are never in view."""
    probes = _probes(placements, shot, count)
    trials = (moment.camera.project(_in_camera_space(probes, placements, moment)) for moment in moments)
    tracks, in_view = map(np.array, zip(*trials, strict=True))
    return tracks[:, in_view.any(axis=0)] if in_view.any() else tracks  # in a close view of a large scan, none may be


def _probes(placements: Sequence[Placement], shot: Shot, total: int) -> list[Floats]:
    """Return a few points of each placement and then of each holdout, in its own space."""
    count = max(total // len(shot.moments[0].matrices), 8)
    samples = {
        scan: scan.sample(count) + np.array(scan.origin) for scan in {placement.scan for placement in placements}
    }
    corners = [mesh.reshape(-1, 3)[:: 3 * len(mesh) // count + 1] for mesh in shot.holdouts]
    return [samples[placement.scan] for placement in placements] + corners


def _in_camera_space(probes: list[Floats], placements: Sequence[Placement], moment: Moment) -> Doubles:
    bent = list(probes)
    for number, placement in enumerate(placements):
        if bend := moment.bends[number] if moment.bends else placement.look.bend:
            origin = np.array(placement.scan.origin)
            bent[number] = values_at(field_of(bend), probes[number] - origin)[0][:, :3] + origin
    pairs = zip(bent, moment.camera.view @ moment.matrices, strict=True)
    return np.concatenate([moved(points, matrix) for points, matrix in pairs])
