"""Note what changes in the scene, so that a redraw costs no more than what has changed."""

from itertools import takewhile

import bpy

from .. import hooks
from ..data import scans

UNSEEN = 0  # stands among the `session_uid`s for all that instancers do not show yet, but may begin to


class ChangeLog:
    """Numbers each change with a revision. A reader keeps the last that it saw, and asks what came after."""

    def __init__(self) -> None:
        self.revision = 0
        self.restructured = 0  # the last that may have added, removed, hidden or selected an object, or a scan's file
        self.touched = 0  # the last at which an object, a material or a world changed
        self.replaced = 0  # the last that may have changed anything
        self.files = 0  # counts changes to the scans' files
        # The last revisions, by `session_uid`.
        self._updated: dict[int, int] = {}  # an object or a material changed in any way; the latest comes last
        self._altered: dict[int, int] = {}  # an object did more than move
        self._reshaped: dict[int, int] = {}  # an object had new geometry
        self._states: dict[int, object] = {}  # what last decided whether an object shows, or which scan a mesh is

    def updated_since(self, revision: int) -> set[int]:
        """Return the `session_uid` of each object and material that has changed after a revision."""
        return set(takewhile(lambda uid: self._updated[uid] > revision, reversed(self._updated)))

    def altered_at(self, uid: int) -> int:
        """Return the last revision at which an object did more than move."""
        return self._altered.get(uid, self.replaced)

    def reshaped_at(self, uid: int) -> int:
        """Return the last revision at which an object had new geometry."""
        return self._reshaped.get(uid, self.replaced)

    def note_files(self) -> None:
        """Note that a scan's file may have changed on disk."""
        self.files += 1
        self._restructure()

    def note_updates(self, scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
        """Note what a viewport's depsgraph has just updated."""
        if depsgraph.mode == "VIEWPORT":
            for update in depsgraph.updates:
                self._note(update)

    def note_replaced(self, *_: object) -> None:
        """Note that all data may be new, as after loading or undo."""
        self._restructure()
        self.replaced = self.revision
        for known in self._updated, self._altered, self._reshaped, self._states:
            known.clear()

    def _note(self, update: bpy.types.DepsgraphUpdate) -> None:
        """Note one update. Most other data is passed over, since the objects that use it are updated with it."""
        data = update.id
        if isinstance(data, bpy.types.Object):
            self._note_object(data, update)
        elif isinstance(data, bpy.types.Material | bpy.types.World):  # a material may be on instances alone
            self._touch(data.original.session_uid)
        elif isinstance(data, bpy.types.Mesh):
            self._note_mesh(data)
        elif isinstance(data, bpy.types.Collection):
            self._touch(UNSEEN)
            self._restructure()
        elif isinstance(data, bpy.types.Scene | bpy.types.Image):
            self._restructure()

    def _note_mesh(self, mesh: bpy.types.Mesh) -> None:
        settings, file, uid = scans.settings_of(mesh), scans.file_of(mesh), mesh.original.session_uid
        state = (file.session_uid, settings.mesh, settings.degree) if file else None
        if state != self._states.get(uid):
            self._states[uid] = state
            self._restructure()

    def _note_object(self, obj: bpy.types.Object, update: bpy.types.DepsgraphUpdate) -> None:
        uid = obj.original.session_uid
        before = self._states.get(uid)
        self._states[uid] = obj.hide_viewport, obj.display_type
        shows_otherwise = before != self._states[uid]  # which Blender may report as a mere move
        if shows_otherwise:
            self._restructure()
            if before or obj.original.animation_data:  # without either, it cannot have been unhidden unnoticed
                self._touch(UNSEEN)
        self._touch(uid)
        only_moved = update.is_updated_transform and not (update.is_updated_geometry or update.is_updated_shading)
        if shows_otherwise or not only_moved:
            self._altered[uid] = self.revision
        if update.is_updated_geometry:
            self._reshaped[uid] = self.revision

    def _restructure(self) -> None:
        self.revision += 1
        self.restructured = self.revision

    def _touch(self, uid: int) -> None:
        self.revision += 1
        self._updated.pop(uid, None)
        self._updated[uid] = self.touched = self.revision


changes = ChangeLog()


def register(undo: hooks.UndoStack) -> None:
    hooks.add_handler(undo, changes.note_updates, "depsgraph_update_post", "frame_change_post")
    hooks.add_handler(undo, changes.note_replaced, "load_post", "undo_post", "redo_post")
