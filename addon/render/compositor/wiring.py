"""Put a merge group between each source of a render's picture and whatever follows it."""

from typing import Any, NamedTuple

import bpy
from mathutils import Vector

from ...sync.node_inputs import live_nodes
from .. import nodes, scene_trees, sheet_passes, temporary_data
from ..merge_settings import MergeSettings, Order
from ..overrides import override
from ..temporary_data import NAME

BOUNCES, SURE_BOUNCES = 24, 4  # transparent ones: for several sets of sheets, and for one
RENAMED_PASSES = {"Env": "Environment"}  # Blender 4's name for a pass


class Source(NamedTuple):
    """A Render Layers node, and any other socket that has its picture."""

    node: Any
    picture: bpy.types.NodeSocket | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.node.scene.name, self.node.layer


def render_layers(scene: bpy.types.Scene) -> list[Any]:
    """Return the Render Layers nodes that a scene's compositor uses, each once."""
    found = (node for tree in scene_trees.trees_of(scene) for node in live_nodes(tree) if node.type == "R_LAYERS")
    return [node for node in dict.fromkeys(found) if node.scene]


def picture_inputs(scene: bpy.types.Scene) -> list[bpy.types.NodeSocket]:
    """Return the Group Input sockets through which the first of a stack of effects takes the render."""
    first = scene_trees.trees_of(scene)[0].nodes if scene_trees.HAS_EFFECTS else ()
    return [node.outputs[0] for node in first if node.type == "GROUP_INPUT" and node.outputs[0].is_linked]


def sources(scene: bpy.types.Scene, shown: bpy.types.ViewLayer) -> list[Source]:
    """Return them all. A Group Input has no passes, and so is given a Render Layers node."""
    found = [Source(node) for node in render_layers(scene)]
    return found + [
        add_source(nodes.tree_holding(socket), shown)._replace(picture=socket) for socket in picture_inputs(scene)
    ]


def add_source(tree: bpy.types.NodeTree, layer: bpy.types.ViewLayer) -> Source:
    """Add a temporary Render Layers node, without upsetting Blender's count of any scene's users."""
    # Blender 5 counts a new Render Layers node twice as a user of the current scene, and its removal once.
    with bpy.context.temp_override(scene=(scratch := bpy.data.scenes.new(NAME))):
        node = nodes.add(tree, "CompositorNodeRLayers", name=NAME, hide=True, scene=layer.id_data, layer=layer.name)
    bpy.data.batch_remove([scratch])  # `scenes.remove` crashes Blender 4 when it renders from the command line
    temporary_data.renew_view_layers()
    return Source(node)


def switch_on_passes(layer: Any, settings: MergeSettings) -> None:
    """Switch on the transparent film and the passes that a view layer's merge reads."""
    scene, in_cycles = layer.id_data, settings.in_cycles
    override(scene.render, film_transparent=not settings.keeps_film)
    if settings.order is Order.SHEETS:
        sheet_passes.add(layer, in_cycles=in_cycles)
    if settings.order is Order.DEPTH or settings.surface_passes:
        override(layer, use_pass_z=True)
    if settings.order is Order.DEPTH:
        if not settings.has_cryptomatte:
            override(layer, pass_cryptomatte_depth=2)  # the fewest
        override(layer, use_pass_cryptomatte_object=True)
    override(layer, use_pass_environment=True)
    if in_cycles and not settings.transparent:
        override(scene, "cycles", film_transparent_glass=False)
    if settings.catches_shadows:
        override(layer, "cycles", use_pass_shadow_catcher=True)
    layer.update_render_passes()


def allow_bounces(scene: Any) -> None:
    """Let Cycles' rays pass the sheets and the stand-ins as well as the user's surfaces, and not end there."""
    most, least = scene.cycles.transparent_max_bounces, scene.cycles.min_transparent_bounces
    override(scene, "cycles", transparent_max_bounces=most + BOUNCES, min_transparent_bounces=max(least, SURE_BOUNCES))


def merge_after(source: Source, group: bpy.types.NodeTree, world: bpy.types.Scene | None) -> None:
    """Link a merge group in after a source. `world` is the scene that renders the world alone, if that is needed."""
    scene, tree = source.node.scene, nodes.tree_holding(source.node)
    node: Any = nodes.add(tree, "CompositorNodeGroup", name=NAME, node_tree=group)
    node.label, node.hide, node.location = "Scans (temporary)", True, source.node.location + Vector((0, 50))
    node.inputs["Environment"].default_value = (*(scene.world.color[:] if scene.world else (0, 0, 0)), 1)
    sockets = {RENAMED_PASSES.get(socket.name, socket.name): socket for socket in source.node.outputs if socket.enabled}
    for name, socket in (sockets | ({"Image": source.picture} if source.picture else {})).items():
        if name in node.outputs:
            nodes.move_links(socket, node.outputs[name])
        if name in node.inputs:
            tree.links.new(socket, node.inputs[name])
    if world:
        alone = add_source(tree, world.view_layers[source.node.layer]).node
        alone.location = source.node.location + Vector((0, 100))
        tree.links.new(alone.outputs["Image"], node.inputs["Environment"])
