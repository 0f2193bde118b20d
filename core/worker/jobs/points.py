"""The job that samples a scan as coloured points."""

from dataclasses import dataclass

import numpy as np

from ...edit.grade import graded_colours
from ...look import Look
from ...splats import Floats
from ..loaded_scans import LoadedScans
from ..protocol import Placed, Report, Source
from .base import Job

_FAINT = 0.2  # such splats are mostly haze


@dataclass(frozen=True)
class Sample(Job[tuple[Floats, Floats]]):
    """Return the positions and sRGB-encoded colours of up to about `count` splats, from all that shows of a scan."""

    source: Source
    count: int
    look: Look = Look()  # noqa: RUF009 (it is frozen)

    def run(self, scans: LoadedScans, report: Report) -> tuple[Floats, Floats]:
        from ...lod.deletion_mask import surviving
        from ...lod.unpack import unpack
        from ...raster.placement import placements_of

        scans.get(self.source, report)  # which raises what `place` would only note
        (placement,) = placements_of(scans.place([Placed(self.source, np.eye(4), self.look)], report)[0])
        forests = placement.scan.forests
        stride = sum(len(forest.originals) for forest in forests) // self.count + 1
        parts = []
        for forest in forests:
            rows = np.arange(len(forest.tables.nodes), len(forest.tables.splats), stride)
            parts.append(unpack(forest, rows[surviving(forest, placement.look, rows)]))
        splats = np.concatenate(parts)
        if len(splats):
            splats = splats[splats["opacity"] >= min(_FAINT, float(np.median(splats["opacity"])))]
        return splats["centre"].copy(), graded_colours(splats["colour"], self.look)
