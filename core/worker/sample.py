"""A scan as coloured points."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..splats import Floats
from .jobs import Job, Source

if TYPE_CHECKING:
    from .library import Library

_FAINT = 0.2  # such splats are mostly haze


@dataclass(frozen=True)
class Sample(Job[tuple[Floats, Floats]]):
    """The positions and sRGB-encoded colours of up to about `count` splats, from all parts of a scan."""

    source: Source
    count: int

    def run(self, library: "Library") -> tuple[Floats, Floats]:
        from ..draw.unpack import floats_in_row, unpack

        forests, parts = library.scan(self.source, library.reader()).forests, []
        stride = sum(len(forest.originals) for forest in forests) // self.count + 1
        for forest in forests:
            rows = np.arange(len(forest.tables.nodes), len(forest.tables.splats), stride)
            parts.append(np.empty((len(rows), floats_in_row(0)), np.float32))
            unpack(forest, rows, parts[-1])
        splats = np.concatenate(parts)
        splats = splats[splats[:, 3] >= min(_FAINT, float(np.median(splats[:, 3])))]
        return splats[:, :3].copy(), splats[:, 12:15].clip(0, 1)
