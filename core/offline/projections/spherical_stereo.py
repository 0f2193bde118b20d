"""Spherical stereo, where each ray starts from an eye that has turned to look along it."""

import math
from dataclasses import dataclass

import numpy as np

from ...splats import Doubles


@dataclass(frozen=True)
class SphericalStereo:
    """One of the two eyes."""

    offset: float  # to the right of the camera
    convergence: float = math.inf  # the distance at which the eyes' rays meet
    pole_merge: tuple[float, float] | None = None  # the latitudes between which the eyes move together
    up: tuple[float, ...] = (0.0, -1.0, 0.0)  # in camera space

    def rays(self, steps: Doubles) -> tuple[Doubles, Doubles]:
        """Return the starts and steps of this eye's rays, given the (..., 3) steps of the camera's own."""
        lengths = np.linalg.norm(steps, axis=-1, keepdims=True)
        right = np.cross(steps, self.up)
        starts = right * (self.offset / (np.linalg.norm(right, axis=-1, keepdims=True) + 1e-30))
        if self.pole_merge:
            latitudes = np.arcsin(np.abs(steps @ np.array(self.up)[:, None] / lengths).clip(max=1))
            starts *= np.cos(np.interp(latitudes, self.pole_merge, (0, math.pi / 2)))
        return starts, steps - starts * (lengths / self.convergence)
