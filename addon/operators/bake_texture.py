"""Bake a scan's colours into a mesh's texture."""

from typing import Any

import bpy
import numpy as np
from bpy.props import IntProperty
from splatlod.maths.points import moved
from splatlod.splats import Array
from splatlod.worker import Placed
from splatlod.worker.jobs.mesh import BakeTexture

from ..data import mesh_colours, scans
from ..sync.meshes import read_triangles, read_uvs
from .base import UNDO, Result, WorkerOperator
from .scan_base import copies_of, find_object, select_only

SIZE: dict[str, Any] = {
    "name": "Texture Size",
    "description": "The texture is this many pixels wide and high",
    "subtype": "PIXEL",
    "default": 2048,
    "min": 64,
    "max": 8192,
}


class OBJECT_OT_gaussian_splat_bake_texture(WorkerOperator):
    """Give this mesh a new texture with the colours of the selected scan, or of the scan that is its parent"""

    bl_idname = "object.gaussian_splat_bake_texture"
    bl_label = "Bake Texture from Scan"
    bl_options = UNDO

    size: IntProperty(**SIZE, options={"SKIP_SAVE"})

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        obj = context.object
        is_mesh = obj and obj.type == "MESH" and obj.data.is_editable and not scans.file_of(obj.data)
        return bool(context.mode == "OBJECT" and is_mesh and _scan_for(context))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if self.properties.is_property_set("size"):
            return self.execute(context)
        return context.window_manager.invoke_props_dialog(self)

    def execute(self, context: bpy.types.Context) -> Result:
        obj: Any = context.object
        if not obj.data.polygons:
            return self.refuse("The mesh has no faces.")
        if not (copies := _copies_even_if_hidden(_scan_for(context), context)):
            return self.refuse("The scan is disabled in viewports. Enable it first.")
        if not obj.data.uv_layers:
            _unwrap(context, obj, self.size)
        self._mesh = obj.session_uid
        return self.start(context, BakeTexture(copies, *_corners_and_uvs(obj), self.size))

    def finish(self, context: bpy.types.Context, texture: Array) -> Result:
        if not (obj := find_object(context, self._mesh)):
            return self.refuse("The mesh is no longer there.")
        mesh_colours.give_texture(obj.data, texture)
        self.tell(f"Baked a texture for {obj.name}", [])
        return {"FINISHED"}


def _scan_for(context: bpy.types.Context) -> Any:
    """Return a selected scan, or else the active object's parent if that is one."""
    candidates = *context.selected_objects, context.object.parent
    return next((obj for obj in candidates if obj and scans.file_of(obj.data)), None)


def _copies_even_if_hidden(scan: bpy.types.Object, context: bpy.types.Context) -> tuple[Placed, ...]:
    if not scan.hide_get():
        return copies_of(scan, context)
    scan.hide_set(False)
    copies = copies_of(scan, context)
    scan.hide_set(True)
    return copies


def _corners_and_uvs(obj: bpy.types.Object) -> tuple[Array, Array]:
    """Return the corners of a mesh's triangles in the world, and their UVs."""
    (positions, triangles), matrix = read_triangles(obj.data, [True]), np.array(obj.matrix_world)
    order = slice(None, None, -1 if obj.matrix_world.is_negative else 1)  # a mirror turns faces inside out
    return moved(positions, matrix)[triangles[:, order]], read_uvs(obj.data)[:, order]


def _unwrap(context: bpy.types.Context, obj: bpy.types.Object, size: int) -> None:
    """Give a mesh UVs by Smart UV Project, with two texels between islands."""
    select_only(context, obj)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.reveal()
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.uv.smart_project(margin_method="FRACTION", island_margin=1 / size)
    bpy.ops.object.mode_set(mode="OBJECT")
