"""Erase and restore splats with a box, a lasso or a brush."""

import bpy
from bpy.props import BoolProperty
from splatlod.edit.fingerprints import fingerprint
from splatlod.look import Erasure
from splatlod.worker import Placed

from .base import UNSAVED, Result
from .clean import add_erasure
from .strokes import Colour, StrokeOperator

ERASING, RESTORING = (1.0, 0.3, 0.2, 1.0), (0.3, 1.0, 0.4, 1.0)  # the colours of a stroke


class VIEW3D_OT_gaussian_splat_erase(StrokeOperator):
    """Erase the active scan's splats that you see under a stroke, or with X-ray all. Hold Ctrl to restore them"""

    bl_idname = "view3d.gaussian_splat_erase"
    bl_label = "Erase Splats"

    restores: BoolProperty(name="Restore", options=UNSAVED)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self.colour: Colour = RESTORING if self.restores else ERASING
        self.takes_every_depth = self.restores
        return super().invoke(context, event)

    def use(self, scan: bpy.types.Object, found: list[tuple[Placed, str]]) -> Result:
        for placed, region in found:
            add_erasure(scan.data, placed.source, Erasure(region, self.restores, fingerprint(placed.source.path)))
        return {"FINISHED" if found else "CANCELLED"}
