"""Which modifiers a scan's splats follow. Those that would double or lose its points are turned off."""

import bpy

from .. import hooks
from . import scans

REPEATING = {"ARRAY", "MIRROR", "NODES"}
HARMFUL = {"BOOLEAN", "BUILD", "EXPLODE", "MASK", "REMESH", "SCREW", "SKIN", "SOLIDIFY", "VOLUME_TO_MESH", "WELD"}
HARMFUL |= {"WIREFRAME"}
IGNORED = HARMFUL | {"BEVEL", "DECIMATE", "EDGE_SPLIT", "MULTIRES", "SUBSURF", "TRIANGULATE"}  # these need faces
MERGING = {"ARRAY": "use_merge_vertices", "MIRROR": "use_mirror_merge"}  # these would run two copies into one


def may_bend(scan: bpy.types.Object) -> bool:
    """Say whether a scan has anything that is there to move its points."""
    moves = any(modifier.type not in REPEATING | IGNORED for modifier in scan.modifiers)
    return moves or bool(scan.data.shape_keys)  # type: ignore[union-attr]


def ignored(scan: bpy.types.Object) -> list[bpy.types.Modifier]:
    """Return the modifiers of a scan that its splats cannot follow."""
    return [modifier for modifier in scan.modifiers if modifier.type in IGNORED]


def _turn_off(obj: bpy.types.Object) -> None:
    for modifier in obj.modifiers if scans.file_of(obj.data) else ():
        if modifier.type in HARMFUL and (modifier.show_viewport or modifier.show_render):
            modifier.show_viewport = modifier.show_render = False
        if (merges := MERGING.get(modifier.type)) and getattr(modifier, merges):
            setattr(modifier, merges, False)


def _check_updated(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    for update in depsgraph.updates:
        if update.is_updated_geometry and isinstance(update.id, bpy.types.Object):
            _turn_off(update.id.original)


def _check_all(*_: object) -> None:
    for obj in bpy.data.objects:
        _turn_off(obj)


def register(undo: hooks.UndoStack) -> None:
    hooks.add_handler(undo, _check_updated, "depsgraph_update_post")
    hooks.add_handler(undo, _check_all, "load_post")
