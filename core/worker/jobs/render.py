"""The jobs of a final render. Unlike a viewport's, they fail if any scan cannot be read."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...colour.table import ColourTable
from ...offline import deep_image as layout
from ...offline.deep_image import DeepImage
from ...offline.render_border import RenderBorder
from ...offline.sheets.plan import SheetPlan, SheetSet
from ...offline.shot import Shot, SurfacePasses
from ...options import Options
from ...splats import Floats
from ..loaded_scans import LoadedScans
from ..protocol import Placed, Report
from ..shared_arrays import SharedArray
from .base import Job
from .light import Lit

if TYPE_CHECKING:
    from ...offline.sheets.glow import Glow
    from ...offline.sheets.shares import SharedOut


@dataclass(frozen=True)
class Picture:
    """Some scans in a shot."""

    placements: tuple[Placed, ...]
    shot: Shot
    options: Options
    lit: Lit | None = None  # None leaves the scans as captured

    def render(self, scans: LoadedScans, report: Report, *, layers: bool) -> tuple[DeepImage, Floats | None]:
        """Return the picture and its gain. It has layers, which are slow to draw, if they are asked for or lit."""
        from ...offline.accumulate import accumulate

        placements, is_lit = scans.place_all(self.placements, report), bool(self.lit and self.lit.light.changes_scans)
        options = replace(self.options, layers=layers or is_lit)
        deep = accumulate(placements, self.shot, options, lambda done, total: report(f"Blur {done}/{total}"))
        if not (self.lit and is_lit):
            return deep, None
        from ...light.gain_map import gain_of_shot

        lighting = self.lit.lighting(scans, report, self.options.threads)
        return deep, gain_of_shot(lighting, self.lit.shown, self.shot, deep.layers)

    def share_out(self, deep: DeepImage, plan: SheetPlan) -> "SharedOut":
        """Share the layers of what `render` has returned out among the sheets."""
        from ...offline.sheets.shares import SharedOut

        return SharedOut(deep, self.shot.middle.camera, plan, self.options.threads)


def _glow(deep: DeepImage, table: ColourTable | None) -> "Glow | None":
    """Return the light of a picture's sheets, from its colours as captured. Without a table they give off none."""
    from ...offline.sheets.glow import Glow

    return Glow(deep.rgba, table) if table else None


@dataclass(frozen=True)
class RenderShot(Job[list[SheetSet]]):
    """Fill `out` with some of the packed images that `offline.deep_image` lays out. It can make the sheets too."""

    picture: Picture
    out: SharedArray
    names: tuple[str, ...]  # of the images
    border: RenderBorder
    colour_table: ColourTable
    empty_depth: float
    passes: SurfacePasses
    plan: SheetPlan | None
    makes_sheets: bool

    def run(self, scans: LoadedScans, report: Report) -> list[SheetSet]:
        deep, gain = self.picture.render(scans, report, layers=bool({*self.names} - {*layout.FLAT}))
        glow = _glow(deep, self.colour_table if layout.GLOW in self.names else None)
        with self.border.filling(self.out.array) as frames:
            images = dict(zip(self.names, frames, strict=True))
            self._pack(deep, gain, glow, images)
            if not self.plan:
                return []
            shared = self.picture.share_out(deep, self.plan)
            shared.pack([images[name] for name in layout.SHEETS])
        return shared.sheet_sets(glow) if self.makes_sheets else []

    def _pack(self, deep: DeepImage, gain: Floats | None, glow: "Glow | None", images: dict[str, Floats]) -> None:
        """Fill all the images but the sheets'. The picture is left in the colour table's encoding."""
        from ...offline import deep_packing, passes, surface_passes

        shot, threads = self.picture.shot, self.picture.options.threads
        if layout.GAIN in images:
            images[layout.GAIN][..., :3] = 1 if gain is None else gain
        if layout.SURFACE in images:
            surface_passes.pack(deep, shot, self.passes, images, threads)
        if layout.COLOUR in images:
            passes.pack(deep, images)
        if glow:
            images[layout.GLOW][..., :3] = glow.at(np.arange(0.5, shot.size[0]), np.arange(0.5, shot.size[1])[:, None])
        deep_packing.encode(deep, self.colour_table, threads)
        deep_packing.pack(deep, self.empty_depth, images, threads)


@dataclass(frozen=True)
class MakeSheets(Job[list[SheetSet]]):
    """Return the sheets of a sharp picture."""

    picture: Picture
    plan: SheetPlan
    glows_by: ColourTable | None

    def run(self, scans: LoadedScans, report: Report) -> list[SheetSet]:
        deep, _ = self.picture.render(scans, report, layers=True)
        return self.picture.share_out(deep, self.plan).sheet_sets(_glow(deep, self.glows_by))


@dataclass(frozen=True)
class RenderEnvironment(Job[None]):
    """Fill `out` with two opaque images, bottom row first: the scans' light, and how much they hide."""

    picture: Picture
    colour_table: ColourTable
    out: SharedArray

    def run(self, scans: LoadedScans, report: Report) -> None:
        from ...colour.lookup import to_light
        from ...offline import passes

        deep, gain = self.picture.render(scans, report, layers=False)
        rgba = passes.flatten(deep)
        light, coverage = self.out.array[:, ::-1]
        light[..., :3] = to_light(self.colour_table, passes.unpremultiply(rgba)) * (1 if gain is None else gain)
        coverage[..., :3] = passes.cover_in_light(rgba[..., 3:])
        self.out.array[..., 3] = 1


@dataclass(frozen=True)
class ReplacePasses(Job[None]):
    """Copy a multilayer EXR, as `exr.copy_with` does."""

    source: Path
    path: Path
    view: str
    channels: dict[Path, list[str]]
    dropped: str

    def run(self, scans: LoadedScans, report: Report) -> None:
        from ...images import exr

        exr.copy_with(self.source, self.path, self.view, self.channels, self.dropped)
