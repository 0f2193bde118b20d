"""The jobs of a final render. Unlike a viewport's, they fail if any scan cannot be read."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...offline.deep_image import DeepImage, Plane
from ...offline.render_border import RenderBorder
from ...offline.shot import Shot
from ...options import Options
from ...splats import Floats
from ..loaded_scans import LoadedScans
from ..protocol import Placed, Report
from ..shared_arrays import SharedArray
from .base import Job
from .light import Lit


@dataclass(frozen=True)
class _ShotJob(Job[None]):
    """A job that renders a shot into shared images."""

    placements: tuple[Placed, ...]
    shot: Shot
    options: Options
    out: SharedArray
    lit: Lit | None  # None leaves the scans as captured

    def _accumulate(self, scans: LoadedScans, report: Report) -> tuple[DeepImage, Floats | None]:
        """Return the picture and its gain."""
        from ...offline.accumulate import accumulate

        placements = scans.place_all(self.placements, report)
        deep = accumulate(placements, self.shot, self.options, lambda done, total: report(f"Blur {done}/{total}"))
        if not (self.lit and self.lit.light.changes_scans):
            return deep, None
        from ...light.gain_map import gain_of_shot

        lighting = self.lit.lighting(scans, report, self.options.threads)
        return deep, gain_of_shot(lighting, self.lit.shown, self.shot, deep.layers)


@dataclass(frozen=True)
class RenderShot(_ShotJob):
    """Fill `out` with the packed images that `offline.deep_image` lays out."""

    border: RenderBorder
    empty_depth: float

    def run(self, scans: LoadedScans, report: Report) -> None:
        from ...offline.deep_packing import pack

        pack(*self._accumulate(scans, report), self.border, self.empty_depth, self.out.array, self.options.threads)


class RenderEnvironment(_ShotJob):
    """Fill `out` with two opaque images, bottom row first: the scans' straight colour, and how much they hide."""

    def run(self, scans: LoadedScans, report: Report) -> None:
        from ...light.colour_table import multiply_light
        from ...offline import passes

        deep, gain = self._accumulate(scans, report)
        rgba = passes.flatten(deep)
        if self.lit and gain is not None:
            multiply_light(self.lit.light.colour_table, rgba, gain, self.options.threads)
        colour, coverage = self.out.array[:, ::-1]
        colour[..., :3] = passes.unpremultiply(rgba).clip(0, 1)
        # A world is mixed in linear light, where the few per cent that a scanned wall lets through would glare.
        coverage[..., :3] = 1 - np.square(1 - rgba[..., 3:])
        self.out.array[..., 3] = 1


@dataclass(frozen=True)
class AddPasses(Job[None]):
    """Copy a multilayer EXR, with planes that `RenderShot` left in shared arrays."""

    source: Path
    path: Path
    channels: dict[str, tuple[SharedArray, Plane]]  # by their names in the file

    def run(self, scans: LoadedScans, report: Report) -> None:
        from ...offline import exr

        planes = {name: out.array[image, ::-1, :, channel] for name, (out, (image, channel)) in self.channels.items()}
        exr.copy_with(self.source, self.path, planes)
