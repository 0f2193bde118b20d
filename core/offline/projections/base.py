"""What offline rendering asks of a projection.

Another panoramic camera needs only a `Mapping`, and a line in the add-on's `sync/panoramas.py`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...camera import Camera, in_world
from ...splats import Doubles, Floats, Mask

OVERSAMPLING = 1.25  # a face's pixels to one of the picture's, which makes it as sharp after resampling as a frame


class Face(NamedTuple):
    """One perspective view, and the N pixels of a projection that it shows."""

    camera: Camera
    pixels: NDArray[np.intp]  # flat indices
    positions: Floats  # (2, N), where each lies in the view
    weights: Floats  # against other faces that show the same pixel
    depth_scales: Floats  # the projection's depth over the view's planar depth

    @classmethod
    def holding(cls, camera: Camera, rays: Floats, pixels: NDArray[np.intp], weights: Floats) -> Self:
        """Return the face whose camera is this one, cut to just hold (3, N) rays in its own space."""
        positions = np.array(camera.focal, np.float32)[:, None] * rays[:2] / rays[2]
        centre = 1 - np.floor(positions.min(axis=1))  # a pixel's margin, for interpolating
        width, height = np.ceil(positions.max(axis=1) + centre + 1).astype(int)
        camera = replace(camera, size=(width, height), centre=(float(centre[0]), float(centre[1])))
        return cls(camera, pixels, positions + centre[:, None], weights, 1 / rays[2])


@dataclass(frozen=True, eq=False)
class Projection:
    """The camera of a shot. Its camera space is `Camera`'s. It needs no Numba, and is pickled for the worker."""

    view: Doubles  # (4, 4), world to camera space
    size: tuple[int, int]  # width, height

    def faces(self) -> Iterable[Face]:
        """Return the views that the picture is stitched from. A projection that is itself a `Camera` needs none."""
        raise NotImplementedError

    def project(self, points: Doubles) -> tuple[Doubles, Mask]:
        """For (N, 3) points in camera space, return positions whose distances are in pixels, and which are in view."""
        raise NotImplementedError

    def rays(self, across: Doubles, down: Doubles) -> tuple[Doubles, Doubles]:
        """Return the (H, W, 3) starts and steps, in the world, of the rays through a grid of pixel positions.

        What a pixel shows lies at its start, plus its step times its depth.
        """
        return in_world(self.view, *self.camera_rays(across, down[:, None]))

    def camera_rays(self, across: Doubles, down: Doubles) -> tuple[Doubles, Doubles]:
        """Return the starts and steps of `rays` in camera space. Either may be one for all."""
        raise NotImplementedError

    def through(self, pinhole: Doubles, focus: float) -> Self:
        """Return this projection as seen from a point of its lens, with what is at the depth `focus` left in place."""
        raise NotImplementedError

    def locate(self, points: Doubles, pixels: Doubles) -> Doubles:
        """Return the (N, 2) pixel positions of points in camera space, by Newton's method from some that are near."""
        for _ in range(3):
            starts, steps = self.camera_rays(*pixels.T)
            depths = ((points - starts) * steps).sum(axis=1, keepdims=True) / (steps**2).sum(axis=1, keepdims=True)
            slopes = np.stack([self.camera_rays(*(pixels + nudge).T)[1] - steps for nudge in np.eye(2) / 8], axis=1) * 8
            misses = (points - starts) / np.maximum(depths, 1e-9) - steps
            squares = slopes @ slopes.swapaxes(1, 2) + 1e-14 * np.eye(2)
            moves = np.linalg.solve(squares, slopes @ misses[..., None])[..., 0]
            pixels = pixels + moves.clip(-self.size[0], self.size[0])
        return pixels

    def zoomed(self, end: "Projection", part: float) -> Self:
        """Return this projection, `part` of the way to the zoom of `end`. Without a zoom, return `self`."""
        return self
