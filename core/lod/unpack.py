"""A forest's splats as plain floats, for what is not drawn by the tiles."""

import numpy as np

from ..maths.quaternions import quaternions_of
from ..runtime.jit import Array, kernel
from ..runtime.simd import LANES, scatter, spread, table_at
from ..splats import SH_DC, Splats
from .forest import Forest
from .layout import SPLAT, unpack_colour, unpack_geometry

# `factor` is the covariance's Cholesky factor, by rows. Floats are written four at a time, so three are spare.
FLOAT_ROW = np.dtype([("centre", "f4", 3), ("opacity", "f4"), ("factor", "f4", 6), ("colour", "f4", 3), ("", "f4", 3)])
_CHUNK = 1 << 16


def unpack(forest: Forest, rows: Array) -> Array:
    """Return a FLOAT_ROW for each of `rows`."""
    out, table = np.empty(len(rows), FLOAT_ROW), forest.locations[0]
    for start in range(0, len(rows), _CHUNK):
        chunk = out[start : start + _CHUNK]
        indices = np.array([rows[start : start + _CHUNK], np.arange(len(chunk))], np.int32)
        sources, targets = np.pad(indices, [(0, 0), (0, LANES)], "edge")  # spare lanes repeat the last splat
        _unpack(table, sources, targets, chunk.view(np.float32).reshape(len(chunk), -1))
    return out


def as_splats(rows: Array) -> Splats:
    """Return FLOAT_ROWs as splats of degree 0."""
    factors = np.zeros((len(rows), 3, 3))
    factors[:, *np.tril_indices(3)] = rows["factor"]
    variances, axes = np.linalg.eigh(factors @ factors.transpose(0, 2, 1))
    sh = (rows["colour"][:, None] - 0.5) / SH_DC
    arrays = rows["centre"], np.sqrt(variances.clip(0)), quaternions_of(axes), rows["opacity"], sh
    return Splats.blank(0, 0).with_arrays(*(array.astype(np.float32) for array in arrays))


@kernel
def _unpack(table: Array, rows: Array, targets: Array, out: Array) -> None:
    """Decode these rows of a table of splats into those of `out`."""
    splats, zero = table_at(table, SPLAT), spread(0.0)
    for at in range(0, len(out), LANES):
        (x, y, z), f, unit, opacity = unpack_geometry(splats, rows, at)
        red, green, blue = unpack_colour(splats, rows, at)
        scatter(out, targets, at, 0, (x, y, z, opacity))
        scatter(out, targets, at, 4, (f[0] * unit, f[1] * unit, f[2] * unit, f[3] * unit))
        scatter(out, targets, at, 8, (f[4] * unit, f[5] * unit, red, green))
        scatter(out, targets, at, 12, (blue, zero, zero, zero))
