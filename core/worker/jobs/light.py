"""The jobs that let Blender's own rays meet the scans, and that light the scans in a viewport."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...camera import Camera
from ...light.probes.layout import Atlas
from ...light.surroundings import Light
from ...options import Options
from ...splats import Floats
from ..loaded_scans import LoadedScans
from ..protocol import Placed, Report
from ..shared_arrays import SharedArray
from .base import Job

if TYPE_CHECKING:
    from ...light.lighting import Lighting

DOING = "Working out the light"


class Lit(NamedTuple):
    """Every scan of a scene in its light."""

    placements: tuple[Placed, ...]
    light: Light
    shown: tuple[int, ...] = ()  # those that are in the picture

    def lighting(self, scans: LoadedScans, report: Report, threads: int | None) -> "Lighting":
        from ...light.lighting import Lighting

        placements = scans.place_all(self.placements, report)
        report(DOING)
        scans.memo.age()
        return Lighting(placements, self.light, scans.memo, threads)


class Surfels(NamedTuple):
    """A stand-in, in its scan's stored coordinates, and the placements that it serves."""

    name: int  # the same for the same surfels
    corners: Floats | None  # (N, 4, 3); None if the caller holds them
    light: Floats | None  # (N, 3)
    members: list[int]
    radius: float  # of a sphere about the origin that holds them all


class StandIns(NamedTuple):
    """All that stands for the scans in Blender's scene."""

    surfels: list[Surfels]
    atlas: Atlas | None
    images: SharedArray | None  # the atlas's


@dataclass(frozen=True)
class MakeStandIns(Job[StandIns]):
    """Return the scans' stand-ins, and with a camera, draw their probes."""

    lit: Lit
    camera: Camera | None
    memory: Path  # of the atlas
    held: frozenset[int]  # the names of the surfels that the caller has
    threads: int | None = None

    def run(self, scans: LoadedScans, report: Report) -> StandIns:
        from ...light.probes import atlas

        lighting = self.lit.lighting(scans, report, self.threads)
        surfels, shared = self._surfels(lighting), []

        def allocate(shape: tuple[int, ...]) -> Floats:
            shared.append(SharedArray(self.memory, shape).allocate())
            return shared[0].array

        drawn = atlas.draw(lighting, self.camera, allocate, lambda: report(DOING)) if self.camera else None
        return StandIns(surfels, drawn, shared[0] if shared else None)

    def _surfels(self, lighting: "Lighting") -> list[Surfels]:
        listed = []
        for made, _, members in lighting.groups:
            name, corners, light = hash((made.key, self.lit.light.colour_table.key)), None, None
            if name not in self.held:
                steps = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
                corners = made.surfels["corner"][:, None] + steps @ made.surfels["edges"]
                light = lighting.surfel_light(made)
            radius = 2 * float(np.abs(made.surfels["corner"]).max(initial=0))
            listed.append(Surfels(name, corners, light, members, radius))
        return listed


@dataclass(frozen=True)
class TraceView(Job[None]):
    """Trace the gain of a viewport's view, and keep it for that viewport's frames."""

    lit: Lit
    camera: Camera
    options: Options
    viewport: int

    def run(self, scans: LoadedScans, report: Report) -> None:
        from ...light.gain_map import GainMap
        from ...offline.projections.planar import PlanarCamera
        from ...raster.frame import render

        lighting = self.lit.lighting(scans, report, self.options.threads)
        layers = render(lighting.placements, self.camera, replace(self.options, layers=True)).layers
        assert layers is not None
        gains = lighting.gain(range(len(lighting.placements)), PlanarCamera.of(self.camera), layers)
        scans.gains[self.viewport] = GainMap(self.camera, gains), self.lit.light.colour_table
