"""The files that the .blend's scans come from, which may change with no word from Blender."""

from contextlib import ExitStack

import bpy
from splatlod.formats.sources import stamp
from splatlod.worker import Release, Source

from .. import hooks, packing, scans, session
from . import changes

WATCH_SECONDS = 1.0

_checked = -1  # the revision at which the rest was found
_sources: frozenset[Source] = frozenset()
_states: dict[int, object] = {}  # of the files, by their `session_uid`


def in_use() -> frozenset[Source]:
    """Also frees what belongs to scans that have left the .blend."""
    global _checked, _sources, _states
    if _checked != changes.restructured:
        meshes = scans.meshes()
        sources = frozenset(map(scans.source_of, meshes))
        if _sources - sources and session.started():
            session.watch(session.worker().submit(Release(sources)))
        files = set(map(scans.file_of, meshes))
        _states = {file.session_uid: _states.get(file.session_uid) or _state(file) for file in files}
        _checked, _sources = changes.restructured, sources
        if sources:
            hooks.start_timer(_watch)
    return _sources


def _state(file: bpy.types.Image) -> object:
    return (path := scans.path_of(file)), stamp(path), bool(file.packed_file)


def _watch() -> float | None:
    global _states
    if not in_use():
        return None
    files = [file for file in bpy.data.images if file.session_uid in _states]
    if {file.session_uid: _state(file) for file in files} != _states:
        packing.complete()
        _states = {file.session_uid: _state(file) for file in files}
        changes.note_files()
        session.redraw()
        session.redraw("PROPERTIES")
    return WATCH_SECONDS


def _forget() -> None:
    global _checked, _sources
    hooks.stop_timer(_watch)
    _checked, _sources = -1, frozenset()


def register(undo: ExitStack) -> None:
    undo.callback(_forget)
