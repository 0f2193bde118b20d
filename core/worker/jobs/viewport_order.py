"""The job that lists a viewport's splats in order of depth, for a graphics card to draw."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...camera import Camera
from ...options import Options
from ...raster.gpu.buffer_layout import MOST_SPLATS, WIDTH
from ...splats import Floats
from ..loaded_scans import LoadedScans
from ..protocol import Placed, Report
from ..shared_arrays import SharedArray
from .base import Job
from .viewport_frame import Drawn

_MARGIN = 1 / 8  # of the longer side. So much more is listed on every side, for a view that turns before the next order


@dataclass(frozen=True, eq=False)
class Ordered(Drawn):
    """The buffers of one frame, as `buffer_layout` describes them."""

    order: SharedArray
    views: Floats
    version: str  # names the texture of splats that the order refers to
    size: tuple[int, int]  # of that texture
    fresh: SharedArray | None  # the lines that the caller lacks
    first_line: int  # of those. At 0 the texture is a new one


@dataclass(frozen=True)
class Order(Job[Ordered | str]):
    """Return a frame's buffers, or the reason if only the processor can draw it."""

    placements: tuple[Placed, ...]
    camera: Camera
    options: Options
    memory: Path  # the start of the names of the shared arrays
    held: str | None = None  # the version of the caller's texture of splats

    def run(self, scans: LoadedScans, report: Report) -> Ordered | str:
        from ...raster.frame import select_cut
        from ...raster.gpu.draw_list import sorted_slabs
        from ...raster.gpu.resident import Resident, lines_for, view_texels, write_splats
        from ...raster.placement import placements_of

        placements, problems = scans.place(self.placements, report)
        start, threads = time.perf_counter(), self.options.threads
        margin = max(round(_MARGIN * max(self.camera.size)), 1)
        wide = _widened(self.camera, margin)
        cut = select_cut(placements_of(placements), wide, self.options, margin)
        slabs = sorted_slabs(cut.views, wide.size, threads)
        if (count := sum(map(len, slabs))) > MOST_SPLATS:
            return f"the view has over {MOST_SPLATS // 10**6} million splats"

        order = self._texture("order", (max(lines_for(count), 1), WIDTH, 2))
        entries, resident, fresh = order.array.reshape(-1, 2)[:count], scans.residents.pop(self.memory, None), None
        if resident and resident.version == self.held:
            fresh = resident.add(cut, slabs, entries)
        while not resident or fresh is None:
            resident = Resident(cut, count)
            fresh = resident.add(cut, slabs, entries)
        size, lines, splats = (WIDTH * resident.texels, resident.lines), lines_for(len(fresh)), None
        if lines:
            splats = self._texture("splats", (lines, size[0], 4))
            write_splats(cut, fresh, splats.array, threads)
        scans.residents[self.memory] = resident
        figures = count, cut.chosen, cut.gathered.pending, time.perf_counter() - start, problems, scans.nbytes
        return Ordered(*figures, order, view_texels(cut), resident.version, size, splats, resident.used - lines)

    def _texture(self, name: str, shape: tuple[int, ...]) -> SharedArray:
        return SharedArray(Path(f"{self.memory}-{name}"), shape).allocate()


def _widened(camera: Camera, margin: int) -> Camera:
    """Return a camera with so many more pixels on every side."""
    size, centre = np.add(camera.size, 2 * margin).tolist(), np.add(camera.centre, margin).tolist()
    return replace(camera, size=tuple(size), centre=tuple(centre))
