"""A coarse mesh of a scan. The worker finds points on its surfaces, and Blender's own metaballs mesh them."""
# mypy: disable-error-code="valid-type"

from contextlib import ExitStack

import bmesh
import bpy
import numpy as np
from bpy.props import BoolProperty, IntProperty
from mathutils import Matrix
from mathutils.kdtree import KDTree
from splatlod.edit.surface import Surface
from splatlod.splats import Floats
from splatlod.worker import Placed
from splatlod.worker.tidying import FindSurface

from .. import hooks
from . import settings
from .operators import SearchOperator, add_child

RADIUS = 2.0  # spacings: metaballs of this size leave no hole between the points
DARK = 0.02, 0.02, 0.02, 1.0  # in the viewport, since a scan's blacks are often clear, and show what lies under them
SNUG = 0.95  # the share of the way from those balls to the points that the mesh is drawn in


class OBJECT_OT_gaussian_splat_proxy(SearchOperator):
    """Make a coarse mesh of what is left of the scan, to snap to, to collide with or to catch shadows"""

    bl_idname = "object.gaussian_splat_proxy"
    bl_label = "Make Proxy Mesh"
    bl_options = {"REGISTER", "UNDO"}  # noqa: RUF012

    resolution: IntProperty(name="Resolution", description="Faces along the longest side", default=96, min=8, max=512)
    catches_shadows: BoolProperty(
        name="Shadow Catcher", description="For Cycles. Otherwise it is left out of renders", options={"SKIP_SAVE"}
    )

    def job(self, placed: Placed) -> FindSurface:
        return FindSurface(placed, self.resolution)

    def act(self, context: bpy.types.Context, scan: bpy.types.Object, found: Surface) -> None:
        proxy = bpy.data.objects.new(f"{scan.name} proxy", _mesh(context, found))
        proxy.data.name, proxy[settings.PROXY] = proxy.name, True
        proxy.is_shadow_catcher, proxy.hide_render = self.catches_shadows, not self.catches_shadows
        add_child(context, scan, proxy)
        proxy.matrix_parent_inverse = self._world.inverted_safe()
        self.tell(f"Made {proxy.name}, of {len(proxy.data.polygons):,} faces", [])  # type: ignore[union-attr]


def _mesh(context: bpy.types.Context, surface: Surface) -> bpy.types.Mesh:
    """It is made in spacings from the points' middle, since metaballs have a least size."""
    middle = np.median(surface.points, axis=0)
    points = (surface.points - middle) / np.float32(surface.spacing)
    mesh = _shell(context, points)
    _draw_in(mesh, points)
    mesh.transform(Matrix.Translation(middle) @ Matrix.Scale(surface.spacing, 4))
    mesh.shade_smooth()
    material = bpy.data.materials.new("Scan proxy")
    material.diffuse_color = DARK  # type: ignore[assignment]
    mesh.materials.clear()
    mesh.materials.append(material)
    return mesh


def _shell(context: bpy.types.Context, points: Floats) -> bpy.types.Mesh:
    """By metaballs, as not every build of Blender has volumes."""
    balls = bpy.data.metaballs.new(".Splat LOD proxy")
    balls.resolution = 1
    for _ in points:
        balls.elements.new()
    balls.elements.foreach_set("co", points.ravel())
    balls.elements.foreach_set("radius", [RADIUS] * len(points))
    holder = bpy.data.objects.new(balls.name, balls)
    try:
        context.scene.collection.objects.link(holder)
        return bpy.data.meshes.new_from_object(holder.evaluated_get(context.evaluated_depsgraph_get()))
    finally:
        bpy.data.batch_remove([holder, balls])


def _draw_in(mesh: bpy.types.Mesh, points: Floats) -> None:
    tree, shell = KDTree(len(points)), bmesh.new()
    for row, point in enumerate(points.tolist()):
        tree.insert(point, row)
    tree.balance()
    shell.from_mesh(mesh)
    for vertex in shell.verts:
        vertex.co = vertex.co.lerp(tree.find(vertex.co)[0], SNUG)
    bmesh.ops.smooth_vert(shell, verts=shell.verts[:], factor=1, use_axis_x=True, use_axis_y=True, use_axis_z=True)
    shell.to_mesh(mesh)
    shell.free()


def register(undo: ExitStack) -> None:
    hooks.add_classes(undo, OBJECT_OT_gaussian_splat_proxy)
