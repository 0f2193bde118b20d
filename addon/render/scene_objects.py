"""What stand-ins and sheets have in common, in how they are put in a scene."""

from typing import Any

import bpy
from splatlod.light.surroundings import Rays

from ..sync.node_inputs import output_of
from ..sync.surroundings import visibility_setting
from . import nodes
from .temporary_data import LIGHT, ORIGINAL


def show_to(obj: bpy.types.Object, rays: Rays) -> None:
    """Show an object to these kinds of ray, and to no other but the camera's."""
    for kind in Rays:
        setattr(obj, visibility_setting(kind), kind in rays)
    obj.hide_probe_sphere = obj.hide_probe_plane = Rays.GLOSSY not in rays
    obj.hide_probe_volume = Rays.DIFFUSE not in rays


def emptied_tree(material: Any) -> Any:
    """Return a material's node tree, with nothing in it."""
    if not nodes.BLENDER_5:
        material.use_nodes = True
    # Sampling so many faces as lamps would cost far more than it saves, and shadows need no shader.
    material.cycles.emission_sampling, material.use_transparent_shadow = "NONE", False
    material.node_tree.nodes.clear()
    return material.node_tree


def editable_worlds(scene: bpy.types.Scene, *, may_replace: bool) -> list[Any]:
    """Return the node trees of a scene's worlds. Its own, if that takes no nodes, may be replaced by one that does."""
    if may_replace and not takes_nodes(scene.world):
        _replace_world(scene)
    worlds = {scene.world, *(layer.world_override for layer in scene.view_layers)}
    return [world.node_tree for world in filter(takes_nodes, worlds)]


def takes_nodes(world: Any) -> bool:
    """Say whether nodes can be added to a world."""
    return bool(world and not world.library and (nodes.BLENDER_5 or world.use_nodes))


def _replace_world(scene: bpy.types.Scene) -> None:
    """Give a scene a world of this file that has nodes, and looks the same."""
    original: Any = scene.world
    has_nodes = output_of(original, "EEVEE")
    world = scene.world = original.copy() if has_nodes else bpy.data.worlds.new(LIGHT)
    world.name, world[ORIGINAL] = LIGHT, original
    if not has_nodes:
        if not nodes.BLENDER_5:
            world.use_nodes = True
        output_of(world, "ALL").node.inputs["Color"].default_value = *(original.color if original else (0, 0, 0)), 1
