"""Handles on the faces of a box crop, each of which moves its face alone."""

from itertools import product
from typing import Any

import bpy
from bpy.props import IntProperty
from bpy_extras.view3d_utils import region_2d_to_origin_3d, region_2d_to_vector_3d
from mathutils import Matrix, Vector
from mathutils.geometry import intersect_line_line

from .base import Result
from .scan_base import active_scan

FACES = list(product(range(3), (-1, 1)))  # each an axis and a side
THINNEST = 0.01  # of a box's side before the drag


def _is_box(context: bpy.types.Context) -> bool:
    """Say whether the active object is a box crop that can be changed."""
    box = context.object
    is_shown = box and box.type == "EMPTY" and box.is_editable and box.visible_get() and box.select_get()
    return bool(is_shown and box.empty_display_type != "SPHERE" and active_scan(context))


def _outwards(box: bpy.types.Object, face: int) -> Vector:
    """Return the vector from a box's middle to that of one of its FACES, in the world."""
    axis, side = FACES[face]
    return side * box.empty_display_size * box.matrix_world.transposed()[axis].xyz


class OBJECT_OT_gaussian_splat_drag_face(bpy.types.Operator):
    """Drag this face of the crop in or out"""

    bl_idname = "object.gaussian_splat_drag_face"
    bl_label = "Move Crop Face"
    bl_options = {"INTERNAL", "UNDO", "BLOCKING"}  # noqa: RUF012

    face: IntProperty(min=0, max=len(FACES) - 1)

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return _is_box(context) and bool(context.region_data)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        box = context.object
        self._before = box.location.copy(), box.scale.copy(), box.matrix_basis.transposed()[FACES[self.face][0]].xyz
        self._line = box.matrix_world.translation.copy(), _outwards(box, self.face)
        self._start = self._along(context, event)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        box, (axis, side), (location, scale, direction) = context.object, FACES[self.face], self._before
        cancels = event.type in ("ESC", "RIGHTMOUSE")
        growth = 0 if cancels else max((self._along(context, event) - self._start) / 2, THINNEST - 1)
        box.scale[axis] = scale[axis] * (1 + growth)
        box.location = location + side * growth * box.empty_display_size * direction
        ends = event.type == "LEFTMOUSE" and event.value == "RELEASE"
        return {"CANCELLED" if cancels else "FINISHED" if ends else "RUNNING_MODAL"}

    def _along(self, context: bpy.types.Context, event: bpy.types.Event) -> float:
        """Return where the mouse is along the face's axis, in half sides."""
        view = context.region, context.region_data, (event.mouse_region_x, event.mouse_region_y)
        (middle, outwards), eye = self._line, region_2d_to_origin_3d(*view)
        nearest = intersect_line_line(middle, middle + outwards, eye, eye + region_2d_to_vector_3d(*view))
        return float((nearest[0] - middle).dot(outwards) / outwards.length_squared) if nearest else 0.0


class SPLATLOD_GGT_crop(bpy.types.GizmoGroup):
    bl_label = "Crop Handles"
    bl_space_type, bl_region_type = "VIEW_3D", "WINDOW"
    bl_options = {"3D", "PERSISTENT"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return _is_box(context)

    def setup(self, context: bpy.types.Context) -> None:
        theme = context.preferences.themes[0].user_interface
        for face, (axis, _) in enumerate(FACES):
            handle: Any = self.gizmos.new("GIZMO_GT_arrow_3d")
            handle.target_set_operator(OBJECT_OT_gaussian_splat_drag_face.bl_idname).face = face
            handle.draw_style, handle.length, handle.draw_options = "BOX", 0, set()
            handle.color, handle.color_highlight = getattr(theme, f"axis_{'xyz'[axis]}"), (1, 1, 1)
            handle.scale_basis, handle.alpha, handle.alpha_highlight = 1.5, 0.9, 1

    def draw_prepare(self, context: bpy.types.Context) -> None:
        for face, handle in enumerate(self.gizmos):
            outwards = _outwards(context.object, face)
            place = context.object.matrix_world.translation + outwards
            handle.matrix_basis = Matrix.LocRotScale(place, outwards.to_track_quat("Z", "Y"), None)
