"""Select, place the 3D cursor and navigate by the splats under the mouse, which Blender cannot see.

One operator hears every mouse button, and looks up in the user's keymap what Blender is about to do with it.
"""

import math
from typing import Any

import bpy
from bpy.props import StringProperty
from mathutils import Vector
from splatlod.worker import Picked

from .. import hooks
from ..data import scans
from ..sync.instances import is_solid
from ..viewport import callbacks
from .base import UNSAVED, Result, WorkerOperator

BUTTONS = "LEFTMOUSE", "MIDDLEMOUSE", "RIGHTMOUSE", "WHEELINMOUSE", "WHEELOUTMOUSE", "TRACKPADPAN", "TRACKPADZOOM"
SELECT, CURSOR, CENTRE = "view3d.select", "view3d.cursor3d", "view3d.view_center_pick"
NAVIGATION = "view3d.rotate", "view3d.move", "view3d.zoom", "view3d.dolly"
SELECT_MODES = "extend", "deselect", "toggle"
SURFACES = "SURFACE", "META", "FONT"


class VIEW3D_OT_gaussian_splat_mouse(bpy.types.Operator):
    """Let Blender's own use of the mouse take account of scans"""

    bl_idname = "view3d.gaussian_splat_mouse"
    bl_label = "Select or Navigate"  # the status bar shows this beside the left and the middle button
    bl_options = {"INTERNAL"}  # noqa: RUF012

    action: StringProperty(description="The operator that this event is for, if not the keymap's", options=UNSAVED)

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.region and callbacks.of(context.region))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        item = context.window_manager.keyconfigs.user.keymaps["3D View"].keymap_items.match_event(event)
        action = self.action or (item.idname if item else "")
        if not _is_wanted(action, item, context):
            return {"PASS_THROUGH"}
        view, mouse = callbacks.of(context.region), (event.mouse_region_x, event.mouse_region_y)
        depth = view.depth_at(*mouse)
        if depth is None:
            return {"PASS_THROUGH"}
        if action in NAVIGATION:
            _slide_pivot(context.region_data, depth)
            if depth < view.mesh_depth_at(*mouse) < math.inf:
                _hide_meshes_until_redraw(context.space_data)
            return {"PASS_THROUGH"}
        mode = next((name for name in SELECT_MODES if action == SELECT and getattr(item.properties, name)), "")
        operators: Any = bpy.ops.view3d
        operators.gaussian_splat_pick("INVOKE_DEFAULT", action=action, mode=mode)
        return {"PASS_THROUGH" if action == CURSOR else "FINISHED"}  # Blender turns the cursor, and may drag it


def _is_wanted(action: str, item: Any, context: bpy.types.Context) -> bool:
    """Say whether the action that a keymap item is about to take depends on what lies under the mouse."""
    if action == SELECT:
        return context.mode == "OBJECT" and not (item.properties.enumerate or item.properties.center)
    if action in NAVIGATION:
        space: Any = context.space_data
        is_fixed = context.region_data.view_perspective == "CAMERA" and not space.lock_camera
        has_own_pivot = space.lock_object or space.lock_cursor or is_fixed
        return context.preferences.inputs.use_mouse_depth_navigate and not has_own_pivot
    if action == CURSOR:
        return not (item and item.idname == CURSOR) or item.properties.use_depth
    return action == CENTRE


def _slide_pivot(view: bpy.types.RegionView3D, depth: float) -> None:
    """Move the view's pivot along the line of sight to this depth, which changes no picture.

    Auto Depth uses the pivot's depth where it finds no mesh.
    """
    forward = -view.view_matrix[2].xyz
    step = depth + (view.view_matrix @ view.view_location).z
    view.view_location += step * forward
    if view.is_perspective:
        view.view_distance += step


def _hide_meshes_until_redraw(space: Any) -> None:
    """Hide meshes from Auto Depth, which would find one that lies behind the scan.

    Timers run after events and before drawing, so the user never sees it.
    """
    if space.show_object_viewport_mesh:
        space.show_object_viewport_mesh = False
        bpy.app.timers.register(lambda: setattr(space, "show_object_viewport_mesh", True))


class VIEW3D_OT_gaussian_splat_pick(WorkerOperator):
    """Select the scan under the mouse, or put the 3D cursor or the view's centre on it"""

    bl_idname = "view3d.gaussian_splat_pick"
    bl_label = "Select"
    bl_options = {"INTERNAL"}  # noqa: RUF012
    interval = 0.005

    action: StringProperty(options=UNSAVED)
    mode: StringProperty(options=UNSAVED)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        view, (x, y) = callbacks.of(context.region), (event.mouse_region_x, event.mouse_region_y)
        self._mouse, self._owners = (x, y), view.sync.owners
        self._mesh_depth = view.mesh_depth_at(x, y)
        return self.follow(context, view.pick(x, y))

    def finish(self, context: bpy.types.Context, picked: Picked | None) -> Result:
        point = Vector(picked.point) if picked else None
        if self.action == SELECT and context.mode == "OBJECT" and context.region_data:
            self._select(context, self._owners[picked.placement] if picked else None, point)
        elif point and self.action == CURSOR:
            context.scene.cursor.location = point
        elif point and self.action == CENTRE and context.region_data:
            context.region_data.view_location = point
        return {"FINISHED"}

    def _select(self, context: bpy.types.Context, owner: int | None, point: Vector | None) -> None:
        """Select the picked scan, or the object that Blender would select if that lies before it."""
        scan = next((obj for obj in context.selectable_objects if obj.session_uid == owner), None)
        other = _blenders_choice(context, self._mouse)
        if scan and other and not scans.file_of(other.data) and self._is_before(other, point, context.region_data):
            scan = None
        _apply_click(context.view_layer, scan or other, self.mode)
        bpy.ops.ed.undo_push(message=self.bl_label)

    def _is_before(self, other: bpy.types.Object, point: Vector, view: bpy.types.RegionView3D) -> bool:
        """Say whether an object that is under the mouse lies before the picked point of a scan."""
        solid = other.is_instancer or other.type in SURFACES or (other.type == "MESH" and is_solid(other))
        if solid and not other.show_in_front:
            return self._mesh_depth < -(view.view_matrix @ point).z
        size = other.empty_display_size * max(other.scale[:]) if other.type == "EMPTY" else other.dimensions.length
        behind = (view.view_matrix @ point).z - (view.view_matrix @ other.matrix_world.translation).z
        return other.show_in_front or behind < size


def _blenders_choice(context: bpy.types.Context, mouse: tuple[int, int]) -> bpy.types.Object | None:
    """Return the object that a click here would select. The selection is left as it was."""
    objects = context.view_layer.objects
    selected, active = list(objects.selected), objects.active
    bpy.ops.view3d.select(deselect_all=True, location=mouse)
    chosen = objects.active if objects.active and objects.active.select_get() else None
    if chosen:
        chosen.select_set(False)
    for obj in selected:
        obj.select_set(True)
    objects.active = active
    return chosen


def _apply_click(layer: bpy.types.ViewLayer, clicked: bpy.types.Object | None, mode: str) -> None:
    """Change the selection as a click on an object does. `mode` is one of SELECT_MODES, or empty to replace it."""
    if not mode:
        for obj in list(layer.objects.selected):
            obj.select_set(False)
    if clicked:
        drops = mode == "deselect" or (mode == "toggle" and clicked.select_get() and clicked == layer.objects.active)
        clicked.select_set(not drops)
        layer.objects.active = layer.objects.active if drops else clicked


def register(undo: hooks.UndoStack) -> None:
    name = VIEW3D_OT_gaussian_splat_mouse.bl_idname
    for button in BUTTONS:  # this keymap is tried just before "3D View"
        hooks.add_key(undo, "3D View Generic", name, button, "ANY")
    hooks.add_key(undo, "3D View Tool: Cursor", name, "LEFTMOUSE", "PRESS", action=CURSOR)
