"""Fit a scan's sample points to what its edits leave, so that Blender frames, measures and centres that."""

import hashlib
from concurrent.futures import Future
from contextlib import suppress

import bpy
import numpy as np
from splatlod.look import Look
from splatlod.splats import Floats
from splatlod.worker import Outline, Placed, WorkerError

from . import hooks, session
from .data import edit_settings, sample_points, scans
from .data.copies import copies
from .sync.edits import ScanEdits, exists

PAUSE = 0.2  # seconds between looks at an edit. One that is still changing is left


def refit(mesh: bpy.types.Mesh, points: Floats) -> bool:
    """Give a scan other sample points unless that would lose anything, and say whether it did."""
    found = copies(mesh)
    if any(copy.bend or copy.tag != found[0].tag for copy in found) or sample_points.holds_work(mesh):
        return False
    sample_points.set_samples(mesh, points, [copy.matrix for copy in found], found[0].tag)
    return True


def name_of_edits(mesh: bpy.types.Mesh) -> str:
    """Return a name for the edits that a scan's points should be fitted to. It is empty if there are none."""
    settings = edit_settings.of(mesh)
    values: list[object] = [(one.restores, one.region) for one in settings.erasures if one.region]
    for crop in _still_crops(mesh):
        empty = crop.object
        place = [row[:] for row in empty.matrix_parent_inverse @ empty.matrix_basis]
        values.append((crop.mode, place, empty.empty_display_type, empty.empty_display_size))
    return hashlib.sha1(repr(values).encode(), usedforsecurity=False).hexdigest() if values else ""


def _still_crops(mesh: bpy.types.Mesh) -> list[edit_settings.SPLATLOD_PG_crop]:
    """Return a scan's crops if they all stay where they are in it, and otherwise none."""
    crops = [crop for crop in edit_settings.of(mesh).crops if crop.enabled and exists(crop.object)]
    for empty in (crop.object for crop in crops):
        if empty.animation_data or empty.constraints or not (empty.parent and empty.parent.data == mesh):
            return []
    return crops


def is_free(mesh: bpy.types.Mesh) -> bool:
    """Say whether no picture depends on where a scan's sample points are."""
    if not scans.is_local(mesh) or edit_settings.sequence_numbers(edit_settings.of(mesh)):
        return False
    users = scans.users_of(mesh)
    held = any(child.parent_type != "OBJECT" for user in users for child in user.children)
    return not (held or any(user.modifiers or user.is_instancer or user.mode != "OBJECT" for user in users))


class Fitter:
    """Watches the scans' edits. A window waits until they rest, and a script without one has the result at once."""

    def __init__(self) -> None:
        self._due: dict[int, str] = {}  # by each scan's `session_uid`, its edits when last seen
        self._asked: dict[int, Future[Floats | None]] = {}

    def note_updates(self, _scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
        updated = (update.id.original for update in depsgraph.updates if isinstance(update.id, bpy.types.Mesh))
        for mesh in [mesh for mesh in updated if scans.file_of(mesh) and depsgraph.mode == "VIEWPORT"]:
            if not (self._is_stale(mesh) and is_free(mesh)):
                continue
            if bpy.app.background:
                self._take(mesh, self._ask(mesh, depsgraph))
            else:
                self._due[mesh.session_uid] = ""
                hooks.start_timer(self.look)

    def note_undo(self, *_: object) -> None:
        """Look at every scan again, since a fit comes after its edit's step of undo."""
        self._due, self._asked = {mesh.session_uid: "" for mesh in scans.meshes()}, {}
        hooks.start_timer(self.look)

    def note_file(self, *_: object) -> None:
        """Leave the points of a file that has been opened as they are."""
        self._due, self._asked = {}, {}
        for mesh in scans.meshes():
            scans.settings_of(mesh).fitted = name_of_edits(mesh)

    def look(self) -> float | None:
        """Take the next step for each scan that is due."""
        due, self._due = self._due, {}
        for mesh in scans.meshes() if not session.paused else ():
            uid = mesh.session_uid
            if uid not in due or not (self._is_stale(mesh) and is_free(mesh)):
                continue
            answer, self._due[uid] = self._asked.pop(uid, None), f"seen {name_of_edits(mesh)}"
            if due[uid] != self._due[uid] or bpy.app.is_job_running("RENDER"):
                continue
            if answer and answer.done():
                self._take(mesh, answer)
            else:
                self._asked[uid] = answer or session.watch(self._ask(mesh, bpy.context.evaluated_depsgraph_get()))
        return PAUSE if self._due else None

    def _is_stale(self, mesh: bpy.types.Mesh) -> bool:
        return bool(scans.settings_of(mesh).fitted != name_of_edits(mesh))

    def _ask(self, mesh: bpy.types.Mesh, depsgraph: bpy.types.Depsgraph) -> Future[Floats | None]:
        edits = ScanEdits(mesh, depsgraph)
        look = Look(crops=edits.own_crops if _still_crops(mesh) else (), cleaning=edits.cleaning)
        return session.worker().submit(Outline(Placed(edits.source, np.eye(4), look)))

    def _take(self, mesh: bpy.types.Mesh, answer: Future[Floats | None]) -> None:
        scans.settings_of(mesh).fitted = name_of_edits(mesh)
        with suppress(WorkerError):  # the viewport, or a render, says why a scan cannot be read
            if (points := session.worker().wait(answer)) is not None:
                refit(mesh, points)


def register(undo: hooks.UndoStack) -> None:
    fitter = Fitter()
    hooks.add_handler(undo, fitter.note_updates, "depsgraph_update_post")
    hooks.add_handler(undo, fitter.note_undo, "undo_post", "redo_post")
    hooks.add_handler(undo, fitter.note_file, "load_post")
    undo.callback(hooks.stop_timer, fitter.look)
