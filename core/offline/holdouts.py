"""Rasterise holdout meshes, for which Cycles gives no depth.

The method is Olano and Greer's, "Triangle scan conversion using 2D homogeneous coordinates" (1997).
"""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from ..camera import Camera
from ..maths.vectors import cross, dot
from ..runtime.jit import Array, inline, kernel
from ..splats import Doubles, Floats
from .projections.planar import pixel_matrix

_FILTER_DEVIATION = 0.4  # pixels, of the filter that Blender antialiases with by default
_QUANTILES = np.array([NormalDist(0, _FILTER_DEVIATION).inv_cdf((step + 0.5) / 16) for step in range(16)])
_SAMPLES = np.column_stack([_QUANTILES, _QUANTILES[(7 * np.arange(16) + 3) % 16]])  # offsets from a pixel's centre
_REACH = float(_QUANTILES[-1])

Edge = tuple[float, float, float]  # (a, b, c) of the edge function a * x + b * y + c


def rasterise(meshes: Sequence[Floats], matrices: Doubles, camera: Camera) -> tuple[Floats, Floats]:
    """Return the part of each pixel that the meshes cover, and their planar depth there."""
    shape = camera.size[::-1]
    hits, depth = np.zeros(shape, np.uint16), np.full(shape, np.inf, np.float32)
    projection = pixel_matrix(camera)[[0, 1, 3 if camera.orthographic else 2, 2]]  # to x w, y w, w and depth
    for corners, matrix in zip(meshes, projection @ matrices, strict=True):
        _rasterise(corners @ matrix[:, :3].T + matrix[:, 3], float(camera.near), float(camera.far), hits, depth)
    counts = np.unpackbits(hits.view(np.uint8).reshape(*shape, 2), axis=2).sum(axis=2, dtype=np.float32)
    return counts / len(_SAMPLES), depth


@kernel
def _rasterise(triangles: Array, near: float, far: float, hits: Array, depths: Array) -> None:
    """Set a bit in `hits` for each sample that a triangle covers, and keep the nearest depth in `depths`.

    A corner is its pixel position times w, w, and its depth. In that form a triangle needs no clipping.
    """
    for corners in triangles:
        nearest = min(corners[0, 3], corners[1, 3], corners[2, 3])
        furthest = max(corners[0, 3], corners[1, 3], corners[2, 3])
        a, b, c = _edge(corners, 0), _edge(corners, 1), _edge(corners, 2)
        if furthest < near or nearest > far or not math.isfinite(a[0] + a[1] + a[2]):
            continue
        left, right = _span(corners, 0, hits.shape[1])
        top, bottom = _span(corners, 1, hits.shape[0])
        for row in range(top, bottom):
            for column in range(left, right):
                x, y = column + 0.5, row + 0.5
                hit = _samples_inside(a, b, c, x, y)
                if hit:
                    depth = _depth(corners, _weight(a, x, y), _weight(b, x, y), _weight(c, x, y))
                    if near <= depth <= far:
                        hits[row, column] |= hit
                        depths[row, column] = min(depths[row, column], depth)


@inline
def _depth(corners: Array, u: float, v: float, w: float) -> float:
    """Interpolate the corners' depths by barycentric weights."""
    u, v, w = max(u, 0.0), max(v, 0.0), max(w, 0.0)  # the pixel's centre may lie outside
    return float(u * corners[0, 3] + v * corners[1, 3] + w * corners[2, 3]) / (u + v + w)


@inline
def _edge(corners: Array, corner: int) -> Edge:
    """Return the edge function opposite a corner: that corner's weight at each pixel position."""
    x, y, z = cross(corners[(corner + 1) % 3], corners[(corner + 2) % 3])
    volume = dot((x, y, z), corners[corner])
    return x / volume, y / volume, z / volume


@inline
def _weight(edge: Edge, x: float, y: float) -> float:
    return edge[0] * x + edge[1] * y + edge[2]


@inline
def _span(corners: Array, axis: int, side: int) -> tuple[int, int]:
    """Return the range of pixels that a triangle may touch along an axis: all, if it reaches behind the eye."""
    if min(corners[0, 2], corners[1, 2], corners[2, 2]) <= 0:
        return 0, side
    a, b, c = corners[0, axis] / corners[0, 2], corners[1, axis] / corners[1, 2], corners[2, axis] / corners[2, 2]
    return int(min(max(min(a, b, c) - _REACH, 0), side)), int(min(max(max(a, b, c) + _REACH + 1, 0), side))


@inline
def _samples_inside(a: Edge, b: Edge, c: Edge, x: float, y: float) -> int:
    """Return a bit for each sample of the pixel centred at (x, y) that lies inside the three edges."""
    whole = True
    for edge in (a, b, c):
        weight, slack = _weight(edge, x, y), _REACH * (abs(edge[0]) + abs(edge[1]))
        if weight < -slack:
            return 0
        whole &= weight > slack
    if whole:
        return 0xFFFF
    bits = 0
    for i in range(len(_SAMPLES)):
        u, v = x + _SAMPLES[i, 0], y + _SAMPLES[i, 1]
        bits |= (min(_weight(a, u, v), _weight(b, u, v), _weight(c, u, v)) >= 0) << i
    return bits
