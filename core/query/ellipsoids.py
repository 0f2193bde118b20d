"""Ellipsoids and the boxes round them, in 64-bit floats, and the stack on which a tree is traversed."""

import numpy as np

from ..lod.forest import Forest
from ..lod.layout import NODE, SPLAT, unpack_geometry
from ..maths.matrices import Symmetric, Triple
from ..runtime.jit import Array, Record, inline
from ..runtime.simd import LANES, as_floats, lane_numbers, store, table_at, where

DEVIATIONS = 2.0
_THICKENING = 1e-4  # of the largest variance along an axis. It is added to each, so that a flat splat can be met
_OUTWARD = 1.001  # more than thickening and the rounding of a stored shape add to a deviation
WAITING = 1 << 14  # nodes. A tree's depth is bounded by the bits of its coordinates, and a level adds at most seven

# Where the tables are, a stack that holds the roots, how many they are, and the `rows` and `leaf` of `open_node`.
SearchSpace = tuple[Array, Array, int, Array, Array]
X, Y, Z, OPACITY, FACTOR = range(5)  # the rows of a leaf; the Cholesky factor has six


def search_space(forest: Forest) -> SearchSpace:
    """Allocate what a kernel needs to search a forest."""
    stack = np.empty(len(forest.roots) + WAITING, np.int32)
    stack[: len(forest.roots)] = forest.roots
    leaf = np.empty(LANES, np.int32), np.empty((FACTOR + 6, LANES), np.float32)
    return forest.locations, stack, len(forest.roots), *leaf


@inline
def half_side(node: Record, axis: int) -> float:
    """Return half a side of a box about the node's middle that holds all its ellipsoids."""
    return _extent(node, axis) + DEVIATIONS * _OUTWARD * _extent(node, 3)


@inline
def _extent(node: Record, number: int) -> float:
    """Decode one of a node's extents, rounded outwards."""
    return float(np.float64(as_floats(np.int64(node.extents[number]) << 16)) * (1 + 1e-6))


@inline
def open_node(space: SearchSpace, node: Record, waiting: int) -> tuple[int, int]:
    """Put a node's children on the stack, or if they are splats give each a column of `leaf`.

    Returns how many nodes now wait on the stack, and how many splats were read.
    """
    tables, stack, _, rows, leaf = space
    if node.first < len(table_at(tables[2], NODE)):
        for child in range(node.children):
            stack[waiting + child] = node.first + child
        return int(waiting + node.children), 0
    store(rows, 0, where(lane_numbers() < node.children, lane_numbers() + node.first, 0))
    centre, factor, unit, opacity = unpack_geometry(table_at(tables[0], SPLAT), rows, 0)
    for row, values in enumerate(centre):
        store(leaf[X + row], 0, values)
    store(leaf[OPACITY], 0, opacity)
    for row, values in enumerate(factor):
        store(leaf[FACTOR + row], 0, values * unit)
    return waiting, int(np.int64(node.children))


@inline
def centre_of(leaf: Array, column: int) -> Triple:
    return np.float64(leaf[X, column]), np.float64(leaf[Y, column]), np.float64(leaf[Z, column])


@inline
def covariance_of(leaf: Array, column: int) -> Symmetric:
    """Return the covariance of one of a leaf's splats, thickened a little."""
    f = leaf[FACTOR:, column]
    l00, l10, l11 = np.float64(f[0]), np.float64(f[1]), np.float64(f[2])
    l20, l21, l22 = np.float64(f[3]), np.float64(f[4]), np.float64(f[5])
    xx, yy, zz = l00 * l00, l10 * l10 + l11 * l11, l20 * l20 + l21 * l21 + l22 * l22
    thickening = _THICKENING * max(xx, yy, zz)
    return xx + thickening, l00 * l10, l00 * l20, yy + thickening, l10 * l20 + l11 * l21, zz + thickening
