"""The VIEW record: all that kernels know of one forest of one placement, as one camera sees it."""

from typing import Any

import numpy as np

from ..lod.layout import Tables
from ..look import Look
from ..runtime.jit import Array, Record, inline
from ..runtime.simd import Lanes, Lanes3, locate, maximum

NO_TABLE = 0, 0, 0
REMOVAL: list[Any] = [
    ("removes", "?"),  # crops or a cleaning may remove splats; `crop_culling` uses the rest
    ("any_crop_keeps", "?"),  # and so all that is outside such crops goes
    *[(table, "i8", 3) for table in ("crops", "deletion_mask")],
]
# What does not depend on the camera or the matrix, in the order that `view_setup` gives it.
_SHARED: list[Any] = [
    *[(table, "i8", 3) for table in (*Tables._fields, "roots", "occlusion")],  # for `table_at`
    ("degree", "i4"),
    ("rule", "f4", 6),
    ("graded", "?"),
    ("colour", "f4", (3, 4)),
    ("opacity", "f4"),
    ("show_levels", "?"),
    ("level", "i4"),  # of the forest's original splats
    ("by_size", "?"),  # a node's error is its size alone; or else `screen_error` uses the next four, and `occlusion`
    ("least_opened", "f4"),  # in splats, less one
    ("most_merged", "f4"),
    ("by_distance", "i4"),  # of 256
    ("leaf_size", "f4"),
    *REMOVAL,
]
VIEW = np.dtype(
    [
        *_SHARED,
        ("occlusion_scale", "f4", 2),  # cells of the pre-pass to a pixel
        # Positions are taken from `origin`, the eye in stored coordinates, so that a far scan keeps its precision.
        ("origin", "f4", 3),
        ("matrix", "f4", (3, 4)),  # from there to camera space, with x and y times the focal length
        ("ray_direction", "f4", 3),  # the direction of orthographic rays, in stored coordinates
        ("stretch", "f4", 3),  # the length of each row of `matrix`
        ("skew", "f4", 2),  # the lengths of rows 0 and 1 along row 2; zero unless the scale is uneven
        ("perspective", "f4"),  # 1, or 0 when orthographic
        ("least_divisor", "f4"),
        ("near", "f4"),
        ("far", "f4"),
        ("centre", "f4", 2),
        ("zoom", "f4"),  # the most pixels that a stored unit spans at depth 1
        ("pixels", "f4"),  # nodes with less screen-space error are merged
        # From the rule.
        ("dilation", "f4"),  # px^2 added with no change of opacity
        ("blur", "f4"),  # px^2 added with the opacity scaled to match
        ("merged_gain", "f4"),  # of a merged splat's opacity
        ("most_opacity", "f4"),  # after the filter
        ("cutoff", "f4"),  # in squared deviations
        ("least_alpha", "f4"),
        ("most_alpha", "f4"),
        ("slopes", "f4", (2, 2)),  # for x and y, the pixels from the axis between which the Jacobian follows a centre
        ("centres", "f4", (2, 2)),  # likewise, outside which a splat is dropped
        # Only for `surfaces`.
        ("placement", "f4"),  # its number in the scene
        ("cofactors", "f4", (3, 3)),  # of `matrix`, scaled to at most 1. They take normals where it takes points
    ],
    align=True,
)
SHARED_FIELDS = VIEW[[name for name, *_ in _SHARED]]


def removal_of(look: Look, crops: Array, mask: Array | None) -> tuple[object, ...]:
    """Return the values of REMOVAL for a look with this table of crops and this mask. The caller keeps those alive."""
    tables = locate(crops) if look.crops else NO_TABLE, NO_TABLE if mask is None else locate(mask)
    return look.hides_splats, any(crop.keeps for crop in look.crops), *tables


@inline
def from_eye(view: Record, x: Lanes, y: Lanes, z: Lanes) -> Lanes3:
    """Return stored positions less that of the eye."""
    return x - view.origin[0], y - view.origin[1], z - view.origin[2]


@inline
def ray_at(view: Record, x: Lanes, y: Lanes, z: Lanes) -> Lanes3:
    """Return the directions in which the camera sees stored positions. They are not of unit length."""
    x, y, z = from_eye(view, x, y, z)
    perspective, ray = view.perspective, view.ray_direction
    return x * perspective + ray[0], y * perspective + ray[1], z * perspective + ray[2]


@inline
def to_camera(view: Record, position: Lanes3) -> Lanes3:
    """Return stored positions in camera space, with x and y times the focal length."""
    offset, m = from_eye(view, position[0], position[1], position[2]), view.matrix
    return affine(m[0], offset), affine(m[1], offset), affine(m[2], offset)


@inline
def affine(row: Array, v: Lanes3) -> Lanes:
    """Return one row of a 3x4 matrix times positions or colours."""
    return row[3] + v[0] * row[0] + v[1] * row[1] + v[2] * row[2]


@inline
def divisor(view: Record, depth: Lanes) -> Lanes:
    """Return what perspective divides by: the depth but no less than `near`, or 1 when orthographic."""
    return maximum(depth * view.perspective, view.least_divisor)
