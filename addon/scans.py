"""A scan in a .blend: a mesh of sample points. Files in use hold all of the following, so none may change.

- `mesh.splat_lod.file` is an Image that is never decoded. Through it Blender remaps, finds and packs the scan's file.
- `mesh.splat_lod.mesh` picks one mesh of a glTF, as stored. Where it is absent or -1, the scan is the whole file.
- `mesh.splat_lod.degree` is the highest degree of harmonics that is used. Where it is absent, all are.
- The point attribute `splat_lod_position` is where each vertex lies in the file's own coordinates.
  No two are the same, and they are in random order. Other vertices, such as those of the corner marks, hold zero.
"""

import os
from contextlib import ExitStack, suppress
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any, cast

import bpy
import numpy as np
from bpy.props import IntProperty, PointerProperty
from numpy.typing import NDArray
from splatlod.scratch import replacing
from splatlod.worker import ALL_DEGREES, Source

from . import hooks, session

SAMPLES = 1024
FITTED = 64  # the first samples alone place a copy, so that what is joined to it later does not
ARM = 0.08  # of a side of the box
STORED_POSITION = "splat_lod_position"
WHOLE_FILE = -1
LISTS = (".json", ".gltf")  # such a file may list others beside it, which Blender does not pack with it
WHOLE = ".packed"  # ends the stem of a file that `packing` made of several
DEGREE: dict[str, Any] = {
    "name": "Highest Degree",
    "description": "How much of the colour's change with the view is kept. Lower takes less memory; 0 keeps none",
    "default": ALL_DEGREES,
    "min": 0,
    "max": ALL_DEGREES,
}


class SPLATLOD_PG_scan(bpy.types.PropertyGroup):
    file: PointerProperty(type=bpy.types.Image, name="File", description="The scan's file")  # type: ignore[valid-type]
    mesh: IntProperty(name="glTF Mesh", default=WHOLE_FILE, min=WHOLE_FILE, options=set(), update=hooks.tag_owner)  # type: ignore[valid-type]
    degree: IntProperty(**DEGREE, options=set(), update=hooks.tag_owner)  # type: ignore[valid-type]


def settings_of(mesh: bpy.types.Mesh) -> Any:
    return mesh.splat_lod  # type: ignore[attr-defined]


def new_file(path: Path) -> bpy.types.Image:
    file = bpy.data.images.load(str(path))
    file.name = f".scan {path.name}"  # the dot keeps it out of lists of pictures
    if bpy.data.is_saved and bpy.context.preferences.filepaths.use_relative_paths:
        with suppress(ValueError):  # on another drive
            file.filepath_raw = bpy.path.relpath(str(path))
    return file


def new_mesh(name: str, points: NDArray[np.float32], file: bpy.types.Image, source: Source) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new(name)
    set_samples(mesh, points, [np.eye(4)])
    settings = settings_of(mesh)
    settings.file, settings.degree = file, source.degree
    settings.mesh = WHOLE_FILE if source.mesh is None else source.mesh
    return mesh


def set_samples(mesh: bpy.types.Mesh, points: NDArray[np.float32], matrices: list[NDArray[np.float64]]) -> None:
    """A copy for each matrix. Blender draws loose edges in place of points, so only a mark at each corner shows."""
    marks = _corner_marks(points.min(axis=0), points.max(axis=0))
    one = np.vstack([points, marks])
    corners = [copy * len(one) + at for copy in range(len(matrices)) for at in range(len(points), len(one), 4)]
    vertices = np.vstack([one @ matrix[:3, :3].T + matrix[:3, 3] for matrix in matrices])
    mesh.clear_geometry()
    mesh.from_pydata(vertices, [(at, at + arm) for at in corners for arm in (1, 2, 3)], [])
    stored = cast(bpy.types.FloatVectorAttribute, mesh.attributes.new(STORED_POSITION, "FLOAT_VECTOR", "POINT"))
    stored.data.foreach_set("vector", np.vstack([points, 0 * marks] * len(matrices)).ravel())


def _corner_marks(low: NDArray[np.float32], high: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each corner of a box, followed by the ends of its three arms."""
    corners = np.array(list(product(*zip(low, high, strict=True))))[:, None]
    arms = ARM * (low + high - 2 * corners) * np.eye(4, 3, -1)
    return np.asarray(corners + arms, np.float32).reshape(-1, 3)


def file_of(data: bpy.types.ID | None) -> bpy.types.Image | None:
    """The file that an object's data shows, if it is a scan."""
    file = settings_of(data).file if isinstance(data, bpy.types.Mesh) else None
    return cast(bpy.types.Image, file.original) if file else None


def shown_by(evaluated: bpy.types.Object) -> bpy.types.Mesh | None:
    """The mesh that has this object's scan. Most modifiers make a new one, which keeps only the attribute."""
    mesh, original = (cast(bpy.types.Mesh, owner.data) for owner in (evaluated, evaluated.original))
    if file_of(mesh):
        return mesh
    return original if STORED_POSITION in mesh.attributes and file_of(original) else None


def meshes() -> list[bpy.types.Mesh]:
    """Every scan that is in use."""
    return [mesh for mesh in bpy.data.meshes if mesh.users and file_of(mesh)]


def source_of(mesh: bpy.types.Mesh) -> Source:
    settings = settings_of(mesh)
    return Source(
        _readable_path(file_of(mesh)), None if settings.mesh == WHOLE_FILE else settings.mesh, settings.degree
    )


def path_of(file: bpy.types.Image) -> Path:
    return Path(os.path.normpath(bpy.path.abspath(file.filepath, library=file.library)))


def name_of(path: Path) -> str:
    return path.parent.name if path.suffix == ".json" else path.stem


def lists_others(file: bpy.types.Image) -> bool:
    """Whether it may, and is still there for them to be found beside."""
    path = path_of(file)
    return path.suffix.lower() in LISTS and not path.stem.endswith(WHOLE) and os.path.exists(path)  # noqa: PTH110


def is_missing(file: bpy.types.Image) -> bool:
    return not (file.packed_file or os.path.exists(path_of(file)))  # noqa: PTH110 (it never raises)


def _readable_path(file: bpy.types.Image) -> Path:
    """Where the worker can read this file. A packed one is written out for it."""
    path = path_of(file)
    if not file.packed_file or lists_others(file):
        return path
    unpacked = session.worker().folder / f"packed-{file.session_uid}-{file.packed_file.size}" / path.name
    if not unpacked.exists():
        with suppress(OSError):  # the worker then reports that it cannot read the file
            unpacked.parent.mkdir(parents=True, exist_ok=True)
            with replacing(unpacked) as draft:
                draft.write_bytes(file.packed_file.data)
    return unpacked


def copies(mesh: bpy.types.Mesh) -> list[NDArray[np.float64]]:
    """The matrix from stored to local coordinates of each copy of the sample points.

    The splats follow their samples through Apply Transform, Set Origin, Array, Mirror and Realize Instances.
    """
    attribute: bpy.types.FloatVectorAttribute | None = mesh.attributes.get(STORED_POSITION)
    if not attribute or not len(attribute.data) == len(mesh.vertices) > 0:
        return [np.eye(4)]
    both = np.empty((2, len(mesh.vertices), 3), np.float32)
    attribute.data.foreach_get("vector", both[0].ravel())
    mesh.attributes["position"].data.foreach_get("vector", both[1].ravel())  # type: ignore[attr-defined]
    return _copies(both.tobytes())


@lru_cache(16)  # each step of dragging a scan or a crop asks again
def _copies(both: bytes) -> list[NDArray[np.float64]]:
    stored, now = np.frombuffer(both, np.float32).reshape(2, -1, 3)
    usable = stored.any(axis=1) & np.isfinite(now).all(axis=1)  # vertices from other meshes hold zero
    stored, now = stored[usable].astype(float), now[usable].astype(float)
    starts = np.flatnonzero((stored == stored[:1]).all(axis=1))[1:]
    return [_fit(a[:FITTED], b[:FITTED]) for a, b in zip(np.split(stored, starts), np.split(now, starts), strict=True)]


def _fit(stored: NDArray[np.float64], now: NDArray[np.float64]) -> NDArray[np.float64]:
    matrix = np.eye(4)
    if (now != stored).any():
        matrix[:3] += np.linalg.lstsq(np.c_[stored, np.ones(len(stored))], now - stored, rcond=None)[0].T
    matrix.flags.writeable = False  # it is remembered
    return matrix


def register(undo: ExitStack) -> None:
    hooks.add_classes(undo, SPLATLOD_PG_scan)
    # On the mesh, because Geometry Nodes instances keep a mesh's properties and lose an object's.
    hooks.add_property(undo, bpy.types.Mesh, "splat_lod", PointerProperty(type=SPLATLOD_PG_scan))
