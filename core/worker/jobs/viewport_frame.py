"""The jobs that draw a viewport's frame: on the processor, or as buffers for a graphics card to rasterise."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np
import splatlod
from numpy.typing import NDArray

from ...camera import Camera
from ...options import Options
from ...raster.gpu.buffer_layout import WIDTH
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

        placements, problems = scans.place(self.placements, report)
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


@dataclass(frozen=True, eq=False)
class GpuFrame(Drawn):
    """The buffers of one frame, as `buffer_layout` describes them."""

    name: str  # of the texture of splats that the order refers to
    forests: dict[str, int]  # what that should hold, each with its lines
    fresh: SharedArray | None  # the lines of those that the caller lacks, which come first
    order: SharedArray
    views: NDArray[np.void]


@dataclass(frozen=True)
class DrawOnGpu(Job[GpuFrame | str]):
    """Return a frame's buffers, or the reason if only the processor can draw it.

    Each forest's splats are sent once, and after that only their order.
    """

    placements: tuple[Placed, ...]
    camera: Camera
    options: Options
    memory: Path  # the start of the names of the shared arrays
    held: Mapping[str, frozenset[str]]  # the caller's textures of splats, each with its forests

    def run(self, scans: LoadedScans, report: Report) -> GpuFrame | str:
        from ...raster.frame import select_cut
        from ...raster.gpu import buffers, draw_list

        if self.options.show_levels:
            return "it cannot show levels"
        placements, problems = scans.place(self.placements, report)
        start = time.perf_counter()
        shown = dict.fromkeys(placement.scan for placement in placements)
        name = " ".join(scan.uid for scan in shown)
        held = self.held.get(name, frozenset())
        cut = select_cut(placements, self.camera, self.options, thinned=True)
        if (forests := buffers.forests_to_hold(cut.gathered, shown, held)) is None:
            return "the scans would take over 1 GB of its memory"

        slabs = draw_list.sorted_slabs(cut.views, self.camera.size, self.options.threads)
        count = sum(map(len, slabs))
        order = self._texture("order", math.ceil(count / WIDTH), 2)
        buffers.write_order(slabs, order.array, self.options.threads)
        figures = count, cut.chosen, cut.gathered.pending, time.perf_counter() - start, problems, scans.nbytes

        splats = None
        if fresh := [forest for forest in forests if forest.uid not in held]:
            splats = self._texture("splats", sum(map(buffers.lines_of, fresh)), 4)
            buffers.write_splats(fresh, splats.array, self.options.threads)
        lines = {forest.uid: buffers.lines_of(forest) for forest in forests}
        return GpuFrame(*figures, name, lines, splats, order, buffers.pack_views(cut.views, forests))

    def _texture(self, name: str, lines: int, channels: int) -> SharedArray:
        shared = SharedArray(Path(f"{self.memory}-{name}"), (max(lines, 1), WIDTH, channels))
        shared.allocate()
        return shared
