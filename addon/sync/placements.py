"""Where the scene shows its scans, as the plain values that the worker takes."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import bpy
import numpy as np
from splatlod import Splats
from splatlod.splats import Doubles
from splatlod.worker import Placed, PointCloud

from ..data import display_settings, shown_scans
from ..data.native_splats import is_cloud, splats_of
from .edits import ScanEdits
from .instances import Filter, Instance, mesh_instances


class Shown(NamedTuple):
    """One copy of a scan that an instance shows."""

    placed: Placed
    scan: bpy.types.Mesh  # which has its settings


def scan_placements(depsgraph: bpy.types.Depsgraph, shown: Filter) -> tuple[Placed, ...]:
    """Return every copy of a scan whose instance passes a filter."""
    return tuple(copy.placed for _, copy in placed_instances(depsgraph, shown))


def placed_instances(depsgraph: bpy.types.Depsgraph, shown: Filter) -> Iterator[tuple[Instance, Shown]]:
    """Yield every copy of a scan whose instance passes a filter, after that instance."""
    return placed_among(mesh_instances(depsgraph, shown), depsgraph)


def placed_among(instances: Iterable[Instance], depsgraph: bpy.types.Depsgraph) -> Iterator[tuple[Instance, Shown]]:
    """Yield every copy of a scan among some instances, after its instance.

    Each instance is valid only until the next is asked for.
    """
    known: dict[int, list[tuple[bpy.types.Mesh, Doubles]]] = {}
    tagged, edits_of = cache(shown_scans.by_tag), cache(partial(ScanEdits, depsgraph=depsgraph))
    for instance in instances:
        if shown_scans.has_scans(instance.object):
            if (key := instance.object.data.as_pointer()) not in known:
                known[key] = shown_scans.shown_by(instance.object, tagged())
            world, levels = np.array(instance.matrix_world), display_settings.levels(instance.object)
            for scan, copy in known[key]:
                edited = edits_of(scan)
                yield instance, Shown(Placed(edited.source, world @ copy, edited.look(levels, world, copy)), scan)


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
