"""Where the scene shows its scans, as the plain values that the worker takes."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import bpy
import numpy as np
from splatlod import Splats
from splatlod.worker import Placed, PointCloud

from ..data import display_settings, shown_scans
from ..data.native_splats import is_cloud, splats_of
from .edits import ScanEdits
from .instances import Filter, Instance, mesh_instances


class Shown(NamedTuple):
    """One copy of a scan that an instance shows, or a part of one that has a grade of its own."""

    placed: Placed
    scan: bpy.types.Mesh  # which has its settings


def scan_placements(depsgraph: bpy.types.Depsgraph, shown: Filter) -> tuple[Placed, ...]:
    """Return every copy of a scan whose instance passes a filter, each whole."""
    return tuple(copy.placed for _, copy, _ in _copies_among(mesh_instances(depsgraph, shown), depsgraph))


def placed_instances(depsgraph: bpy.types.Depsgraph, shown: Filter) -> Iterator[tuple[Instance, Shown]]:
    """Yield each part of every scan whose instance passes a filter, after that instance."""
    return placed_among(mesh_instances(depsgraph, shown), depsgraph)


def placed_among(
    instances: Iterable[Instance], depsgraph: bpy.types.Depsgraph, highlighted: Filter = lambda instance: False
) -> Iterator[tuple[Instance, Shown]]:
    """Yield each part of every copy of a scan among some instances, after its instance.

    Each instance is valid only until the next is asked for.
    """
    for instance, (whole, scan), edits in _copies_among(instances, depsgraph):
        for look in edits.in_parts(whole.look, highlighted=highlighted(instance)):
            yield instance, Shown(Placed(whole.source, whole.matrix, look), scan)


def _copies_among(
    instances: Iterable[Instance], depsgraph: bpy.types.Depsgraph
) -> Iterator[tuple[Instance, Shown, ScanEdits]]:
    known: dict[int, list[shown_scans.ShownCopy]] = {}
    tagged, edits_of = cache(shown_scans.by_tag), cache(partial(ScanEdits, depsgraph=depsgraph))
    for instance in instances:
        if shown_scans.has_scans(instance.object):
            if (key := instance.object.data.as_pointer()) not in known:
                known[key] = shown_scans.shown_by(instance.object, tagged())
            world, levels = np.array(instance.matrix_world), display_settings.levels(instance.object)
            for copy in known[key]:
                edits = edits_of(copy.scan)
                placed = Placed(edits.source, world @ copy.matrix, edits.look(levels, world, copy))
                yield instance, Shown(placed, copy.scan), edits


def point_cloud_placements(depsgraph: bpy.types.Depsgraph, shown: Callable[[Any], bool]) -> tuple[PointCloud, ...]:
    """Return Blender's own splats after modifiers, once for each instance, with its matrix."""
    known: dict[int, Splats] = {}
    found = []
    for instance in depsgraph.object_instances:
        if is_cloud(instance.object) and instance.show_self and shown(instance):
            cloud: Any = instance.object.data
            if len(cloud.points):
                splats = known[cloud.as_pointer()] = known.get(cloud.as_pointer()) or splats_of(cloud)
                found.append((splats, np.array(instance.matrix_world)))
    return tuple(found)
