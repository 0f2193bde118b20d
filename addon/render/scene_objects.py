"""What the temporary objects that stand for scans have in common."""

from typing import Any

import bpy
from splatlod.light.surroundings import Rays

from ..sync.surroundings import visibility_setting
from . import nodes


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
