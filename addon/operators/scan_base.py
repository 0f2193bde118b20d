"""What the operators that edit a scan have in common."""

from typing import Any

import bpy
from splatlod.worker import Job, Placed

from ..data import edit_settings, scans
from ..sync.instances import Filter
from ..sync.placements import scan_placements
from .base import UNDO, BaseOperator, Result, WorkerOperator


class ScanOperator(BaseOperator):
    """An operator that acts on the active scan."""

    bl_options = UNDO

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if (scan := active_scan(context)) and not scan.data.is_editable:
            cls.poll_message_set("The scan is linked. Make a library override of its object and its mesh first")
            return False
        return bool(scan and context.mode == "OBJECT")


def active_scan(context: bpy.types.Context) -> Any:
    """Return the active object if it is a scan, or the scan that it crops. Otherwise return None."""
    if not (active := context.object) or active.type != "EMPTY":
        return active if active and scans.file_of(active.data) else None
    candidates = (active.parent, *(context.scene.objects if active.users > len(active.users_collection) else ()))
    shown = (obj for obj in candidates if obj and scans.file_of(obj.data))
    return next((obj for obj in shown if any(crop.object == active for crop in edit_settings.of(obj.data).crops)), None)


def find_object(context: bpy.types.Context, uid: int) -> bpy.types.Object | None:
    """Return the object with a `session_uid`, unless it has gone while the worker was busy."""
    return next((obj for obj in context.scene.objects if obj.session_uid == uid), None)


def edits_of(context: bpy.types.Context) -> Any:
    """Return the edit settings of the active scan."""
    return edit_settings.of(active_scan(context).data)


def select_only(context: bpy.types.Context, chosen: bpy.types.Object) -> None:
    """Make an object the active one, and the only one that is selected."""
    for other in context.selected_objects:
        other.select_set(False)
    chosen.select_set(True)
    context.view_layer.objects.active = chosen


class SearchOperator(ScanOperator, WorkerOperator):
    """An operator that has the worker search the active scan, and then acts on what it finds."""

    def job(self, placed: Placed) -> Job[Any]:
        """Return the job that searches this copy of the scan."""
        raise NotImplementedError

    def act(self, context: bpy.types.Context, scan: bpy.types.Object, found: Any) -> Result | None:
        """Change the scene by the job's answer, or refuse it."""
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> Result:
        if not (placed := copies_of(scan := active_scan(context), context)):
            return self.refuse("The scan is hidden. Show it first.")
        self._scan, self._placed = scan.session_uid, placed[0]
        self._world = scan.matrix_world.copy()  # the user may move the scan while the worker looks
        return self.start(context, self.job(self._placed))

    def finish(self, context: bpy.types.Context, found: Any) -> Result:
        if not (scan := find_object(context, self._scan)):
            return self.refuse("The scan is no longer there.")
        return self.act(context, scan, found) or {"FINISHED"}


def copies_of(scan: bpy.types.Object, context: bpy.types.Context) -> tuple[Placed, ...]:
    """Return the copies of a scan that its object itself shows: one, unless it has such a modifier as Array."""
    return scan_placements(context.evaluated_depsgraph_get(), shows_itself(scan))


def shows_itself(scan: bpy.types.Object) -> Filter:
    return lambda instance: not instance.is_instance and instance.object.original == scan


def add_child(scan: bpy.types.Object, new: bpy.types.Object) -> None:
    """Put an object beside a scan, to follow it from where the two now are."""
    scans.link_beside(scan, new)
    new.parent, new.matrix_parent_inverse = scan, scan.matrix_world.inverted_safe()
