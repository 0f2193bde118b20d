"""What the operators that take a box, a lasso or a brush stroke have in common."""

import math
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any

import bpy
import gpu
import numpy as np
from bpy.props import EnumProperty, IntProperty
from gpu_extras.batch import batch_for_shader
from gpu_extras.presets import draw_circle_2d
from splatlod.worker import Placed, WorkerError

from .. import hooks, session
from ..viewport import callbacks, clipping, shading
from .base import Result, WorkerOperator
from .scan_base import ScanOperator, active_scan, copies_of, find_object

SHAPES = [("BOX", "Box", "Drag a box"), ("LASSO", "Lasso", "Draw an outline"), ("BRUSH", "Brush", "Paint over splats")]
STEP = 3  # pixels between the points of a stroke

Point = tuple[int, int]
Colour = tuple[float, float, float, float]


class DragOperator(ScanOperator, WorkerOperator):
    """Follows a drag in a viewport and draws it, and then waits for the jobs that it leads to."""

    interval = 0.01
    _followed: tuple[Future[Any], ...] = ()

    def draw_drag(self) -> None:
        """Draw `_points`."""
        raise NotImplementedError

    def release(self, context: bpy.types.Context, view: Any) -> Result:
        """Act on the finished drag, in the add-on's View of its region."""
        raise NotImplementedError

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if not (context.region_data and callbacks.of(context.region)):
            return self.refuse("This tool works in a 3D viewport that shows the scan.")
        region, self._points = context.region, [_mouse(context.region, event)]
        self._hooked = ExitStack()
        hooks.add_drawing(
            self._hooked, lambda: self.draw_drag() if bpy.context.region == region else None, "POST_PIXEL"
        )
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def run_modal(self, context: bpy.types.Context, interval: float) -> Result:
        self._timer = context.window_manager.event_timer_add(interval, window=context.window)  # it is modal already
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if self._followed:
            return super().modal(context, event)
        context.region.tag_redraw()
        point, ends = _mouse(context.region, event), event.type == "LEFTMOUSE" and event.value == "RELEASE"
        if event.type in ("ESC", "RIGHTMOUSE") or not (self.poll(context) and (view := callbacks.of(context.region))):
            self._hooked.close()
            return {"CANCELLED"}
        if math.dist(point, self._points[-1]) >= STEP:
            self._points.append(point)
        if not ends:
            return {"RUNNING_MODAL"}
        self._hooked.close()
        return self.release(context, view)

    def cancel(self, context: bpy.types.Context) -> None:
        self._hooked.close()
        super().cancel(context)


class StrokeOperator(DragOperator):
    """Finds the region of the active scan under a stroke: what is seen there, or with X-ray every depth."""

    shape: EnumProperty(name="Shape", items=SHAPES)
    radius: IntProperty(
        name="Radius",
        description="The brush reaches this many pixels from the mouse",
        subtype="PIXEL",
        default=25,
        min=1,
        max=500,
    )

    colour: Colour
    takes_every_depth = False

    def use(self, scan: bpy.types.Object, found: list[tuple[Placed, str]]) -> Result:
        """Change the scan by the region that was found in each of its copies. After a mere click there are none."""
        raise NotImplementedError

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if context.region_data and clipping.planes_of(context):
            return self.refuse("First clear the clipping region with Alt + B, or the stroke would reach hidden splats.")
        return super().invoke(context, event)

    def draw_drag(self) -> None:
        if self.shape == "BRUSH":
            for point in self._points:
                draw_circle_2d(point, self.colour, self.radius)
        else:
            shader, outline = gpu.shader.from_builtin("UNIFORM_COLOR"), self._outline()
            shader.uniform_float("color", self.colour)
            batch_for_shader(shader, "LINE_STRIP", {"pos": [*outline, outline[0]]}).draw(shader)

    def release(self, context: bpy.types.Context, view: Any) -> Result:
        from splatlod.worker.jobs.select import UnderStroke

        scan, viewpoint = active_scan(context), view.state.viewpoint
        self._scan, self._copies = scan.session_uid, copies_of(scan, context)
        if not self._copies or (self.shape != "BRUSH" and len(self._points) == 1):
            return self.use(scan, [])
        (width, height), to_pixels = viewpoint.size, np.eye(4)
        to_pixels[[0, 1], [0, 1]], to_pixels[:2, 3] = (width / 2, -height / 2), (width / 2, height / 2)
        stroke = [(x, height - y) for x, y in self._outline()], self.radius if self.shape == "BRUSH" else 0
        hiders = view.sync.splats if shading.is_opaque(context.space_data) and not self.takes_every_depth else ()
        seen = viewpoint.camera(), to_pixels @ np.array(viewpoint.to_clip), *stroke, hiders
        return self.follow(context, *(session.worker().submit(UnderStroke(copy, *seen)) for copy in self._copies))

    def conclude(self, context: bpy.types.Context, *futures: Future[Any]) -> Result:
        try:
            found = [(copy, future.result()) for copy, future in zip(self._copies, futures, strict=True)]
        except WorkerError as error:
            return self.refuse(str(error))
        return self.use(scan, found) if (scan := find_object(context, self._scan)) else {"CANCELLED"}

    def _outline(self) -> list[Point]:
        """Return the stroke's points, or the corners of its box."""
        (left, bottom), (right, top) = self._points[0], self._points[-1]
        return [(left, bottom), (right, bottom), (right, top), (left, top)] if self.shape == "BOX" else self._points


def _mouse(region: bpy.types.Region, event: bpy.types.Event) -> Point:
    """Return where the mouse is, held to the region so that nothing is taken unseen."""
    return min(max(event.mouse_region_x, 0), region.width), min(max(event.mouse_region_y, 0), region.height)
