"""Have Blender burn a notice into frames that lack their scans.

A file is saved with one, which the add-on takes away again. A farm's machine that lacks the add-on would otherwise
render frames that look good.
"""

from collections.abc import Iterator

import bpy

from ..data import scans
from ..sync.instances import may_instance
from . import overrides
from .nodes import MAGENTA

NO_ADD_ON = "THE SCANS ARE MISSING.\nThis file needs the\nSplat LOD add-on."
FAILED = "THE SCANS ARE MISSING.\nSplat LOD could not\nrender this frame."
WHITE = (1.0, 1.0, 1.0, 1.0)


def add() -> None:
    """Give the notice to each scene that may render a scan."""
    for scene in [scene for scene in bpy.data.scenes if not scene.library and _may_show_scans(scene)]:
        stamp(scene, NO_ADD_ON)


def stamp(scene: bpy.types.Scene, notice: str) -> None:
    """Burn a notice into a scene's frames, until the overrides are restored."""
    overrides.override(scene.render, use_stamp=True, use_stamp_note=True, stamp_note_text=notice)
    overrides.override(scene.render, stamp_font_size=64, stamp_foreground=WHITE, stamp_background=MAGENTA)


def _may_show_scans(scene: bpy.types.Scene) -> bool:
    """Say whether a render may show any scan, and not only have hidden ones that were there to model by."""
    from .compositor.setup import scenes_with_scans  # which enabling the add-on does without

    for name, contents in scenes_with_scans(scene).items():
        shown, objects = bpy.data.scenes[name], {obj for obj in contents.objects if scans.file_of(obj.data)}
        rendered = {obj for layer in shown.view_layers for obj in _rendered_in(layer.layer_collection)}
        if shown.background_set or not rendered.isdisjoint(objects) or _may_be_copied(objects):
            return True
    return False


def _rendered_in(branch: bpy.types.LayerCollection) -> Iterator[bpy.types.Object]:
    if not branch.collection.hide_render:
        yield from (
            obj
            for obj in branch.collection.objects
            if not branch.exclude and (obj.animation_data or not obj.hide_render)
        )
        for child in branch.children:
            yield from _rendered_in(child)


def _may_be_copied(objects: set[bpy.types.Object]) -> bool:
    """Say whether an instancer, a node or a particle system refers to some objects or to their collections."""
    collections = [collection for collection in bpy.data.collections if not objects.isdisjoint(collection.all_objects)]
    users = set().union(*bpy.data.user_map(subset=[*objects, *collections]).values())
    instancers = (user for user in users if isinstance(user, bpy.types.Object) and may_instance(user))
    return any(instancers) or any(isinstance(user, bpy.types.NodeTree | bpy.types.ParticleSettings) for user in users)
