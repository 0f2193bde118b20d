"""A viewport's clipping region (Alt + B), which cuts scans as it does meshes."""

from dataclasses import replace
from typing import Any

import numpy as np
from mathutils import Matrix, Vector
from splatlod.look import Crop
from splatlod.worker import Placed

from ..sync.edits import to_stored

REACH = 1e4  # the half side of a box that stands for all beyond a plane. Its face is placed to about a thousandth

Planes = tuple[tuple[float, ...], ...]  # (a, b, c, d) with a unit normal. What shows has ax + by + cz + d >= 0


def planes_of(context: Any) -> Planes:
    """Return the planes of the viewport's clipping region, or none."""
    view = context.region_data
    clips = view.use_clip_planes and context.space_data.shading.type in ("WIREFRAME", "SOLID")
    return tuple(plane[:] for plane in view.clip_planes[:4]) if clips else ()


def clipped(placed: Placed, planes: Planes) -> Placed:
    """Return a placement with crops that remove all beyond these planes."""
    if not planes:
        return placed
    boxes = (to_stored(_beyond(Vector(plane[:3]), plane[3]), placed.matrix) for plane in planes)
    return replace(placed, look=placed.look.with_crops(*boxes))


def _beyond(normal: Vector, offset: float) -> Crop:
    """Return a crop that removes what lies beyond a plane."""
    matrix = Matrix.LocRotScale(-(offset + REACH) * normal, normal.to_track_quat("Z", "Y"), (REACH,) * 3)
    return Crop.placed("box", np.array(matrix), keeps=False)
