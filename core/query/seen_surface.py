"""A mesh of what a camera sees of some scans."""

import numpy as np

from ..camera import Camera
from ..options import Options
from ..raster.frame_forests import gather_forests
from ..raster.occlusion_prepass import Care, opaque_depths
from ..raster.placement import SceneLike, placements_of
from ..splats import Array, Floats

_HALF_HIDDEN = Care(threshold=1.0, transmittance=0.5, reach=0)
_STEEPEST = 12  # a face that is this many times as deep as it is wide bridges two surfaces, and is left out


def seen_surface(scene: SceneLike, camera: Camera, longest: int) -> tuple[Floats, Array]:
    """Return vertices and quads where each ray is half hidden, in the world, so many along the frame's longer side."""
    gathered = gather_forests(placements_of(scene), camera, Options())
    depths = opaque_depths(gathered, camera, Options(), max(max(camera.size) / longest, 1), _HALF_HIDDEN)
    small, numbers = camera.resized(depths.shape[::-1]), np.arange(depths.size).reshape(depths.shape)
    quads = np.stack([numbers[:-1, :-1], numbers[1:, :-1], numbers[1:, 1:], numbers[:-1, 1:]], axis=2).reshape(-1, 4)
    quads, depths = quads[np.isfinite(depths.flat[quads]).all(axis=1)], depths.ravel()
    scales = np.ones_like(depths) if camera.orthographic else depths
    quads = quads[np.ptp(depths[quads], axis=1) < _STEEPEST * scales[quads[:, 0]] / small.focal[0]]
    if not len(quads):
        raise ValueError("none of it is in view")
    used, corners = np.unique(quads, return_inverse=True)
    starts, steps = small.pixel_rays(np.c_[used % small.size[0], used // small.size[0]] + 0.5)
    return (starts + steps * depths[used, None]).astype(np.float32), corners.reshape(-1, 4).astype(np.int32)
