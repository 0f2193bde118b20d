"""The sample points of a scan's mesh, by which its splats follow what Blender does to the mesh."""

import random
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import bpy
import numpy as np
from splatlod.splats import Doubles, Floats

FITTED = 64  # the first samples alone place a copy, so that what is joined to it later does not
ARM = 0.08  # of a side of the box
STORED_POSITION = "splat_lod_position"
TAG = "splat_lod_tag"


class Copy(NamedTuple):
    """One copy of a scan's sample points in a mesh."""

    tag: int  # 0 if it has none
    first: tuple[float, ...]  # its first stored position
    matrix: Doubles  # from stored to local coordinates


def set_samples(mesh: bpy.types.Mesh, points: Floats, matrices: list[Doubles], tag: int) -> None:
    """Fill a mesh with a copy of the sample points for each matrix.

    Blender draws loose edges in place of points, so only a mark at each corner shows.
    """
    marks = _corner_marks(points.min(axis=0), points.max(axis=0))
    single = np.vstack([points, marks])
    corners = [copy * len(single) + at for copy in range(len(matrices)) for at in range(len(points), len(single), 4)]
    vertices = np.vstack([single @ matrix[:3, :3].T + matrix[:3, 3] for matrix in matrices])
    mesh.clear_geometry()
    mesh.from_pydata(vertices, [(at, at + arm) for at in corners for arm in (1, 2, 3)], [])
    stored: Any = mesh.attributes.new(STORED_POSITION, "FLOAT_VECTOR", "POINT")
    stored.data.foreach_set("vector", np.vstack([points, 0 * marks] * len(matrices)).ravel())
    set_tag(mesh, tag)


def new_tag() -> int:
    return random.SystemRandom().randrange(1, 2**31)


def set_tag(mesh: bpy.types.Mesh, tag: int) -> None:
    """Give all of a mesh's vertices a tag."""
    tags: Any = mesh.attributes.get(TAG) or mesh.attributes.new(TAG, "INT", "POINT")
    tags.data.foreach_set("value", np.full(len(tags.data), tag, np.int32))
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


def copies(mesh: Any) -> list[Copy]:
    """Return each copy of sample points in a mesh.

    The splats follow their samples through Apply Transform, Set Origin, Array, Mirror and Realize Instances.
    """
    attribute, tagged = mesh.attributes.get(STORED_POSITION), mesh.attributes.get(TAG)
    if not attribute or not len(attribute.data) == len(mesh.vertices) > 0:
        return [Copy(*first_of(mesh), np.eye(4))]
    both, tags = np.empty((2, len(mesh.vertices), 3), np.float32), np.zeros(len(mesh.vertices), np.int32)
    attribute.data.foreach_get("vector", both[0].ravel())
    mesh.attributes["position"].data.foreach_get("vector", both[1].ravel())
    if tagged:
        tagged.data.foreach_get("value", tags)
    return _copies(both.tobytes(), tags.tobytes())


@lru_cache(16)  # each step of dragging a scan or a crop asks again
def _copies(both: bytes, tag_bytes: bytes) -> list[Copy]:
    """Split the vertices into copies, and fit each. `both` holds their stored positions and then their present ones."""
    (all_stored, all_now), tags = np.frombuffer(both, np.float32).reshape(2, -1, 3), np.frombuffer(tag_bytes, np.int32)
    usable = all_stored.any(axis=1) & np.isfinite(all_now).all(axis=1)  # vertices from other meshes hold zero
    found = []
    distinct, firsts = np.unique(tags[usable], return_index=True)
    for tag in distinct[firsts.argsort()].tolist():
        stored, now = (points[usable & (tags == tag)].astype(float) for points in (all_stored, all_now))
        starts = np.flatnonzero((stored == stored[:1]).all(axis=1))[1:]
        pairs = zip(np.split(stored, starts), np.split(now, starts), strict=True)
        found += [Copy(tag, tuple(stored[0]), _fit(a[:FITTED], b[:FITTED])) for a, b in pairs]
    return found or [Copy(int(tags[0]), (), np.eye(4))]


def _fit(stored: Doubles, now: Doubles) -> Doubles:
    """Return the affine matrix that takes the stored points nearest to where they now are, by least squares."""
    matrix = np.eye(4)
    if (now != stored).any():
        matrix[:3] += np.linalg.lstsq(np.c_[stored, np.ones(len(stored))], now - stored, rcond=None)[0].T
    matrix.flags.writeable = False  # it is remembered
    return matrix
