"""Gather the forests that a frame draws. Placements that differ only in their matrix are described once."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..camera import Camera
from ..edit.crops import crop_table
from ..lod.deletion_mask import deletion_mask
from ..lod.forest import Forest
from ..lod.scan import Scan
from ..lod.streaming.chunks import POOL, Chunk
from ..lod.streaming.streamed_scan import StreamedScan
from ..look import Look
from ..options import Options
from ..splats import Array
from .placement import Placement
from .select.stream_levels import load_wanted, project_leaves, use_loaded, wanted_levels


class Group(NamedTuple):
    """Placements of one scan with one look."""

    scan: Scan
    look: Look
    levels: tuple[int, int]  # the finest and the coarsest that may be drawn
    crops: Array  # the look's, as a table
    matrices: Array  # (placements, 4, 4), from stored coordinates to camera space
    numbers: Array  # of the placements, in the scene


class PlacedForest(NamedTuple):
    """A forest of a group's scan, with its deletion mask if the look has a cleaning."""

    group: Group
    forest: Forest
    mask: Array | None


class FrameForests(NamedTuple):
    """What a frame draws. It keeps alive the tables that views point to, whatever the caches drop meanwhile."""

    forests: list[PlacedForest]
    pending: int  # chunks of streamed scans that would refine the frame, and are being loaded


def gather_forests(placements: Sequence[Placement], camera: Camera, options: Options) -> FrameForests:
    """Group the placements, and find the forests that each group draws."""
    alike = defaultdict(list)
    for number, placement in enumerate(placements):
        matrix, look = placement.from_origin
        alike[placement.scan, look].append((number, matrix))
    for scan, cleanings in Counter(scan for scan, _ in {(scan, look.cleaning) for scan, look in alike}).items():
        for forest in scan.loaded if cleanings > 1 else ():
            forest.masks.make_room(cleanings)
    whole, streamed = [], []
    for (scan, look), members in alike.items():
        numbers, matrices = zip(*members, strict=True)
        levels = Look.levels if options.exact else look.levels
        group = Group(
            scan, look, levels, crop_table(look.crops), camera.view @ np.array(matrices, float), np.array(numbers)
        )
        if isinstance(scan, StreamedScan):
            streamed.append((scan, group))
        else:
            whole += _place(group, scan.forests)
    forests, pending = _stream(streamed, camera, options) if streamed else ([], 0)
    return FrameForests(forests + whole, pending)


def _stream(streamed: list[tuple[StreamedScan, Group]], camera: Camera, options: Options) -> FrameForests:
    """Return the scene of the streamed scans, and have what it still lacks loaded in the background."""
    projected = [project_leaves(scan, group.levels, group.matrices, camera) for scan, group in streamed]
    placed, missing = [], Counter[Chunk]()
    with POOL.frame():
        for (scan, group), leaves, wanted in zip(streamed, projected, wanted_levels(projected, options), strict=True):
            batches = load_wanted(scan, wanted) if options.wait else use_loaded(leaves, wanted, missing)
            for some, forests in batches:
                placed += _place(group._replace(matrices=group.matrices[some], numbers=group.numbers[some]), forests)
    for chunk in missing:
        chunk.raise_any_error()
    if missing:
        POOL.load_soon(chunk for chunk, _ in missing.most_common())
    return FrameForests(placed, len(missing))


def _place(group: Group, forests: list[Forest]) -> list[PlacedForest]:
    """Pair a group with each forest that has any trees."""
    cleaning = group.look.cleaning
    return [PlacedForest(group, forest, deletion_mask(forest, cleaning)) for forest in forests if len(forest.roots)]
