"""Make a coloured mesh of a scan, and bake a scan's colours into a mesh's texture."""

from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, IntProperty
from mathutils import Matrix
from splatlod.meshing.mesh import LEAST_FACES, RESOLUTIONS, Mesh, face_notes
from splatlod.splats import Array
from splatlod.worker import Placed
from splatlod.worker.jobs.mesh import BakeTexture, MakeMesh

from ..data import mesh_colours, scans
from ..sync.meshes import new_mesh, read_triangles, read_uvs
from .base import Result, WorkerOperator, leave_editing
from .scan_base import UNDO, SearchOperator, active_scan, add_child, copies_of, find_scan, select_only

TEXTURED_FACES = 30_000  # by default. The texture has the detail, and unwrapping many more takes long
SIZE: dict[str, Any] = {
    "name": "Texture Size",
    "description": "The width and the height of the texture",
    "subtype": "PIXEL",
    "default": 2048,
    "min": 64,
    "max": 8192,
}


class OBJECT_OT_gaussian_splat_to_mesh(SearchOperator):
    """Make a coloured mesh of what is left of the scan, to edit, to print or to use in a game, and hide the scan"""

    bl_idname = "object.gaussian_splat_to_mesh"
    bl_label = "Convert Scan to Mesh"

    faces: IntProperty(name="Faces", description="How many triangles the mesh has. 0 suits the scan", min=0)
    resolution: IntProperty(
        name="Resolution",
        description="Details as small as the scan's longest side divided by this are kept. 0 suits the scan",
        min=0,
        max=RESOLUTIONS[-1],
    )
    closed: BoolProperty(name="Closed", description="Make it watertight, and a little thicker, for printing")
    use_texture: BoolProperty(
        name="Texture", description="Unwrap it and bake a texture, which is sharper than a colour at each vertex"
    )
    size: IntProperty(**SIZE)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.layout.label(text="A number that is left at 0 is chosen to suit the scan.")
        for name in ("faces", "resolution", "closed", "use_texture"):
            self.layout.prop(self, name)
        row = self.layout.row()
        row.active = self.use_texture
        row.prop(self, "size")

    def job(self, placed: Placed) -> MakeMesh:
        faces = max(self.faces, LEAST_FACES) if self.faces else TEXTURED_FACES if self.use_texture else None
        resolution = max(self.resolution, RESOLUTIONS[0]) if self.resolution else None
        return MakeMesh(copies_of(active_scan(bpy.context), bpy.context), faces, self.closed, resolution)

    def act(self, context: bpy.types.Context, scan: bpy.types.Object, found: Mesh) -> None:
        name, place = f"{scan.name} mesh", self._world.translation
        made = bpy.data.objects.new(name, new_mesh(name, found.vertices - np.array(place), found.triangles))
        mesh_colours.give_vertex_colours(made.data, found.colours)
        add_child(scan, made)
        made.matrix_parent_inverse, made.matrix_basis = self._world.inverted_safe(), Matrix.Translation(place)
        scan.hide_render = True
        scan.hide_set(True)
        self.tell(f"Made {made.name}, of {len(found.triangles):,} faces", face_notes(found, self.faces))
        leave_editing(context)
        select_only(context, made)
        if self.use_texture:
            bake = bpy.ops.object.gaussian_splat_bake_texture  # type: ignore[attr-defined]
            bake("INVOKE_DEFAULT" if self._is_modal else "EXEC_DEFAULT", self._is_modal, size=self.size)


class OBJECT_OT_gaussian_splat_bake_texture(WorkerOperator):
    """Bake the colours of this mesh's parent scan, or of a selected one, into a new texture on this mesh"""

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
        self._mesh, matrix = obj.session_uid, np.array(obj.matrix_world)
        positions, triangles = read_triangles(obj.data, [True])
        order = slice(None, None, -1 if obj.matrix_world.is_negative else 1)  # a mirror turns faces inside out
        corners, uvs = (positions @ matrix[:3, :3].T + matrix[:3, 3])[triangles[:, order]], read_uvs(obj.data)[:, order]
        return self.start(context, BakeTexture(copies, corners, uvs, self.size))

    def finish(self, context: bpy.types.Context, texture: Array) -> Result:
        if not (obj := find_scan(context, self._mesh)):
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


def _unwrap(context: bpy.types.Context, obj: bpy.types.Object, size: int) -> None:
    """Give a mesh UVs by Smart UV Project, with two texels between islands."""
    select_only(context, obj)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.reveal()
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.uv.smart_project(margin_method="FRACTION", island_margin=1 / size)
    bpy.ops.object.mode_set(mode="OBJECT")
