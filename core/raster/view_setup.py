"""Fill in the VIEW records of a scene."""

import math

import numpy as np

from ..camera import FARTHEST, Camera
from ..lod.layout import most_at
from ..look import AS_CAPTURED, COARSEST
from ..maths.matrices import gram_matrix, largest_eigenvalue, least_squares
from ..options import Options
from ..runtime.jit import Array, Record, inline, kernel
from ..runtime.simd import locate
from .frame_forests import FrameForests, PlacedForest
from .rules import RULES, set_rule
from .view import NO_TABLE, SHARED_FIELDS, VIEW, removal_of

_CAMERA = np.dtype(
    [(name, "f8", 2) for name in ("focal", "centre", "frame")]
    + [(name, "f8") for name in ("near", "far", "perspective", "pixels", "reduction")]
)


def make_views(gathered: FrameForests, camera: Camera, options: Options) -> Array:
    """Return one VIEW for each forest of each placement that can show anything."""
    matrices = [placed.group.matrices for placed in gathered.forests]
    shared = np.array([_shared_fields(placed, options) for placed in gathered.forests], SHARED_FIELDS)
    views = shared.view(VIEW).repeat([*map(len, matrices)])
    to_camera = np.concatenate([np.empty((0, 4, 4)), *matrices])
    if options.wants_surfaces and len(views):
        views["placement"] = np.concatenate([placed.group.numbers for placed in gathered.forests])
        views["cofactors"] = _cofactors(to_camera[:, :3, :3] * np.array([*camera.focal, 1])[:, None])
    return views[: _set_cameras(views, to_camera, _camera_table(camera, options))]


def lone_view(camera: Camera, antialiased: bool, degree: int) -> Array:
    """Return one VIEW, of no forest, for splats that lie in world coordinates and are drawn as they were trained."""
    views = np.zeros(1, VIEW)
    views["rule"], views["degree"] = RULES["antialiased" if antialiased else "classic"], degree
    _set_cameras(views, np.array([camera.view], float), _camera_table(camera, Options()))
    return views


def _camera_table(camera: Camera, options: Options) -> Array:
    projection = camera.focal, camera.centre, camera.size, camera.near, camera.far, not camera.orthographic
    return np.array([(*projection, 0 if options.exact else options.pixels, options.reduction)], _CAMERA)


def _cofactors(matrices: Array) -> Array:
    """Return the cofactors of 3x3 matrices, each scaled to at most 1. Unlike an inverse, a flat matrix has them too."""
    cofactors = np.cross(matrices[:, (1, 2, 0)], matrices[:, (2, 0, 1)])
    return np.asarray(cofactors / (abs(cofactors).max(axis=(1, 2), keepdims=True) + 1e-300))


def _shared_fields(placed: PlacedForest, options: Options) -> tuple[object, ...]:
    """Return the values of SHARED_FIELDS, which are the same for all of a forest's placements."""
    (scan, look, (finest, coarsest), crops, *_), forest, mask = placed
    rule = RULES[options.rule or ("antialiased" if scan.antialiased else "classic")]
    least_opened, most_merged = most_at(finest - forest.level), most_at(coarsest - forest.level)
    by_distance = 0 if options.exact else round(256 * options.by_distance)
    by_size = not (least_opened or most_merged < most_at(COARSEST) or by_distance or look.hides_splats)
    leaf_size = scan.leaf_size(forest.level) if options.by_distance else 1.0
    return (
        *(*forest.locations, locate(forest.roots), NO_TABLE, min(look.degree, forest.degree), rule),
        *(look.colour != AS_CAPTURED, look.colour, look.opacity, options.show_levels, forest.level),
        *(by_size, least_opened, most_merged, by_distance, leaf_size),
        *removal_of(look, crops, mask),
    )


@kernel
def _set_cameras(views: Array, matrices: Array, cameras: Array) -> int:
    """Complete the views, and move to the front those that are not scaled to nothing. Returns how many they are."""
    camera, count = cameras[0], 0
    for i in range(len(views)):
        views[count] = views[i]
        view = views[count]
        view.near, view.far = max(camera.near, -FARTHEST), min(camera.far, FARTHEST)
        view.perspective, view.least_divisor = camera.perspective, camera.near if camera.perspective else 1.0
        set_rule(view, camera)
        count += _set_pose(view, matrices[i], camera)
    return count


@inline
def _set_pose(view: Record, m: Array, camera: Record) -> bool:
    """Give a view its matrix, and what follows from that.

    `m` leads from stored coordinates to camera space. Returns False if it scales the scan to nothing.
    """
    gram = gram_matrix(m)
    scale = math.sqrt(largest_eigenvalue(gram))
    eye, ray = least_squares(m, gram, (-m[0, 3], -m[1, 3], -m[2, 3])), least_squares(m, gram, (0.0, 0.0, scale))
    for i in range(3):
        view.origin[i], view.ray_direction[i] = eye[i], ray[i] * (1 - camera.perspective)
    for row, focal in enumerate((camera.focal[0], camera.focal[1], 1.0)):
        offset, squared, along = m[row, 3], 0.0, 0.0
        for i in range(3):
            view.matrix[row, i] = focal * m[row, i]
            offset += m[row, i] * view.origin[i]
            squared += m[row, i] * m[row, i]
            along += m[row, i] * m[2, i]
        view.matrix[row, 3], view.stretch[row] = focal * offset, focal * math.sqrt(squared)
        if row < 2:
            view.skew[row] = focal * abs(along) / math.sqrt(m[2, 0] ** 2 + m[2, 1] ** 2 + m[2, 2] ** 2 + 1e-60)
    view.zoom = max(camera.focal[0], camera.focal[1]) * scale
    return scale > 1e-30
