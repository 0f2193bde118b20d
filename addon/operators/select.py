"""Select some of a scan's splats. The selection is a region, which is stored with the scan's edits."""

import math
from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty
from gpu_extras.presets import draw_circle_2d
from splatlod.edit import regions
from splatlod.edit.regions import Step
from splatlod.worker import Job, Picked, Placed

from ..data import edit_settings
from .base import ADJUSTABLE, UNSAVED, Result
from .parts import SelectionOperator
from .scan_base import ScanOperator, SearchOperator, edits_of
from .strokes import DragOperator, StrokeOperator

MODES = [
    ("SET", "Set", "Replace the selection", "SELECT_SET", 0),
    ("ADD", "Extend", "Add to the selection", "SELECT_EXTEND", 1),
    ("SUBTRACT", "Subtract", "Take from the selection", "SELECT_SUBTRACT", 2),
    ("INTERSECT", "Intersect", "Keep only what is also selected already", "SELECT_INTERSECT", 3),
]
KINDS = [
    ("SPHERE", "Sphere", "Select all the splats in a sphere"),
    ("CONNECTED", "Connected", "Select the splats that are joined to a point, but not what they stand on"),
    ("COLOUR", "Colour", "Select the splats that have the colour of a point"),
]
ACTIONS = [
    ("SELECT", "All", "Select all of the scan's splats"),
    ("DESELECT", "None", "Select none of the scan's splats"),
    ("INVERT", "Invert", "Select the splats that are not selected, in place of those that are"),
]
OUTLINE = 1.0, 1.0, 1.0, 1.0
CLICK = 24  # pixels: the radius that a click stands for
COLOUR_SAMPLE = 1 / 16  # of the radius, in which a point's colour is found


def select(scan: bpy.types.Object, mode: str, shapes: list[str]) -> None:
    """Change a scan's selection by some shapes, in one of the MODES."""
    settings, shapes = edit_settings.of(scan.data), list(filter(None, shapes))
    selection = regions.NOWHERE if mode == "SET" else settings.selection
    for shape in shapes[:1] if mode == "INTERSECT" else shapes:
        selection = regions.combined(selection, Step.ADD if mode == "SET" else Step[mode], shape)
    settings.selection = selection


class VIEW3D_OT_gaussian_splat_select(StrokeOperator):
    """Select the active scan's splats that you see under a stroke, or with X-ray all. Shift adds, and Ctrl subtracts"""

    bl_idname = "view3d.gaussian_splat_select"
    bl_label = "Select Splats"
    colour = OUTLINE

    mode: EnumProperty(name="Mode", items=MODES, options={"SKIP_SAVE"})

    def use(self, scan: bpy.types.Object, found: list[tuple[Placed, str]]) -> Result:
        select(scan, self.mode, [region for _, region in found])
        return {"FINISHED"}


class VIEW3D_OT_gaussian_splat_select_at(DragOperator):
    """Click a point of the active scan, or drag a sphere out from it. Shift adds, and Ctrl subtracts"""

    bl_idname = "view3d.gaussian_splat_select_at"
    bl_label = "Select Splats at a Point"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    kind: EnumProperty(name="Kind", items=KINDS)
    mode: EnumProperty(name="Mode", items=MODES, options={"SKIP_SAVE"})

    def draw_drag(self) -> None:
        draw_circle_2d(self._points[0], OUTLINE, self._pixels() or 1, segments=64)

    def release(self, context: bpy.types.Context, view: Any) -> Result:
        self._camera = view.state.viewpoint.camera()
        return self.follow(context, view.pick(*self._points[0]))

    def finish(self, context: bpy.types.Context, picked: Picked | None) -> Result:
        operators: Any = bpy.ops.object
        if picked and self.poll(context):
            depth = 1 if self._camera.orthographic else self._camera.view[2] @ [*picked.point, 1]
            radius, is_limited = (self._pixels() or CLICK) * depth / self._camera.focal[1], bool(self._pixels())
            values = {"location": picked.point, "radius": radius, "is_limited": is_limited}
            operators.gaussian_splat_select_near("INVOKE_DEFAULT", True, kind=self.kind, mode=self.mode, **values)
        elif self.mode == "SET" and self.poll(context):
            operators.gaussian_splat_select_all("EXEC_DEFAULT", True, action="DESELECT")
        return {"FINISHED"}

    def _pixels(self) -> float:
        return math.dist(self._points[0], self._points[-1])


class OBJECT_OT_gaussian_splat_select_near(SearchOperator):
    """Select the splats near a point: all those in a sphere, those that are connected to it, or those of its colour"""

    bl_idname = "object.gaussian_splat_select_near"
    bl_label = "Select Splats"
    bl_options = ADJUSTABLE

    kind: EnumProperty(name="Kind", items=KINDS)
    mode: EnumProperty(name="Mode", items=MODES, options={"SKIP_SAVE"})
    location: FloatVectorProperty(name="Location", description="The point lies here in the world", subtype="XYZ")
    is_limited: BoolProperty(name="Only in Radius", description="Look no further than the radius", default=True)
    radius: FloatProperty(
        name="Radius",
        description="The sphere reaches this far from the point",
        subtype="DISTANCE",
        default=0.1,
        min=1e-6,
    )
    tolerance: FloatProperty(
        name="Tolerance", description="Colours may differ by this much", subtype="FACTOR", default=0.12, min=0, max=1
    )
    gap: FloatProperty(
        name="Gap",
        description="Raise this to take more of an object, and lower it to leave its neighbours",
        default=1,
        min=0.2,
        max=5,
    )

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        more = {"SPHERE": (), "CONNECTED": ("is_limited", "gap"), "COLOUR": ("is_limited", "tolerance")}[self.kind]
        for name in ("kind", "mode", "location", "radius", *more):
            self.layout.prop(self, name)

    def job(self, placed: Placed) -> Job[str]:
        from splatlod.worker.jobs.select import Connected, InSphere, OfColour

        centre = np.array(self.location)
        if self.kind == "COLOUR":
            reach = self.radius if self.is_limited else None
            return OfColour(placed, centre, COLOUR_SAMPLE * self.radius, self.tolerance, reach)
        if self.kind == "CONNECTED":
            return Connected(placed, centre, self.radius, not self.is_limited, self.gap)
        return InSphere(placed, centre, self.radius)

    def act(self, context: bpy.types.Context, scan: bpy.types.Object, found: str) -> Result | None:
        if not found:
            return self.refuse("No separate object was found at that point. Drag a sphere round what you want.")
        select(scan, self.mode, [found])
        return None


class OBJECT_OT_gaussian_splat_select_all(ScanOperator):
    """Select all of the scan's splats, none, or the others"""

    bl_idname = "object.gaussian_splat_select_all"
    bl_label = "Select All Splats"

    action: EnumProperty(name="Action", items=ACTIONS, options=UNSAVED)

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        return next(text for action, _, text in ACTIONS if action == properties.action)

    def execute(self, context: bpy.types.Context) -> Result:
        settings = edits_of(context)
        others = settings.selection if self.action == "INVERT" else regions.NOWHERE
        settings.selection = regions.NOWHERE if self.action == "DESELECT" else regions.inverted(others)
        return {"FINISHED"}


class OBJECT_OT_gaussian_splat_select_more(SelectionOperator, SearchOperator):
    """Add the splats that lie beside the selected ones"""

    bl_idname = "object.gaussian_splat_select_more"
    bl_label = "Grow Selection"
    bl_options = ADJUSTABLE

    share: FloatProperty(
        name="Amount",
        description="The selection grows by about this share of its size",
        subtype="FACTOR",
        default=0.03,
        min=0.002,
        max=0.5,
    )

    def job(self, placed: Placed) -> Job[str]:
        from splatlod.worker.jobs.select import Beside

        return Beside(placed, edits_of(bpy.context).selection, self.share)

    def act(self, context: bpy.types.Context, scan: bpy.types.Object, found: str) -> None:
        select(scan, "ADD", [found])
