"""Counts changes to the scene, so that a redraw costs no more than what has changed."""

from contextlib import ExitStack
from itertools import takewhile

import bpy

from .. import hooks, scans

UNSEEN = 0  # stands among the `session_uid`s for all that instancers do not show yet, but may begin to

revision = 0
restructured = 0  # the last revision that may have added, removed, hidden or selected an object, or a scan's file
replaced = 0  # the last that may have changed anything
files = 0  # counts changes to the scans' files

# The last revisions, by `session_uid`, at which objects
_updated: dict[int, int] = {}  # or materials changed in any way, the latest last;
_altered: dict[int, int] = {}  # did more than move;
_reshaped: dict[int, int] = {}  # had new geometry.
_states: dict[int, object] = {}  # what last decided whether an object shows, or which scan a mesh is


def updated_since(earlier: int) -> set[int]:
    return set(takewhile(lambda uid: _updated[uid] > earlier, reversed(_updated)))


def altered_at(uid: int) -> int:
    return _altered.get(uid, replaced)


def reshaped_at(uid: int) -> int:
    return _reshaped.get(uid, replaced)


def note_files() -> None:
    global files
    files += 1
    _restructure()


def _note_updates(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if depsgraph.mode == "VIEWPORT":
        for update in depsgraph.updates:
            _note(update)


def _note(update: bpy.types.DepsgraphUpdate) -> None:
    """Most other data is passed over, since the objects that use it are updated with it."""
    data = update.id
    if isinstance(data, bpy.types.Object):
        _note_object(data, update)
    elif isinstance(data, bpy.types.Material):  # which may be on instances alone
        _touch(data.original.session_uid)
    elif isinstance(data, bpy.types.Mesh):
        own, file, uid = scans.settings_of(data), scans.file_of(data), data.original.session_uid
        before, _states[uid] = _states.get(uid), file and (file.session_uid, own.mesh, own.degree)
        if before != _states[uid]:
            _restructure()
    elif isinstance(data, bpy.types.Collection):
        _touch(UNSEEN)
        _restructure()
    elif isinstance(data, bpy.types.Scene | bpy.types.Image):
        _restructure()


def _note_object(data: bpy.types.Object, update: bpy.types.DepsgraphUpdate) -> None:
    uid = data.original.session_uid
    before, _states[uid] = _states.get(uid), (data.hide_viewport, data.display_type)
    shows_otherwise = before != _states[uid]  # which Blender may report as a mere move
    if shows_otherwise:
        _restructure()
        if before or data.original.animation_data:  # without either, it cannot have been unhidden unnoticed
            _touch(UNSEEN)
    _touch(uid)
    if shows_otherwise or update.is_updated_geometry or update.is_updated_shading or not update.is_updated_transform:
        _altered[uid] = revision
    if update.is_updated_geometry:
        _reshaped[uid] = revision


def _restructure() -> None:
    global revision, restructured
    revision = restructured = revision + 1


def _touch(uid: int) -> None:
    global revision
    revision += 1
    _updated.pop(uid, None)
    _updated[uid] = revision


def _replace(*_: object) -> None:
    global replaced
    _restructure()
    replaced = revision
    for known in _updated, _altered, _reshaped, _states:
        known.clear()


def register(undo: ExitStack) -> None:
    hooks.add_handler(undo, _note_updates, "depsgraph_update_post", "frame_change_post")
    hooks.add_handler(undo, _replace, "load_post", "undo_post", "redo_post")
