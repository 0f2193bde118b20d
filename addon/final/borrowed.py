"""Settings that are changed for the length of a render.

What they were is noted beside them, so that a file saved or an undo step taken during a render is put right too.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import bpy

from . import nodes

NOTE = "splat_lod_borrowed"


def borrow(owner: Any, **values: object) -> None:
    holder = owner.id_data
    path = "" if owner == holder else owner.path_from_id()
    for name, value in values.items():
        if getattr(owner, name) != value:
            holder[NOTE] = json.dumps([(path, name, getattr(owner, name)), *json.loads(holder.get(NOTE, "[]"))])
            setattr(owner, name, value)


def give_back(only: str = "") -> None:
    """Every setting, or those whose names start with `only`."""
    for holder in [*node_trees(), *bpy.data.scenes]:
        kept = []
        for path, name, value in json.loads(holder.pop(NOTE, "[]")):
            if not name.startswith(only):
                kept.append((path, name, value))
                continue
            with suppress(ValueError):  # the user has since removed its owner
                setattr(holder.path_resolve(path) if path else holder, name, value)
        if kept:
            holder[NOTE] = json.dumps(kept)


def node_trees() -> Iterator[bpy.types.NodeTree]:
    """Every compositor tree. Until Blender 5 each scene held its own."""
    yield from (tree for tree in bpy.data.node_groups if tree.type == "COMPOSITING")
    if not nodes.MODERN:
        yield from filter(None, map(nodes.tree_of, bpy.data.scenes))
