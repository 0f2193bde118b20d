"""Add and remove the temporary data of a render. It is found by name, since a saved file may hold it."""

from collections.abc import Callable, Sequence
from itertools import product

import bpy

from .. import hooks
from . import nodes, scene_trees, sheet_passes
from .overrides import node_trees, world_trees

NAME = ".Splat LOD"  # starts every name; the dot keeps them out of lists
LIGHT = f"{NAME} light"  # the name of what puts scans in the scene's light
SPENT = f"{LIGHT} spent"
RETIRED = f"{NAME} spent"  # the name of what is waiting to be freed
ORIGINAL = "splat_lod_original"  # on a temporary world or background scene: the one that it stands in for

removals = 0  # counts the calls of `remove`, after which a viewport must add its own data again


def present() -> bool:
    """Say whether the file holds any temporary data."""
    return bool(_named(NAME))


def is_users(data: bpy.types.ID) -> bool:
    """Say whether some data is the user's own, and not temporary."""
    return not data.name.startswith(NAME)


def background_of(scene: bpy.types.Scene) -> bpy.types.Scene:
    """Return a scene's temporary background scene, which is added at the first call.

    Its objects are in every view layer and in none of the user's collections, and cannot be selected.
    """
    if not (scene.background_set and scene.background_set.name.startswith(LIGHT)):
        background = bpy.data.scenes.new(LIGHT)
        background[ORIGINAL] = background.background_set = scene.background_set
        scene.background_set = background
    return scene.background_set


def change(*changes: Callable[[], None]) -> None:
    """Make one step's changes to the temporary objects, and free what the last step set aside."""
    retire(_named(SPENT))
    for make in changes:
        make()
    renew_view_layers()


def remove() -> None:
    """Remove all the temporary nodes, images, worlds, scenes and stand-ins."""
    global removals
    removals += 1
    _remove_nodes()
    remove_light()
    added = _named(NAME)
    for scene in bpy.data.scenes:
        if scene_trees.HAS_EFFECTS:
            for effect in [effect for effect in scene.compositor_effects if effect.node_group in added]:
                scene.compositor_effects.remove(effect)
        elif nodes.BLENDER_5 and scene.compositing_node_group in added:
            scene.compositing_node_group = None
    retire(added)


def remove_merges() -> None:
    """Remove the temporary nodes and node groups, but keep the images."""
    _remove_nodes()
    retire([group for group in bpy.data.node_groups if group.name.startswith(NAME)])


def remove_light() -> None:
    """Remove the stand-ins and the environment map, and give each scene its own world and background scene back."""
    for tree in world_trees():
        remove_nodes_of(tree)
    for scene, setting in product(bpy.data.scenes, ("world", "background_set")):
        if (added := getattr(scene, setting)) and added.name.startswith(NAME):
            setattr(scene, setting, added.get(ORIGINAL))
    for window in bpy.context.window_manager.windows:
        if window.scene.name.startswith(LIGHT):  # Blender turns to it when the user deletes the scene after it
            own = [scene for scene in bpy.data.scenes if is_users(scene)]
            window.scene = own[0] if own else bpy.data.scenes.new("Scene")
    for added in _named(LIGHT):
        added.pop(ORIGINAL, None)
    retire(_named(LIGHT))


def remove_nodes_of(tree: bpy.types.NodeTree) -> None:
    for node in [node for node in tree.nodes if node.name.startswith(NAME)]:
        tree.nodes.remove(node)


def own_world(scene: bpy.types.Scene) -> bpy.types.World | None:
    """Return the world that the user gave a scene."""
    return scene.world.get(ORIGINAL) if scene.world and scene.world.name.startswith(NAME) else scene.world


def new_image(width: int, height: int, name: str = NAME) -> bpy.types.Image:
    """Add an image of four plain floats a pixel."""
    image = bpy.data.images.new(name, width, height, alpha=True, float_buffer=True, is_data=True)
    image.alpha_mode = "CHANNEL_PACKED"
    return image


def _remove_nodes() -> None:
    """Remove the temporary nodes, and join up the links that a merge group stood between."""
    sheet_passes.remove()
    for tree in list(node_trees()):
        for node in [node for node in tree.nodes if node.name.startswith(NAME) and node.type == "GROUP"]:
            for output in node.outputs:
                for link in node.inputs[output.name].links:
                    nodes.move_links(output, link.from_socket)
        remove_nodes_of(tree)


def retire(added: Sequence[bpy.types.ID]) -> None:
    """Free data as soon as that is safe."""
    for data in added:
        data.name = RETIRED
    if _free_retired():
        hooks.start_timer(_free_retired)


def set_aside(spent: Sequence[bpy.types.ID]) -> None:
    """Set aside data that a depsgraph may still refer to, until the next `change`.

    Freeing it at once would crash any handler that goes on to read that depsgraph.
    """
    for data in spent:
        data.name = SPENT
        for collection in getattr(data, "users_collection", ()):
            collection.objects.unlink(data)


def renew_view_layers() -> None:
    """Bring every view layer up to date, by reading it. Adding or removing data leaves them all out of date.

    A render that shows another scene would then crash.
    """
    _ = [view_layer.objects.active for scene in bpy.data.scenes for view_layer in scene.view_layers]


def _free_retired() -> float | None:
    """Free the retired data, or return the seconds to wait if the window's compositor is running.

    It has a thread of its own, and freeing an image under it crashes Blender.
    """
    if bpy.app.is_job_running("COMPOSITE"):
        return 0.1
    if retired := _named(RETIRED):
        bpy.data.batch_remove(retired)
        renew_view_layers()
    return None


def _named(prefix: str) -> list[bpy.types.ID]:
    kinds = "node_groups", "images", "worlds", "scenes", "collections", "objects", "meshes", "materials"
    return [data for kind in kinds for data in getattr(bpy.data, kind) if data.name.startswith(prefix)]
