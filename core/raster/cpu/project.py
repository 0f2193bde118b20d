"""Project splats into sprites, which are their ellipses on screen.

This is the local affine projection of EWA splatting (Zwicker et al., 2001), as 3D Gaussian Splatting (Kerbl et al.,
2023) uses it.
"""

import math

import numpy as np

from ...lod.layout import SPLAT, unpack_geometry
from ...maths.vectors import cross, dot
from ...runtime import simd
from ...runtime.jit import Array, Record, inline, step
from ...runtime.simd import LANES, Lanes, Lanes3, absolute, load, minimum, prefetch, scatter, sqrt, store, table_at
from ..select.crop_culling import drop_removed
from ..view import divisor, to_camera
from ..work_lists import BATCH, ROW
from .early_termination import Area, pack_box, shows, tile_area
from .falloff import PEAK, SLOPE
from .shade import shade, tint_by_level
from .sort import make_key
from .sprite import SHAPE, C
from .surfaces import Surfaces
from .tangent_planes import find_planes

# The planes of `tile.screen`: the centre from the optical axis, and the covariance in pixels with its determinant.
_X, _Y, _DEPTH, _OPACITY, _XX, _XY, _YY, _DETERMINANT = range(8)


@step
def project(
    tile: Record, view: Record, splats: Array, count: int, sprites: Array, keys: Array, surfaces: Surfaces | None
) -> None:
    """Leave a waiting sprite for each of the first `count` splats that may show."""
    if view.removes:
        count = drop_removed(view, splats, count)
    view = simd.local_copy(view)
    simd.pad(splats, count)
    for i in range(min(count, BATCH)):
        prefetch(table_at(view.splats, SPLAT), splats[i])
    for start in range(0, count, BATCH):
        rows, size, fresh = splats[start:], min(count - start, BATCH), keys[tile.waiting :]
        for at in range(0, size, LANES):
            for i in range(LANES):
                prefetch(table_at(view.harmonics, np.uint8), rows[np.uint64(at + i)])
            _to_screen(view, rows, at, tile.screen)
        kept = _keep_visible(tile, view, rows, size, sprites, fresh)
        simd.pad(tile.kept, kept)
        for at in range(0, kept, LANES):
            shade(view, tile.kept, at, load(tile.screen[_OPACITY], at), sprites, fresh)
        if surfaces is not None:
            for at in range(0, kept, LANES):
                find_planes(
                    view, tile.kept, at, load(tile.screen[_OPACITY], at), surfaces.camera, surfaces.sprites, fresh
                )
        if view.show_levels:
            tint_by_level(view, tile.kept, kept, sprites, fresh)
        tile.waiting += kept


@inline
def _to_screen(view: Record, rows: Array, at: int, screen: Array) -> None:
    """Write a vector of splats' centres, depths, opacities and 2D covariances to the planes of `screen`."""
    centre, factor, unit, opacity = unpack_geometry(table_at(view.splats, SPLAT), rows, at)
    opacity *= simd.where(load(rows, at) < view.nodes[1], view.merged_gain * view.opacity, view.opacity)
    x, y, depth = to_camera(view, centre)
    scale = 1.0 / divisor(view, depth)
    x, y = x * scale, y * scale
    u = _screen_row(view, 0, x, factor, unit * scale)
    v = _screen_row(view, 1, y, factor, unit * scale)
    # As a sum of squares, the determinant of a long thin splat does not cancel away.
    normal = cross(u, v)
    for plane, values in enumerate((x, y, depth, opacity, dot(u, u), dot(u, v), dot(v, v), dot(normal, normal))):
        store(screen[plane], at, values)


@inline
def _screen_row(view: Record, axis: int, pixel: Lanes, factor: Lanes, scale: Lanes) -> Lanes3:
    """Return a row of the Jacobian times the Cholesky factor, in pixels.

    Dot products of these are the screen covariance.
    """
    slope, m = simd.clamp(pixel, view.slopes[axis, 0], view.slopes[axis, 1]) * view.perspective, view.matrix
    x, y, z = m[axis, 0] - slope * m[2, 0], m[axis, 1] - slope * m[2, 1], m[axis, 2] - slope * m[2, 2]
    l00, l10, l11, l20, l21, l22 = factor
    return (x * l00 + y * l10 + z * l20) * scale, (y * l11 + z * l21) * scale, z * l22 * scale


@inline
def _keep_visible(tile: Record, view: Record, rows: Array, size: int, sprites: Array, fresh: Array) -> int:
    """Give each splat of a batch a free sprite, and move those that show to the front of every list."""
    area, depths, opacities, kept = tile_area(tile), tile.screen[_DEPTH], tile.screen[_OPACITY], np.uint64(0)
    for at in range(0, size + LANES, LANES):
        if at < size:
            store(tile.boxes, at, _shape_sprites(area, view, tile.screen, at, sprites, fresh))
        # One vector behind, so that this scalar work runs beside the arithmetic above.
        for i in range(np.uint64(max(at - LANES, 0)), np.uint64(min(at, size))):
            prefetch(table_at(view.splats, SPLAT), rows[i + np.uint64(BATCH)])
            row = fresh[i] & ROW
            fresh[i], sprites[row].depth = fresh[kept], depths[i]
            fresh[kept], tile.kept[kept], opacities[kept] = make_key(depths[i], row), rows[i], opacities[i]
            kept += np.uint64(shows(tile, tile.boxes[i]))
    return int(np.int64(kept))


@inline
def _shape_sprites(area: Area, view: Record, screen: Array, at: int, sprites: Array, fresh: Array) -> Lanes:
    """Apply the rule, write all but the sprites' colours, and return their boxes."""
    xx, xy, yy = load(screen[_XX], at), load(screen[_XY], at), load(screen[_YY], at)
    sharp, filters = load(screen[_DETERMINANT], at), view.dilation + view.blur
    dilated, blurred = sharp + view.dilation * (xx + yy + view.dilation), sharp + filters * (xx + yy + filters)
    xx, yy, inverse = xx + filters, yy + filters, 1.0 / blurred
    opacity = minimum(load(screen[_OPACITY], at) * sqrt(dilated * inverse), view.most_opacity)
    store(screen[_OPACITY], at, opacity)

    cutoff = minimum(2 * math.log(2) * simd.log2(opacity * (np.float32(1) / view.least_alpha)), view.cutoff)
    # Less half a pixel, so that the nearest pixels are the first and the last whose centres lie inside.
    width, height = sqrt(absolute(cutoff) * xx) - 0.499, sqrt(absolute(cutoff) * yy) - 0.499
    x, y = load(screen[_X], at), load(screen[_Y], at)
    validity = minimum(_clip_margin(view, x, y, load(screen[_DEPTH], at)), simd.where(blurred < 1e37, cutoff, -1.0))
    x, y = x + (view.centre[0] - area[0]), y + (view.centre[1] - area[1])
    box = pack_box(area, validity, x - width, x + width, y - height, y + height)

    per_xx = 1.0 / xx
    a, c = sqrt(SLOPE * per_xx), sqrt(SLOPE * xx * inverse)
    b = 0.0 - xy * per_xx * c
    scatter(sprites, fresh, at, SHAPE, (a, 0.0 - a * x, b, 0.0 - b * x - c * y))
    scatter(sprites, fresh, at, C, (c, PEAK - SLOPE * cutoff, view.most_alpha / opacity, simd.as_floats(box)))
    return box


@inline
def _clip_margin(view: Record, x: Lanes, y: Lanes, depth: Lanes) -> Lanes:
    """Return a negative number for a centre that is clipped."""
    margin = minimum(depth - view.near, view.far - depth)
    margin = minimum(margin, minimum(x - view.centres[0, 0], view.centres[0, 1] - x))
    return minimum(margin, minimum(y - view.centres[1, 0], view.centres[1, 1] - y))
