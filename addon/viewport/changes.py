"""Counts changes to the scene, so that a redraw with none behind it costs nothing."""

from contextlib import ExitStack

import bpy

from .. import hooks

revision = 0
_all_reshaped = 0
_reshaped: dict[int, int] = {}


def reshaped_at(owner: bpy.types.Object) -> int:
    """The revision at which this object's geometry last changed."""
    return _reshaped.get(owner.original.session_uid, _all_reshaped)


def _updated(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    global revision
    if depsgraph.mode == "VIEWPORT":
        revision += 1
        _reshaped.update((u.id.original.session_uid, revision) for u in depsgraph.updates if u.is_updated_geometry)


def _replaced(*_: object) -> None:
    global revision, _all_reshaped
    revision = _all_reshaped = revision + 1
    _reshaped.clear()


def register(undo: ExitStack) -> None:
    hooks.add_handler(undo, _updated, "depsgraph_update_post", "frame_change_post")
    hooks.add_handler(undo, _replaced, "load_post", "undo_post", "redo_post")
