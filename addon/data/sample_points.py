"""The sample points of a scan's mesh, which lie round its splats."""

import random
from itertools import product
from typing import Any

import bmesh
import bpy
import numpy as np
from splatlod.maths.points import moved
from splatlod.splats import Doubles, Floats

ARM = 0.08  # of a side of the box
STORED_POSITION = "splat_lod_position"
TAG = "splat_lod_tag"


def set_samples(mesh: bpy.types.Mesh, points: Floats, matrices: list[Doubles], tag: int) -> None:
    """Fill a mesh with a copy of the sample points for each matrix.

    Blender draws loose edges in place of points, so only a mark at each corner shows.
    """
    marks = _corner_marks(points.min(axis=0), points.max(axis=0))
    single = np.vstack([points, marks])
    corners = [copy * len(single) + at for copy in range(len(matrices)) for at in range(len(points), len(single), 4)]
    vertices = np.vstack([moved(single, matrix) for matrix in matrices])
    bmesh.new().to_mesh(mesh)  # `clear_geometry` would free its keyframes and drivers too
    mesh.from_pydata(vertices, [(at, at + arm) for at in corners for arm in (1, 2, 3)], [])
    stored: Any = mesh.attributes.new(STORED_POSITION, "FLOAT_VECTOR", "POINT")
    stored.data.foreach_set("vector", np.vstack([points, 0 * marks] * len(matrices)).ravel())
    set_tag(mesh, tag)


def new_tag() -> int:
    return random.SystemRandom().randrange(1, 2**31)


def set_tag(mesh: bpy.types.Mesh, tag: int) -> None:
    """Give all of a mesh's vertices a tag."""
    tags: Any = mesh.attributes.get(TAG) or mesh.attributes.new(TAG, "INT", "POINT")
    tags.data.foreach_set("value", np.full(len(tags.data), tag, np.intc))
    mesh.update_tag()


def first_of(mesh: Any) -> tuple[int, tuple[float, ...]]:
    """Return the tag and the stored position of a mesh's first vertex."""
    tags, stored = mesh.attributes.get(TAG), mesh.attributes.get(STORED_POSITION)
    tag = tags.data[0].value if tags and len(tags.data) else 0
    return tag, tuple(stored.data[0].vector) if stored and len(stored.data) else ()


def _corner_marks(low: Floats, high: Floats) -> Floats:
    """Return each corner of a box, followed by the ends of its three arms."""
    corners = np.array(list(product(*zip(low, high, strict=True))))[:, None]
    arms = ARM * (low + high - 2 * corners) * np.eye(4, 3, -1)
    return np.asarray(corners + arms, np.float32).reshape(-1, 3)


def holds_work(mesh: bpy.types.Mesh) -> bool:
    """Say whether the user has given a mesh anything that new points would lack."""
    names = {attribute.name for attribute in mesh.attributes if attribute.domain == "POINT"}
    added = {name for name in names if not name.startswith(".")} - {"position", STORED_POSITION, TAG}
    return bool(added or mesh.polygons or mesh.shape_keys or any(vertex.groups for vertex in mesh.vertices))
