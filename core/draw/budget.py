"""One budget of splats for the whole scene.

Every placement starts as its root's merged splat. Nodes are opened largest on screen first, a bucket of sizes at a
time, and the opening stops at the first bucket that does not fit. What is left is a size, under which the tiles merge.
"""

import numpy as np

from .. import simd
from ..jit import Array, Record, inline, kernel
from ..lod.layout import MOST_CHILDREN, NODE
from ..simd import LANES, as_floats, as_ints, minimum, store
from .extents import measure
from .workspace import ROUND, SPARE

_BUCKETS = 2048  # 32 to an octave, from 2 ** -16 pixels
_LEAST = 127 - 16 << 5
_NONE = -1
_ENTRY = np.dtype([("next", "i4"), ("placement", "i4"), ("first", "u4"), ("children", "i4")])
_STATE = np.dtype(
    [
        ("heads", "i4", _BUCKETS),
        *[(name, "i4", MOST_CHILDREN * ROUND + SPARE) for name in ("opened", "buckets")],
        *[(name, "i8") for name in ("bucket", "entries", "chosen")],
    ]
)


def fit_budget(views: Array, size: tuple[int, int], budget: int) -> int:
    """Raise the views' `pixels` until the splats in the frame are no more than `budget`, and return how many they are.

    They are more only if the placements in the frame are, at one splat each.
    """
    if not len(views):
        return 0
    finest, capacity = float(views["pixels"][0]), min(budget, int(views["nodes"][:, 1].sum())) + len(views)
    while True:
        state, entries = np.zeros(1, _STATE), np.empty(capacity + MOST_CHILDREN * ROUND, _ENTRY)
        pixels, chosen = _open_nodes(views, float(size[0]), float(size[1]), finest, min(budget, 2**62), state, entries)
        if chosen != _NONE:
            views["pixels"] = pixels
            return chosen
        capacity *= 4


@kernel
def _open_nodes(
    views: Array, width: float, height: float, finest: float, budget: int, states: Array, entries: Array
) -> tuple[float, int]:
    state = states[0]
    state.heads[:], state.bucket = _NONE, _BUCKETS - 1
    for placement in range(len(views)):
        state.opened[0] = 0
        _admit(state, entries, views[placement], placement, 1, width, height)
    while state.bucket >= 0 and _top(state.bucket) > finest:
        before = state.chosen
        while state.heads[state.bucket] != _NONE:
            if state.entries + MOST_CHILDREN * ROUND > len(entries):
                return 0.0, _NONE
            placement, opened = _open_some(state, entries, views)
            _admit(state, entries, views[placement], placement, opened, width, height)
        if state.chosen > budget:
            return _top(state.bucket), before
        state.bucket -= 1
    return finest, state.chosen


@inline
def _top(bucket: int) -> float:
    """A little over the largest size in a bucket."""
    return float(1.0001 * as_floats(bucket + _LEAST + 1 << 18))


@inline
def _open_some(state: Record, entries: Array, views: Array) -> tuple[int, int]:
    """Open a few nodes of one placement from the current bucket. Returns it, and how many nodes are now in `opened`."""
    placement, opened = np.int64(entries[state.heads[state.bucket]].placement), 0
    for _ in range(ROUND):
        head = state.heads[state.bucket]
        if head == _NONE or entries[head].placement != placement:
            break
        entry = entries[head]
        state.heads[state.bucket] = entry.next
        state.chosen += entry.children - 1
        simd.store_run(state.opened, opened, entry.first, 1, 1, MOST_CHILDREN)
        opened += entry.children * (entry.first < views[placement].nodes[1])
    state.chosen -= opened  # `_admit` counts those that are in the frame
    return int(placement), opened


@inline
def _admit(
    state: Record, entries: Array, view: Record, placement: int, count: int, width: float, height: float
) -> None:
    """Count the opened nodes that are in the frame, and queue each by its size, but not above its parent."""
    view.pixels = _top(state.bucket)  # the tiles merge at this size or under, so they see no more than this does
    simd.pad(state.opened, count)
    for at in range(0, count, LANES):
        extent = measure(view, state.opened, at, np.float32(0), np.float32(0))
        room = minimum(minimum(extent.right, width - extent.left), minimum(extent.bottom, height - extent.top))
        bucket = simd.clamp((as_ints(extent.size) >> 18) - _LEAST, 0, state.bucket)
        store(state.buckets, at, simd.where(minimum(room, extent.validity) >= 0.0, bucket, _NONE))
    for i in range(count):
        bucket, node, entry = state.buckets[i], simd.table_at(view.nodes, NODE)[state.opened[i]], entries[state.entries]
        if bucket != _NONE:
            entry.next, entry.placement, entry.first, entry.children = (
                state.heads[bucket],
                placement,
                node.first,
                node.children,
            )
            state.heads[bucket] = state.entries
            state.entries += 1
            state.chosen += 1
