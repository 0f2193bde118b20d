"""What the kernels know of each placement as one camera sees it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..camera import Camera
from ..jit import Array, Record, inline
from ..lod.merge import Tables
from ..lod.scan import Scan
from ..options import Options
from ..simd import Lanes, locate
import os

_FILTER = 0.3  # px^2 that training adds to every splat
_PIXEL = float(os.environ.get("T_PIXEL", 1 / 8))  # px^2 of a Gaussian that stands for a pixel's square

VIEW = np.dtype(
    [
        *[(table, "i8", 3) for table in Tables._fields],  # for `table_at`
        # Positions are taken from `origin`, the eye in stored coordinates, so that a far scan keeps its precision.
        ("origin", "f4", 3),
        ("matrix", "f4", (3, 4)),  # from there to camera space, with x and y times the focal length
        ("gaze", "f4", 3),  # the direction of orthographic rays, in stored coordinates
        ("perspective", "f4"),  # 1, or 0 when orthographic
        ("near", "f4"),
        ("far", "f4"),
        ("centre", "f4", 2),
        ("half_frame", "f4", 2),
        ("stretch", "f4", 3),  # the most that each row of `matrix` lengthens a stored unit
        ("skew", "f4", 2),  # the lengths of rows 0 and 1 along row 2; zero unless the scale is uneven
        ("merge", "f4"),  # the largest node, in stored units, that is merged at depth 1
        ("merged_deviation", "f4"),  # the most that a merged splat has on screen, before filters
        # The rule.
        ("dilation", "f4"),  # px^2 added with no change of opacity
        ("blur", "f4"),  # px^2 added with the opacity scaled to match
        ("cutoff", "f4"),  # in squared deviations
        ("floor", "f4"),
        ("ceiling", "f4"),
        ("slope_limit", "f4"),  # where the Jacobian stops following the centre, in half frames from the middle
        ("centre_limit", "f4"),  # where splats are dropped, likewise
    ],
    align=True,
)


@dataclass(frozen=True, eq=False)
class Placement:
    """A scan in the world. `matrix` is any affine 4x4, from stored to world coordinates."""

    scan: Scan
    matrix: ArrayLike = field(default_factory=lambda: np.eye(4))

    def __post_init__(self) -> None:
        if np.shape(self.matrix) != (4, 4) or not np.isfinite(self.matrix).all():
            raise ValueError("a placement's matrix must be 4x4 and finite")


def make_views(placements: Sequence[Placement], camera: Camera, options: Options) -> Array:
    """One VIEW for each placement that can show anything."""
    placements = [placement for placement in placements if placement.scan.count and np.asarray(placement.matrix)[:3, :3].any()]
    views = np.zeros(len(placements), VIEW)
    if not placements:
        return views
    to_camera = (camera.view @ np.array([placement.matrix for placement in placements], float))[:, :3]
    linear, offset = to_camera[..., :3], to_camera[..., 3:]
    left, scales, right = np.linalg.svd(linear)
    flat = scales < 1e-12 * scales[:, :1]
    inverse = (left * (~flat / np.where(flat, 1, scales))[:, None] @ right).transpose(0, 2, 1)
    views["origin"] = (-inverse @ offset)[..., 0]
    offset += linear @ views["origin"][..., None]
    to_camera[:, :2] *= np.array(camera.focal)[:, None]
    pixels = 0 if options.exact else options.pixels
    views["matrix"], views["stretch"] = to_camera, np.linalg.norm(linear, axis=2)
    views["skew"] = abs(linear[:, :2] @ linear[:, 2, :, None])[..., 0] / (views["stretch"][:, 2:] + 1e-30)
    views["gaze"] = inverse[..., 2] * scales[:, :1] * camera.orthographic
    views["merge"], views["merged_deviation"] = pixels / (max(camera.focal) * scales[:, 0]), pixels
    views["perspective"], views["near"], views["far"] = not camera.orthographic, camera.near, min(camera.far, 3e38)
    views["centre"], views["half_frame"] = camera.centre, (camera.size[0] / 2, camera.size[1] / 2)
    scans = [placement.scan for placement in placements]
    for name in Tables._fields:
        views[name] = [locate(getattr(scan.tables, name)) for scan in scans]
    _set_rule(views, np.array([scan.antialiased for scan in scans]), options)
    return views


def _set_rule(views: Array, trained_antialiased: Array, options: Options) -> None:
    compensated = trained_antialiased if options.rule is None else options.rule != "classic"
    # A reduced frame has the full frame's filter, shrunk with it, and then the blur that scaling down would add.
    shrink = options.reduction**-2
    views["dilation"] = _FILTER * shrink * (1 - compensated)
    views["blur"] = _FILTER * shrink * compensated + _PIXEL * (1 - shrink)
    if options.rule == "threejs":
        rule = 4.0, 1e-9, 1.0, 1.4, 1.4
    else:
        rule = 2 * math.log(255 * 1.6), 1 / 255, 0.99, 1.3, 1e20
    views["cutoff"], views["floor"], views["ceiling"], views["slope_limit"], views["centre_limit"] = rule


@inline
def from_eye(view: Record, x: Lanes, y: Lanes, z: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    return x - view.origin[0], y - view.origin[1], z - view.origin[2]


@inline
def to_camera(view: Record, position: tuple[Lanes, Lanes, Lanes]) -> tuple[Lanes, Lanes, Lanes]:
    x, y, z = from_eye(view, position[0], position[1], position[2])
    m = view.matrix
    return (
        m[0, 3] + x * m[0, 0] + y * m[0, 1] + z * m[0, 2],
        m[1, 3] + x * m[1, 0] + y * m[1, 1] + z * m[1, 2],
        m[2, 3] + x * m[2, 0] + y * m[2, 1] + z * m[2, 2],
    )


@inline
def divisor(view: Record, depth: Lanes) -> Lanes:
    """What perspective divides by: the depth, or 1 when orthographic."""
    return depth * view.perspective + (np.float32(1) - view.perspective)
