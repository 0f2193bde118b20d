"""Make the objects that an imported file becomes."""

import math
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix
from splatlod.coordinates import UNREFERENCED, as_text, is_far
from splatlod.formats.common.errors import short_name
from splatlod.site import WIDEST, Site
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
    for number, mesh in meshes.items():
        scans.store_count(mesh, opened.counts[number])
    site, notes = _site(scene, opened, up, scale, path)
    for mesh in meshes.values() if site else ():
        sites.write(scans.settings_of(mesh).site, site)
        scans.settings_of(mesh).offset = as_text(opened.georeference.offset)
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


def _site(scene: bpy.types.Scene, opened: Opened, up: Axis, scale: float, path: Path) -> tuple[Site | None, list[str]]:
    """Return the site to place a scan in, if any, and notes for the user. The scene's comes before its own."""
    own, middle, is_referenced = opened.site(up, scale), opened.middle(up), opened.georeference != UNREFERENCED
    shown = {data for obj in scene.objects for data in _data_shown_by(obj) if scans.file_of(data)}
    in_use = [sites.read(scans.settings_of(mesh).site) for mesh in shown]
    for site in filter(None, [sites.read(sites.of(scene)), *in_use]):
        # Where no header says so, a scan that is nearer to zero than to a site is not of it.
        if site.takes(own) and (is_referenced or math.dist(middle, site.offset) < math.hypot(*middle)):
            sites.write(sites.of(scene), site := replace(site, crs=site.crs or own.crs))
            return site, []
    goes_with_others = None in in_use and max(map(abs, own.offset)) < WIDEST  # which lie where their files have them
    if not is_referenced and (goes_with_others or not is_far(own.offset)):
        return None, []
    if any(in_use):
        cause = "lies far from the scene's other survey scans, or has another reference system or scale"
        return own, [f"{short_name(path)} {cause}, so it is not placed beside them."]
    sites.write(sites.of(scene), own)
    return own, []


def _data_shown_by(obj: bpy.types.Object) -> list[bpy.types.ID]:
    """Return an object's data, and that of any collection that it instances."""
    return [one.data for one in (obj, *(obj.instance_collection.all_objects if obj.instance_collection else ()))]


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
