"""Make a coarse proxy mesh of a scan."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, IntProperty
from splatlod.worker import Job, Placed

from ..data import edit_settings
from ..sync.meshes import new_quads
from .scan_base import SearchOperator, add_child

if TYPE_CHECKING:
    from splatlod.edit.proxy_mesh import Surface

DARK = 0.02, 0.02, 0.02, 1.0  # in the viewport, since a scan's blacks are often clear, and show what lies under them


class OBJECT_OT_gaussian_splat_proxy(SearchOperator):
    """Make a coarse mesh of what is left of the scan, for snapping, the ruler, the focus eyedropper and collisions"""

    bl_idname = "object.gaussian_splat_proxy"
    bl_label = "Make Proxy Mesh"
    bl_options = {"REGISTER", "UNDO"}  # noqa: RUF012

    resolution: IntProperty(
        name="Resolution", description="The mesh has so many faces along its longest side", default=96, min=8, max=512
    )
    catches_shadows: BoolProperty(
        name="Shadow Catcher",
        description="Have Cycles render shadows on it. Otherwise it is left out of renders",
        options={"SKIP_SAVE"},
    )

    def job(self, placed: Placed) -> "Job[Surface]":
        from splatlod.worker.jobs.edit import FindSurface

        return FindSurface(placed, self.resolution)

    def act(self, context: bpy.types.Context, scan: bpy.types.Object, found: "Surface") -> None:
        proxy = bpy.data.objects.new(name := f"{scan.name} proxy", _mesh(name, found))
        proxy[edit_settings.PROXY] = True
        proxy.is_shadow_catcher, proxy.hide_render = self.catches_shadows, not self.catches_shadows
        add_child(context, scan, proxy)
        proxy.matrix_parent_inverse = self._world.inverted_safe()
        self.tell(f"Made {proxy.name}, of {len(found.quads):,} faces", [])


def _mesh(name: str, surface: "Surface") -> bpy.types.Mesh:
    mesh = new_quads(name, *surface)
    material = bpy.data.materials.new("Scan proxy")
    material.diffuse_color = DARK  # type: ignore[assignment]
    mesh.materials.append(material)
    return mesh
