"""Each node's merged splat and bounds, from the leaves up."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..jit import Array, Record, inline, kernel
from ..matrices import largest_eigenvalue
from ..simd import prefetch
from ..splats import SH_DC, Splats
from ..threads import in_chunks
from .layout import (
    MERGED_DEVIATION,
    MOST_CHILDREN,
    NODE,
    SPLAT,
    harmonic_bytes,
    pack_extent,
    pack_harmonics,
    pack_splat,
)
from .partition import Level

_FLAT_GROWTH, _THICK_GROWTH = 3.0, 1.4  # the most that a merged splat's area is widened by
_THICK = 0.2
_AHEAD = 16  # splats between asking memory for one and using it
_USUAL_CONTRAST = 0.098  # the deviation of colour within a node whose size is its radius
_LEAST_CONTRAST = 0.045  # a merge loses shape even where it loses no colour

# What a parent needs to know of a child. The covariance (xx, xy, xz, yy, yz, zz) is the one before widening.
_PART = np.dtype(
    [
        ("weight", "f8"),
        ("mean", "f8", 3),
        ("covariance", "f8", 6),
        ("radius", "f8"),
        ("colour_variance", "f8"),
        ("low", "f4", 3),
        ("high", "f4", 3),
        ("deviation", "f4"),
        ("count", "f4"),
    ]
)


class Tables(NamedTuple):
    """A built scan; `layout` describes the rows."""

    splats: Array
    harmonics: Array
    nodes: Array


class _Parts(NamedTuple):
    moments: Array
    sh: Array  # (parts, 3 * coefficients)


def merge(splats: Splats, degree: int, order: Array, levels: list[Level], threads: int | None) -> Tables:
    nodes = sum(len(level.counts) for level in levels)
    rows, coefficients = nodes + len(splats), (degree + 1) ** 2
    # `gather` reads four words at a time, so one spare row keeps the last one's read inside the table.
    harmonics = np.zeros((rows + 1, harmonic_bytes(degree)), np.uint8)
    tables = Tables(np.empty(rows, SPLAT), harmonics, np.empty(nodes, NODE))
    sh = splats.sh.reshape(len(splats), 3 * splats.sh.shape[1])
    source = splats.positions, splats.scales, splats.rotations, splats.opacities.reshape(-1, 1), sh

    def parts(count: int) -> _Parts:
        return _Parts(np.empty(count, _PART), np.empty((count, 3 * coefficients), np.float32))

    def task(level: Level, first: int, firsts: Array, below: _Parts, merged: _Parts, start: int, stop: int) -> None:
        runs = level.starts, level.counts, level.children, firsts
        _merge_nodes(source, order, runs, first, below, merged, parts(MOST_CHILDREN), tables, start, stop)

    below = parts(0)
    for level in reversed(levels):
        count = len(level.counts)
        nodes, merged = nodes - count, parts(count)
        firsts = np.cumsum(level.children, dtype=np.int64) - level.children
        in_chunks(partial(task, level, nodes, firsts, below, merged), count, 1024, threads)
        below = merged
    return tables


@kernel
def _merge_nodes(
    source: tuple[Array, ...],
    order: Array,
    runs: tuple[Array, ...],
    first_node: int,
    below: _Parts,
    merged: _Parts,
    leaf: _Parts,
    tables: Tables,
    start: int,
    stop: int,
) -> None:
    starts, counts, children, firsts = runs
    for i in range(start, stop):
        if children[i]:
            parts, first, count, first_row = below, firsts[i], children[i], first_node + len(starts) + firsts[i]
        else:
            parts, first, count, first_row = leaf, 0, counts[i], len(tables.nodes) + starts[i]
            for j in range(count):
                _prefetch_splat(source, order[min(starts[i] + j + _AHEAD, len(order) - 1)])
                _take_splat(source, order[starts[i] + j], leaf.moments[j], leaf.sh[j])
            for j in range(count):
                _pack(tables, first_row + j, leaf.moments[j], leaf.sh[j], 1.0, source[3][order[starts[i] + j], 0])
        node, row = merged.moments[i], first_node + i
        _combine(parts.moments[first : first + count], parts.sh[first : first + count], node, merged.sh[i])
        layers = node.weight / _area(node.covariance)
        growth = _widening(node, layers)
        _pack(tables, row, node, merged.sh[i], growth, layers / growth)
        entry = tables.nodes[row]
        entry.first, entry.children, entry["size"] = first_row, count, _size(node, merged.sh[i], layers, growth, count)
        _bound(entry, node)


@inline
def _area(c: Array) -> float:
    minors = c[0] * c[3] - c[1] * c[1] + c[0] * c[5] - c[2] * c[2] + c[3] * c[5] - c[4] * c[4]
    return math.sqrt(max(minors, 1e-80))


@inline
def _trace(c: Array) -> float:
    return float(c[0] + c[3] + c[5])


@inline
def _prefetch_splat(source: tuple[Array, ...], row: int) -> None:
    for table in source:
        prefetch(table, row)


@inline
def _take_splat(source: tuple[Array, ...], row: int, part: Record, sh: Array) -> None:
    positions, scales, rotations, opacities, harmonics = source
    w, x, y, z = np.float64(rotations[row, 0]), rotations[row, 1], rotations[row, 2], rotations[row, 3]
    x, y, z = np.float64(x), np.float64(y), np.float64(z)
    s = 2 / max(w * w + x * x + y * y + z * z, 1e-80)
    rotation = (
        (1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y)),
        (s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x)),
        (s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y)),
    )
    a, b, c = np.float64(scales[row, 0]) ** 2, np.float64(scales[row, 1]) ** 2, np.float64(scales[row, 2]) ** 2
    entry = 0
    for i in range(3):
        part["mean"][i] = part.low[i] = part.high[i] = positions[row, i]
        for j in range(i, 3):
            u, v = rotation[i], rotation[j]
            part.covariance[entry] = a * u[0] * v[0] + b * u[1] * v[1] + c * u[2] * v[2]
            entry += 1
    part.colour_variance = 0
    part.weight = max(opacities[row, 0] * _area(part.covariance), 1e-60)
    part.radius, part.deviation, part["count"] = math.sqrt(a + b + c), min(math.sqrt(max(a, b, c)), 1e8), 1
    own = harmonics[row]
    for k in range(len(sh)):
        sh[k] = own[k]


@inline
def _combine(parts: Array, part_sh: Array, node: Record, sh: Array) -> None:
    """The Gaussian with the weighted mean and second moments of the parts."""
    node.weight = node.radius = node.colour_variance = node.deviation = node["count"] = 0
    node["mean"][:], node.covariance[:], node.low[:], node.high[:], sh[:] = 0, 0, np.inf, -np.inf, 0
    for part in parts:
        node.weight += part.weight
        node["count"] += part["count"]
        node.deviation = max(node.deviation, part.deviation)
        for i in range(3):
            node["mean"][i] += part.weight * part["mean"][i]
            node.low[i], node.high[i] = min(node.low[i], part.low[i]), max(node.high[i], part.high[i])
    for i in range(3):
        node["mean"][i] /= node.weight
    for p, part in enumerate(parts):
        share, here, mean = part.weight / node.weight, part["mean"], node["mean"]
        x, y, z = here[0] - mean[0], here[1] - mean[1], here[2] - mean[2]
        for entry, spread in enumerate((x * x, x * y, x * z, y * y, y * z, z * z)):
            node.covariance[entry] += share * (part.covariance[entry] + spread)
        node.radius = max(node.radius, math.sqrt(x * x + y * y + z * z) + part.radius)
        for k in range(len(sh)):
            sh[k] += np.float32(share) * part_sh[p, k]
    for p, part in enumerate(parts):
        apart = (part_sh[p, 0] - sh[0]) ** 2 + (part_sh[p, 1] - sh[1]) ** 2 + (part_sh[p, 2] - sh[2]) ** 2
        node.colour_variance += part.weight / node.weight * (0.75 * part.colour_variance + apart * (SH_DC**2 / 3))


@inline
def _widening(node: Record, layers: float) -> float:
    """By how much the covariance grows to hold the parts' weight. Without this, a flat wall shows a grid of seams.

    A thick node's neighbours overlap it from most directions, so it grows less and takes the weight as opacity.
    """
    c, trace = node.covariance, max(_trace(node.covariance), 1e-80)
    volume = (
        c[0] * (c[3] * c[5] - c[4] * c[4]) - c[1] * (c[1] * c[5] - c[4] * c[2]) + c[2] * (c[1] * c[4] - c[3] * c[2])
    )
    thickness = math.sqrt(max(volume, 0.0) / trace) / _area(c)  # 0 for a disc, a third for a ball
    most = max(_THICK_GROWTH, _FLAT_GROWTH * (1 - thickness / _THICK))
    return float(max(1.0, min(layers, most, node.radius**2 / trace)))


@inline
def _size(node: Record, sh: Array, layers: float, growth: float, parts: int) -> float:
    """The radius, scaled by how much the merge shows for each splat that it saves."""
    contrast = (node.colour_variance + _LEAST_CONTRAST**2) / (_USUAL_CONTRAST**2 + _LEAST_CONTRAST**2)
    brightness = max(0.5 + SH_DC * (sh[0] + sh[1] + sh[2]) / 3, 0.0)
    loss = contrast * math.sqrt((brightness + 0.2) / 0.6) * min(layers, 1.0) * 3 / max(parts - 1, 0.5)
    deviation = math.sqrt(growth * largest_eigenvalue(node.covariance))
    return float(max(node.radius * math.sqrt(math.sqrt(loss)), deviation / MERGED_DEVIATION))


@inline
def _pack(tables: Tables, row: int, part: Record, sh: Array, growth: float, opacity: float) -> None:
    pack_splat(tables.splats[row], part["mean"], part.covariance, growth, opacity, sh)
    if len(sh) > 3:
        pack_harmonics(tables.harmonics[row], sh)


@inline
def _bound(entry: Record, node: Record) -> None:
    entry.extents[3], entry["count"] = pack_extent(node.deviation), min(node["count"], 65535)
    for i in range(3):
        entry.middle[i] = 0.5 * node.low[i] + 0.5 * node.high[i]
        entry.extents[i] = pack_extent(max(node.high[i] - entry.middle[i], entry.middle[i] - node.low[i]))
