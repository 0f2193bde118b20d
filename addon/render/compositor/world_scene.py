"""Render the world alone, as a second scene. On transparent film, no pass of Cycles has it behind a shadow catcher."""

from typing import Any

import bpy

from ...sync import cameras
from .. import nodes, scene_trees
from ..temporary_data import NAME

SAMPLES = 16  # only to antialias and blur it


def new_scene(layer: Any, camera: bpy.types.Object | None) -> bpy.types.Scene:
    """Add a copy of a scene that is empty but for its cameras. It keeps the markers and the animated settings.

    A `camera` overrides the scene's own.
    """
    scene = layer.id_data
    copy = scene.copy()
    if camera:
        copy.camera = camera
        copy.timeline_markers.clear()
    copy.name, copy.background_set, copy.use_fake_user = NAME, None, False
    for members in (copy.collection.children, copy.collection.objects):
        for member in list(members):
            members.unlink(member)
    for kept in cameras.used_by(copy) | {obj for obj in scene.objects if obj.type == "CAMERA"}:  # as of other views
        copy.collection.objects.link(kept)
    for other in copy.view_layers:
        other.use, other.samples, other.use_solid = other.name == layer.name, 0, False
    if scene_trees.HAS_EFFECTS:
        copy.compositor_effects.clear()
    elif nodes.BLENDER_5:
        copy.compositing_node_group = None
    elif copy.node_tree:
        copy.node_tree.nodes.clear()
    copy.render.film_transparent = copy.render.use_freestyle = copy.cycles.use_denoising = False
    copy.cycles.samples = min(scene.cycles.samples, SAMPLES)
    return copy  # type: ignore[no-any-return]
