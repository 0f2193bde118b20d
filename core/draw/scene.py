"""Placements as arrays. Those that differ only in their matrix are described once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..camera import Camera
from ..jit import Array
from ..lod.forest import Forest
from ..lod.scan import Scan
from ..look import Look
from ..options import Options
from .placement import Placement


class Group(NamedTuple):
    """Placements of one scan with one look."""

    scan: Scan
    look: Look
    matrices: Array  # (placements, 4, 4), from stored coordinates to camera space


class Part(NamedTuple):
    """A forest of a group's scan, and where it stands."""

    group: Group
    forest: Forest


class Scene(NamedTuple):
    parts: list[Part]  # holds the tables that views point to
    pending: int  # chunks of streamed scans that are wanted but not loaded


def make_scene(placements: Sequence[Placement], camera: Camera, options: Options) -> Scene:
    groups = list(_groups(placements, camera))
    return Scene([Part(group, forest) for group in groups for forest in group.scan.forests], 0)


def _groups(placements: Sequence[Placement], camera: Camera) -> Iterator[Group]:
    matrices: dict[tuple[Scan, Look], list[object]] = defaultdict(list)
    for placement in placements:
        matrices[placement.scan, placement.look].append(placement.matrix)
    return (Group(*alike, camera.view @ np.array(placed, float)) for alike, placed in matrices.items())
