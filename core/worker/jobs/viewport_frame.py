"""The job that draws a viewport's frame on the processor."""

import time
from dataclasses import dataclass, replace
from typing import cast

import splatlod

from ...camera import Camera
from ...options import Options
from ...splats import Floats
from ..loaded_scans import LoadedScans
from ..protocol import Placed, Report
from ..shared_arrays import SharedArray
from .base import Job


@dataclass(frozen=True)
class Drawn:
    """The figures of a frame that has been drawn."""

    drawn: int
    chosen: int | None
    pending: int
    seconds: float  # of drawing alone
    problems: tuple[str, ...]  # why each scan that is missing from the frame could not be read
    nbytes: int  # of all the scans that the worker holds


@dataclass(frozen=True)
class Draw(Job[Drawn]):
    """Rasterise a frame on the processor, and pack it for a screen."""

    placements: tuple[Placed, ...]
    camera: Camera
    options: Options
    out: SharedArray  # (H, W, 2), as `frame_texture` has them
    limit: SharedArray | None = None  # may share the memory of `out`
    viewport: int | None = None  # whose gain is applied

    def run(self, scans: LoadedScans, report: Report) -> Drawn:
        from ...raster.gpu.frame_texture import to_texels
        from ...raster.placement import placements_of

        placements, problems = scans.place(self.placements, report)
        placements = list(placements_of(placements))  # bending is not timed, as a smaller frame saves none of it
        start = time.perf_counter()
        limit = self.limit.array if self.limit else None
        frame = splatlod.render(placements, self.camera, replace(self.options, depth=True), limit=limit)
        if self.viewport in scans.gains:
            from ...colour.lookup import multiply_light

            gains, table = scans.gains[self.viewport]
            gain = gains.seen_from([self.camera], cast(Floats, frame.depth), self.options.threads)
            multiply_light(table, frame.rgba, gain, self.options.threads)
        to_texels(frame.rgba, cast(Floats, frame.depth), self.out.array, self.options.threads)
        return Drawn(frame.drawn, frame.chosen, frame.pending, time.perf_counter() - start, problems, scans.nbytes)
