"""A frame for a graphics card to fill: the splats once, and then their order for each view."""

import math
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from ..camera import Camera
from ..options import Options
from ..splats import Floats
from .jobs import Drawn, Job, Placed
from .memory import SharedArray

if TYPE_CHECKING:
    from ..lod.scan import Scan
    from .library import Library

WIDTH = 8192  # texels in a row of every texture
MOST_TEXELS = WIDTH * WIDTH  # of four floats each. A splat has at least four, so its number is exact in a float

_names: WeakKeyDictionary["Scan", str] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Ordered(Drawn):
    name: str  # of the texture of splats that the order refers to
    splats: SharedArray | None  # that texture, unless the caller holds it. `draw.unpack` describes its rows
    texels: int  # for each splat
    order: SharedArray  # far to near: each splat's row in its forest, and the number of its view
    views: Floats  # (views, 14, 4), as `_view_table` has them


@dataclass(frozen=True)
class Order(Job[Ordered | str]):
    """Answers with the reason if only the processor can draw this frame."""

    placements: tuple[Placed, ...]
    camera: Camera
    options: Options
    memory: Path  # the start of the names of the shared arrays
    held: frozenset[str]  # the textures of splats that the caller has

    def run(self, library: "Library") -> Ordered | str:
        from ..draw.frame import choose
        from ..draw.ordered import ordered
        from ..draw.unpack import floats_in_row
        from ..lod.stream import StreamedScan

        placements, problems = library.place(self.placements)
        scans = list(dict.fromkeys(placement.scan for placement in placements))
        if self.options.show_levels or any(isinstance(scan, StreamedScan) for scan in scans):
            return "it cannot show levels" if self.options.show_levels else "it cannot draw streamed scans"
        texels = floats_in_row(max((scan.degree for scan in scans), default=0)) // 4
        firsts, rows = _first_rows(scans)
        if rows * texels > MOST_TEXELS:
            return "the scans would take over 1 GB of its memory"
        name = " ".join(_names.setdefault(scan, os.urandom(8).hex()) for scan in scans)
        splats = None if name in self.held else self._splats(scans, rows, texels)
        start = time.perf_counter()
        cut = choose(placements, self.camera, self.options)
        found = ordered(cut.views, self.camera.size)
        order = self._texture("order", len(found), 2)
        order.array.reshape(-1, 2)[: len(found)] = found[::-1]
        figures = len(found), cut.chosen, 0, time.perf_counter() - start, problems, library.nbytes
        return Ordered(*figures, name, splats, texels, order, _view_table(cut.views, firsts))

    def _texture(self, name: str, texels: int, channels: int) -> SharedArray:
        shared = SharedArray(Path(f"{self.memory}-{name}"), (max(math.ceil(texels / WIDTH), 1), WIDTH, channels))
        shared.allocate()
        return shared

    def _splats(self, scans: list["Scan"], rows: int, texels: int) -> SharedArray:
        from ..draw.unpack import unpack

        shared = self._texture("splats", rows * texels, 4)
        table = shared.array.ravel()[: 4 * rows * texels].reshape(rows, 4 * texels)
        for forest in (forest for scan in scans for forest in scan.forests):
            own, table = np.split(table, [len(forest.tables.splats)])
            unpack(forest, np.arange(len(own)), own)
        return shared


def _first_rows(scans: list["Scan"]) -> tuple[dict[int, int], int]:
    """Of each forest in the texture, by the address of its splats; and how many rows they all have."""
    firsts, rows = {}, 0
    for forest in (forest for scan in scans for forest in scan.forests):
        firsts[forest.locations[0][0]] = rows
        rows += len(forest.tables.splats)
    return firsts, rows


def _view_table(views: Any, firsts: dict[int, int]) -> Floats:
    first = [firsts[address] for address in views["splats"][:, 0]]
    columns = [views["origin"], first, views["nodes"][:, 1]]
    names = "degree", "least_divisor", "opacity", "matrix", "gaze", "perspective", "centre", "near", "far"
    names += "dilation", "blur", "merged_gain", "cutoff", "slopes", "centres", "colour", "floor", "ceiling", "graded"  # type: ignore[assignment]
    columns += [*(views[name] for name in names), np.zeros(len(views))]
    flat = [np.reshape(column, (len(views), math.prod(np.shape(column)[1:]))) for column in columns]
    return np.hstack(flat, dtype=np.float32).reshape(len(views), 14, 4)
