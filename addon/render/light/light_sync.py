"""Read a depsgraph's scans, CG, lamps and world, as the worker needs them to work out the light."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from pathlib import Path

import bpy
from splatlod.light.surroundings import BLACK, Colour, Light, Rays, Surroundings
from splatlod.worker.jobs.light import Lit

from ...data import render_settings
from ...sync import surroundings, visibility
from ...sync.instances import Filter, Instance, keyed
from ...sync.placements import Shown, placed_instances
from ...sync.shaders import ShaderReader
from ..colour_management import View, colour_table
from ..temporary_data import is_users


def rays_of(scene: bpy.types.Scene) -> Rays:
    """Return the kinds of ray that a scene lets meet its scans."""
    settings = render_settings.of(scene)
    return (Rays.SPECULAR if settings.use_reflections else Rays(0)) | (
        ~Rays.SPECULAR if settings.use_light else Rays(0)
    )


def keyed_scans(depsgraph: bpy.types.Depsgraph, shown: Filter) -> Iterator[tuple[Hashable, Instance, Shown]]:
    return keyed(placed_instances(depsgraph, shown))


def read(
    depsgraph: bpy.types.Depsgraph,
    shown: Filter,
    shaders: ShaderReader,
    view: View,
    world: Callable[[], Colour | Path],
) -> tuple[Lit, list[Hashable]]:
    """Return the light of the instances that pass a filter, and each scan's key. `world` is called only if needed."""
    keys, placements, roles, seen = [], [], [], []
    for number, (key, instance, (placed, scan)) in enumerate(keyed_scans(depsgraph, shown)):
        keys.append(key)
        placements.append(placed)
        roles.append(surroundings.role_of(instance, scan, depsgraph))
        seen += [number] if visibility.is_camera_visible(instance, depsgraph.view_layer) else []
    others = (
        instance
        for instance in depsgraph.object_instances
        if placements and instance.show_self and is_users(instance.object) and shown(instance)
    )
    around = Surroundings(*surroundings.read(others, shaders, shaders.engine == "CYCLES"), BLACK)
    light = Light(tuple(roles), around, colour_table(view), render_settings.of(depsgraph.scene).use_shadows)
    if light.changes_scans:
        light = replace(light, surroundings=replace(around, world=world()))
    return Lit(tuple(placements), light, tuple(seen)), keys
