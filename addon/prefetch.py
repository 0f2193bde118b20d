"""Load a sequence's next files while it plays. This only saves time and memory: the frame alone decides what shows."""

import bpy
from splatlod.worker import ReadAhead, Source

from . import hooks, session
from .data import edit_settings, scans
from .sync.sources import extracted_at

AHEAD = 3  # files
LONGEST_STEP = 8  # frames; a longer one is a jump, which says nothing of what comes next


class Prefetcher:
    """Guesses the next frames from the last step, and has the worker load their files and free those left behind."""

    def __init__(self) -> None:
        self._held: set[Source] = set()
        self._frame: int | None = None

    def follow_frame(self, scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
        frame = scene.frame_current
        if scene.frame_subframe or frame == self._frame:  # as for motion blur
            return
        step = frame - self._frame if self._frame is not None and abs(frame - self._frame) <= LONGEST_STEP else 0
        self._frame, meshes = frame, scans.meshes()
        playing = [mesh for mesh in meshes if edit_settings.of(mesh).use_sequence]
        if not (playing or self._held):
            return
        frames = [frame + step * ahead for ahead in range(AHEAD + 1)]
        settings = {mesh: edit_settings.of(mesh.evaluated_get(depsgraph)) for mesh in playing}
        wanted = dict.fromkeys(extracted_at(mesh, settings[mesh], coming) for coming in frames for mesh in playing)
        passed = self._held - wanted.keys() - {scans.source_of(mesh) for mesh in meshes if mesh not in playing}
        self._held = set(wanted)
        if session.started():
            session.worker().submit(ReadAhead(tuple(wanted) if step else (), tuple(passed)))


def register(undo: hooks.UndoStack) -> None:
    hooks.add_handler(undo, Prefetcher().follow_frame, "frame_change_post")
