"""Bend a forest. Its trees keep their shape: each row is bent by itself, and then the nodes are bounded again."""

import math

import numpy as np

from ..edit.bend_field import OPACITY, SIZE, TINT, Field, field_of, harmonic_turns, sample
from ..edit.bending import GONE
from ..look import Bend
from ..maths.matrices import gram_matrix, largest_eigenvalue
from ..maths.vectors import dot, plus, scaled
from ..runtime.jit import Array, Record, inline, kernel
from ..runtime.memory import check_free
from ..runtime.simd import LANES, table_at
from ..runtime.threads import in_chunks
from ..splats import SH_DC
from .deletion_mask import DELETED, DELETION_GAIN
from .forest import Forest
from .layout import NODE, Tables, pack_harmonics, pack_splat, unpack_bands
from .merge import bound
from .unpack import unpack

_BLOCK = 16384  # rows
_NODE = np.dtype([("low", "f4", 3), ("high", "f4", 3), ("deviation", "f4"), ("count", "f4")])  # for `bound`


def bent_forest(forest: Forest, bend: Bend, mask: Array | None) -> Forest:
    """Return a bent forest. What a deletion mask takes from it has no opacity."""
    check_free(forest.nbytes)
    tables, count = Tables(*(np.empty(table.shape, table.dtype) for table in forest.tables)), len(forest.tables.splats)
    field, turns, locations = field_of(bend), harmonic_turns(bend, forest.degree), np.array(forest.locations)
    deleted, sizes = np.zeros(count, np.uint8) if mask is None else mask[:, 0], np.empty((count, 2), np.float32)

    def work(start: int, stop: int) -> None:
        scratch = np.empty((4, LANES), np.float32), np.empty(6), np.empty((2, 3 * turns.shape[1]), np.float32)
        rows = unpack(forest, np.arange(start, stop))
        _bend_rows(field, turns, rows, locations, deleted, start, scratch, tables, sizes)

    in_chunks(work, count, _BLOCK)
    _bound_nodes(locations, deleted, sizes, np.empty(len(tables.nodes), _NODE), tables)
    return Forest(tables, forest.roots, forest.level)


@kernel
def _bend_rows(
    field: Field,
    turns: Array,
    rows: Array,
    locations: Array,
    deleted: Array,
    first: int,
    scratch: tuple[Array, Array, Array],
    tables: Tables,
    sizes: Array,
) -> None:
    """Bend FLOAT_ROWs into the tables from row `first`. `sizes` gets each one's deviation, and a node's growth."""
    (sampled, covariance, (before, sh)), harmonics = scratch, table_at(locations[1], np.uint8)
    values = sampled[3]
    for row, splat in enumerate(rows, first):
        turn = turns[sample(field, splat.centre, sampled)]
        _stretch(splat.factor, sampled, covariance)
        for channel in range(3):
            sh[channel] = (splat.colour[channel] * values[TINT + channel] - 0.5) / SH_DC
        shown = min(values[OPACITY], 1.0) * (1 - deleted[row] / DELETED) * (values[SIZE] >= GONE)
        pack_splat(tables.splats[row], values, covariance, values[SIZE] ** 2, splat.opacity * shown, sh)
        sizes[row, 0] = values[SIZE] * math.sqrt(largest_eigenvalue(covariance))
        if row < len(tables.nodes):
            sizes[row, 1] = max(values[SIZE], 1.0) * math.sqrt(largest_eigenvalue(gram_matrix(sampled)))
        if len(sh) > 3:
            unpack_bands(harmonics[row], before)
            _turn(turn, before, values[TINT:], sh)
            pack_harmonics(tables.harmonics[row], sh)


@inline
def _stretch(f: Array, slopes: Array, covariance: Array) -> None:
    """Write the covariance of a Cholesky factor, after a Jacobian whose columns are the rows of `slopes`."""
    a = plus(plus(scaled(slopes[0], f[0]), slopes[1], f[1]), slopes[2], f[3])
    b, c = plus(scaled(slopes[1], f[2]), slopes[2], f[4]), scaled(slopes[2], f[5])
    x, y, z = (a[0], b[0], c[0]), (a[1], b[1], c[1]), (a[2], b[2], c[2])
    for entry, product in enumerate((_dot(x, x), _dot(x, y), _dot(x, z), _dot(y, y), _dot(y, z), _dot(z, z))):
        covariance[entry] = product


@inline
def _dot(a: tuple[float, float, float], b: tuple[float, float, float]) -> float:
    """Return a dot product in 64 bits, without which a thin splat's covariance could be less than flat."""
    return dot(scaled(a, 1.0), b)


@inline
def _turn(turn: Array, before: Array, tint: Array, sh: Array) -> None:
    """Turn and tint the bands above the first."""
    for band in range(1, 4):
        first, stop = np.uint64(band * band), np.uint64((band + 1) ** 2)
        for i in range(first, stop if stop <= len(turn) else first):
            red = green = blue = np.float32(0)
            for j in range(first, stop):
                weight, at = turn[i, j], np.uint64(3) * j
                red, green = red + weight * before[at], green + weight * before[at + np.uint64(1)]
                blue += weight * before[at + np.uint64(2)]
            at = np.uint64(3) * i
            sh[at], sh[at + np.uint64(1)], sh[at + np.uint64(2)] = red * tint[0], green * tint[1], blue * tint[2]


@kernel
def _bound_nodes(locations: Array, deleted: Array, sizes: Array, parts: Array, tables: Tables) -> None:
    """Give each node its bounds and its size, from the leaves up. `parts` is scratch."""
    before, nodes = table_at(locations[2], NODE), tables.nodes
    for row in range(len(nodes) - 1, -1, -1):
        old, node, part, centre = before[row], nodes[row], parts[row], tables.splats[row].centre
        node.first, node.children, part["count"], part.deviation = old.first, old.children, old["count"], 0
        size = old["size"] * sizes[row, 1] * (1 + deleted[row] * (DELETION_GAIN / DELETED))
        for axis in range(3):
            part.low[axis] = part.high[axis] = centre[axis]
        for child in range(old.first, old.first + old.children):
            if child < len(nodes):
                _include(part, parts[child].low, parts[child].high, parts[child].deviation)
                size = max(size, nodes[child]["size"])
            else:
                _include(part, tables.splats[child].centre, tables.splats[child].centre, sizes[child, 0])
        node["size"] = 0 if deleted[row] == DELETED else min(size, 1e15)
        bound(node, part)


@inline
def _include(part: Record, low: Array, high: Array, deviation: float) -> None:
    part.deviation = max(part.deviation, deviation)
    for axis in range(3):
        part.low[axis], part.high[axis] = min(part.low[axis], low[axis]), max(part.high[axis], high[axis])
