"""Override settings for the length of a render, and restore them.

What they were is saved beside them, so that a file saved or an undo step taken during a render is put right too.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import bpy

from . import nodes, scene_trees

SAVED = "splat_lod_borrowed"  # a custom property, with the paths and former values as JSON. Files may hold it


def override(owner: Any, group: str = "", **values: object) -> None:
    """Change some of `owner`'s settings until `restore`.

    `group` names the owner's settings that hold the values, where those cannot give their own path.
    """
    data = owner.id_data
    prefix = "".join(f"{step}." for step in ("" if owner == data else owner.path_from_id(), group) if step)
    for name, value in values.items():
        before = data.path_resolve(prefix + name)
        if (before := tuple(before) if isinstance(value, tuple) else before) != value:
            data[SAVED] = json.dumps([(prefix + name, before), *json.loads(data.get(SAVED, "[]"))])
            _set(data, prefix + name, value)


def restore(keeping: tuple[str, ...] = ()) -> None:
    """Restore every overridden setting but those whose names start with one of `keeping`."""
    restore_in([*node_trees(), *world_trees(), *bpy.data.scenes, *bpy.data.objects], keeping)


def restore_in(blocks: Iterable[bpy.types.ID], keeping: tuple[str, ...] = ()) -> None:
    for data in blocks:
        kept = []
        for path, value in json.loads(data.pop(SAVED, "[]")):
            if path.rpartition(".")[2].startswith(keeping):
                kept.append((path, value))
                continue
            with suppress(ValueError):  # the user has since removed its owner
                _set(data, path, value)
        if kept:
            data[SAVED] = json.dumps(kept)


def _set(data: bpy.types.ID, path: str, value: object) -> None:
    owner, _, name = path.rpartition(".")
    setattr(data.path_resolve(owner) if owner else data, name, value)


def node_trees() -> Iterator[bpy.types.NodeTree]:
    """Yield every compositor tree. Until Blender 5 each scene held its own."""
    yield from (tree for tree in bpy.data.node_groups if tree.type == "COMPOSITING")
    if not nodes.BLENDER_5:
        yield from (tree for scene in bpy.data.scenes for tree in scene_trees.trees_of(scene))


def world_trees() -> list[bpy.types.NodeTree]:
    return [world.node_tree for world in bpy.data.worlds if world.node_tree]
