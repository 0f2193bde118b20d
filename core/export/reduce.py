"""Reduce the number of splats, by merging those whose merge shows least. Needs Numba.

The merges are the tree's: weighted moments, widened to hold the weight. But where the tree merges whole nodes, here
each splat chooses one partner among its neighbours in the tree's order, in rounds, which loses less.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ..checks import check_splats
from ..lod.moments import PART
from ..lod.partition import partition
from ..runtime.progress import Progress, no_progress
from ..runtime.threads import in_chunks
from ..splats import Floats, Splats, for_kernels, typical_size
from . import reduce_kernels as kernels

_BLOCK = 16384  # splats
_ROUND_SHARE = 0.35  # the share of splats, cheapest first, that may merge in one round
# Of a typical splat. A viewer's filter widens every splat by about this, which is all that lets a needle show.
_FILTER = 0.2
# A splat that shows as much as is usual for its size weighs about 1, and one that no view showed weighs this.
_UNSEEN = 0.05
_MOST_SHOWN, _SHOWN_POWER = 1e3, 1.3


class Reduction:
    """A reduction in progress, which can be asked for ever fewer splats.

    Given how much each splat shows, it keeps more of those that show most.
    """

    def __init__(self, splats: Splats, shown: Floats | None = None) -> None:
        positions, scales, rotations, opacities, sh = for_kernels(*splats.arrays)
        opacities, sh = opacities.reshape(-1, 1), sh.reshape(len(sh), -1)
        self._splats, self._count = splats, len(splats)
        self._unit = max(_FILTER * typical_size(splats), 1e-20)
        order, _ = partition(replace(splats, positions=positions, scales=scales), np.array([len(sh)], np.uint32), None)
        self._clusters = kernels.make_clusters(order, sh.shape[1])
        load = partial(kernels.load_splats, (positions, scales, rotations, opacities, sh), self._unit, self._clusters)
        in_chunks(lambda start, stop: load(np.empty(1, PART), start, stop), len(splats), _BLOCK)
        if shown is not None:
            weights = self._clusters.columns[kernels.WEIGHT, : len(splats)]
            usual = weights.clip(max=np.percentile(weights, 99)).sum(dtype=float) / max(shown.sum(dtype=float), 1e-30)
            weights *= _UNSEEN + (shown[order] * usual / weights).clip(max=_MOST_SHOWN) ** _SHOWN_POWER

    def to(self, count: int, progress: Progress = no_progress) -> Splats:
        """Merge until `count` splats are left, and return them. Those that were never merged are as they came."""
        before = self._count
        while self._count > count:
            progress((before - self._count) / (before - count))
            self._merge_round(self._count - count)
        slots = self._clusters.slots[: self._count]
        sh = self._clusters.sh[slots].reshape(len(slots), -1, 3)
        result = replace(self._splats[self._clusters.rows[slots]], sh=sh)
        store = partial(kernels.store_splats, self._clusters, self._unit, result.arrays[:-1])
        in_chunks(lambda start, stop: store(np.empty((3, 4)), start, stop), self._count, _BLOCK)
        return result

    def _merge_round(self, most: int) -> None:
        """Merge up to `most` of the cheapest pairs."""
        count = self._count
        choices = np.empty(count, np.int32)

        def choose(start: int, stop: int) -> None:
            padded = np.full(stop - start + kernels.PADDING, kernels.NO_PARTNER, np.int32)
            kernels.choose_partners(self._clusters.columns, np.float32(1 / self._unit), start, stop, padded)
            choices[start:stop] = padded[: stop - start]

        in_chunks(choose, count, _BLOCK)
        # In order of cost to about 3%, which lets a radix sort do it.
        queue = (choices >> 18).astype(np.uint16).argsort(kind="stable")[: int(_ROUND_SHARE * count) + 1]
        taken = np.zeros(count, np.int8)
        self._count = kernels.merge_pairs(self._clusters, 1 / self._unit, queue, choices, taken, most)


def reduce(splats: Splats, count: int, progress: Progress = no_progress) -> Splats:
    """Return exactly `count` splats, made by merging, unless there are no more than that already."""
    check_count(count)
    check_splats(splats)
    return splats if len(splats) <= count else Reduction(splats).to(count, progress)


def check_count(count: int) -> None:
    if count < 1 or count % 1:
        raise ValueError(f"count must be a whole number of one splat or more, not {count}")
