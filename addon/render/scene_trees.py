"""Find a scene's compositor trees, which Blender 4, 5.0 and 5.3 each keep in another place."""

from typing import Any

import bpy

from .nodes import BLENDER_5

HAS_EFFECTS = "compositor_effects" in bpy.types.Scene.bl_rna.properties  # a stack of compositor trees
OUTPUT = "NodeGroupOutput" if BLENDER_5 else "CompositorNodeComposite"


def trees_of(scene: Any) -> list[bpy.types.NodeTree]:
    """Return the scene's compositor trees for a render, in order."""
    if HAS_EFFECTS:
        return [
            effect.node_group for effect in scene.compositor_effects if effect.enable_for_render and effect.node_group
        ]
    return list(filter(None, [scene.compositing_node_group if BLENDER_5 else scene.node_tree]))


def composites(scene: bpy.types.Scene) -> bool:
    """Say whether a render of this scene runs the user's nodes."""
    enabled = scene.render.use_compositing and (BLENDER_5 or scene.use_nodes)
    return enabled and any(has(tree, OUTPUT) or has(tree, "CompositorNodeOutputFile") for tree in trees_of(scene))


def has(tree: bpy.types.NodeTree, kind: str) -> bool:
    """Say whether a tree has a node of this kind that is not muted."""
    return any(node.bl_idname == kind and not node.mute for node in tree.nodes)
