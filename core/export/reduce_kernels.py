"""The kernels of `reduce`.

A cluster is one or more splats, as their moments. Its covariance includes the viewer's filter, which is its unit.
"""

import math
from typing import NamedTuple

import numpy as np

from ..lod.moments import area, take_splat
from ..runtime.jit import Array, inline, kernel
from ..runtime.simd import as_ints, clamp, lane_numbers, load, log2, maximum, minimum, prefetch, store, where
from ..runtime.simd.lanes import LANES, Lanes
from ..splats import SH_DC

_WINDOW = 16  # clusters to each side among which a partner is chosen
PADDING = _WINDOW + LANES
_PARTNER_BITS = 63  # of a choice's bits: twice the places to the partner, plus one if that comes before
NO_PARTNER = 0x7F800000  # the choice of a cluster that has no partner
# Chosen on three captures, for the least error at frames 320 to 1920 pixels wide.
_SHAPE_COST = 0.02  # in squared colour, for each doubling of the squared area
_WIDENING, _MOST_LAYERS = 0.5, 3.0  # an area grows by this power of its layers of weight
_FARTHEST = 1e8  # units, so that fourth powers fit a float32

# A cluster's cover is its opacity times its area. Its weight is the same, unless that is known to show more or less.
WEIGHT, _MEAN, _COVARIANCE, _COLOUR, _COVER, _LOG_AREA, _COLUMNS = 0, 1, 4, 10, 13, 14, 15

Tables = tuple[Array, ...]  # positions, scales, rotations, opacities and, in a source, harmonics


class Clusters(NamedTuple):
    """All the clusters, in the order of the tree."""

    columns: Array  # (_COLUMNS, clusters), packed to the front after each round
    slots: Array  # likewise: each cluster's index in the next three
    rows: Array  # of the source
    merged: Array  # whether it is more than one splat
    sh: Array


def make_clusters(order: Array, coefficients: int) -> Clusters:
    """Allocate one cluster for each splat, in this order."""
    count = len(order)
    columns = np.zeros((_COLUMNS, count + PADDING), np.float32)
    sh = np.empty((count, coefficients), np.float32)
    return Clusters(columns, np.arange(count, dtype=np.uint32), order, np.zeros(count, np.bool_), sh)


@kernel
def load_splats(source: Tables, unit: float, clusters: Clusters, scratch: Array, start: int, stop: int) -> None:
    """Set clusters `start` to `stop` to the moments of their splats."""
    moments, columns = scratch[0], clusters.columns
    for i in range(start, stop):
        for table in source:
            prefetch(table, clusters.rows[min(i + _WINDOW, stop - 1)])
        take_splat(source, clusters.rows[i], moments, clusters.sh[i])
        covariance = moments.covariance
        shrink = 1 / max(unit, moments.radius / _FARTHEST) ** 2
        for k in range(6):
            columns[_COVARIANCE + k, i] = covariance[k] = covariance[k] * shrink + (k == 0 or k == 3 or k == 5)
        for k in range(3):
            columns[_MEAN + k, i], columns[_COLOUR + k, i] = moments["mean"][k], SH_DC * clusters.sh[i, k]
        opacity = max(source[3][clusters.rows[i], 0], 1e-9)
        columns[WEIGHT, i] = columns[_COVER, i] = opacity * max(area(covariance), 1.0)


@kernel
def choose_partners(columns: Array, per_unit: np.float32, start: int, stop: int, choices: Array) -> None:
    """Choose the cheapest partner of each cluster from `start`.

    A choice is the bits of its cost as a float, the lowest of which are replaced by where that partner is.
    """
    for at in range(start, stop, LANES):
        store(columns[_LOG_AREA], at, _log_area(_covariance(columns, at)))
    for at in range(0, stop - start, LANES):
        for step in range(1, _WINDOW + 1):
            choice = (as_ints(_cost(columns, per_unit, start + at, start + at + step)) & ~_PARTNER_BITS) | (2 * step)
            choice = where(lane_numbers() < stop - start - at - step, choice, NO_PARTNER)
            store(choices, at, minimum(load(choices, at), choice))
            store(choices, at + step, minimum(load(choices, at + step), choice | 1))


@inline
def _covariance(columns: Array, at: int) -> tuple[Lanes, ...]:
    xx, xy, xz = _load_three(columns, _COVARIANCE, at)
    return (xx, xy, xz) + _load_three(columns, _COVARIANCE + 3, at)  # noqa: RUF005


@inline
def _load_three(columns: Array, first: int, at: int) -> tuple[Lanes, Lanes, Lanes]:
    return load(columns[first], at), load(columns[first + 1], at), load(columns[first + 2], at)


@inline
def _difference(columns: Array, first: int, i: int, j: int, scale: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Return the scaled and clamped difference between clusters `i` and `j` in three columns from `first`."""
    a, b = _load_three(columns, first, i), _load_three(columns, first, j)
    x, y, z = (a[0] - b[0]) * scale, (a[1] - b[1]) * scale, (a[2] - b[2]) * scale
    return clamp(x, -_FARTHEST, _FARTHEST), clamp(y, -_FARTHEST, _FARTHEST), clamp(z, -_FARTHEST, _FARTHEST)


@inline
def _log_area(c: tuple[Lanes, ...]) -> Lanes:
    """Return twice the logarithm of the area of a covariance, as `lod/moments.py` measures it."""
    return log2(maximum(c[0] * c[3] - c[1] * c[1] + c[0] * c[5] - c[2] * c[2] + c[3] * c[5] - c[4] * c[4], 1.0))


@inline
def _cost(columns: Array, per_unit: np.float32, i: int, j: int) -> Lanes:
    """Return the cost of merging: the weight, times the variance of colour that is lost and the growth of the area."""
    weight = load(columns[WEIGHT], i) + load(columns[WEIGHT], j) + 1e-30
    b = load(columns[WEIGHT], j) / weight
    a, p, q = 1.0 - b, _covariance(columns, i), _covariance(columns, j)
    x, y, z = _difference(columns, _MEAN, i, j, per_unit)
    xx, xy, xz = a * (p[0] + b * x * x), a * (p[1] + b * x * y), a * (p[2] + b * x * z)
    yy, yz, zz = a * (p[3] + b * y * y), a * (p[4] + b * y * z), a * (p[5] + b * z * z)
    merged = _log_area((xx + b * q[0], xy + b * q[1], xz + b * q[2], yy + b * q[3], yz + b * q[4], zz + b * q[5]))
    growth = maximum(merged - a * load(columns[_LOG_AREA], i) - b * load(columns[_LOG_AREA], j), 1e-6)
    red, green, blue = _difference(columns, _COLOUR, i, j, np.float32(1))
    return minimum(weight * (_SHAPE_COST * growth + a * b * (red * red + green * green + blue * blue) * (1 / 3)), 1e37)


@kernel
def merge_pairs(clusters: Clusters, per_unit: float, queue: Array, choices: Array, taken: Array, most: int) -> int:
    """Merge the clusters in the queue with their partners, where both are still free. Return how many are left."""
    for i in queue:
        step = ((choices[i] & _PARTNER_BITS) >> 1) * (-1 if choices[i] & 1 else 1)
        if most and step and not taken[i] and not taken[i + step]:
            taken[i], taken[i + step] = step, -step
            most -= 1
    kept = 0
    for i in range(len(taken)):
        if taken[i] > 0:
            _merge(clusters, per_unit, i, i + taken[i])
        if taken[i] >= 0:
            for field in range(_LOG_AREA):
                clusters.columns[field, kept] = clusters.columns[field, i]
            clusters.slots[kept] = clusters.slots[i]
            kept += 1
    return kept


@inline
def _merge(clusters: Clusters, per_unit: float, i: int, j: int) -> None:
    """Merge cluster `j` into `i` by their weighted moments."""
    columns = clusters.columns
    columns[WEIGHT, i] += columns[WEIGHT, j]
    columns[_COVER, i] += columns[_COVER, j]
    share = columns[WEIGHT, j] / columns[WEIGHT, i]
    entry = _COVARIANCE
    for a in range(_MEAN, _MEAN + 3):
        for b in range(a, _MEAN + 3):
            spread = (columns[a, j] - columns[a, i]) * per_unit * (columns[b, j] - columns[b, i]) * per_unit
            spread = min(max(spread, -(_FARTHEST**2)), _FARTHEST**2)
            columns[entry, i] += share * (columns[entry, j] - columns[entry, i] + (1 - share) * spread)
            entry += 1
    for k in range(3):
        for field in (_MEAN + k, _COLOUR + k):
            columns[field, i] += share * (columns[field, j] - columns[field, i])
    sh, other_sh = clusters.sh[clusters.slots[i]], clusters.sh[clusters.slots[j]]
    for k in range(len(sh)):
        sh[k] += share * (other_sh[k] - sh[k])
    clusters.merged[clusters.slots[i]] = True


@kernel
def store_splats(clusters: Clusters, unit: float, result: Tables, scratch: Array, start: int, stop: int) -> None:
    """Write the shapes and opacities of the merged clusters into the result."""
    (positions, scales, rotations, opacities), columns = result, clusters.columns
    variances, covariances, wxyz = scratch[0], scratch[1], scratch[2]
    for i in range(start, stop):
        if clusters.merged[clusters.slots[i]]:
            for k, (on, off) in enumerate(((0, 4), (3, 2), (5, 1))):
                variances[k], covariances[k] = columns[_COVARIANCE + on, i], columns[_COVARIANCE + off, i]
            _diagonalise(variances, covariances, wxyz)
            layers = columns[_COVER, i] / max(area(columns[_COVARIANCE:_COLOUR, i]), 1.0)
            growth = min(max(layers, 1.0), _MOST_LAYERS) ** _WIDENING
            for k in range(3):
                positions[i, k] = columns[_MEAN + k, i]
                scales[i, k] = unit * math.sqrt(max(growth * variances[k] - 1, 1e-4))
            for k in range(4):
                rotations[i, k] = wxyz[k]
            opacities[i] = min(layers, 1.0)


@inline
def _diagonalise(variances: Array, covariances: Array, wxyz: Array) -> None:
    """Diagonalise a covariance in place by Jacobi's method, and put its rotation in `wxyz`.

    `covariances[k]` is that of the two axes that are not k.
    """
    wxyz[0], wxyz[1], wxyz[2], wxyz[3] = 1, 0, 0, 0
    for _ in range(4):
        for k, p, q in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            apart, both = variances[p] - variances[q], 2 * covariances[k]
            tangent = both / (apart + math.copysign(math.sqrt(apart * apart + both * both + 1e-60), apart))
            cos = 1 / math.sqrt(1 + tangent * tangent)
            variances[p] += tangent * covariances[k]
            variances[q] -= tangent * covariances[k]
            covariances[k] = 0
            _rotate(covariances, p, q, cos, -tangent * cos)
            half = math.sqrt((1 + cos) / 2)
            _rotate(wxyz, k + 1, 0, half, tangent * cos / (2 * half))
            _rotate(wxyz, p + 1, q + 1, half, tangent * cos / (2 * half))


@inline
def _rotate(values: Array, p: int, q: int, cos: float, sin: float) -> None:
    """Apply a Givens rotation to two of the values."""
    values[p], values[q] = cos * values[p] + sin * values[q], cos * values[q] - sin * values[p]
