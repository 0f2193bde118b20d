"""Bend a forest. Its trees keep their shape: each row is bent by itself, and then the nodes are bounded again."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ..edit.bend_field import OPACITY, SIZE, TINT, Field, field_of, harmonic_turns, sample
from ..edit.bending import GONE
from ..look import Bend
from ..maths.matrices import gram_matrix, largest_eigenvalue
from ..maths.vectors import dot, plus, put, scaled
from ..runtime.jit import Array, Record, inline, kernel
from ..runtime.memory import check_free
from ..runtime.simd import LANES, load, spread, store, table_at
from ..runtime.threads import in_chunks
from ..splats import SH_DC
from .deletion_mask import DELETED, DELETION_GAIN
from .forest import Forest
from .layout import NODE, Tables, pack_harmonics, pack_splat, unpack_bands
from .merge import bound
from .unpack import unpack

_BLOCK = 16384  # rows
_COLUMN = 16  # floats, for the coefficients of a turn
# What bending a row leaves for the later steps. `point` is the bend's nearest, and only a node has a `growth`.
_ROW = np.dtype([("deviation", "f4"), ("growth", "f4"), ("tint", "f4", 3), ("point", "i4")])
_NODE = np.dtype([("low", "f4", 3), ("high", "f4", 3), ("deviation", "f4"), ("count", "f4")])  # for `bound`


def bent_forest(forest: Forest, bend: Bend, mask: Array | None) -> Forest:
    """Return a bent forest. What a deletion mask takes from it has no opacity."""
    check_free(forest.nbytes)
    tables, count = Tables(*(np.empty(table.shape, table.dtype) for table in forest.tables)), len(forest.tables.splats)
    field, locations, degree = field_of(bend), forest.locations, forest.degree
    deleted, notes = np.zeros(count, np.uint8) if mask is None else mask[:, 0], np.empty(count, _ROW)

    def move(start: int, stop: int) -> None:
        scratch = np.empty((4, LANES), np.float32), np.empty(6)
        _bend_rows(field, unpack(forest, np.arange(start, stop)), deleted, start, scratch, tables, notes)

    def turn(start: int, stop: int) -> None:
        scratch = np.empty((2, 3 * (degree + 1) ** 2), np.float32), np.empty((3, _COLUMN), np.float32)
        _turn_rows(_turns_by_column(bend, degree), notes[start:stop], locations, start, scratch, tables.harmonics)

    _beside(lambda: _turns_by_column(bend, degree), move, count)
    parts = np.empty(len(tables.nodes), _NODE)
    _beside(lambda: _bound_nodes(locations, deleted, notes, parts, tables), turn, count if degree else 0)
    return Forest(tables, forest.roots, forest.level)


def _beside(serial: Callable[[], object], task: Callable[[int, int], None], count: int) -> None:
    """Do some work that cannot be shared on one thread, while the others begin on blocks of rows."""
    in_chunks(lambda start, stop: task(start - _BLOCK, stop - _BLOCK) if start else serial(), _BLOCK + count, _BLOCK)


@lru_cache(2)
def _turns_by_column(bend: Bend, degree: int) -> Array:
    """Return `harmonic_turns` without coefficient 0, as columns that fill whole vectors."""
    turns = harmonic_turns(bend, degree)[:, 1:, 1:].swapaxes(1, 2)
    return np.pad(turns, [(0, 0), (0, 0), (0, -turns.shape[2] % LANES)])


@kernel
def _bend_rows(
    field: Field,
    rows: Array,
    deleted: Array,
    first: int,
    scratch: tuple[Array, Array],
    tables: Tables,
    notes: Array,
) -> None:
    """Bend FLOAT_ROWs into the table of splats from row `first`, and write a _ROW for each."""
    sampled, covariance = scratch
    values, sh = sampled[3], sampled[0, SIZE:]  # the slopes of its other channels are not needed
    for row, splat in enumerate(rows, first):
        note = notes[row]
        note.point = sample(field, splat.centre, sampled)
        _stretch(splat.factor, sampled, covariance)
        for channel in range(3):
            sh[channel] = (splat.colour[channel] * values[TINT + channel] - 0.5) * (1 / SH_DC)
            note.tint[channel] = values[TINT + channel]
        size = values[SIZE]
        shown = min(values[OPACITY], 1.0) * (DELETED - deleted[row]) * (1 / DELETED) * (size >= GONE)
        pack_splat(tables.splats[row], values, covariance, size * size, splat.opacity * shown, sh)
        note.deviation = size * np.sqrt(np.float32(covariance[0] + covariance[3] + covariance[5]))
        if row < len(tables.nodes):
            note.growth = max(size, 1.0) * math.sqrt(largest_eigenvalue(gram_matrix(sampled)))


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


@kernel
def _turn_rows(
    turns: Array, notes: Array, locations: Array, first: int, scratch: tuple[Array, Array], out: Array
) -> None:
    """Turn and tint the harmonics of the rows that `_bend_rows` has done."""
    ((before, sh), turned), harmonics = scratch, table_at(locations[1], np.uint8)
    for i, note in enumerate(notes):
        columns = turns[note.point]
        unpack_bands(harmonics[first + i], before)
        for at in range(0, len(columns), LANES):
            red = green = blue = spread(0.0)
            for j in range(len(columns)):
                column, k = load(columns[j], at), np.uint64(3 * j + 3)
                red, green = red + column * before[k], green + column * before[k + np.uint64(1)]
                blue += column * before[k + np.uint64(2)]
            for channel, sums in enumerate((red, green, blue)):
                store(turned[channel], at, sums * note.tint[channel])
        for j in range(len(columns)):
            put(sh, 3 * j + 3, (turned[0, j], turned[1, j], turned[2, j]))
        pack_harmonics(out[first + i], sh)


@kernel
def _bound_nodes(locations: Array, deleted: Array, notes: Array, parts: Array, tables: Tables) -> None:
    """Give each node its bounds and its size, from the leaves up. `parts` is scratch."""
    before, nodes = table_at(locations[2], NODE), tables.nodes
    for row in range(len(nodes) - 1, -1, -1):
        old, node, part, centre = before[row], nodes[row], parts[row], tables.splats[row].centre
        node.first, node.children, part["count"], part.deviation = old.first, old.children, old["count"], 0
        size = old["size"] * notes[row].growth * (1 + deleted[row] * (DELETION_GAIN / DELETED))
        for axis in range(3):
            part.low[axis] = part.high[axis] = centre[axis]
        for child in range(old.first, old.first + old.children):
            if child < len(nodes):
                _include(part, parts[child].low, parts[child].high, parts[child].deviation)
                size = max(size, nodes[child]["size"])
            else:
                _include(part, tables.splats[child].centre, tables.splats[child].centre, notes[child].deviation)
        node["size"] = 0 if deleted[row] == DELETED else min(size, 1e15)
        bound(node, part)


@inline
def _include(part: Record, low: Array, high: Array, deviation: float) -> None:
    part.deviation = max(part.deviation, deviation)
    for axis in range(3):
        part.low[axis], part.high[axis] = min(part.low[axis], low[axis]), max(part.high[axis], high[axis])
