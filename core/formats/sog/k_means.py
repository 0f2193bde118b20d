"""Weighted k-means, for a few hundred centres. Needs Numba."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ...runtime.jit import Array, inline, kernel
from ...runtime.simd import LANES, Lanes, load, maximum, minimum, store, where
from ...runtime.threads import in_chunks
from ...splats import sample

_POINTS_A_CENTRE = 32  # more than this add time to training, and little else
_BATCHES = 16  # of seeds
_GROUP = 4 * LANES  # points, which are enough at once to keep the processor busy


class _Points(NamedTuple):
    """Points, and how they are clustered so far. The last three are padded to whole groups."""

    rows: Array  # (N, D)
    weights: Array
    groups: Array  # (groups, D + 1, _GROUP): the same by columns, and then their squared lengths
    labels: Array
    distances: Array  # squared, from their centres


def k_means(points: Array, weights: Array, size: int) -> tuple[Array, Array]:
    """Return at most `size` centres for some points, and each point's label. It is trained on a sample."""
    every, count = _prepared(points, weights), size * _POINTS_A_CENTRE
    training = every if len(points) <= count else _prepared(sample(points, count), sample(weights, count))
    centres = np.zeros((size, points.shape[1]), np.float32)
    centres = centres[: _seed(training, centres)]
    rounds = 2 + len(training.rows) // (8 * size)  # centres with few points settle soon
    for step in range(rounds):
        totals = _move_to_means(training, centres)
        chosen = training if step + 1 < rounds else every
        in_chunks(partial(_assign, chosen, centres[totals > 0]), len(chosen.groups), 1024)
    used = _move_to_means(every, centres) > 0
    return centres[used], (np.cumsum(used) - 1)[every.labels[: len(points)]]


def _prepared(points: Array, weights: Array) -> _Points:
    columns = np.zeros((len(points) + -len(points) % _GROUP, points.shape[1] + 1), np.float32)
    columns[: len(points), :-1], columns[: len(points), -1] = points, np.einsum("ij,ij->i", points, points)
    groups = columns.reshape(-1, _GROUP, columns.shape[1]).swapaxes(1, 2)
    labels, distances = np.zeros(len(columns), np.int32), np.full(len(columns), 1e20, np.float32)
    points, weights, groups = map(np.ascontiguousarray, (points, weights, groups))
    return _Points(points, weights, groups, labels, distances)


def _move_to_means(points: _Points, centres: Array) -> Array:
    """Move each centre that has points to their mean, and return the weight that each has."""
    sums = np.zeros((len(centres), centres.shape[1] + 1))
    _add_up(points, sums)
    centres[:] = sums[:, :-1] / sums[:, -1:].clip(1e-30)
    return sums[:, -1]


@kernel
def _add_up(points: _Points, sums: Array) -> None:
    for i, weight in enumerate(points.weights):
        row, total = points.rows[i], sums[points.labels[i]]
        for k in range(len(row)):
            total[k] += weight * row[k]
        total[-1] += weight


@kernel
def _seed(points: _Points, centres: Array) -> int:
    """Make points into centres, the likelier the farther from those before, as in k-means++. Returns how many.

    Each batch is taken at even steps of that likelihood.
    """
    count, batch = 0, math.ceil(len(centres) / _BATCHES)
    while count < len(centres):
        total, first = 0.0, count
        for i, weight in enumerate(points.weights):
            total += weight * points.distances[i]
        step = total / min(batch, len(centres) - count)
        due = step * ((0.5 + 0.618 * count) % 1)
        for i, weight in enumerate(points.weights):
            due -= weight * points.distances[i]
            if due < 0 and count < len(centres):
                for k, value in enumerate(points.rows[i]):
                    centres[count, k] = value
                count, due = count + 1, due % step
        if count == first:
            break
        for group in range(len(points.groups)):
            _approach(points, group, centres, first, count)
    return max(count, 1)


@kernel
def _assign(points: _Points, centres: Array, start: int, stop: int) -> None:
    """Give each point of some groups its nearest centre."""
    points.distances[start * _GROUP : stop * _GROUP] = math.inf
    for group in range(start, stop):
        _approach(points, group, centres, 0, len(centres))


@inline
def _approach(points: _Points, group: int, centres: Array, start: int, stop: int) -> None:
    """Give a group's points any of these centres that is nearer than their own."""
    for number in range(start, stop):
        for part, found in enumerate(_distances(points.groups[group], centres[number])):
            at = group * _GROUP + part * LANES
            store(points.labels, at, where(found < load(points.distances, at), number, load(points.labels, at)))
            store(points.distances, at, minimum(maximum(found, 0.0), load(points.distances, at)))


@inline
def _distances(group: Array, centre: Array) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Return the squared distances of a group's points from a centre, as p.p - 2 p.c + c.c."""
    row, length = group[-1], np.float32(0)
    a, b, c, d = load(row, 0), load(row, LANES), load(row, 2 * LANES), load(row, 3 * LANES)
    for k in range(len(centre)):
        row, factor, length = group[k], -(centre[k] + centre[k]), length + centre[k] * centre[k]
        a, b = a + load(row, 0) * factor, b + load(row, LANES) * factor
        c, d = c + load(row, 2 * LANES) * factor, d + load(row, 3 * LANES) * factor
    return a + length, b + length, c + length, d + length
