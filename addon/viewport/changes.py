"""Counts changes to the scene, so that a redraw costs no more than what has changed."""

from contextlib import ExitStack

import bpy
from mathutils import Matrix

from .. import hooks

UNSEEN = "CAMERA", "LIGHT"  # moving one changes neither the scans nor what hides them
NO_SHAPE = bpy.types.Action, bpy.types.Camera, bpy.types.Light, bpy.types.Material, bpy.types.World

revision = 0
restructured = 0  # the last revision that did more than move objects
files = 0  # counts changes to the scans' files
_all_reshaped = 0
_reshaped: dict[int, int] = {}
_hidden: dict[int, bool] = {}
_moved: dict[int, tuple[int, Matrix]] = {}


def reshaped_at(owner: bpy.types.Object) -> int:
    """The revision at which this object's geometry last changed."""
    return _reshaped.get(owner.original.session_uid, _all_reshaped)


def moved_since(earlier: int) -> dict[int, Matrix]:
    """The new matrices of objects, by their `session_uid`."""
    return {uid: matrix for uid, (when, matrix) in _moved.items() if when > earlier}


def note_files() -> None:
    global files
    files += 1
    _restructure()


def _restructure() -> None:
    global revision, restructured
    revision = restructured = revision + 1
    _moved.clear()


def _updated(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if depsgraph.mode == "VIEWPORT":
        for update in depsgraph.updates:
            _note(update)


def _note(update: bpy.types.DepsgraphUpdate) -> None:
    global revision
    data = update.id
    if isinstance(data, NO_SHAPE) or (isinstance(data, bpy.types.Object) and data.type in UNSEEN):
        return
    uid = data.original.session_uid
    if isinstance(data, bpy.types.Object):
        was_hidden, _hidden[uid] = _hidden.get(uid), data.hide_viewport  # a keyframe can change it as it moves
        if update.is_updated_transform and not update.is_updated_geometry and was_hidden == data.hide_viewport:
            revision += 1
            _moved[uid] = revision, data.matrix_world.copy()
            return
    _restructure()
    if update.is_updated_geometry:
        _reshaped[uid] = revision


def _replaced(*_: object) -> None:
    global _all_reshaped
    _restructure()
    _all_reshaped = revision
    _reshaped.clear()
    _hidden.clear()


def register(undo: ExitStack) -> None:
    hooks.add_handler(undo, _updated, "depsgraph_update_post", "frame_change_post")
    hooks.add_handler(undo, _replaced, "load_post", "undo_post", "redo_post")
