"""Which level of each streamed leaf a frame wants, and the forests that it draws: those, or the best loaded."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from ...camera import Camera
from ...lod.forest import Forest
from ...lod.streaming.chunks import Chunk, memory_cap
from ...lod.streaming.streamed_scan import GROWTH, NO_CHUNK, StreamedScan
from ...lod.streaming.upgrades import MOST_LEVELS, PRIORITIES, Upgrades, levels_bought, priorities_of, stop_at
from ...maths.points import moved
from ...options import Options
from ...splats import Array

# Times the budget. The trees of the chosen levels are cut down to the budget itself, and spend it better than a file's
# own levels do, as they know what is hidden.
HEADROOM = 32
_SHARE = 0.5  # of the cap on memory that a frame may want, so that two views do not push out each other's chunks

Batches = list[tuple[list[int], list[Forest]]]  # some of a group's placements, and the forests that they all draw


class ProjectedLeaves(NamedTuple):
    """A streamed scan's leaves as a camera sees some placements of it.

    Arrays are (placements, leaves), and 0 for a leaf that is out of sight.
    """

    scan: StreamedScan
    finest: int
    upgrades: Upgrades
    seen: Array
    radii: Array  # in pixels: the root of the coverage
    scales: Array  # pixels that a stored unit spans at the leaf's nearest point


def project_leaves(scan: StreamedScan, levels: tuple[int, int], matrices: Array, camera: Camera) -> ProjectedLeaves:
    """Find which leaves a camera sees, and how large. `matrices` lead to camera space."""
    axes = matrices[:, :3, :3]
    middles = moved(scan.middles, matrices)
    normals, offsets = _sides(camera)
    reaches = GROWTH * scan.halves @ abs(normals @ axes).transpose(0, 2, 1)
    seen = (middles @ normals.T + offsets + reaches >= 0).all(axis=2)

    lengths = np.square(axes).sum(axis=1)[:, None] + 1e-60
    radii = np.sqrt((np.square(scan.halves) * lengths).sum(axis=2)) + 1e-30
    focal, half_height = max(camera.focal), camera.size[1] / 2
    if camera.orthographic:
        distances, radii = np.ones_like(radii), np.minimum(radii * focal, half_height)
    else:
        nearest = middles + np.clip(-middles @ axes / lengths, -scan.halves, scan.halves) @ axes.transpose(0, 2, 1)
        distances = np.maximum(np.linalg.norm(nearest, axis=2), camera.near)
        radii = half_height * radii / (radii + distances * half_height / focal)
    scales = np.where(seen, np.sqrt(lengths.max(axis=2)) * focal / distances, 0)
    return ProjectedLeaves(scan, levels[0], scan.upgrades(levels), seen, np.where(seen, radii, 0), scales)


def _sides(camera: Camera) -> tuple[Array, Array]:
    """Return the normals and offsets of the frustum's planes, but for the far one, which the tiles clip by."""
    (fx, fy), (cx, cy), (width, height) = camera.focal, camera.centre, camera.size
    room = np.array([cx, width - cx, cy, height - cy]) + 2  # pixels; the filter widens every splat
    normals = np.array([(fx, 0, 0), (-fx, 0, 0), (0, fy, 0), (0, -fy, 0), (0, 0, 1)], float)
    offsets = np.array([0, 0, 0, 0, -camera.near], float)
    if camera.orthographic:
        offsets[:4] = room
    else:
        normals[:4, 2] = room
    return normals, offsets


def wanted_levels(groups: list[ProjectedLeaves], options: Options) -> list[Array]:
    """Return, for each group, the level of each leaf of each placement. It depends on nothing that is loaded."""
    if options.exact and options.wait:
        return [np.where(group.seen, 0, group.scan.coarsest) for group in groups]
    priorities = [priorities_of(group.upgrades, _screen_errors(group, options.by_distance)) for group in groups]
    stop = _stop_for_memory(groups, priorities)
    if options.budget and not options.exact:
        added = [np.tile(group.upgrades.added, len(group.seen)) for group in groups]
        least = sum(int((group.seen @ group.upgrades.first_counts).sum()) for group in groups)
        room = HEADROOM * options.budget - least
        stop = min(stop, stop_at(np.concatenate(priorities, None), np.concatenate(added), room))
    bought = [levels_bought(group.upgrades, steps < stop) for group, steps in zip(groups, priorities, strict=True)]
    return [np.where(group.seen, levels, group.scan.coarsest) for group, levels in zip(groups, bought, strict=True)]


def _screen_errors(group: ProjectedLeaves, by_distance: float) -> Array:
    """Return the screen-space error that each upgrade removes: (placements, steps), in pixels."""
    upgrades = group.upgrades
    screen_errors = group.radii[:, upgrades.leaves] * np.sqrt(upgrades.values)
    if by_distance:
        leaf_sizes = np.array([group.scan.leaf_size(level) for level in range(group.scan.coarsest + 1)])
        by_level = group.scales[:, upgrades.leaves] * np.maximum.accumulate(leaf_sizes)[upgrades.tiers]
        screen_errors = screen_errors ** (1 - by_distance) * by_level**by_distance
    return np.asarray(screen_errors)


def _stop_for_memory(groups: list[ProjectedLeaves], priorities: list[Array]) -> int:
    """Return the first priority that memory has no room for.

    A chunk costs its whole size, at the priority of the first step that needs it.
    """
    # The last of each is for NO_CHUNK.
    firsts = {group.scan: np.full(len(group.scan.chunks) + 1, PRIORITIES) for group in groups}
    room = _SHARE * memory_cap()
    if sum(scan.chunk_bytes.sum() for scan in firsts) <= room:
        return PRIORITIES
    for group, priority in zip(groups, priorities, strict=True):
        needed = group.scan.chunk_of[group.upgrades.leaves, group.upgrades.levels]
        np.minimum.at(firsts[group.scan], needed, priority.min(axis=0))
    sizes = np.concatenate([scan.chunk_bytes for scan in firsts])
    return stop_at(np.concatenate([first[:-1] for first in firsts.values()]), sizes, room)


def load_wanted(scan: StreamedScan, wanted: Array) -> Batches:
    """Load the chunks of the wanted levels, and return their forests."""
    needed = set(scan.chunks_at(wanted).ravel().tolist())
    for number in needed - {NO_CHUNK}:
        scan.chunks[number].touch()
    loaded = [chunk.forest or chunk.load() if n in needed else None for n, chunk in enumerate(scan.chunks)]
    return _batches(scan, wanted, loaded)


def use_loaded(leaves: ProjectedLeaves, wanted: Array, missing: Counter[Chunk]) -> Batches:
    """Return the best forests that are loaded.

    Each chunk that would refine them by one level has its urgency added in `missing`.
    """
    scan = leaves.scan
    loaded = [chunk.forest for chunk in scan.chunks]
    empty = np.where(scan.chunks_at(wanted) == NO_CHUNK, wanted, MOST_LEVELS)  # a level with no splats needs no loading
    levels = np.minimum(scan.finest_loaded(loaded, leaves.finest), empty)
    for number in set(scan.chunks_at(levels)[leaves.seen & (levels >= wanted)].tolist()) - {NO_CHUNK}:
        scan.chunks[number].touch()  # one that is finer than any frame wants is drawn, but left to grow old
    for placement, leaf in zip(*(levels > wanted).nonzero(), strict=True):
        level = levels[placement, leaf] - 1
        while scan.chunk_of[leaf, level] == NO_CHUNK:
            level -= 1
        missing[scan.chunks[scan.chunk_of[leaf, level]]] += leaves.radii[placement, leaf] ** 2 * 4.0**level
    return _batches(scan, levels, loaded)


def _batches(scan: StreamedScan, levels: Array, loaded: list[Forest | None]) -> Batches:
    """Group the placements that have the same levels, and give each group its forests."""
    alike = defaultdict(list)
    for placement, row in enumerate(levels):
        alike[row.tobytes()].append(placement)
    return [(placements, scan.forests_at(levels[placements[0]], loaded)) for placements in alike.values()]
