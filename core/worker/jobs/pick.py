"""The job that finds what lies under the mouse."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import splatlod

from ...camera import Camera
from ...splats import Doubles
from ..loaded_scans import LoadedScans
from ..protocol import Placed, Report
from .base import Job

# In pixels, nearest first. A ray may slip between splats that are smaller than a pixel, yet fill it.
_TRIES = sorted(product((0, -0.5, 0.5, -1.5, 1.5), repeat=2), key=np.linalg.norm)


@dataclass(frozen=True, eq=False)
class Picked:
    """A point in the world, and the number of the placement that it lies on."""

    placement: int
    point: Doubles


@dataclass(frozen=True)
class Pick(Job[Picked | None]):
    """Find the splat that a pixel shows: the one behind which half of all that covers the pixel is hidden."""

    placements: tuple[Placed, ...]
    camera: Camera
    pixel: tuple[float, float]

    def run(self, scans: LoadedScans, report: Report) -> Picked | None:
        placements, _ = scans.place(self.placements, report)
        numbers = {id(placed.matrix): number for number, placed in enumerate(self.placements)}  # some may be unreadable
        for offset in _TRIES:
            origin, step = self.camera.pixel_rays(np.add(self.pixel, offset))
            length = float(np.linalg.norm(step))
            near = self.camera.near * length
            hits = splatlod.raycast(placements, origin, step, near, self.camera.far * length, wait=False)  # as it shows
            order = [hit for hit in hits.peaks.argsort() if hits.peaks[hit] >= near]  # the others are not drawn
            if order:
                covered = 1 - np.cumprod(1 - hits.alphas[order])
                hit = order[np.searchsorted(covered, covered[-1] / 2)]
                number = numbers[id(placements[hits.placements[hit]].matrix)]
                return Picked(number, origin + hits.peaks[hit] / length * step)
        return None
