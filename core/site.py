"""The place that a scene's zero stands for, so that survey scans can lie near it and be exported to where they were."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .coordinates import ZERO, Georeference, Point, point, translation
from .maths.transforms import transform
from .splats import Axis, Doubles, Splats, upright

WIDEST = 100_000  # units from the middle of a site. There, a 32-bit location in metres is off by up to 4 mm


@dataclass(frozen=True)
class Site:
    """Where a scene's zero lies in the coordinates of some scans, and how the first of their files gave that."""

    offset: Point  # along the scene's axes, of which z is up
    crs: str
    up: Axis
    in_header: bool  # as a georeference, and not in the positions themselves
    scale: float = 1.0  # the scene's units for each of the files'

    def takes(self, other: "Site") -> bool:
        """Say whether a scan from another place belongs in the same scene."""
        systems = {self.crs, other.crs} - {""}
        distance = np.abs(np.subtract(self.offset, other.offset)).max()
        return len(systems) < 2 and math.isclose(self.scale, other.scale, rel_tol=1e-6) and bool(distance <= WIDEST)

    @property
    def matrix(self) -> Doubles:
        """The 4x4 from the scene to the coordinates that `locate` stores, while z is up."""
        return translation(ZERO if self.in_header else self.offset) @ np.diag([*[1 / self.scale] * 3, 1])

    def locate(self, splats: Splats) -> Splats:
        """Put splats that lie about the scene's zero back where the site is."""
        splats = transform(splats, np.diag([*[1 / self.scale] * 3, 1]))
        offset = point(upright(splats.up)[:3, :3].T @ self.offset)
        if self.in_header:
            return replace(splats, georeference=Georeference(offset, self.crs))
        return replace(splats, origin=point(np.add(splats.origin, offset)), georeference=Georeference(ZERO, self.crs))
