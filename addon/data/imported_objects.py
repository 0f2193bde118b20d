"""Make the objects that an imported file becomes."""

from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix
from splatlod.formats.common.errors import short_name
from splatlod.site import Site
from splatlod.splats import Axis, Doubles
from splatlod.worker import Opened, Source

from . import custom_properties, scan_files, scans, sites


def new_objects(
    path: Path, opened: Opened, up: Axis, scale: float, degree: int, scene: bpy.types.Scene
) -> tuple[list[bpy.types.Object], list[str]]:
    """Make an object for each of a file's nodes, with parents first and a scan last. Also return notes for the user."""
    file, file_name = scan_files.new(path), scan_files.name_of(path)
    nodes = opened.nodes
    names = [custom_properties.as_text(node.name) or file_name for node in nodes]
    mesh_names = {node.mesh: name for node, name in zip(nodes[::-1], names[::-1], strict=True)}  # the first wins
    meshes = {
        number: scans.new_mesh(mesh_names[number], points, file, Source(path, number, degree, opened.origins[number]))
        for number, points in opened.points.items()
    }
    own = opened.site(up)
    site, notes = _site(scene, own, path) if own else (None, [])
    for mesh in meshes.values() if site else ():
        sites.write(scans.settings_of(mesh).site, site)
    matrices = opened.matrices(up, site)
    made: list[bpy.types.Object] = []
    holders: list[bpy.types.Object] = []
    for node, name, matrix in zip(nodes, names, matrices, strict=True):
        obj = bpy.data.objects.new(name, meshes.get(node.mesh))
        obj.parent = None if node.parent is None else made[node.parent]
        holders += _place(obj, matrix if obj.parent else np.diag([scale, scale, scale, 1]) @ matrix)
        custom_properties.store(obj, node.extras)
        made.append(obj)
    return holders + made, notes


def _site(scene: bpy.types.Scene, own: Site, path: Path) -> tuple[Site, list[str]]:
    """Return the site to place a survey scan in: the scene's if that suits it, or else its own. Also return notes."""
    present = sites.read(sites.of(scene))
    if present and present.takes(own):
        present = replace(present, crs=present.crs or own.crs)
        sites.write(sites.of(scene), present)
        return present, []
    if present and any(scans.file_of(obj.data) and scans.settings_of(obj.data).site.offset for obj in scene.objects):
        cause = "lies far from the scene's other survey scans, or in another reference system"
        return own, [f"{short_name(path)} {cause}, so it is not placed beside them."]
    sites.write(sites.of(scene), own)
    return own, []


def _place(obj: bpy.types.Object, matrix: Doubles) -> list[bpy.types.Object]:
    """Give an object its matrix, and return any parent that had to be made for it.

    Only the matrix between an object and a parent can hold a shear.
    """
    obj.matrix_basis = Matrix(matrix.tolist())
    if np.abs(np.array(obj.matrix_basis) - matrix)[:3, :3].max() <= 1e-4 * np.abs(matrix[:3, :3]).max():
        return []
    holders = [] if obj.parent else [bpy.data.objects.new(f"{obj.name} parent", None)]
    obj.parent = obj.parent or holders[0]
    obj.matrix_basis, obj.matrix_parent_inverse = Matrix(), Matrix(matrix.tolist())
    return holders
