"""The perspective and orthographic projections, which the rasteriser draws directly."""

from dataclasses import replace
from typing import Self

import numpy as np

from ...camera import Camera
from ...splats import Doubles, Mask
from .base import Projection


class PlanarCamera(Camera, Projection):
    """A `Camera`, as the projection of a shot."""

    @classmethod
    def of(cls, camera: Camera) -> Self:
        return cls(**vars(camera))

    def project(self, points: Doubles) -> tuple[Doubles, Mask]:
        depths = points[:, 2]
        divisors = 1 if self.orthographic else np.maximum(depths, self.near)[:, None]
        positions = points[:, :2] * self.focal / divisors + self.centre
        inside = ((positions > 0) & (positions < self.size)).all(axis=1)
        return positions, inside & (depths > self.near) & (depths < self.far)

    def through(self, pinhole: Doubles, focus: float) -> Self:
        shear = np.eye(4)
        shear[:2, 2], shear[:2, 3] = pinhole / focus, -pinhole
        return replace(self, view=shear @ self.view)

    def locate(self, points: Doubles, pixels: Doubles) -> Doubles:
        return self.project(points)[0]

    def zoomed(self, end: Projection, part: float) -> Self:
        if not isinstance(end, PlanarCamera) or end.focal == self.focal:
            return self
        x, y = (a + part * (b - a) for a, b in zip(self.focal, end.focal, strict=True))
        return replace(self, focal=(x, y))


def pixel_matrix(camera: Camera) -> Doubles:
    """Return the matrix from the world to (x, y, depth, 1), where in perspective x and y are times the depth."""
    lens = np.diag([*camera.focal, 1.0, 1.0])
    lens[:2, 3 if camera.orthographic else 2] = camera.centre
    return np.asarray(lens @ camera.view)
