"""Read from a mesh's sample points where each copy of a scan is, and how it is bent.

So the splats follow Apply Transform, Set Origin, Array, Mirror and Realize Instances, and all that moves points.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import bpy
import numpy as np
from splatlod.look import Bend
from splatlod.maths.points import moved
from splatlod.splats import Doubles, Floats

from .sample_points import STORED_POSITION, TAG, first_of

FACTORS = {"splat_size": 1, "splat_tint": 3, "splat_opacity": 1}  # point attributes, with the numbers that each has
FITTED = 64  # the first points alone place a copy that is not bent. Saved files depend on that where those are flat
STRAIGHT = 1e-4  # of a copy's size. Points that are nearer than this to one affine map are not bent
ROUNDING = 1e-6  # of their distance from zero, likewise
# What Python calls the values of each type of attribute, and how many numbers those have.
VALUES = {"FLOAT_VECTOR": ("vector", 3), "FLOAT_COLOR": ("color", 4), "BYTE_COLOR": ("color", 4)}
VALUES |= dict.fromkeys(("FLOAT", "INT", "INT8", "BOOLEAN"), ("value", 1))

_rest_matrices: dict[int, Doubles] = {}  # by each mesh's `session_uid`


class Copy(NamedTuple):
    """One copy of a scan's sample points in a mesh."""

    tag: int  # 0 if it has none
    first: tuple[float, ...]  # its first stored position
    matrix: Doubles  # the affine map from stored to local coordinates that fits it best
    bend: Bend | None = None  # likewise from one to the other, if that matrix is not all


def copies_in(evaluated: bpy.types.Object) -> list[Copy]:
    """Return each copy in an evaluated object."""
    if evaluated.mode != "EDIT":
        return copies(evaluated.data)
    found = copies(evaluated.to_mesh())  # in Edit Mode its data has no vertices
    evaluated.to_mesh_clear()
    return found


def copies(mesh: Any) -> list[Copy]:
    """Return each copy in a mesh."""
    attribute, tagged = mesh.attributes.get(STORED_POSITION), mesh.attributes.get(TAG)
    if not attribute or not len(attribute.data) == len(mesh.vertices) > 0:
        return [Copy(*first_of(mesh), np.eye(4))]
    tags, columns = np.zeros(len(mesh.vertices), np.intc), {STORED_POSITION: 3, "position": 3}
    if tagged:
        tagged.data.foreach_get("value", tags)
    columns |= FACTORS if any(name in mesh.attributes for name in FACTORS) else {}
    return _copies(tags.tobytes(), *(_read(mesh, name, width).tobytes() for name, width in columns.items()))


def rest_matrix(original: bpy.types.Mesh) -> Doubles:
    """Return the matrix of a scan's first copy before any modifier or shape key, unless that is flat."""
    if not original.is_editmode:  # in which it has no attributes
        _rest_matrices[original.session_uid] = copies(original)[0].matrix
    matrix = _rest_matrices.get(original.session_uid, np.eye(4))
    return matrix if np.linalg.cond(matrix[:3, :3]) < 1e3 else np.eye(4)


def _read(mesh: Any, name: str, width: int) -> Floats:
    """Return so many numbers for each point from an attribute, or ones if the points have none of that name."""
    attribute = mesh.attributes.get(name)
    if not (attribute and attribute.domain == "POINT" and attribute.data_type in VALUES):
        return np.ones((len(mesh.vertices), width), np.float32)
    field, held = VALUES[attribute.data_type]
    values = np.empty((len(mesh.vertices), held), np.float32)
    attribute.data.foreach_get(field, values.ravel())
    return values if held == width else values[:, :3].mean(axis=1) if width == 1 else values[:, np.arange(3) % held]


@lru_cache(16)  # each step of dragging a scan or a crop asks again
def _copies(tag_bytes: bytes, *columns: bytes) -> list[Copy]:
    """Split the vertices into copies, and fit each. The columns are stored and present positions, and any FACTORS."""
    tags = np.frombuffer(tag_bytes, np.intc)
    rows = np.hstack([np.frombuffer(column, np.float32).reshape(len(tags), -1) for column in columns])
    usable = rows[:, :3].any(axis=1) & np.isfinite(rows).all(axis=1)  # vertices from other meshes hold zero
    found = []
    distinct, firsts = np.unique(tags[usable], return_index=True)
    for tag in distinct[firsts.argsort()].tolist():
        tagged = rows[usable & (tags == tag)].astype(float)
        starts = np.flatnonzero((tagged[:, :3] == tagged[0, :3]).all(axis=1))[1:]
        found += [Copy(tag, tuple(tagged[0, :3]), *_fit(one)) for one in np.split(tagged, starts)]
    return found or [Copy(int(tags[0]), (), np.eye(4))]


def _fit(rows: Doubles) -> tuple[Doubles, Bend | None]:
    """Return the affine matrix of one copy, and its bend if no matrix is all that has happened to it."""
    stored, now, factors = np.hsplit(rows, [3, 6])
    allowed = STRAIGHT * np.ptp(now[:FITTED], axis=0).max() + ROUNDING * abs(now[:FITTED]).max()

    def fits(matrix: Doubles) -> bool:
        return bool((factors == 1).all() and abs(moved(stored, matrix) - now).max() <= allowed)

    if fits(first := _affine(stored[:FITTED], now[:FITTED])) or fits(best := _affine(stored, now)):
        return first, None
    return best, Bend.of(stored, now, *((factors[:, 0], factors[:, 1:4], factors[:, 4]) if factors.size else ()))


def _affine(stored: Doubles, now: Doubles) -> Doubles:
    """Return the affine matrix that takes the stored points nearest to where they now are, by least squares."""
    matrix = np.eye(4)
    if (now != stored).any():
        matrix[:3] += np.linalg.lstsq(np.c_[stored, np.ones(len(stored))], now - stored, rcond=None)[0].T
    matrix.flags.writeable = False  # it is remembered
    return matrix
