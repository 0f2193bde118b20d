"""Each node's merged splat and bounds, from the leaves up."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..runtime.jit import Array, Record, inline, kernel
from ..runtime.simd import prefetch
from ..runtime.threads import in_chunks
from ..splats import Splats
from . import moments
from .layout import (
    MERGED_OPACITY,
    MOST_CHILDREN,
    NODE,
    SPLAT,
    Tables,
    harmonic_bytes,
    pack_extent,
    pack_harmonics,
    pack_splat,
)
from .partition import Tier

_AHEAD = 16  # splats between asking memory for one and using it


class _Gaussians(NamedTuple):
    """The moments and harmonics of some splats or nodes, before they are encoded."""

    moments: Array
    sh: Array  # (parts, 3 * coefficients)


# A tier, its first row, where each node's children start in the tier below, and the Gaussians of that and of this.
_Step = tuple[Tier, int, Array, _Gaussians, _Gaussians]


def merge(splats: Splats, degree: int, order: Array, tiers: list[Tier], threads: int | None) -> Tables:
    """Return the tables of the tree that `partition` has laid out."""
    nodes = sum(len(tier.counts) for tier in tiers)
    rows, coefficients = nodes + len(splats), (degree + 1) ** 2
    # `gather` reads four words at a time, so one spare row keeps the last one's read inside the table.
    harmonics = np.zeros((rows + 1, harmonic_bytes(degree)), np.uint8)
    tables = Tables(np.empty(rows, SPLAT), harmonics, np.empty(nodes, NODE))
    sh = splats.sh.reshape(len(splats), 3 * splats.sh.shape[1])
    source = splats.positions, splats.scales, splats.rotations, splats.opacities.reshape(-1, 1), sh

    def gaussians(count: int) -> _Gaussians:
        return _Gaussians(np.empty(count, moments.PART), np.empty((count, 3 * coefficients), np.float32))

    def task(step: _Step, start: int, stop: int) -> None:
        _merge_nodes(source, order, step, gaussians(MOST_CHILDREN), tables, start, stop)

    below = gaussians(0)
    for tier in reversed(tiers):
        count = len(tier.counts)
        nodes, merged = nodes - count, gaussians(count)
        firsts = np.cumsum(tier.children, dtype=np.int64) - tier.children
        in_chunks(partial(task, (tier, nodes, firsts, below, merged)), count, 1024, threads)
        below = merged
    return tables


@kernel
def _merge_nodes(
    source: tuple[Array, ...], order: Array, step: _Step, leaf: _Gaussians, tables: Tables, start: int, stop: int
) -> None:
    """Merge nodes `start` to `stop` of a tier, from those below it or from their own splats. `leaf` is scratch."""
    (starts, counts, children), first_node, firsts, below, merged = step
    for i in range(start, stop):
        if children[i]:
            parts, first, count, first_row = below, firsts[i], children[i], first_node + len(starts) + firsts[i]
        else:
            parts, first, count, first_row = leaf, 0, counts[i], len(tables.nodes) + starts[i]
            for j in range(count):
                for table in source:
                    prefetch(table, order[min(starts[i] + j + _AHEAD, len(order) - 1)])
                moments.take_splat(source, order[starts[i] + j], leaf.moments[j], leaf.sh[j])
            for j in range(count):
                _pack(tables, first_row + j, leaf.moments[j], leaf.sh[j], 1.0, source[3][order[starts[i] + j], 0])
        node, row = merged.moments[i], first_node + i
        moments.combine(parts.moments[first : first + count], parts.sh[first : first + count], node, merged.sh[i])
        coverage = node.weight / moments.area(node.covariance)
        growth, opacity = moments.growth_and_opacity(node, coverage)
        _pack(tables, row, node, merged.sh[i], growth, opacity / MERGED_OPACITY)
        entry = tables.nodes[row]
        entry.first, entry.children = first_row, count
        entry["size"] = node["size"] = moments.size(node, merged.sh[i], coverage, growth, count)
        bound(entry, node)


@inline
def _pack(tables: Tables, row: int, part: Record, sh: Array, growth: float, opacity: float) -> None:
    """Encode a Gaussian into a row of the splats and of the harmonics."""
    pack_splat(tables.splats[row], part["mean"], part.covariance, growth, opacity, sh)
    if len(sh) > 3:
        pack_harmonics(tables.harmonics[row], sh)


@inline
def bound(entry: Record, node: Record) -> None:
    """Encode a node's box, largest deviation and count."""
    entry.extents[3], entry["count"] = pack_extent(node.deviation), min(node["count"], 65535)
    for i in range(3):
        entry.middle[i] = 0.5 * node.low[i] + 0.5 * node.high[i]
        entry.extents[i] = pack_extent(max(node.high[i] - entry.middle[i], entry.middle[i] - node.low[i]))
