"""Choose the samples of a shot's blur, and which of them are drawn.

There is about one for each pixel that a point is spread over. Where it can, one frame stands for several samples.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from ..camera import Camera
from ..raster.placement import Placement
from ..splats import Array, Doubles, Floats
from .shot import Moment, Shot
from .warp import warp_between

_TRIALS = 12  # views in which the probes are projected
_PROBES = 16_384  # points, over all placements
_WIDTH = 12**0.5  # of a uniform distribution, in deviations
_SHARP = 0.2  # pixels of width that do not show
_FEWEST_SAMPLES = 4
_FEWEST_FRAMES = _MOST_ALIKE = 8  # samples that are drawn, and that each may stand for
_MOST_UNWARPED = 11  # frames, which take as long as the fewest with their warps
_FARTHEST_REACH = 64  # pixels


class Exposure(NamedTuple):
    """A sample that is drawn."""

    moment: Moment
    weights: Doubles  # of each row
    warps: Doubles | None = None  # to each of the samples that it stands for, if it stands for others
    reach: float = 0.0  # pixels by which those move nearly any point


def exposures_of(placements: Sequence[Placement], shot: Shot) -> list[Exposure]:
    """Return the frames whose weighted mean is a shot."""
    samples = shot.sample(samples_needed(placements, shot))
    if len(samples) <= _MOST_UNWARPED or not _can_warp(shot):
        return [Exposure(*sample) for sample in samples]
    moments = [moment for moment, _ in samples]
    tracks, groups = _tracks(placements, shot, moments, _PROBES // 16), [np.arange(len(moments))]
    while len(groups) < _FEWEST_FRAMES or len(groups[0]) > _MOST_ALIKE:
        groups = sorted([*groups[1:], *_halves(groups[0], tracks)], key=len, reverse=True)
    return [_standing_for([moments[i] for i in group], tracks[group], len(group) * samples[0][1]) for group in groups]


def _can_warp(shot: Shot) -> bool:
    """Say whether depth alone tells how a shot's pixels move. For that, all its scans must move as one."""
    first = shot.moments[0]
    if shot.holdouts or shot.rolling < 1 or not isinstance(first.camera, Camera):
        return False
    return all(
        np.allclose(_motion(first, other) @ first.matrices, other.matrices, 1e-5, 1e-5) for other in shot.moments
    )


def _motion(start: Moment, end: Moment) -> Doubles:
    """Return how the first placement moves in the world."""
    return np.asarray(end.matrices[0] @ np.linalg.pinv(start.matrices[0]))


def _halves(group: Array, tracks: Doubles) -> list[Array]:
    """Split some samples in two, along the direction in which their pictures differ most."""
    offsets = (tracks[group] - tracks[group].mean(axis=0)).reshape(len(group), -1)
    return np.array_split(group[np.linalg.eigh(offsets @ offsets.T)[1][:, -1].argsort()], 2)


def _standing_for(moments: list[Moment], tracks: Doubles, weights: Doubles) -> Exposure:
    """Return the exposure of the middle one of some samples."""
    middle = int(np.square(tracks - tracks.mean(axis=0)).sum(axis=(1, 2)).argmin())
    camera = cast(Camera, moments[middle].camera)
    warps = [warp_between(camera, cast(Camera, other.camera), _motion(moments[middle], other)) for other in moments]
    reach = np.percentile(abs(tracks - tracks[middle]).max(axis=(0, 2)), 98)
    return Exposure(moments[middle], weights, np.array(warps), min(float(reach), _FARTHEST_REACH))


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
    """Return where those of about so many points that are ever in view lie at each moment: (moments, points, 2)."""
    probes = _probes(placements, shot, count)
    trials = (moment.camera.project(_in_camera_space(probes, moment)) for moment in moments)
    tracks, in_view = map(np.array, zip(*trials, strict=True))
    return tracks[:, in_view.any(axis=0)] if in_view.any() else tracks  # in a close view of a large scan, none may be


def _probes(placements: Sequence[Placement], shot: Shot, total: int) -> list[Floats]:
    """Return a few points of each placement and then of each holdout, in its own space."""
    count = max(total // len(shot.moments[0].matrices), 8)
    samples = {scan: scan.sample(count) for scan in {placement.scan for placement in placements}}
    corners = [mesh.reshape(-1, 3)[:: 3 * len(mesh) // count + 1] for mesh in shot.holdouts]
    return [samples[placement.scan] for placement in placements] + corners


def _in_camera_space(probes: list[Floats], moment: Moment) -> Doubles:
    pairs = zip(probes, moment.camera.view @ moment.matrices, strict=True)
    return np.concatenate([points @ matrix[:3, :3].T + matrix[:3, 3] for points, matrix in pairs])
