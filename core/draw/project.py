"""Turning a batch of splats into sprites."""

import math

import numpy as np

from ..simd import table_at
from ..lod.layout import SPLAT
from ..jit import Array, Record, inline, step
from ..lod.layout import unpack_geometry
from ..simd import LANES, Lanes, absolute, as_floats, clamp, log2, minimum, scatter, spread, sqrt, store
from .occlusion import pack_box, shows
from .order import ROW, make_key
from .shade import shade
from .views import divisor, to_camera

Row = tuple[Lanes, Lanes, Lanes]


@step
def project_batch(tile: Record, sprites: Array, keys: Array, view: Record) -> None:
    """Empty the batch, and leave a waiting sprite for each of its splats that may show."""
    batch, count, fresh = tile.batch, np.int64(tile.batched), keys[tile.waiting :]
    store(batch, count, spread(0))  # the last vector's spare lanes need a row that exists
    for at in range(0, count, LANES):
        _project(tile, view, batch, at, sprites, fresh)
    kept = np.uint64(0)
    for i in range(count):
        row = fresh[i] & ROW
        fresh[i] = fresh[kept]
        fresh[kept], batch[kept] = make_key(sprites[row].depth, row), batch[i]
        kept += np.uint64(shows(tile, sprites[row].box))
    for at in range(0, np.int64(kept), LANES):
        shade(view, batch, at, sprites, fresh)
    tile.stats[2] += count
    tile.stats[3] += kept
    tile.waiting += kept
    tile.batched = 0


@inline
def _project(tile: Record, view: Record, batch: Array, at: int, sprites: Array, fresh: Array) -> None:
    centre, factor, unit, opacity = unpack_geometry(table_at(view.splats, SPLAT), batch, at)
    x, y, depth = to_camera(view, centre)
    scale = 1.0 / divisor(view, depth)
    x, y = x * scale + view.centre[0], y * scale + view.centre[1]
    u, v = _screen_row(view, 0, x, factor, unit * scale), _screen_row(view, 1, y, factor, unit * scale)
    xx, xy, yy = _dot(u, u), _dot(u, v), _dot(v, v)
    # As a sum of squares, the determinant of a long thin splat does not cancel away.
    normal = u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]
    dilated = _dot(normal, normal) + view.dilation * (xx + yy + view.dilation)
    blurred = dilated + view.blur * (xx + yy + (2 * view.dilation + view.blur))
    xx, yy = xx + (view.dilation + view.blur), yy + (view.dilation + view.blur)
    inverse = 1.0 / blurred
    opacity *= sqrt(dilated * inverse)
    cutoff = minimum(2 * math.log(2) * log2(opacity * (1 / view.floor)), view.cutoff)
    a, c = sqrt(1.0 / xx), sqrt(xx * inverse)
    deviations = sqrt(cutoff)
    width, height = deviations * xx * a, sqrt(cutoff * yy)
    valid = (depth > view.near) & (depth <= view.far) & (opacity > view.floor) & (blurred < 1e37)
    valid &= absolute(x - view.half_frame[0]) <= view.centre_limit * view.half_frame[0]
    valid &= absolute(y - view.half_frame[1]) <= view.centre_limit * view.half_frame[1]
    x, y = x - (tile.x + 0.5), y - (tile.y + 0.5)
    box = pack_box(tile, valid, x - width, x + width, y - height, y + height)
    scatter(sprites, fresh, at, 0, (x, y, a, 0.0 - xy * a * a * c))
    scatter(sprites, fresh, at, 4, (c, cutoff, depth, as_floats(box)))
    scatter(sprites, fresh, at, 8, (opacity, opacity, opacity, opacity))


@inline
def _screen_row(view: Record, axis: int, pixel: Lanes, factor: Lanes, scale: Lanes) -> Row:
    """A row of the Jacobian times the Cholesky factor, in pixels. Dot products of these are the screen covariance."""
    half, m = view.half_frame[axis], view.matrix
    limit = view.slope_limit * half
    slope = (clamp(pixel, half - limit, half + limit) - view.centre[axis]) * view.perspective
    x, y, z = m[axis, 0] - slope * m[2, 0], m[axis, 1] - slope * m[2, 1], m[axis, 2] - slope * m[2, 2]
    l00, l10, l11, l20, l21, l22 = factor
    return (x * l00 + y * l10 + z * l20) * scale, (y * l11 + z * l21) * scale, z * l22 * scale


@inline
def _dot(u: Row, v: Row) -> Lanes:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]
