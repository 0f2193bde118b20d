"""Which splats a viewport's graphics card holds, and the buffers that bring it up to date.

A splat is sent when it is first listed, so the card's memory follows the size of a frame and not that of a scan.
"""

import math
import os

import numpy as np

from ...runtime.jit import Array, kernel
from ...runtime.simd import locate, table_at
from ...runtime.threads import in_chunks
from ..frame import Cut
from ..view import VIEW
from .buffer_layout import GPU_VIEW, MOST_SPLATS, SPLAT_TEXELS, WIDTH

_ROOM = 3  # times as many splats as the first frame has. When those are used up, all begins again
_PLACE = np.dtype([("number", "i4")])  # a row's place in the texture, from 1; 0 if it has none
_COPIED = sorted(set(GPU_VIEW.names or ()).intersection(VIEW.names or ()))
_FULL = -1


def lines_for(count: int) -> int:
    """Return how many lines of a texture hold so many splats."""
    return math.ceil(count / WIDTH)


class Resident:
    """The contents of a texture of splats, which is filled line by line."""

    def __init__(self, cut: Cut, listed: int) -> None:
        """Plan an empty texture, with room for a frame that lists so many splats."""
        rows = {placed.forest.uid: len(placed.forest.tables.splats) for placed in cut.gathered.forests}
        self.lines = min(_ROOM * lines_for(min(listed, sum(rows.values()))) + 1, lines_for(MOST_SPLATS))
        self.texels, self.used = _texels_of(cut), 0
        self.version = ""  # names the contents
        self._places: dict[str, Array] = {}  # of each forest's rows

    def add(self, cut: Cut, slabs: list[Array], order: Array) -> Array | None:
        """Give each splat of the slabs a place, and write the `order` (n, 2).

        Returns the row and the view of those that are new, which take the next lines. If they do not fit it returns
        None, and this is of no more use.
        """
        if _texels_of(cut) > self.texels:
            return None
        first, places, written, count = self.used * WIDTH, self._tables(cut), 0, 0
        fresh = np.empty((min(len(order), self.lines * WIDTH - first), 2), np.int32)
        for slab in slabs:
            if (count := _place(cut.views, places, slab, order[written:], fresh, first, count)) == _FULL:
                return None
            written += len(slab)
        self.used, self.version = self.used + lines_for(count), os.urandom(8).hex()
        return fresh[:count]

    def _tables(self, cut: Cut) -> Array:
        """Return where each view's table of places is."""
        by_address = {}
        for _, forest, _ in cut.gathered.forests:
            if forest.uid not in self._places:
                self._places[forest.uid] = np.zeros(len(forest.tables.splats), _PLACE)
            by_address[forest.locations[0][0]] = locate(self._places[forest.uid])
        addresses = cut.views["splats"][:, 0].tolist()
        return np.array([by_address[address] for address in addresses], np.int64).reshape(-1, 3)


def _texels_of(cut: Cut) -> int:
    """Return how many texels a splat of this cut needs."""
    return SPLAT_TEXELS + int(cut.views["degree"].max(initial=0))


def write_splats(cut: Cut, fresh: Array, texture: Array, threads: int | None) -> None:
    """Copy the splats that `Resident.add` has returned into the lines of a texture."""
    out = texture.view(np.uint8).reshape(len(texture) * WIDTH, -1)
    in_chunks(lambda start, stop: _copy(cut.views, fresh[start:stop], out[start:stop]), len(fresh), 1 << 16, threads)


def view_texels(cut: Cut) -> Array:
    """Return the texture of a cut's views."""
    packed = np.zeros(len(cut.views), GPU_VIEW)
    packed[_COPIED], packed["reach"] = cut.views[_COPIED], cut.views["rule"][:, -2:]
    texels = packed.view(np.float32).reshape(-1, 4)
    return np.pad(texels, [(0, WIDTH - len(texels) % WIDTH), (0, 0)]).reshape(-1, WIDTH, 4)


@kernel
def _place(views: Array, places: Array, slab: Array, order: Array, fresh: Array, first: int, count: int) -> int:
    """Write a slab's order. New splats join the `count` in `fresh`, whose places start at `first`.

    Returns their new count, or _FULL.
    """
    for i in range(len(slab)):
        row, view = slab[i, 0], slab[i, 1]
        place = table_at(places[view], _PLACE)[row]
        if not place.number:
            if count == len(fresh):
                return _FULL
            fresh[count, 0], fresh[count, 1] = row, view
            count += 1
            place.number = first + count
        order[i, 0], order[i, 1] = place.number - 1, 2 * view + (row < views[view].nodes[1])
    return count


@kernel
def _copy(views: Array, fresh: Array, out: Array) -> None:
    """Copy each splat's bytes, and as many of its harmonics' as fit."""
    for i in range(len(fresh)):
        row, view = fresh[i, 0], views[fresh[i, 1]]
        splats, harmonics = table_at(view.splats, np.uint8), table_at(view.harmonics, np.uint8)
        size = splats.shape[1]
        for k in range(size):
            out[i, k] = splats[row, k]
        for k in range(min(harmonics.shape[1], out.shape[1] - size)):
            out[i, size + k] = harmonics[row, k]
