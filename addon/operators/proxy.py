"""Make a proxy mesh of a scan: a coarse one of all of it, or a fine one of what a view shows."""

import bpy
from bpy.props import BoolProperty, IntProperty
from splatlod.worker import Job, Placed
from splatlod.worker.jobs.mesh import FindSeenSurface, FindSurface, Surface

from ..data import edit_settings
from ..sync.meshes import new_mesh
from ..viewport import callbacks
from .base import ADJUSTABLE, Result
from .scan_base import SearchOperator, active_scan, add_child, copies_of

ACROSS_VIEW = 256  # faces
DARK = 0.02, 0.02, 0.02, 1.0  # in the viewport, since a scan's blacks are often clear, and show what lies under them


class _MakeProxy(SearchOperator):
    """An operator that makes a mesh to stand under a scan's splats."""

    def add(self, context: bpy.types.Context, scan: bpy.types.Object, name: str, surface: Surface) -> bpy.types.Object:
        """Make the object, which renders leave out."""
        proxy = bpy.data.objects.new(name, _mesh(name, surface))
        proxy[edit_settings.PROXY] = proxy.hide_render = True
        add_child(scan, proxy)
        proxy.matrix_parent_inverse = self._world.inverted_safe()
        self.tell(f"Made {proxy.name}, of {len(surface[1]):,} faces", [])
        return proxy


class OBJECT_OT_gaussian_splat_proxy(_MakeProxy):
    """Make a coarse mesh of what is left of the scan, to snap to, to collide with or to catch shadows"""

    bl_idname = "object.gaussian_splat_proxy"
    bl_label = "Make Proxy Mesh"
    bl_options = ADJUSTABLE

    resolution: IntProperty(
        name="Resolution", description="The mesh has this many faces along its longest side", default=96, min=8, max=512
    )
    catches_shadows: BoolProperty(
        name="Shadow Catcher",
        description="Have Cycles render shadows on it. Otherwise it is left out of renders",
        options={"SKIP_SAVE"},
    )

    def job(self, placed: Placed) -> Job[Surface]:
        return FindSurface((placed,), self.resolution)

    def act(self, context: bpy.types.Context, scan: bpy.types.Object, found: Surface) -> None:
        proxy = self.add(context, scan, f"{scan.name} proxy", found)
        proxy.is_shadow_catcher, proxy.hide_render = self.catches_shadows, not self.catches_shadows


class OBJECT_OT_gaussian_splat_snap_surface(_MakeProxy):
    """Make a fine mesh of what this view shows of the scan, for snapping, the ruler and the focus eyedropper"""

    bl_idname = "object.gaussian_splat_snap_surface"
    bl_label = "Make Surface to Snap To"

    def execute(self, context: bpy.types.Context) -> Result:
        regions = (region for area in (context.area, *context.screen.areas) if area for region in area.regions)
        if not (view := next(filter(None, map(callbacks.of, regions)), None)):
            return self.refuse("Show the scan in a 3D viewport first.")
        self._camera = view.state.viewpoint.camera()
        return super().execute(context)

    def job(self, placed: Placed) -> Job[Surface]:
        return FindSeenSurface(copies_of(active_scan(bpy.context), bpy.context), self._camera, ACROSS_VIEW)

    def act(self, context: bpy.types.Context, scan: bpy.types.Object, found: Surface) -> None:
        self.add(context, scan, f"{scan.name} surface", found)


def _mesh(name: str, surface: Surface) -> bpy.types.Mesh:
    mesh = new_mesh(name, *surface)
    material = bpy.data.materials.new("Scan proxy")
    material.diffuse_color = DARK  # type: ignore[assignment]
    mesh.materials.append(material)
    return mesh
