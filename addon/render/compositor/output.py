"""Give a compositor an output, where the user's nodes have none, that gives what Blender would without it."""

from typing import Any

import bpy

from .. import nodes, scene_trees
from ..nodes import Value
from ..overrides import override
from ..temporary_data import NAME
from . import wiring


def add_output(layer: Any) -> None:
    """Add an output node that shows a view layer."""
    scene = layer.id_data
    if not scene_trees.composites(scene):
        _switch_on_without_nodes(scene)
    tree = scene_trees.trees_of(scene)[-1]
    for node in [node for node in tree.nodes if node.type == "GROUP_OUTPUT"]:
        override(node, is_active_output=False)
    picture = Value(wiring.add_source(tree, layer).node.outputs["Image"])
    output = nodes.add(tree, scene_trees.OUTPUT, picture, name=NAME)
    if isinstance(output, bpy.types.NodeGroupOutput):
        output.is_active_output = True
    else:
        tree.nodes.active = output


def _switch_on_without_nodes(scene: Any) -> None:
    """Make the compositor run, with the user's own nodes still switched off."""
    override(scene.render, use_compositing=True)
    if scene_trees.HAS_EFFECTS:
        for effect in scene.compositor_effects:
            override(effect, enable_for_render=False)
        scene.compositor_effects.new(NAME).node_group = _new_tree()
    elif not nodes.BLENDER_5:
        override(scene, use_nodes=True)
    elif not scene.compositing_node_group:
        scene.compositing_node_group = _new_tree()
    for node in scene_trees.trees_of(scene)[-1].nodes:
        override(node, mute=True)


def _new_tree() -> bpy.types.NodeTree:
    tree = bpy.data.node_groups.new(NAME, "CompositorNodeTree")
    tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
    return tree
