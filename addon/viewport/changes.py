"""Counts changes to the scene, so that a redraw costs no more than what has changed."""

from contextlib import ExitStack
from itertools import takewhile

import bpy

from .. import hooks, scans

COLLECTIONS = 0  # stands among the objects for the contents of every collection. No `session_uid` is 0

revision = 0
restructured = 0  # the last revision that may have added, removed, hidden or selected an object, or a scan's file
replaced = 0  # the last that may have changed anything
files = 0  # counts changes to the scans' files

# The last revisions, by `session_uid`, at which objects
_updated: dict[int, int] = {}  # changed in any way, the latest last;
_altered: dict[int, int] = {}  # did more than move;
_reshaped: dict[int, int] = {}  # had new geometry.
_states: dict[int, object] = {}


def updated_since(earlier: int) -> set[int]:
    return set(takewhile(lambda uid: _updated[uid] > earlier, reversed(_updated)))


def altered_at(uid: int) -> int:
    return _altered.get(uid, replaced)


def reshaped_at(uid: int) -> int:
    return _reshaped.get(uid, replaced)


def note_files() -> None:
    global files, revision, restructured
    files += 1
    revision = restructured = revision + 1


def _note_updates(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if depsgraph.mode == "VIEWPORT":
        for update in depsgraph.updates:
            _note(update)


def _note(update: bpy.types.DepsgraphUpdate) -> None:
    """Most other data is passed over, since the objects that use it are updated with it."""
    global revision, restructured
    data = update.id
    if isinstance(data, bpy.types.Object):
        uid, reshapes = data.original.session_uid, update.is_updated_geometry
        _touch(uid)
        if _differs(uid, (data.hide_viewport, data.display_type)):  # either may come as a mere move
            restructured = _altered[uid] = revision
        if reshapes or update.is_updated_shading or not update.is_updated_transform:
            _altered[uid] = revision
        if reshapes:
            _reshaped[uid] = revision
    elif isinstance(data, bpy.types.Mesh):
        own, file = scans.settings_of(data), scans.file_of(data)
        if _differs(data.original.session_uid, file and (file.session_uid, own.mesh, own.degree)):
            revision = restructured = revision + 1
    elif isinstance(data, bpy.types.Collection):
        _touch(COLLECTIONS)
        restructured = revision
    elif isinstance(data, bpy.types.Scene | bpy.types.Image):
        revision = restructured = revision + 1


def _touch(uid: int) -> None:
    global revision
    revision += 1
    _updated.pop(uid, None)
    _updated[uid] = revision


def _differs(uid: int, state: object) -> bool:
    before, _states[uid] = _states.get(uid), state
    return before != state


def _replace(*_: object) -> None:
    global revision, restructured, replaced
    revision = restructured = replaced = revision + 1
    for known in _updated, _altered, _reshaped, _states:
        known.clear()


def register(undo: ExitStack) -> None:
    hooks.add_handler(undo, _note_updates, "depsgraph_update_post", "frame_change_post")
    hooks.add_handler(undo, _replace, "load_post", "undo_post", "redo_post")
