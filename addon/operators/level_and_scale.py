"""Turn a scan over, stand it on its ground, and give it its true size. Each changes only the object's matrix."""

from collections import deque
from concurrent.futures import Future
from typing import Any

import bpy
from bpy.props import FloatProperty, FloatVectorProperty
from mathutils import Matrix, Vector
from splatlod.worker import Job, Picked, Placed

from .. import session, windows
from ..viewport import callbacks
from .base import UNDO, UNSAVED, Result
from .scan_base import ScanOperator, SearchOperator, active_scan

PROMPTS = "Click the first of two points whose distance you know", "Click the second point"


class OBJECT_OT_gaussian_splat_level(SearchOperator):
    """Find the ground in what is left of the scan, and turn and move the scan to stand on it at height zero"""

    bl_idname = "object.gaussian_splat_level"
    bl_label = "Stand on Ground"

    def job(self, placed: Placed) -> Job[Any]:
        from splatlod.worker.jobs.edit import FindGround

        return FindGround(placed)

    def act(self, context: bpy.types.Context, scan: bpy.types.Object, found: Any) -> None:
        scan.matrix_world = Matrix(found.tolist()) @ self._world


class OBJECT_OT_gaussian_splat_true_scale(ScanOperator):
    """Scale the scan so that two points on it are a known distance apart"""

    bl_idname = "object.gaussian_splat_true_scale"
    bl_label = "Set True Scale"

    first: FloatVectorProperty(
        name="First Point", description="A point on the scan, in world coordinates", options=UNSAVED
    )
    second: FloatVectorProperty(
        name="Second Point", description="A point on the scan, in world coordinates", options=UNSAVED
    )
    distance: FloatProperty(
        name="True Distance",
        description="The two points are really this far apart",
        subtype="DISTANCE",
        default=1,
        min=1e-6,
        precision=4,
    )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.label(text="How far apart are the two points really?")  # a field hides its own while one types
        self.layout.activate_init = True  # ready for typing
        self.layout.prop(self, "distance")

    def execute(self, context: bpy.types.Context) -> Result:
        from splatlod.edit.ground import scaling

        context.view_layer.update()  # for a script that has only just moved the scan
        placed = active_scan(context).matrix_world
        on_ground = placed.translation * Vector((1, 1, 0))
        try:
            change = scaling(self.first, self.second, self.distance, about=on_ground)
        except ValueError as error:
            return self.refuse(f"The scale was not set: {error}.")
        active_scan(context).matrix_world = Matrix(change.tolist()) @ placed
        return {"FINISHED"}


class OBJECT_OT_gaussian_splat_measure(ScanOperator):
    """Click two points on the scan in a viewport, and then give their true distance"""

    bl_idname = "object.gaussian_splat_measure"
    bl_label = "Set True Scale"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self._points: list[Vector] = []
        self._picks: deque[Future[Picked | None]] = deque()  # of the clicks that the worker has yet to answer
        _prompt(PROMPTS[0])
        context.window.cursor_modal_set("EYEDROPPER")
        return self.run_modal(context, 0.02)

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if event.type in ("ESC", "RIGHTMOUSE") or not self.poll(context):
            self.cancel(context)
            return {"CANCELLED"}
        if event.type == "TIMER":
            return self._take_picks(context)
        if event.type != "LEFTMOUSE" or event.alt:  # so that the view can be moved between the points
            return {"PASS_THROUGH"}
        if event.value == "RELEASE" and (pick := _pick_under(context.screen, event)):
            self._picks.append(session.watch(pick))
        return {"RUNNING_MODAL"}

    def _take_picks(self, context: bpy.types.Context) -> Result:
        """Note the points that the worker has found, and with two of them ask for their distance."""
        while self._picks and self._picks[0].done():
            pick = self._picks.popleft()
            if not pick.exception() and (picked := pick.result()):
                self._points.append(Vector(picked.point))
                _prompt(PROMPTS[1])
        if len(self._points) < 2:
            return {"PASS_THROUGH"}
        self.cancel(context)
        first, second, *_ = self._points
        operators: Any = bpy.ops.object
        distance = (first - second).length
        operators.gaussian_splat_true_scale("INVOKE_DEFAULT", True, first=first, second=second, distance=distance)
        return {"FINISHED"}

    def cancel(self, context: bpy.types.Context) -> None:
        self.end_modal(context)
        context.window.cursor_modal_restore()
        _prompt("")


def _prompt(text: str) -> None:
    """Show a line in the header of every viewport, or with an empty text the usual header."""
    for area in windows.areas("VIEW_3D"):
        area.header_text_set(f"{text}. Esc cancels" if text else None)


def _pick_under(screen: bpy.types.Screen, event: bpy.types.Event) -> Future[Picked | None] | None:
    """Ask for the splat under the mouse, if a viewport shows one there."""
    for region in (region for area in screen.areas for region in area.regions):
        x, y = event.mouse_x - region.x, event.mouse_y - region.y
        if (view := callbacks.of(region)) and 0 <= x < region.width and 0 <= y < region.height:
            return view.pick(x, y) if view.depth_at(x, y) is not None else None
    return None


class OBJECT_OT_gaussian_splat_turn_over(bpy.types.Operator):
    """Stand up a scan that arrived upside down, with half a turn about its origin"""

    bl_idname = "object.gaussian_splat_turn_over"
    bl_label = "Turn Over"
    bl_options = UNDO

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool((scan := active_scan(context)) and scan.is_editable)

    def execute(self, context: bpy.types.Context) -> Result:
        context.view_layer.update()  # for a script that has only just moved it
        placed = active_scan(context).matrix_world
        turned = Matrix.Diagonal((1, -1, -1, 1)) @ placed
        turned.translation = placed.translation
        active_scan(context).matrix_world = turned
        return {"FINISHED"}
