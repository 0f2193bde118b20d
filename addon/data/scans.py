"""A scan in a .blend: a mesh of sample points. Files in use hold all of the following, so none may change.

- `mesh.splat_lod.file` is the Image that stands for the scan's file.
- `mesh.splat_lod.frames` has one for each other file of a sequence that has been packed.
- `mesh.splat_lod.realized` has, on any mesh, the other scans whose points it holds.
- `mesh.splat_lod.mesh` picks one mesh of a glTF, as stored. Where it is absent or -1, the scan is the whole file.
- `mesh.splat_lod.degree` is the highest degree of harmonics that is used. Where it is absent, all are.
- `mesh.splat_lod.origin` is the place in the file that the scan's points, crops and erasures are measured from.
- The point attribute `splat_lod_position` is where each vertex lies in the file's own coordinates, from that origin.
  No two are the same, and they are in random order. Other vertices, such as those of the corner marks, hold zero.
- The point attribute `splat_lod_tag` tells one scan's vertices from another's, in whichever mesh they end up.
- Any point attributes `splat_size`, `splat_tint` and `splat_opacity` multiply those of the splats round each point.
"""

from typing import Any, cast

import bpy
import numpy as np
from bpy.props import CollectionProperty, IntProperty, PointerProperty, StringProperty
from splatlod.coordinates import as_text
from splatlod.splats import Floats
from splatlod.worker import ALL_DEGREES, Source

from .. import hooks
from . import sample_points, scan_files, sites
from .properties import FIXED, OVERRIDABLE, setting

WHOLE_FILE = -1
DEGREE: dict[str, Any] = {
    "name": "Highest Degree",
    "description": "Load the harmonics, which change colour with the view, up to this degree. A lower one saves memory",
    "default": ALL_DEGREES,
    "min": 0,
    "max": ALL_DEGREES,
}


class SPLATLOD_PG_frame(bpy.types.PropertyGroup):
    """A packed file of a sequence."""

    number: IntProperty()
    file: PointerProperty(type=bpy.types.Image)
    packed_with: StringProperty()  # the fingerprint of the scan's own file at the time


class SPLATLOD_PG_realized(bpy.types.PropertyGroup):
    """A scan whose points a mesh holds."""

    scan: PointerProperty(type=bpy.types.Mesh)


class SPLATLOD_PG_scan(bpy.types.PropertyGroup):
    """Which splats of which file a mesh stands for."""

    file: PointerProperty(type=bpy.types.Image, name="File", description="The scan's file", **OVERRIDABLE)
    frames: CollectionProperty(type=SPLATLOD_PG_frame)
    realized: CollectionProperty(type=SPLATLOD_PG_realized)
    mesh: setting(IntProperty, "glTF Mesh", "", default=WHOLE_FILE, min=WHOLE_FILE, **FIXED)
    degree: setting(IntProperty, **DEGREE, **FIXED)
    origin: StringProperty()  # three numbers, or empty for zero
    offset: StringProperty()  # likewise: that of the file's georeference, when it was imported
    count: IntProperty()  # of the splats in the file when it was last read; 0 if that is not known
    fitted: StringProperty()  # names the edits that the points were last fitted to; empty for none
    site: PointerProperty(type=sites.SPLATLOD_PG_site)


def settings_of(mesh: bpy.types.Mesh) -> Any:
    return mesh.splat_lod  # type: ignore[attr-defined]


def new_mesh(name: str, points: Floats, file: bpy.types.Image, source: Source) -> bpy.types.Mesh:
    """Make a scan's mesh from its sample points."""
    mesh = bpy.data.meshes.new(name)
    sample_points.set_samples(mesh, points, [np.eye(4)], sample_points.new_tag())
    settings = settings_of(mesh)
    settings.file, settings.degree = file, source.degree
    settings.mesh = WHOLE_FILE if source.mesh is None else source.mesh
    settings.origin = as_text(source.origin) if any(source.origin) else ""
    return mesh


def file_of(data: bpy.types.ID | None) -> bpy.types.Image | None:
    """Return the file that an object's data shows, or None if it is not a scan."""
    file = settings_of(data).file if isinstance(data, bpy.types.Mesh) else None
    return cast(bpy.types.Image, file.original) if file else None


def identity(data: bpy.types.ID | None) -> object:
    """Return what is equal for scans of the same splats, or None for what is no scan."""
    return (file := file_of(data)) and (scan_files.path_of(file), settings_of(data).mesh, settings_of(data).origin)


def is_same(data: bpy.types.ID | None, scan: bpy.types.Mesh) -> bool:
    """Say whether an object's data is a scan, or a duplicate of it."""
    return file_of(data) == file_of(scan) and identity(data) == identity(scan)


def meshes() -> list[bpy.types.Mesh]:
    """Return every scan that is in use."""
    return [mesh for mesh in bpy.data.meshes if mesh.users and file_of(mesh)]


def users_of(mesh: bpy.types.Mesh) -> list[bpy.types.Object]:
    return [obj for obj in bpy.data.objects if obj.data == mesh]


def store_count(mesh: bpy.types.Mesh, count: int) -> None:
    """Note how many splats a scan has."""
    settings_of(mesh).count = min(count, 2**31 - 1)  # the most that a property holds


def is_local(block: bpy.types.ID) -> bool:
    """Say whether a data-block is this file's own, and neither linked nor an override."""
    return not (block.library or block.override_library)


def link_beside(scan: bpy.types.Object, new: bpy.types.Object) -> None:
    """Put a new object in a scan's collection, or in the scene's if that one is linked.

    One of this scene comes first: the scan may also be in another scene's, or in that of the rigid bodies.
    """
    top = bpy.context.scene.collection
    in_scene, local = {top, *top.children_recursive}, filter(is_local, scan.users_collection)
    max(local, key=in_scene.__contains__, default=top).objects.link(new)


def source_of(mesh: bpy.types.Mesh) -> Source:
    """Return which splats of which file the worker is to load for a scan."""
    settings = settings_of(mesh)
    gltf_mesh = None if settings.mesh == WHOLE_FILE else settings.mesh
    origin, offset = sites.read_point(settings.origin), sites.read_point(settings.offset)
    path = scan_files.readable_path(file_of(mesh))
    return Source(path, gltf_mesh, settings.degree, origin, offset if settings.site.offset else None)


def register(undo: hooks.UndoStack) -> None:
    # On the mesh, because Geometry Nodes instances keep a mesh's properties and lose an object's.
    hooks.add_property(undo, bpy.types.Mesh, "splat_lod", PointerProperty(type=SPLATLOD_PG_scan, **OVERRIDABLE))
