"""Put the merge between each Render Layers node and whatever follows it."""

from contextlib import nullcontext
from typing import Any

import bpy
from mathutils import Vector

from ...data import aovs, scans
from ...sync import cameras
from ...sync.node_inputs import live_nodes
from .. import nodes, temporary_data
from ..light.render_light import RenderLight
from ..merge_settings import MergeSettings
from ..overrides import override
from ..scan_images import ScanImages
from ..temporary_data import NAME
from . import merge_group, world_scene

RENAMED_PASSES = {"Env": "Environment"}  # Blender 4's name for a pass

Key = tuple[str, str]  # the names of a scene and its view layer
RenderLayers = bpy.types.CompositorNodeRLayers


def is_needed(scene: bpy.types.Scene) -> bool:
    """Say whether a render of this scene shows any scan, its own or another scene's through the compositor."""
    showing = _scenes_with_scans()
    sources = _render_layers(nodes.tree_of(scene)) if nodes.composites(scene) else []
    return not showing.isdisjoint([scene, *(source.scene for source in sources)])


class CompositorSetup:
    """The images, worlds and nodes that one scene's render adds. It holds names, since undo may replace the data.

    `adds_output` says that the user's nodes give no picture, so that the output node is a temporary one too.
    """

    def __init__(self, scene: bpy.types.Scene) -> None:
        composites = nodes.composites(scene)
        self._scene = scene.name
        self.adds_output = not (composites and nodes.has(nodes.tree_of(scene), nodes.OUTPUT))
        if not composites:
            _switch_on_without_nodes(scene)
        if self.adds_output:
            _add_output(scene)
        showing = _scenes_with_scans()
        shown = {_key(node) for node in _render_layers(nodes.tree_of(scene)) if node.scene in showing}
        shown |= {(scene.name, layer.name) for layer in scene.view_layers if scene in showing and aovs.planes(layer)}
        names = {name for name, _ in shown}
        self._settings = {name: MergeSettings.of(bpy.data.scenes[name], scene) for name in names}
        self._world_scenes: dict[Key, str] = {}
        self.layers: dict[Key, ScanImages] = {}
        for number, (name, layer_name) in enumerate(sorted(shown)):
            layer = bpy.data.scenes[name].view_layers[layer_name]
            self.layers[name, layer_name] = ScanImages(scene.render, layer, number, self._settings[name].is_lit)
            if self._settings[name].catches_shadows and not self._settings[name].transparent:
                self._world_scenes[name, layer_name] = world_scene.new_scene(bpy.data.scenes[name], layer).name
        lit = [name for name in names if self._settings[name].is_lit]
        self.lights = {name: RenderLight(bpy.data.scenes[name], self._settings[name]) for name in lit}
        self.wire()

    @property
    def scene(self) -> bpy.types.Scene:
        """The scene whose frames are written. Its compositor may show others."""
        return bpy.data.scenes[self._scene]

    def draw(self, depsgraph: bpy.types.Depsgraph) -> None:
        """Bring the light and the images of a view layer to the moment that the engine has evaluated."""
        name = depsgraph.scene.original.name
        light, images = self.lights.get(name), self.layers.get((name, depsgraph.view_layer.name))
        try:
            with light.updating(depsgraph) if light else nullcontext() as lit:
                if images:
                    images.draw(depsgraph, lit)
        except Exception:
            if images:
                images.show_missing()
            raise

    def wire(self) -> None:
        """Add a merge group after each Render Layers node that shows scans."""
        self.wired = True
        override(self.scene.render, compositor_device="CPU")  # the GPU's crashes a machine that has no OpenGL
        apart = {key: _keeps_shadow_apart(*key) for key in self.layers}
        for source in _render_layers(nodes.tree_of(self.scene)):
            if (key := _key(source)) in self.layers:
                settings = self._settings[source.scene.name]
                group = merge_group.new_group(self.layers[key], settings, apart[key])
                _merge_after(source, group, settings, bpy.data.scenes.get(self._world_scenes.get(key, "")))

    def unwire(self) -> None:
        """Remove the merge groups. The images stay, for wiring again."""
        self.wired = False
        temporary_data.remove_merges()


def _key(source: RenderLayers) -> Key:
    return source.scene.name if source.scene else "", source.layer


def _keeps_shadow_apart(scene: str, layer: str) -> bool:
    """Say whether the user has the Shadow Catcher pass on, which takes the shadows out of the picture's alpha."""
    shown: Any = bpy.data.scenes[scene]
    return cameras.in_cycles(shown) and shown.view_layers[layer].cycles.use_pass_shadow_catcher


def _scenes_with_scans() -> set[bpy.types.Scene]:
    """Return the scenes that hold a scan, instance one, or have one in their background scene, hidden or not."""
    pending: set[bpy.types.ID] = set(scans.meshes())
    users, reached = bpy.data.user_map() if pending else {}, set()
    while pending:
        reached |= pending
        pending = {user for data in pending for user in users.get(data, ()) if _shows(user, data)} - reached
    return {data for data in reached if isinstance(data, bpy.types.Scene)}


def _shows(user: bpy.types.ID, data: bpy.types.ID) -> bool:
    """Say whether a user of some data shows its objects. A scene is shown only as another's background."""
    return not isinstance(data, bpy.types.Scene) or getattr(user, "background_set", None) == data


def _render_layers(tree: bpy.types.NodeTree) -> list[RenderLayers]:
    """Return the Render Layers nodes that are in use in a tree, each once."""
    return list(dict.fromkeys(node for node in live_nodes(tree) if isinstance(node, RenderLayers)))


def _switch_on_without_nodes(scene: bpy.types.Scene) -> None:
    """Make the compositor run, with the user's own nodes still switched off."""
    override(scene.render, use_compositing=True)
    if not nodes.BLENDER_5:
        override(scene, use_nodes=True)
    elif not scene.compositing_node_group:
        scene.compositing_node_group = bpy.data.node_groups.new(NAME, "CompositorNodeTree")
        scene.compositing_node_group.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
    for node in nodes.tree_of(scene).nodes:
        override(node, mute=True)


def _add_output(scene: bpy.types.Scene) -> None:
    """Add an output node, which gives what Blender would without a compositor."""
    tree = nodes.tree_of(scene)
    for node in [node for node in tree.nodes if node.type == "GROUP_OUTPUT"]:
        override(node, is_active_output=False)
    source = _add_render_layers(tree, scene, _shown_layer(scene).name)
    output = nodes.add(tree, nodes.OUTPUT, nodes.Value(source.outputs["Image"]), name=NAME)
    if isinstance(output, bpy.types.NodeGroupOutput):
        output.is_active_output = True
    else:
        tree.nodes.active = output


def _add_render_layers(tree: bpy.types.NodeTree, scene: bpy.types.Scene, layer: str) -> bpy.types.Node:
    """Add a temporary Render Layers node, without upsetting Blender's count of any scene's users."""
    # Blender 5 counts a new Render Layers node twice as a user of the current scene, and its removal once.
    with bpy.context.temp_override(scene=(scratch := bpy.data.scenes.new(NAME))):
        source = nodes.add(tree, "CompositorNodeRLayers", name=NAME, scene=scene, layer=layer)
    bpy.data.batch_remove([scratch])  # `scenes.remove` crashes Blender 4 when it renders from the command line
    temporary_data.renew_view_layers()
    return source


def _shown_layer(scene: bpy.types.Scene) -> bpy.types.ViewLayer:
    """Return the view layer that Blender shows and saves when there is no compositor."""
    active = [window.view_layer for window in bpy.context.window_manager.windows if window.scene == scene]
    if active and scene.render.use_single_layer and not bpy.app.background:
        return active[0]
    return next((layer for layer in scene.view_layers if layer.use), scene.view_layers[0])


def _merge_after(
    source: RenderLayers, group: bpy.types.NodeTree, settings: MergeSettings, world: bpy.types.Scene | None
) -> None:
    """Switch on the passes that a merge group needs, and link it in after a Render Layers node.

    `world` is the scene that renders the world alone, if that is needed.
    """
    scene, tree = source.scene, nodes.tree_holding(source)
    override(scene.render, film_transparent=True)
    override(layer := scene.view_layers[source.layer], use_pass_z=True, use_pass_environment=True)
    if not any(getattr(layer, f"use_pass_cryptomatte_{kind}") for kind in ("object", "material", "asset")):
        override(layer, pass_cryptomatte_depth=2)  # the fewest
    override(layer, use_pass_cryptomatte_object=True)
    if cameras.in_cycles(scene) and not settings.transparent:
        override(scene, "cycles", film_transparent_glass=False)
    if settings.catches_shadows:
        override(layer, "cycles", use_pass_shadow_catcher=True)
    node = nodes.add(tree, "CompositorNodeGroup", name=NAME, node_tree=group)
    node.label, node.hide, node.location = "Scans (temporary)", True, source.location + Vector((0, 50))
    node.inputs["Environment"].default_value = (*(scene.world.color[:] if scene.world else (0, 0, 0)), 1)  # type: ignore[attr-defined]
    for socket in source.outputs:
        if socket.enabled and (name := RENAMED_PASSES.get(socket.name, socket.name)) in node.inputs:
            if name in node.outputs:
                nodes.move_links(socket, node.outputs[name])
            tree.links.new(socket, node.inputs[name])
    if world:
        alone = _add_render_layers(tree, world, source.layer)
        alone.hide, alone.location = True, source.location + Vector((0, 100))
        tree.links.new(alone.outputs["Image"], node.inputs["Environment"])
