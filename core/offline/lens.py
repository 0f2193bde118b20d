"""Depth of field: a thin lens is many pinholes, which agree on the plane in focus."""

import math
from dataclasses import dataclass

import numpy as np

from ..maths.points import GOLDEN_ANGLE
from ..splats import Doubles


@dataclass(frozen=True)
class Lens:
    """A thin lens, with a round or a polygonal aperture."""

    radius: float  # of the aperture, in world units
    focus: float  # the depth that is sharp
    blades: int = 0  # under 3, the aperture is round
    rotation: float = 0.0  # of the blades, in radians
    ratio: float = 1.0  # the aperture's height over its width

    def __post_init__(self) -> None:
        if not (0 <= self.radius < math.inf and self.focus > 0 and self.ratio > 0):
            raise ValueError(f"a lens needs a radius from 0 up, and a positive focus and ratio, not {self}")

    def pinholes(self, count: int) -> Doubles:
        """Return (count, 2) points in camera space that cover the aperture evenly, along a golden-angle spiral."""
        steps = np.arange(count)
        angles, radii = GOLDEN_ANGLE * steps, np.sqrt((steps + 0.5) / count)
        if self.blades >= 3:
            half = math.pi / self.blades
            sides, along = np.divmod(angles, 2 * half)
            points = np.exp(1j * (2 * half * sides + self.rotation))
            points *= math.cos(half) + 1j * math.sin(half) * (along / half - 1)
        else:
            points = np.exp(1j * angles)
        points *= radii
        points = self.radius * (points - points.mean())  # or a few samples would shift the picture
        return np.column_stack([points.real / self.ratio, -points.imag])
