"""Watch the files that the .blend's scans come from, which may change with no word from Blender."""

from collections.abc import Callable

import bpy
from splatlod.runtime.file_stamps import stamp
from splatlod.worker import Source

from .. import hooks, windows
from ..data import packing, scan_files, scans
from .change_log import changes

WATCH_SECONDS = 1.0


class FileWatcher:
    """Keeps the list of sources that are in use, and notes in the change log when one's file changes."""

    def __init__(self, keep_only: Callable[[frozenset[Source]], None]) -> None:
        """`keep_only` is given the sources that remain, whenever some have left the .blend."""
        self._keep_only = keep_only
        self._listed_at = -1  # a revision
        self._sources: frozenset[Source] = frozenset()
        self._states: dict[int, object] = {}  # of the files, by their `session_uid`

    def update(self) -> frozenset[Source]:
        """List the sources again if the scene has changed, watch their files, and return them."""
        if self._listed_at != changes.restructured:
            meshes = scans.meshes()
            sources = frozenset(map(scans.source_of, meshes))
            if self._sources - sources:
                self._keep_only(sources)
            files = set(map(scans.file_of, meshes))
            self._states = {file.session_uid: self._states.get(file.session_uid) or _state(file) for file in files}
            self._listed_at, self._sources = changes.restructured, sources
            if sources:
                hooks.start_timer(self._watch)
        return self._sources

    def stop(self) -> None:
        hooks.stop_timer(self._watch)
        self._listed_at, self._sources = -1, frozenset()

    def _watch(self) -> float | None:
        if not self.update():
            return None
        files = [file for file in bpy.data.images if file.session_uid in self._states]
        if {file.session_uid: _state(file) for file in files} != self._states:
            packing.complete()
            self._states = {file.session_uid: _state(file) for file in files}
            changes.note_files()
            windows.redraw()
            windows.redraw("PROPERTIES")
        return WATCH_SECONDS


def _state(file: bpy.types.Image) -> object:
    path = scan_files.path_of(file)
    return path, stamp(path), file.packed_file and file.packed_file.as_pointer()
