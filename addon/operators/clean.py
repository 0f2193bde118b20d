"""Remove floaters, and restore or keep a scan's erasures."""

from dataclasses import replace

import bpy
from bpy.props import FloatProperty, IntProperty
from splatlod.edit.cleaning import fingerprint
from splatlod.edit.sequences import number_in
from splatlod.look import Erasure
from splatlod.worker import Job, Placed, Source

from ..data import edit_settings
from ..sync import edits
from .base import Result
from .scan_base import ScanOperator, SearchOperator


def add_erasure(mesh: bpy.types.Mesh, source: Source, erasure: Erasure) -> None:
    """Store an erasure that was made on this source."""
    new = edit_settings.of(mesh).erasures.add()
    new.region, new.restores, new.fingerprint = erasure.region, erasure.restores, erasure.fingerprint
    new.number = number_in(source.path)
    mesh.update_tag()


class OBJECT_OT_gaussian_splat_remove_floaters(SearchOperator):
    """Erase the small groups of splats that touch nothing else"""

    bl_idname = "object.gaussian_splat_remove_floaters"
    bl_label = "Remove Floaters"
    bl_options = {"REGISTER", "UNDO"}  # noqa: RUF012

    gap: FloatProperty(name="Gap", description="More takes only what floats further out", default=1, min=0.1, max=100)
    group: IntProperty(name="Largest Group", description="The most splats in one floater", default=32, min=1)

    def job(self, placed: Placed) -> Job[tuple[int, Erasure]]:
        from splatlod.worker.jobs.edit import FindFloaters

        # What a crop cuts loose today is no floater once the crop has moved.
        return FindFloaters(replace(placed, look=replace(placed.look, crops=())), self.gap, self.group)

    def act(self, context: bpy.types.Context, scan: bpy.types.Object, found: tuple[int, Erasure]) -> None:
        count, erasure = found
        if count:
            add_erasure(scan.data, self._placed.source, erasure)
        self.tell(f"Removed {count:,} floating splats", [])


class OBJECT_OT_gaussian_splat_restore_all(ScanOperator):
    """Bring back all that was erased, floaters included"""

    bl_idname = "object.gaussian_splat_restore_all"
    bl_label = "Restore All"

    def execute(self, context: bpy.types.Context) -> Result:
        mesh = context.object.data
        if mesh.override_library:
            for erasure in edit_settings.of(mesh).erasures:
                erasure.region = ""
        else:
            edit_settings.of(mesh).erasures.clear()
        mesh.update_tag()
        return {"FINISHED"}


class OBJECT_OT_gaussian_splat_keep_erasures(ScanOperator):
    """Erase the same places in the file as it now is"""

    bl_idname = "object.gaussian_splat_keep_erasures"
    bl_label = "Keep Erasures"

    def execute(self, context: bpy.types.Context) -> Result:
        mesh = context.object.data
        source = edits.extracted_at(mesh, edit_settings.of(mesh), context.scene.frame_current)
        if not (now := fingerprint(source.path)):
            return self.refuse(f"{source.path} cannot be read.")
        for erasure in edits.erasures_of(edit_settings.of(mesh), source):
            erasure.fingerprint, erasure.number = now, number_in(source.path)
        mesh.update_tag()
        return {"FINISHED"}
