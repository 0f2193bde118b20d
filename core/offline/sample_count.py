"""Choose how many frames a shot's blur needs: about one for each pixel that a point is spread over."""

import math
from collections.abc import Sequence

import numpy as np

from ..raster.placement import Placement
from ..splats import Doubles, Floats
from .shot import Moment, Shot

_TRIALS = 12  # views in which the probes are projected
_PROBES = 16_384  # points, over all placements
_WIDTH = 12**0.5  # of a uniform distribution, in deviations
_SHARP = 0.2  # pixels of width that do not show
_FEWEST_SAMPLES = 4


def samples_needed(placements: Sequence[Placement], shot: Shot) -> int:
    """Return 1 if the shot is sharp, and otherwise the area of its widest blur in pixels, up to `shot.samples`."""
    if not placements or (len(shot.moments) == 1 and not shot.lens):
        return 1
    probes = _probes(placements, shot)
    trials = (moment.camera.project(_in_camera_space(probes, moment)) for moment, _ in shot.sample(_TRIALS))
    tracks, in_view = map(np.array, zip(*trials, strict=True))
    if in_view.any():  # in a close view of a large scan, perhaps none is
        tracks = tracks[:, in_view.any(axis=0)]
    spreads = np.linalg.svd((tracks - tracks.mean(axis=0)).swapaxes(0, 1), compute_uv=False)
    length, width = _WIDTH * spreads[:, :2].max(axis=0, initial=0) / _TRIALS**0.5
    if length < _SHARP:
        return 1
    area = (
        max(length, 1) * max(width, 1) / (max(shot.rolling, 0.01) if shot.lens else 1)
    )  # each row needs the whole lens
    return min(max(math.ceil(area), _FEWEST_SAMPLES), shot.samples)


def _probes(placements: Sequence[Placement], shot: Shot) -> list[Floats]:
    """Return a few points of each placement and then of each holdout, in its own space."""
    count = max(_PROBES // len(shot.moments[0].matrices), 8)
    samples = {scan: scan.sample(count) for scan in {placement.scan for placement in placements}}
    corners = [mesh.reshape(-1, 3)[:: 3 * len(mesh) // count + 1] for mesh in shot.holdouts]
    return [samples[placement.scan] for placement in placements] + corners


def _in_camera_space(probes: list[Floats], moment: Moment) -> Doubles:
    pairs = zip(probes, moment.camera.view @ moment.matrices, strict=True)
    return np.concatenate([points @ matrix[:3, :3].T + matrix[:3, 3] for points, matrix in pairs])
