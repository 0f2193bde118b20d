"""Make a coloured mesh of a scan."""

import bpy
import numpy as np
from bpy.props import BoolProperty, IntProperty
from mathutils import Matrix
from splatlod.meshing.mesh import LEAST_FACES, RESOLUTIONS, Mesh, face_notes
from splatlod.worker import Placed
from splatlod.worker.jobs.mesh import MakeMesh

from ..data import mesh_colours
from ..sync.meshes import new_mesh
from .bake_texture import SIZE
from .base import Result, hide, leave_editing
from .scan_base import SearchOperator, active_scan, add_child, copies_of, select_only

TEXTURED_FACES = 30_000  # by default. The texture has the detail, and unwrapping many more takes long


class OBJECT_OT_gaussian_splat_to_mesh(SearchOperator):
    """Make a coloured mesh of what is left of the scan, to edit, to print or to use in a game, and hide the scan"""

    bl_idname = "object.gaussian_splat_to_mesh"
    bl_label = "Mesh from Gaussian Splat"

    faces: IntProperty(
        name="Faces",
        description=f"The mesh has this many triangles, but at least {LEAST_FACES}. At 0 the number is chosen for you",
        min=0,
    )
    resolution: IntProperty(
        name="Resolution",
        description="A higher resolution keeps finer detail, and takes longer. At 0 it is chosen for you",
        min=0,
        max=RESOLUTIONS[-1],
    )
    closed: BoolProperty(name="Closed", description="Make the mesh watertight, and a little thicker, for printing")
    use_texture: BoolProperty(
        name="Texture", description="Unwrap the mesh and bake a texture, which is sharper than vertex colours"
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
        self._asked = max(self.faces, LEAST_FACES) if self.faces else None
        faces = self._asked or (TEXTURED_FACES if self.use_texture else None)
        resolution = max(self.resolution, RESOLUTIONS[0]) if self.resolution else None
        return MakeMesh(copies_of(active_scan(bpy.context), bpy.context), faces, self.closed, resolution)

    def act(self, context: bpy.types.Context, scan: bpy.types.Object, found: Mesh) -> None:
        name, place = f"{scan.name} mesh", self._world.translation
        made = bpy.data.objects.new(name, new_mesh(name, found.vertices - np.array(place), found.triangles))
        mesh_colours.give_vertex_colours(made.data, found.colours)
        add_child(scan, made)
        made.matrix_parent_inverse, made.matrix_basis = self._world.inverted_safe(), Matrix.Translation(place)
        hide(scan)
        self.tell(f"Made {made.name}, of {len(found.triangles):,} faces", face_notes(found, self._asked))
        leave_editing(context)
        select_only(context, made)
        if self.use_texture:
            self._bake()

    def _bake(self) -> None:
        """Bake the new mesh's texture. If that fails, the mesh stays, with its vertex colours."""
        bake = bpy.ops.object.gaussian_splat_bake_texture  # type: ignore[attr-defined]
        try:
            bake("INVOKE_DEFAULT" if self._is_modal else "EXEC_DEFAULT", self._is_modal, size=self.size)
        except RuntimeError as error:
            self.report({"ERROR"}, f"The mesh has no texture. {str(error).removeprefix('Error: ').strip()}")
