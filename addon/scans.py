"""A scan in a .blend: a mesh of sample points. Files in use hold all of the following, so none may change.

- `mesh.splat_lod.file` is an Image that is never decoded. Through it Blender remaps, finds and packs the scan's file.
- The point attribute `splat_lod_position` is where each vertex lies in the file's own coordinates.
  No two are the same, and they are in random order.
"""

import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import cast

import bpy
import numpy as np
from mathutils import Matrix
from numpy.typing import NDArray
from splatlod.splats import upright
from splatlod.worker import Opened

from . import hooks, session

SAMPLES = 1024
FITTED = 64  # the first samples alone place a copy, so that what is joined to it later does not
STORED_POSITION = "splat_lod_position"
FOLDER_FORMAT = ".json"  # such a file only lists the others beside it, which Blender does not pack with it


class SPLATLOD_PG_scan(bpy.types.PropertyGroup):
    file: bpy.props.PointerProperty(type=bpy.types.Image, name="File", description="The scan's file")  # type: ignore[valid-type]


def new_object(path: Path, opened: Opened) -> bpy.types.Object:
    name = path.parent.name if path.suffix == FOLDER_FORMAT else path.stem
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(opened.points))
    mesh.vertices.foreach_set("co", opened.points.ravel())
    stored = cast(bpy.types.FloatVectorAttribute, mesh.attributes.new(STORED_POSITION, "FLOAT_VECTOR", "POINT"))
    stored.data.foreach_set("vector", opened.points.ravel())
    mesh.splat_lod.file = _new_file(path)  # type: ignore[attr-defined]
    scan = bpy.data.objects.new(name, mesh)
    scan.matrix_world = Matrix(upright(opened.up).tolist())
    return scan


def file_of(data: bpy.types.ID | None) -> bpy.types.Image | None:
    """The file that an object's data shows, if it is a scan."""
    file = data.splat_lod.file if isinstance(data, bpy.types.Mesh) else None  # type: ignore[attr-defined]
    return cast(bpy.types.Image, file.original) if file else None


def file_shown_by(evaluated: bpy.types.Object) -> bpy.types.Image | None:
    """Most modifiers make a new mesh, which keeps the attribute and loses the properties."""
    mesh = cast(bpy.types.Mesh, evaluated.data)
    return file_of(mesh) or (file_of(evaluated.original.data) if STORED_POSITION in mesh.attributes else None)  # type: ignore[attr-defined]


def meshes() -> list[bpy.types.Mesh]:
    """Every scan that is in use."""
    return [mesh for mesh in bpy.data.meshes if mesh.users and file_of(mesh)]


def readable_path(file: bpy.types.Image) -> Path:
    """Where the worker can read this file. A packed one is written out for it."""
    path = Path(os.path.normpath(bpy.path.abspath(file.filepath, library=file.library)))
    if not file.packed_file or path.suffix == FOLDER_FORMAT:
        return path
    unpacked = session.worker().folder / f"packed-{file.session_uid}-{file.packed_file.size}" / path.name
    if not unpacked.exists():
        unpacked.parent.mkdir(exist_ok=True)
        unpacked.with_suffix(".part").write_bytes(file.packed_file.data)
        unpacked.with_suffix(".part").replace(unpacked)
    return unpacked


def copies(mesh: bpy.types.Mesh) -> list[NDArray[np.float64]]:
    """The matrix from stored to local coordinates of each copy of the sample points.

    The splats follow their samples through Apply Transform, Set Origin, Array, Mirror and Realize Instances.
    """
    attribute: bpy.types.FloatVectorAttribute | None = mesh.attributes.get(STORED_POSITION)
    if not attribute or not len(attribute.data) == len(mesh.vertices) > 0:
        return [np.eye(4)]
    stored, now = np.empty((2, len(mesh.vertices), 3), np.float32)
    attribute.data.foreach_get("vector", stored.ravel())
    mesh.vertices.foreach_get("co", now.ravel())
    usable = stored.any(axis=1) & np.isfinite(now).all(axis=1)  # vertices from other meshes hold zero
    stored, now = stored[usable].astype(float), now[usable].astype(float)
    starts = np.flatnonzero((stored == stored[:1]).all(axis=1))[1:]
    return [_fit(a[:FITTED], b[:FITTED]) for a, b in zip(np.split(stored, starts), np.split(now, starts), strict=True)]


def _fit(stored: NDArray[np.float64], now: NDArray[np.float64]) -> NDArray[np.float64]:
    matrix = np.eye(4)
    if (now != stored).any():
        matrix[:3] += np.linalg.lstsq(np.c_[stored, np.ones(len(stored))], now - stored, rcond=None)[0].T
    return matrix


def _new_file(path: Path) -> bpy.types.Image:
    file = bpy.data.images.load(str(path))
    file.name = f".scan {path.name}"  # the dot keeps it out of lists of pictures
    if bpy.data.is_saved and bpy.context.preferences.filepaths.use_relative_paths:
        with suppress(ValueError):  # on another drive
            file.filepath_raw = bpy.path.relpath(str(path))
    return file


def register(undo: ExitStack) -> None:
    hooks.add_classes(undo, SPLATLOD_PG_scan)
    # On the mesh, because Geometry Nodes instances keep a mesh's properties and lose an object's.
    bpy.types.Mesh.splat_lod = bpy.props.PointerProperty(type=SPLATLOD_PG_scan)  # type: ignore[attr-defined]
    undo.callback(delattr, bpy.types.Mesh, "splat_lod")
