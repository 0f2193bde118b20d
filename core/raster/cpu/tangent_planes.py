"""The plane on which a splat is densest along the camera's rays, and its normal.

For a flat splat that is its own plane, and for a round one it faces the camera. This is the depth of RaDe-GS (Zhang et
al., 2024), but exact in perspective.
"""

from ...lod.layout import SPLAT, unpack_geometry
from ...maths.vectors import dot, scaled
from ...runtime import simd
from ...runtime.jit import Array, Record, inline
from ...runtime.simd import Lanes, Lanes3, absolute, gather, maximum, scatter, spread, sqrt, table_at, where
from ..view import ray_at, to_camera

# A sprite's row has its normal in the world, times its opacity, and then its plane: the factors of a pixel's x, y and
# 1, which give the inverse of depth in perspective and otherwise depth; the least and most depth; and the placement.
TANGENT_PLANE, PLANE_WORDS = 4, 8
REACH = 3.0  # deviations of depth from a splat's centre, within which its plane counts
SHAPE_STEPS = 2.0**10  # in this unit a splat is 16 to 32 long, so that products of its sides fit a float
_THINNEST = 1e-3  # of a splat's length. A needle or a point has no plane unless it has some width


@inline
def find_planes(view: Record, rows: Array, at: int, opacity: Lanes, camera: Array, out: Array, keys: Array) -> None:
    """Write the rows of a vector of sprites. `camera` is that of `Surfaces`."""
    centre, factor, unit, _ = unpack_geometry(table_at(view.splats, SPLAT), rows, at)
    m, inverse, perspective = view.matrix, inverse_shape(factor), view.perspective
    across = _unit(_solved(inverse, ray_at(view, centre[0], centre[1], centre[2])))

    # A second product is nearer to the shortest axis, and still faces the camera where no axis is shortest.
    plane, normal = _to_camera(view, across), _to_camera(view, _solved(inverse, across))
    x, y, depth = to_camera(view, centre)
    offset = dot(plane, (x, y, depth))
    divisor = where(spread(perspective) > 0.0, offset, plane[2])
    normal = _unit((dot(camera[0], normal), dot(camera[1], normal), dot(camera[2], normal)))
    weight = where(divisor > 0.0, 0.0 - opacity, opacity)
    scatter(out, keys, at, 0, (normal[0] * weight, normal[1] * weight, normal[2] * weight, weight))

    l00, l10, l11, l20, l21, l22 = factor
    along = m[2, 0] * l00 + m[2, 1] * l10 + m[2, 2] * l20, m[2, 1] * l11 + m[2, 2] * l21, m[2, 2] * l22
    reach = sqrt(dot(along, along)) * unit * REACH
    scale = 1.0 / where(absolute(divisor) > 1e-25, divisor, 1e-25)
    slope, level = scale * (2 * perspective - 1), where(spread(perspective) > 0.0, plane[2], offset) * scale
    scatter(out, keys, at, TANGENT_PLANE, (plane[0] * slope, plane[1] * slope, level, level))
    # A sprite is not foreshortened within itself, so that of a large, near splat covers its plane beyond its far end.
    beyond = reach / maximum(1.0 - perspective * reach / maximum(depth, view.least_divisor), 0.25)
    nearest, furthest = maximum(depth - reach, view.near), simd.minimum(depth + beyond, view.far)
    scatter(out, keys, at, TANGENT_PLANE + 4, (nearest, furthest, spread(view.placement), level))


@inline
def depth_on_plane(planes: Array, rows: Array, at: int, x: Lanes, y: Lanes, perspective: bool) -> tuple[Lanes, Lanes]:
    """Return the depth of some planes at pixels, which are measured from the optical axis, and their placements."""
    per_x, per_y, level, _ = gather(planes, rows, at, 0)
    nearest, furthest, placement, _ = gather(planes, rows, at, 4)
    depth = level + per_x * x + per_y * y
    if perspective:
        depth = 1.0 / maximum(depth, 1e-30)
    return simd.clamp(depth, nearest, furthest), placement


@inline
def inverse_shape(factor: Lanes) -> tuple[Lanes, ...]:
    """Return a Cholesky factor's inverse times its determinant, by rows, and in SHAPE_STEPS. It needs no division."""
    scale, least = 1 / SHAPE_STEPS, 16 * _THINNEST
    l10, l20, l21 = factor[1] * scale, factor[3] * scale, factor[4] * scale
    l00, l11 = maximum(factor[0] * scale, least), maximum(factor[2] * scale, least)
    l22 = maximum(factor[5] * scale, least)
    return l11 * l22, 0.0 - l10 * l22, l00 * l22, l10 * l21 - l20 * l11, 0.0 - l00 * l21, l00 * l11


@inline
def whitened(inverse: Lanes, v: Lanes3) -> Lanes3:
    """Return the `inverse_shape` times a vector, which takes that to the space in which the splat is round."""
    a00, a10, a11, a20, a21, a22 = inverse
    return a00 * v[0], a10 * v[0] + a11 * v[1], a20 * v[0] + a21 * v[1] + a22 * v[2]


@inline
def _solved(inverse: Lanes, v: Lanes3) -> Lanes3:
    """Return a multiple of the inverse covariance times a vector, given the `inverse_shape`."""
    a00, a10, a11, a20, a21, a22 = inverse
    x, y, z = whitened(inverse, v)
    return a00 * x + a10 * y + a20 * z, a11 * y + a21 * z, a22 * z


@inline
def _to_camera(view: Record, normal: Lanes3) -> Lanes3:
    """Return a multiple of a normal in the space of the view's matrix, perhaps a negative one."""
    m = view.cofactors
    return dot(m[0], normal), dot(m[1], normal), dot(m[2], normal)


@inline
def _unit(v: Lanes3) -> Lanes3:
    return scaled(v, 1.0 / sqrt(dot(v, v) + 1e-37))
