"""Where on screen a node's splats can be, whichever of its levels is drawn."""

from typing import NamedTuple

import numpy as np

from ..jit import Array, Record, inline
from ..lod.layout import MERGED_DEVIATION, NODE, unpack_nodes
from ..simd import Lanes, absolute, maximum, minimum, sqrt, table_at
from .views import divisor, size_on_screen, to_camera

_ROUNDING = 0.4  # pixels that rounding to the nearest gives back, less a margin for error


class Extent(NamedTuple):
    nearest: Lanes  # none of the splats that are drawn has a lesser depth
    validity: Lanes  # negative if the node lies outside the clip planes
    left: Lanes  # from the corner that `measure` was given; the pixel nearest each bound is the outermost
    right: Lanes
    top: Lanes
    bottom: Lanes
    span: Lanes  # about how many pixels lie between the outermost centres
    size: Lanes  # in pixels; the node is merged if this is under `view.pixels`
    splats: Lanes


@inline
def measure(view: Record, rows: Array, at: int, corner_x: np.float32, corner_y: np.float32) -> Extent:
    middle, half, deviation, size, count = unpack_nodes(table_at(view.nodes, NODE), rows, at)
    x, y, z = to_camera(view, middle)
    width, height, thickness = _along(view.matrix[0], half), _along(view.matrix[1], half), _along(view.matrix[2], half)
    thickness += 1e-6 * (absolute(z) + thickness)  # more than the rounding of any splat's own depth
    nearest, farthest = maximum(z - thickness, view.near), z + thickness
    scales = 1.0 / divisor(view, farthest), 1.0 / divisor(view, nearest)
    left, right = _reach(view, 0, x, width, deviation, scales, corner_x)
    top, bottom = _reach(view, 1, y, height, deviation, scales, corner_y)
    validity, span = minimum(farthest - view.near, view.far - nearest), 2.0 * maximum(width, height) * scales[1]
    return Extent(nearest, validity, left, right, top, bottom, span, size_on_screen(view, size, z), count)


@inline
def _along(row: Array, half: tuple[Lanes, Lanes, Lanes]) -> Lanes:
    return half[0] * abs(row[0]) + half[1] * abs(row[1]) + half[2] * abs(row[2])


@inline
def _reach(
    view: Record,
    axis: int,
    middle: Lanes,
    half: Lanes,
    deviation: Lanes,
    scales: tuple[Lanes, Lanes],
    corner: np.float32,
) -> tuple[Lanes, Lanes]:
    """The pixels along one axis between which a node's splats lie. Depth scales them by between `scales`."""
    small, large = scales
    steepest = max(-view.slopes[axis, 0], view.slopes[axis, 1]) * view.perspective
    own, sideways = view.stretch[axis], minimum((absolute(middle) + half) * large, steepest) * view.stretch[2]
    gain = sqrt(view.cutoff * (own * own + sideways * (sideways + 2 * view.skew[axis])))
    half += deviation * gain
    # A merged splat may be wider than any of its parts, but is drawn only while it is small on screen.
    widest = gain * maximum(deviation * small, MERGED_DEVIATION * view.pixels / view.zoom)
    margin = sqrt(widest * widest + view.cutoff * (view.dilation + view.blur)) - gain * deviation * small - _ROUNDING
    axis_at = view.centre[axis] - corner
    low, high = middle - half, middle + half
    return minimum(low * large, low * small) - margin + axis_at, maximum(high * large, high * small) + margin + axis_at
