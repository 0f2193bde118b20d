"""The jobs that turn a gesture into a region of one scan. On a bent scan, that is where its splats rest."""

import math
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product

import numpy as np
import splatlod

from ...camera import Camera
from ...edit import regions
from ...edit.cleaning import sizes_of
from ...edit.grid import around, cell_keys
from ...look import Crop
from ...options import Options
from ...splats import Array, Doubles, Mask, sample
from ..loaded_scans import LoadedScans
from ..protocol import Placed, Report
from .base import Job

_MOST_CELLS, _LEAST_CELL = 40_000, 3  # of the depths under a stroke; and its pixels along a side
_BORDER = 32  # pixels round a stroke that are drawn too, as splats from outside a frame are drawn less truly
_SEEN = 2.5, 1 / 10, 1  # a pre-pass's `Care`
_SLACK = 16  # pixels' widths behind what is seen, since a surface is several splats thick
_FAINT = 0.1  # such splats join nothing
_RESTING_CELLS = 1024  # along a bent scan
_GAPS = 1.4, 1.0, 0.7  # that an object may have, in typical splats. The widest that frees it leaves the least behind
_FEWEST = 200  # splats, from which to tell an object's gaps
_DOUBLINGS = 7  # of a sphere that looks for a whole object


@dataclass(frozen=True)
class _Find(Job[str]):
    """Find a region of a scan as it is shown."""

    placed: Placed

    def run(self, scans: LoadedScans, report: Report) -> str:
        from ...lod.deletion_mask import held_by
        from ...raster.placement import placements_of

        (placement,) = scans.place_all([self.placed], report)
        (shown,) = placements_of([placement])
        region = self.find(shown, scans, report)
        if not (placement.look.bend and region):
            return region
        pairs = zip(placement.scan.finest(), shown.scan.forests, strict=True)
        resting = [rest.originals["centre"][held_by(bent, region)] for rest, bent in pairs]
        side = float(np.ptp(placement.look.bend.arrays[0], axis=0).max() or 1) / _RESTING_CELLS
        return regions.cells(np.concatenate(resting), side)

    def find(self, shown: "splatlod.Placement", scans: LoadedScans, report: Report) -> str:
        raise NotImplementedError


@dataclass(frozen=True)
class UnderStroke(_Find):
    """Find what lies inside a polygon, or under a brush. Pixels count from the camera's top left."""

    camera: Camera
    projection: Doubles  # from the world, as `regions.behind` takes it
    points: list[tuple[int, int]]
    radius: int
    hiders: tuple[Placed, ...] = ()  # the scans of the view. With any, only what they leave in sight is found

    def find(self, shown: "splatlod.Placement", scans: LoadedScans, report: Report) -> str:
        seen = self._seen(scans.place(self.hiders, report)[0]) if self.hiders else None
        return regions.behind(self.projection @ self.placed.matrix, self.points, self.radius, seen)

    def _seen(self, hiders: list["splatlod.Placement"]) -> regions.Seen:
        from ...raster.frame_forests import gather_forests
        from ...raster.occlusion_prepass import Care, opaque_depths
        from ...raster.placement import placements_of

        reach, options = self.radius + _BORDER, Options(wait=False)
        corner, sides = np.min(self.points, axis=0).astype(int) - reach, np.ptp(self.points, axis=0) + 2 * reach
        cell = max(math.ceil(math.sqrt(sides.prod() / _MOST_CELLS)), _LEAST_CELL)
        size, centre = (cell * math.ceil(side / cell) for side in sides), (self.camera.centre - corner).tolist()
        camera = replace(self.camera, size=tuple(size), centre=tuple(centre))
        gathered = gather_forests(placements_of(hiders), camera, options)
        depths = opaque_depths(gathered, camera, options, cell, Care(*_SEEN))
        depths += _SLACK / camera.focal[1] * (1 if camera.orthographic else depths)
        return regions.Seen((camera.view @ self.placed.matrix)[2], cell, tuple(corner.tolist()), depths)


@dataclass(frozen=True)
class InSphere(_Find):
    """Find what lies in a sphere of the world."""

    centre: Doubles
    radius: float

    def find(self, shown: "splatlod.Placement", scans: LoadedScans, report: Report) -> str:
        return regions.spared_by([self._crop(self.radius)])

    def _crop(self, radius: float) -> Crop:
        """Return a sphere about the centre, in stored coordinates."""
        placed = np.diag([radius, radius, radius, 1.0])
        placed[:3, 3] = self.centre
        return Crop.placed("sphere", (np.linalg.pinv(self.placed.matrix) @ placed)[:3])

    def _solid_in(self, shown: "splatlod.Placement", radius: float) -> Array:
        """Return the FLOAT_ROWs of the splats in such a sphere that show, and are not faint."""
        from ...lod.unpack import FLOAT_ROW, unpack
        from ...query.survivors import rows_left

        crop = self._crop(radius)
        forests, region = shown.scan.finest(partial(_reaches, crop)), regions.spared_by([crop])
        parts = [unpack(forest, rows_left(forest, shown.look, region)) for forest in forests]
        splats = np.concatenate([np.empty(0, FLOAT_ROW), *parts])
        return np.asarray(splats[splats["opacity"] >= _FAINT])


def _reaches(crop: Crop, middles: Doubles, halves: Doubles) -> Mask:
    """Return which boxes a crop may reach into."""
    matrix = np.reshape(crop.matrix, (3, 4))
    return np.asarray((abs(middles - matrix[:, 3]) <= halves + abs(matrix[:, :3]).sum(axis=1)).all(axis=1))


@dataclass(frozen=True)
class OfColour(InSphere):
    """Find the splats that have about the colour of those in a small sphere."""

    tolerance: float
    reach: float | None  # the radius to look in. None is everywhere

    def find(self, shown: "splatlod.Placement", scans: LoadedScans, report: Report) -> str:
        spheres = (self._solid_in(shown, self.radius * 2**doubling) for doubling in range(_DOUBLINGS))
        if (splats := next(filter(len, spheres), None)) is None:
            return regions.NOWHERE
        crops = [self._crop(self.reach)] if self.reach else []
        return regions.coloured(np.median(splats["colour"], axis=0), self.tolerance, crops)


@dataclass(frozen=True)
class Connected(InSphere):
    """Find what hangs together with a sphere's centre, inside it and down to whatever that stands on."""

    grows: bool  # the sphere is doubled until it holds a whole object. If none does, nothing is found
    gap: float = 1.0  # multiplies the gaps that are crossed

    def find(self, shown: "splatlod.Placement", scans: LoadedScans, report: Report) -> str:
        from ...edit.connection import connected
        from ...edit.groups import finest_side

        up = self.placed.matrix[2, :3] / (np.linalg.norm(self.placed.matrix[2, :3]) or 1)
        radii = self.radius * 2.0 ** np.arange(_DOUBLINGS if self.grows else 1)
        solid_in = cache(partial(self._solid_in, shown))
        for gap, radius in product(_GAPS, radii):
            report("Finding what is connected")
            if len(splats := solid_in(radius)) < (_FEWEST if self.grows else 1):
                continue
            sphere = np.reshape(self._crop(radius).matrix, (3, 4))
            within = sphere[:, 3], float(np.linalg.norm(sphere[:, :3], -2))
            side = self.gap * gap * finest_side(splats["centre"], sizes_of(sample(splats["factor"], 65536)))
            found = connected(splats["centre"], splats["opacity"], *within, side, up)
            if found.is_whole or not self.grows:
                return found.region
        return regions.NOWHERE


@dataclass(frozen=True)
class Beside(Job[str]):
    """Find what lies beside the splats of a region, within about a share of their extent."""

    placed: Placed
    region: str
    share: float

    def run(self, scans: LoadedScans, report: Report) -> str:
        from ...query.survivors import positions_left

        (placement,) = scans.place_all([self.placed], report)
        positions = positions_left(placement.scan.forests, replace(placement.look, crops=()), self.region)
        if not len(positions):
            return regions.NOWHERE
        side = self.share * float(np.ptp(np.percentile(positions, [1, 99], axis=0), axis=0).max() or 1)
        return regions.of_keys(around(np.unique(cell_keys(positions, side))), side)
