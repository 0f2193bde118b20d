"""Remove floaters, and restore or keep a scan's erasures."""

from dataclasses import asdict, replace
from typing import Any

import bpy
from bpy.props import EnumProperty, FloatProperty, IntProperty
from splatlod.edit import regions
from splatlod.edit.fingerprints import fingerprint
from splatlod.edit.sequences import number_in
from splatlod.look import Erasure, Look
from splatlod.worker import Job, Placed, Source

from ..data import edit_settings
from ..sync import edits, sources
from .base import ADJUSTABLE, Result
from .scan_base import ScanOperator, SearchOperator, active_scan


def add_erasure(mesh: bpy.types.Mesh, source: Source, erasure: Erasure) -> None:
    """Store an erasure that was made on this source."""
    region = erasure.region if erasure.restores else unhidden(mesh, erasure.region)
    edit_settings.add_erasure(mesh, **asdict(replace(erasure, region=region)), number=number_in(source.path))


def unhidden(mesh: bpy.types.Mesh, region: str) -> str:
    """Return a region without a scan's hidden splats, which no edit changes."""
    for erasure in edit_settings.of(mesh).erasures:
        if erasure.region and erasure.kind == edit_settings.HIDDEN:
            region = regions.combined(region, regions.Step.SUBTRACT, erasure.region)
    return region


class OBJECT_OT_gaussian_splat_remove_floaters(SearchOperator):
    """Erase the small groups of splats that touch nothing else"""

    bl_idname = "object.gaussian_splat_remove_floaters"
    bl_label = "Remove Floaters"
    bl_options = ADJUSTABLE

    gap: FloatProperty(
        name="Gap", description="A larger gap takes only what floats further from the rest", default=1, min=0.1, max=100
    )
    group: IntProperty(name="Largest Group", description="A group of more splats than this is kept", default=32, min=1)

    def job(self, placed: Placed) -> Job[tuple[int, Erasure]]:
        from splatlod.worker.jobs.edit import FindFloaters

        # What a crop cuts loose today is no floater once the crop has moved.
        cleaning = edits.cleaning(edit_settings.of(active_scan(bpy.context).data), placed.source)
        return FindFloaters(replace(placed, look=Look(cleaning=cleaning)), self.gap, self.group)

    def act(self, context: bpy.types.Context, scan: bpy.types.Object, found: tuple[int, Erasure]) -> None:
        count, erasure = found
        if count:
            add_erasure(scan.data, self._placed.source, erasure)
        self.tell(f"Removed {count:,} floating splats", [])


class OBJECT_OT_gaussian_splat_restore_all(ScanOperator):
    """Bring back all that was erased, floaters included"""

    bl_idname = "object.gaussian_splat_restore_all"
    bl_label = "Restore All"

    kind: EnumProperty(name="Kind", items=edit_settings.KINDS, options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        described = next(text for kind, _, text, _ in edit_settings.KINDS if kind == properties.kind)
        return f"Bring back {described[0].lower()}{described[1:]}"

    def execute(self, context: bpy.types.Context) -> Result:
        mesh = active_scan(context).data
        erasures = edit_settings.of(mesh).erasures
        for index in reversed([index for index, erasure in enumerate(erasures) if erasure.kind == self.kind]):
            if mesh.override_library:
                erasures[index].region = ""
            else:
                erasures.remove(index)
        mesh.update_tag()
        return {"FINISHED"}


class OBJECT_OT_gaussian_splat_keep_erasures(ScanOperator):
    """Erase the same places in the file as it now is"""

    bl_idname = "object.gaussian_splat_keep_erasures"
    bl_label = "Keep Erasures"

    def execute(self, context: bpy.types.Context) -> Result:
        mesh = active_scan(context).data
        source = sources.extracted_at(mesh, edit_settings.of(mesh), context.scene.frame_current)
        if not (now := fingerprint(source.path)):
            return self.refuse(f"{source.path} cannot be read.")
        for erasure in edits.erasures_of(edit_settings.of(mesh), source):
            erasure.fingerprint, erasure.number = now, number_in(source.path)
        mesh.update_tag()
        return {"FINISHED"}
