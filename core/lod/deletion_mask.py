"""The deletion mask: what a cleaning takes from each row of a forest, worked out once and kept with the forest.

A row's byte is the share of its weight that is deleted, from 0 to DELETED. An original splat has one or the other.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ..edit.centres import BLOCK, Centres
from ..edit.cleaning import erase, sizes_of
from ..edit.crops import spared
from ..edit.membership import held
from ..edit.regions import Step
from ..look import UNCLEANED, Cleaning, Erasure, Look
from ..runtime.jit import Array, inline, kernel
from ..runtime.simd import table_at
from ..runtime.threads import in_chunks
from .forest import Forest
from .layout import NODE, SPLAT, weight_of
from .unpack import unpack

DELETED = 255
DELETION_GAIN = 4.0  # a node's error grows by this many times for each whole of its weight that is deleted
_SPARE = 16  # rows, since `gather` reads four words


def surviving(forest: Forest, look: Look, rows: Array) -> Array:
    """Return which of these rows of the forest's splats are neither cropped nor cleaned away."""
    kept, mask = spared(look.crops, forest.tables.splats["centre"][rows]), deletion_mask(forest, look.cleaning)
    return kept if mask is None else kept & (mask[rows, 0] <= DELETED // 2)


def deletion_mask(forest: Forest, cleaning: Cleaning) -> Array | None:
    """Return the mask of a cleaning, as (rows, 1) bytes, or None if there is no cleaning."""
    if cleaning == UNCLEANED:
        return None
    with forest.masks.lock:
        return forest.masks.finished.use(cleaning, lambda: _make_mask(forest, cleaning))


def held_by(forest: Forest, region: str) -> Array:
    """Return which original splats lie in a region. One more step of it costs no more than its own shape."""
    with forest.masks.lock:
        before, _, last = region.rpartition("\n")
        if last == Step.INVERT:  # an inverse, which is often wanted along with its region
            held_by(forest, before)
        return forest.masks.partial.use(region, lambda: held(region, _centres(forest), forest.masks.partial))


def _centres(forest: Forest) -> Centres:
    originals, first = forest.originals, len(forest.tables.nodes)
    if forest.masks.boxes is None:
        forest.masks.boxes = np.empty((math.ceil(len(originals) / BLOCK), 2, 3), np.float32)
        _find_boxes(forest.locations, forest.masks.boxes)
    rows = range(first, first + len(originals))
    return Centres(originals["centre"], lambda some: unpack(forest, np.array(rows[some]))["colour"], forest.masks.boxes)


def _erased(forest: Forest, erasures: tuple[Erasure, ...]) -> Array:
    """Return which original splats are erased. A new stroke costs one pass, however many came before it."""
    known = forest.masks.partial
    done = next((count for count in range(len(erasures), 0, -1) if erasures[:count] in known), 0)
    erased = known.use(erasures[:done], lambda: np.zeros(len(forest.originals), np.bool_)).copy()
    for count in range(done + 1, len(erasures) + 1):
        erase(erasures[count - 1 : count], partial(held_by, forest), erased)
        if count >= len(erasures) - 1:  # the last may be a selection, which changes while the others stay
            known.use(erasures[:count], erased.copy)
    return erased


def _make_mask(forest: Forest, cleaning: Cleaning) -> Array:
    """Mask the original splats that are erased, faint or large, and then the nodes above them."""
    count, first = len(forest.tables.splats), len(forest.tables.nodes)
    mask, gone = np.zeros((count + _SPARE, 1), np.uint8), _erased(forest, cleaning.erasures)
    if cleaning.least_opacity or cleaning.largest_size < math.inf:
        limits = replace(cleaning, erasures=())
        gone |= forest.masks.partial.use(limits, lambda: _beyond_limits(forest, limits))
    np.multiply(gone.view(np.uint8), DELETED, out=mask[first:count, 0])
    if gone.all():
        mask[:first] = DELETED
    elif gone.any():
        _mask_nodes(forest.locations, mask[:, 0])
    return mask


def _beyond_limits(forest: Forest, cleaning: Cleaning) -> Array:
    """Return which original splats are too faint or too large."""
    beyond, first = np.empty(len(forest.originals), np.bool_), len(forest.tables.nodes)

    def test(start: int, stop: int) -> None:
        splats = unpack(forest, np.arange(first + start, first + stop))
        # The factor has the same length as the scales. Coarser levels are meant to be larger.
        beyond[start:stop] = ~cleaning.passes(splats["opacity"], sizes_of(splats["factor"]) / 2**forest.level)

    in_chunks(test, len(beyond), 2 * BLOCK)
    return beyond


@kernel
def _find_boxes(tables: Array, boxes: Array) -> None:
    """Find the least and the greatest centre in each block of original splats."""
    originals = table_at(tables[0], SPLAT)[tables[2, 1] :]
    for block, box in enumerate(boxes):
        low_x = low_y = low_z = np.float32(np.inf)
        high_x = high_y = high_z = np.float32(-np.inf)
        for splat in originals[block * BLOCK : (block + 1) * BLOCK]:
            x, y, z = splat.centre
            low_x, low_y, low_z = min(low_x, x), min(low_y, y), min(low_z, z)
            high_x, high_y, high_z = max(high_x, x), max(high_y, y), max(high_z, z)
        box[0, 0], box[0, 1], box[0, 2], box[1, 0], box[1, 1], box[1, 2] = low_x, low_y, low_z, high_x, high_y, high_z


@kernel
def _mask_nodes(tables: Array, mask: Array) -> None:
    """Give each node the share of its weight that is deleted.

    Children have later rows than their parent. Only a node with nothing left is DELETED.
    """
    splats, nodes = table_at(tables[0], SPLAT), table_at(tables[2], NODE)
    for row in range(len(nodes) - 1, -1, -1):
        first, stop = np.int64(nodes[row].first), np.int64(nodes[row].first + nodes[row].children)
        least, most = DELETED, 0
        for child in range(first, stop):
            least, most = min(least, mask[child]), max(most, mask[child])
        mask[row] = least if least == most else _mean_share(splats[first:stop], mask[first:stop])


@inline
def _mean_share(splats: Array, shares: Array) -> int:
    """Return the share that is deleted of some splats together, which are not all alike."""
    whole = deleted = 0.0
    for i in range(len(splats)):
        weight = weight_of(splats[i]) + 1e-60
        whole, deleted = whole + weight, deleted + weight * shares[i]
    return min(int(deleted / whole), DELETED - 1)
