"""Puts the merge between each Render Layers node and whatever follows it, and takes it out again."""

from collections.abc import Iterator

import bpy
from mathutils import Vector

from .. import hooks, scans
from . import cameras, merge, nodes, settings
from .borrowed import borrow, node_trees
from .layers import NAME, Layers

SPENT = f"{NAME} spent"
WORLD_PASS = "Environment" if nodes.MODERN else "Env"


def needed(scene: bpy.types.Scene) -> bool:
    showing = _scenes_with_scans()
    if showing and nodes.composites(scene):
        return any(source.scene in showing for source in _sources(nodes.tree_of(scene)))
    return scene in showing


def into(scene: bpy.types.Scene) -> dict[tuple[str, str], Layers]:
    """Returns the layers to draw for each frame, by the names of their scene and view layer."""
    if not nodes.composites(scene):
        _stand_in_for_compositor(scene)
    borrow(scene.render, compositor_device="CPU")  # the GPU compositor crashes a machine that has no OpenGL
    output = scene.render.image_settings
    view = (output if output.color_management == "OVERRIDE" else scene).view_settings.view_transform
    view = "Standard" if settings.of(scene).use_view_transform else view
    showing = _scenes_with_scans()
    sources = [source for source in _sources(nodes.tree_of(scene)) if source.scene in showing]
    looks = {shown: merge.Look(shown.render.engine, view, shown.render.film_transparent) for shown in showing}
    keys: set[tuple[str, str]] = {(source.scene.name, source.layer) for source in sources}
    layers = {key: Layers(scene.render) for key in keys}
    for source in sources:
        _merge_after(source, layers[source.scene.name, source.layer], looks[source.scene])
    return layers


def present() -> bool:
    return bool(_named(NAME))


def stands_in() -> bool:
    """Whether the nodes in use are only ours."""
    return any(node.type == "R_LAYERS" and node.name.startswith(NAME) for tree in node_trees() for node in tree.nodes)


def remove() -> None:
    for tree in list(node_trees()):
        for node in [node for node in tree.nodes if node.name.startswith(NAME)]:
            if node.type == "GROUP":
                for name in merge.OUTPUTS:
                    for link in node.inputs[name].links:
                        _move_links(node.outputs[name], link.from_socket)
            tree.nodes.remove(node)
    ours = _named(NAME)
    for scene in bpy.data.scenes:
        if nodes.MODERN and scene.compositing_node_group in ours:
            scene.compositing_node_group = None
    for added in ours:
        added.name = SPENT
    if _free_spent():
        hooks.start_timer(_free_spent)


def _free_spent() -> float | None:
    """Freeing an image under the window's compositor, which runs on a thread of its own, crashes Blender."""
    if bpy.app.is_job_running("COMPOSITE"):
        return 0.1
    if spent := _named(SPENT):
        bpy.data.batch_remove(spent)
    return None


def _named(prefix: str) -> list[bpy.types.ID]:
    return [data for data in (*bpy.data.node_groups, *bpy.data.images) if data.name.startswith(prefix)]


def _scenes_with_scans() -> set[bpy.types.Scene]:
    """Those that hold a scan, instance one, or have one in their background scene, whether or not it is hidden."""
    pending: set[bpy.types.ID] = set(scans.meshes())
    users, reached = bpy.data.user_map() if pending else {}, set()
    while pending:
        reached |= pending
        pending = {user for data in pending for user in users.get(data, ()) if _shows(user, data)} - reached
    return {data for data in reached if isinstance(data, bpy.types.Scene)}


def _shows(user: bpy.types.ID, data: bpy.types.ID) -> bool:
    return not isinstance(data, bpy.types.Scene) or getattr(user, "background_set", None) == data


def _sources(tree: bpy.types.NodeTree) -> list[bpy.types.CompositorNodeRLayers]:
    return list(dict.fromkeys(node for node in _live_nodes(tree) if isinstance(node, bpy.types.CompositorNodeRLayers)))


def _live_nodes(tree: bpy.types.NodeTree) -> Iterator[bpy.types.Node]:
    for node in tree.nodes:
        if not node.mute:
            yield node
            if isinstance(node, bpy.types.CompositorNodeGroup) and node.node_tree:
                yield from _live_nodes(node.node_tree)


def _stand_in_for_compositor(scene: bpy.types.Scene) -> None:
    """Gives the scene nodes that only pass its picture on. The user's own stay switched off."""
    borrow(scene.render, use_compositing=True)
    if not nodes.MODERN:
        borrow(scene, use_nodes=True)
    elif not scene.compositing_node_group:
        scene.compositing_node_group = bpy.data.node_groups.new(NAME, "CompositorNodeTree")
        scene.compositing_node_group.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
    tree, layer = nodes.tree_of(scene), _shown_layer(scene)
    for node in tree.nodes:
        if node.type == "GROUP_OUTPUT":
            borrow(node, is_active_output=False)
        borrow(node, mute=True)
    # Blender 5 counts a new Render Layers node twice as a user of the current scene, and its removal once.
    with bpy.context.temp_override(scene=(scratch := bpy.data.scenes.new(NAME))):
        source = nodes.add(tree, "CompositorNodeRLayers", name=NAME, scene=scene, layer=layer.name)
    bpy.data.batch_remove([scratch])  # `scenes.remove` crashes Blender 4 when it renders from the command line
    output = nodes.add(tree, nodes.OUTPUT, nodes.Value(source.outputs["Image"]), name=NAME)
    if isinstance(output, bpy.types.NodeGroupOutput):
        output.is_active_output = True
    else:
        tree.nodes.active = output


def _shown_layer(scene: bpy.types.Scene) -> bpy.types.ViewLayer:
    """The one that Blender shows and saves when there is no compositor."""
    active = [window.view_layer for window in bpy.context.window_manager.windows if window.scene == scene]
    if active and scene.render.use_single_layer and not bpy.app.background:
        return active[0]
    return next((layer for layer in scene.view_layers if layer.use), scene.view_layers[0])


def _merge_after(source: bpy.types.CompositorNodeRLayers, layers: Layers, look: merge.Look) -> None:
    scene, tree = source.scene, nodes.tree_holding(source)
    borrow(scene.render, film_transparent=True)
    borrow(scene.view_layers[source.layer], use_pass_z=True, use_pass_environment=True)
    if cameras.in_cycles(scene) and not look.transparent:
        borrow(scene.cycles, film_transparent_glass=False)  # type: ignore[attr-defined]
    passes = {socket.name: nodes.Value(socket) for socket in source.outputs if socket.enabled}
    flat = (*(scene.world.color[:] if scene.world else (0, 0, 0)), 1)
    inputs = passes["Image"], passes["Alpha"], passes["Depth"], passes.get(WORLD_PASS, flat)
    group = merge.new_group(layers, look)
    node = nodes.add(tree, "CompositorNodeGroup", *inputs, name=NAME, node_tree=group)
    node.label, node.hide, node.location = "Scans (temporary)", True, source.location + Vector((0, 50))
    for name in merge.OUTPUTS:
        _move_links(passes[name].socket, node.outputs[name], sparing=node)


def _move_links(old: bpy.types.NodeSocket, new: bpy.types.NodeSocket, sparing: bpy.types.Node | None = None) -> None:
    for target, muted in [(link.to_socket, link.is_muted) for link in old.links if link.to_node != sparing]:
        nodes.tree_holding(old).links.new(new, target).is_muted = muted
