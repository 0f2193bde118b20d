"""Delete, hide, recolour, duplicate or separate a scan's selected splats. None copies any splats."""

from dataclasses import replace

import bpy
import numpy as np
from bpy.props import IntProperty
from mathutils import Matrix, Vector
from splatlod.edit import regions
from splatlod.edit.fingerprints import fingerprint
from splatlod.edit.parts import only
from splatlod.look import Erasure
from splatlod.splats import Floats
from splatlod.worker import Outline, Placed

from .. import bounds
from ..data import edit_settings, sample_points, scans
from ..data.edit_settings import HIDDEN, SEPARATED
from ..sync import edits, sources
from .base import Result
from .clean import add_erasure, unhidden
from .scan_base import ScanOperator, SearchOperator, active_scan, edits_of, select_only


class SelectionOperator(ScanOperator):
    """An operator that acts on the active scan's selected splats."""

    needs_selection = True

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select some of a scan's splats first")
        return super().poll(context) and bool(edits_of(context).selection or not cls.needs_selection)


class SelectionSearch(SelectionOperator, SearchOperator):
    """An operator that needs to know where the selected splats are."""

    def use(self, context: bpy.types.Context, scan: bpy.types.Object, points: Floats) -> None:
        """Change the scene, given sample points for `_selection`."""
        raise NotImplementedError

    def job(self, placed: Placed) -> Outline:
        self._selection = edits_of(bpy.context).selection
        return Outline(replace(placed, look=only(placed.look, self._selection)))

    def act(self, context: bpy.types.Context, scan: bpy.types.Object, found: Floats | None) -> Result | None:
        if found is None:
            return self.refuse("No splats are selected.")
        self.use(context, scan, found)
        return None


def take_selection(mesh: bpy.types.Mesh) -> str:
    """Return a scan's selection, and leave it with none."""
    settings = edit_settings.of(mesh)
    selection, settings.selection = str(settings.selection), regions.NOWHERE
    return selection


class OBJECT_OT_gaussian_splat_delete(SelectionOperator):
    """Erase the selected splats. The scan's file is not changed"""

    bl_idname = "object.gaussian_splat_delete"
    bl_label = "Delete Splats"

    def execute(self, context: bpy.types.Context) -> Result:
        mesh = active_scan(context).data
        source = sources.extracted_at(mesh, edit_settings.of(mesh), context.scene.frame_current)
        add_erasure(mesh, source, Erasure(take_selection(mesh), fingerprint=fingerprint(source.path)))
        return {"FINISHED"}


class OBJECT_OT_gaussian_splat_hide(SelectionOperator):
    """Leave the selected splats out of the viewport, renders and exports, until you reveal them"""

    bl_idname = "object.gaussian_splat_hide"
    bl_label = "Hide Splats"

    def execute(self, context: bpy.types.Context) -> Result:
        mesh = active_scan(context).data
        edit_settings.add_erasure(mesh, take_selection(mesh), kind=HIDDEN)
        return {"FINISHED"}


class OBJECT_OT_gaussian_splat_recolour(SelectionOperator):
    """Give the selected splats an exposure, tint, saturation and opacity of their own, which you then set"""

    bl_idname = "object.gaussian_splat_recolour"
    bl_label = "Recolour Splats"

    def execute(self, context: bpy.types.Context) -> Result:
        mesh = active_scan(context).data
        edit_settings.of(mesh).recolours.add().region = unhidden(mesh, take_selection(mesh))
        self.report({"INFO"}, "Set the new colour under Select, in the sidebar's Splats tab.")
        return {"FINISHED"}


class OBJECT_OT_gaussian_splat_remove_recolour(ScanOperator):
    """Give these splats their own colour back"""

    bl_idname = "object.gaussian_splat_remove_recolour"
    bl_label = "Remove Recolour"
    bl_options = {"INTERNAL", "UNDO"}  # noqa: RUF012

    index: IntProperty(min=0)

    def execute(self, context: bpy.types.Context) -> Result:
        if self.index >= len(recolours := edits_of(context).recolours):
            return self.refuse(f"The scan has no recolour {self.index}.")
        recolours[self.index].region = regions.NOWHERE
        active_scan(context).data.update_tag()
        return {"FINISHED"}


class _MakePart(SelectionSearch):
    """Makes an object that shows only the selected splats."""

    takes_them: bool  # from the scan

    def use(self, context: bpy.types.Context, scan: bpy.types.Object, points: Floats) -> None:
        take_selection(scan.data)
        region = unhidden(scan.data, self._selection)
        if crops := edits.ScanEdits(scan.data, context.evaluated_depsgraph_get()).own_crops:
            region = regions.combined(region, regions.Step.INTERSECT, regions.spared_by(crops))
        part = scan.copy()
        part.data = scan.data.copy()
        part.name = part.data.name = f"{scan.name} part"
        scans.link_beside(scan, part)
        sample_points.set_tag(part.data, sample_points.new_tag())
        edit_settings.add_erasure(part.data, regions.inverted(region), kind=SEPARATED)
        for crop in edit_settings.of(part.data).crops:  # the scan's own are now in what it leaves out
            if crop.object and scans.is_same(crop.object.parent and crop.object.parent.data, scan.data):
                crop.object, crop.removed = None, True
        if self.takes_them:
            edit_settings.add_erasure(scan.data, region, kind=SEPARATED)
        if bounds.is_free(part.data) and bounds.refit(part.data, points) and not part.animation_data:
            _put_origin_under(part, self._world)
        scans.settings_of(part.data).fitted = bounds.name_of_edits(part.data)
        select_only(context, part)


def _put_origin_under(part: bpy.types.Object, world: Matrix) -> None:
    """Move an object's origin to the middle of its underside, without moving its points."""
    points = np.array([world @ vertex.co for vertex in part.data.vertices])  # type: ignore[union-attr]
    low, high = points.min(axis=0), points.max(axis=0)
    origin = world.inverted_safe() @ Vector([*(low + high)[:2] / 2, low[2]])
    part.data.transform(Matrix.Translation(-origin))  # type: ignore[union-attr]
    part.location += part.matrix_basis.to_3x3() @ origin


class OBJECT_OT_gaussian_splat_duplicate(_MakePart):
    """Make an object that shows the selected splats a second time"""

    bl_idname = "object.gaussian_splat_duplicate"
    bl_label = "Duplicate Splats"
    takes_them = False


class OBJECT_OT_gaussian_splat_separate(_MakePart):
    """Move the selected splats to an object of their own"""

    bl_idname = "object.gaussian_splat_separate"
    bl_label = "Separate Splats"
    takes_them = True
