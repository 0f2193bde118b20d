"""What the kernels know of each placement as one camera sees it."""

import math
from collections.abc import Sequence

import numpy as np

from ..camera import Camera
from ..jit import Array, Record, inline, kernel
from ..lod.merge import Tables
from ..look import AS_CAPTURED
from ..matrices import gram_matrix, largest_eigenvalue, least_squares
from ..options import Options
from ..simd import Lanes, maximum
from .placement import Placement
from .rules import RULES, set_rule

_FARTHEST = 1e15  # the square of a depth must fit a float32

VIEW = np.dtype(
    [
        *[(table, "i8", 3) for table in Tables._fields],  # for `table_at`
        ("degree", "i8"),
        # Positions are taken from `origin`, the eye in stored coordinates, so that a far scan keeps its precision.
        ("origin", "f4", 3),
        ("matrix", "f4", (3, 4)),  # from there to camera space, with x and y times the focal length
        ("gaze", "f4", 3),  # the direction of orthographic rays, in stored coordinates
        ("stretch", "f4", 3),  # the length of each row of `matrix`
        ("skew", "f4", 2),  # the lengths of rows 0 and 1 along row 2; zero unless the scale is uneven
        ("perspective", "f4"),  # 1, or 0 when orthographic
        ("least_divisor", "f4"),
        ("near", "f4"),
        ("far", "f4"),
        ("centre", "f4", 2),
        ("zoom", "f4"),  # the most pixels that a stored unit spans at depth 1
        ("pixels", "f4"),  # nodes that are smaller on screen are merged
        ("graded", "?"),
        ("colour", "f4", (3, 4)),
        ("opacity", "f4"),
        # The rule.
        ("dilation", "f4"),  # px^2 added with no change of opacity
        ("blur", "f4"),  # px^2 added with the opacity scaled to match
        ("merged_gain", "f4"),  # of a merged splat's opacity
        ("cutoff", "f4"),  # in squared deviations
        ("floor", "f4"),
        ("ceiling", "f4"),
        ("slopes", "f4", (2, 2)),  # for x and y, the pixels from the axis between which the Jacobian follows a centre
        ("centres", "f4", (2, 2)),  # likewise, outside which a splat is dropped
    ],
    align=True,
)


_LOOK = np.dtype([("graded", "?"), ("colour", "f4", (3, 4)), ("opacity", "f4")])
_LENS = np.dtype(
    [(name, "f8", 2) for name in ("focal", "centre", "frame")]
    + [(name, "f8") for name in ("near", "far", "perspective", "pixels", "reduction")]
)


def make_views(placements: Sequence[Placement], camera: Camera, options: Options) -> Array:
    """One VIEW for each placement that can show anything."""
    scans = [placement.scan for placement in placements]
    rules = [RULES[options.rule or ("antialiased" if scan.antialiased else "classic")] for scan in scans]
    pixels = 0 if options.exact else options.pixels
    lens = camera.focal, camera.centre, camera.size, camera.near, camera.far, not camera.orthographic
    views = np.empty(len(scans), VIEW)
    count = _describe(
        views,
        camera.view @ np.array([placement.matrix for placement in placements], float).reshape(-1, 4, 4),
        np.array([scan.locations for scan in scans], np.int64).reshape(-1, 3, 3),
        np.array(rules).reshape(-1, 6),
        np.array([(p.look.colour != AS_CAPTURED, p.look.colour, p.look.opacity) for p in placements], _LOOK),
        np.array([(*lens, pixels, options.reduction)], _LENS),
    )
    return views[:count]


@kernel
def _describe(views: Array, matrices: Array, locations: Array, rules: Array, looks: Array, lenses: Array) -> int:
    lens, count = lenses[0], 0
    for i in range(len(views)):
        view = views[count]
        for k in range(3):
            view.splats[k], view.harmonics[k], view.nodes[k] = (
                locations[i, 0, k],
                locations[i, 1, k],
                locations[i, 2, k],
            )
        view.degree = int(math.sqrt(view.harmonics[2] / 3 + 1)) - 1
        view.perspective, view.near, view.far = lens.perspective, max(lens.near, -_FARTHEST), min(lens.far, _FARTHEST)
        view.least_divisor = lens.near if lens.perspective else 1.0
        set_rule(view, rules[i], lens)
        view.graded, view.opacity = looks[i].graded, looks[i].opacity
        for k in range(12):
            view.colour[k >> 2, k & 3] = looks[i].colour[k >> 2, k & 3]
        count += _set_pose(view, matrices[i], lens) and view.nodes[1] > 0
    return count


@inline
def _set_pose(view: Record, m: Array, lens: Record) -> bool:
    """`m` leads from stored coordinates to camera space. Returns False if it scales the scan to nothing."""
    gram = gram_matrix(m)
    scale = math.sqrt(largest_eigenvalue(gram))
    eye, gaze = least_squares(m, gram, (-m[0, 3], -m[1, 3], -m[2, 3])), least_squares(m, gram, (0.0, 0.0, scale))
    for i in range(3):
        view.origin[i], view.gaze[i] = eye[i], gaze[i] * (1 - lens.perspective)
    for row, focal in enumerate((lens.focal[0], lens.focal[1], 1.0)):
        offset, squared, along = m[row, 3], 0.0, 0.0
        for i in range(3):
            view.matrix[row, i] = focal * m[row, i]
            offset += m[row, i] * view.origin[i]
            squared += m[row, i] * m[row, i]
            along += m[row, i] * m[2, i]
        view.matrix[row, 3], view.stretch[row] = focal * offset, focal * math.sqrt(squared)
        if row < 2:
            view.skew[row] = focal * abs(along) / math.sqrt(m[2, 0] ** 2 + m[2, 1] ** 2 + m[2, 2] ** 2 + 1e-60)
    view.zoom = max(lens.focal[0], lens.focal[1]) * scale
    return scale > 1e-30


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
def size_on_screen(view: Record, size: Lanes, depth: Lanes) -> Lanes:
    return size * view.zoom / divisor(view, depth)


@inline
def divisor(view: Record, depth: Lanes) -> Lanes:
    """What perspective divides by: the depth but no less than `near`, or 1 when orthographic."""
    return maximum(depth * view.perspective, view.least_divisor)
