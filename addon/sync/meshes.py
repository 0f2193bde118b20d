"""Read a mesh's triangles, and make a mesh, by whole arrays.

Blender copies integers at once only if they are `intc`, which on Windows is not the same type as `int32`.
"""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray
from splatlod.splats import Array


def read_triangles(mesh: Any, slots: Sequence[bool], *, skip_hidden: bool = False) -> tuple[Array, Array]:
    """Return the vertices' positions (V, 3), and the numbers of each triangle's vertices (T, 3).

    `slots` says of each material slot whether its faces are wanted. `skip_hidden` is for Edit Mode.
    """
    positions = np.empty((len(mesh.vertices), 3), np.float32)
    corner_vertices = np.empty(len(mesh.loops), np.intc)
    triangles = _triangle_corners(mesh)
    if len(triangles):
        # These are copied as blocks, where the triangles' `vertices` would be fetched one by one.
        mesh.attributes["position"].data.foreach_get("vector", positions.ravel())
        mesh.attributes[".corner_vert"].data.foreach_get("value", corner_vertices)
    wanted = np.ones(len(triangles), np.bool_)
    if not all(slots):
        wanted = np.take(slots, of_each_triangle(mesh, "material_index"), mode="clip")
    if skip_hidden and (attribute := mesh.attributes.get(".hide_poly")):
        hidden = np.empty(len(mesh.polygons), np.bool_)
        attribute.data.foreach_get("value", hidden)
        wanted &= ~hidden[of_each_triangle(mesh, "polygon_index")]
    return positions, corner_vertices[triangles if wanted.all() else triangles[wanted]]


def read_uvs(mesh: Any) -> Array:
    """Return the (T, 3, 2) UVs that textures use, which are 0 if there are none."""
    uvs = np.zeros((len(mesh.loops), 2), np.float32)
    for layer in (layer for layer in mesh.uv_layers if layer.active_render):
        layer.uv.foreach_get("vector", uvs.ravel())
    return np.asarray(uvs[_triangle_corners(mesh)])


def new_mesh(name: str, vertices: Array, faces: Array) -> bpy.types.Mesh:
    """Make a mesh of triangles or of quads. `from_pydata` would hold Blender up for seconds."""
    mesh: Any = bpy.data.meshes.new(name)
    if faces.size:
        mesh.vertices.add(len(vertices))
        mesh.loops.add(faces.size)
        mesh.polygons.add(len(faces))
        mesh.attributes["position"].data.foreach_set("vector", vertices.astype(np.float32, copy=False).ravel())
        mesh.attributes[".corner_vert"].data.foreach_set("value", faces.astype(np.intc).ravel())
        mesh.polygons.foreach_set("loop_start", np.arange(0, faces.size, faces.shape[1], dtype=np.intc))
        mesh.update(calc_edges=True)
    return mesh  # type: ignore[no-any-return]


def _triangle_corners(mesh: Any) -> NDArray[np.intc]:
    corners = np.empty((len(mesh.loop_triangles), 3), np.intc)
    mesh.loop_triangles.foreach_get("loops", corners.ravel().view(np.uintc))
    return corners


def of_each_triangle(mesh: Any, name: str) -> NDArray[np.intc]:
    values = np.empty(len(mesh.loop_triangles), np.intc)
    mesh.loop_triangles.foreach_get(name, values)
    return values
