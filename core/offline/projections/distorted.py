"""The faces of a camera whose lens distorts."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ...camera import Camera
from ...distortion import Distortion
from ...runtime.threads import in_chunks
from ...splats import Array, Doubles, Mask
from .base import OVERSAMPLING, Face
from .mappings import Mapping
from .panorama import Panorama

_MOST_STRETCH = 2.5  # the area of a single face, in pictures. Beyond it, a panorama's many faces are smaller
_CHUNK = 1 << 14  # pixels, whose rays then stay in the processor's cache


@dataclass(frozen=True)
class Calibrated(Mapping):
    """All of a camera but its place."""

    size: tuple[int, int]
    focal: tuple[float, float]
    centre: tuple[float, float]
    distortion: Distortion | None

    def steps(self, u: Doubles, v: Doubles) -> Doubles:
        camera = Camera(np.eye(4), **vars(self))
        across, down = (part.ravel() for part in np.broadcast_arrays(u * self.size[0], (1 - v) * self.size[1]))
        steps = np.empty((len(across), 3))

        def fill(start: int, stop: int) -> None:
            steps[start:stop] = camera.camera_rays(across[start:stop], down[start:stop])[1]

        in_chunks(fill, len(steps), _CHUNK)
        return steps.reshape(*np.broadcast_shapes(u.shape, v.shape), 3)

    def covers(self, u: Doubles, v: Doubles) -> Mask:
        return np.isfinite(self.steps(u, v)[..., 0])


def faces_of(camera: Camera) -> list[Face]:
    """Return the pinhole views from which a camera's picture is stitched."""
    (fx, fy), (cx, cy) = camera.focal, camera.centre
    faces = _faces(Calibrated(camera.size, (fx, fy), (cx, cy), camera.distortion))
    placed = (replace(f.camera, view=f.camera.view @ camera.view, near=camera.near, far=camera.far) for f in faces)
    return [face._replace(camera=moved) for face, moved in zip(faces, placed, strict=True)]


def through_lens(steps: Doubles) -> Array:
    """Return the numbers of those (N, 3) rays that a lens forms a picture of. Raises ValueError if there is none."""
    if not len(numbers := np.flatnonzero(np.isfinite(steps[:, 0]))):
        raise ValueError("no ray through the lens reaches the frame. Are its distortion and principal point right?")
    return numbers


@lru_cache(2)
def _faces(lens: Calibrated) -> list[Face]:
    """Return the faces of a camera at the origin.

    Where it can there is one, along the camera's axis, which sorts the splats as the scan's training did.
    """
    width, height = lens.size
    steps = lens.steps(np.arange(0.5, width) / width, 1 - np.arange(0.5, height)[:, None] / height).reshape(-1, 3)
    pixels = through_lens(steps)
    rays = np.ascontiguousarray(steps.astype(np.float32).T.take(pixels, axis=1))
    if rays[2].min() <= 0 or (np.ptp(rays[:2] / rays[2], axis=1) * lens.focal).prod() > _MOST_STRETCH * width * height:
        return list(Panorama(np.eye(4), lens.size, lens).faces())
    camera = Camera(np.eye(4), (1, 1), (OVERSAMPLING * lens.focal[0], OVERSAMPLING * lens.focal[1]), (0, 0))
    return [Face.holding(camera, rays, pixels, np.ones(len(pixels), np.float32))]
