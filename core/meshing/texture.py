"""Bake a scene's colours into the texture of a mesh that lies on it."""

import math

import numpy as np

from ..edit.grid import cell_keys
from ..maths.vectors import plus, put, scaled, unit
from ..runtime.jit import Array, inline, kernel
from ..runtime.memory import check_free
from ..runtime.progress import Progress
from ..splats import Floats
from .colouring import colours_at
from .triangles import area_normal
from .views import Views

_SHARPER = 2  # times as many pixels along a frame's side as vertices need
_MARGIN = 3.0  # texels round each triangle that take its colours, so that filtering shows no seams
_BYTES = 110  # for each texel


def bake_texture(views: Views, corners: Floats, uvs: Floats, size: int, progress: Progress) -> Array:
    """Return sRGB bytes (size, size, 3) for triangles' corners (T, 3, 3) in the world, and their UVs (T, 3, 2).

    The first row is at v = 0. Texels that no triangle is near have the mean colour.
    """
    check_free(_BYTES * size**2)
    distances, found = np.full((size, size), _MARGIN, np.float32), np.empty((size, size, 6), np.float32)
    _rasterise(views.in_grid(corners), np.asarray(uvs * size - 0.5, np.float32), distances, found)
    texels = np.flatnonzero(distances < _MARGIN)
    if not len(texels):
        raise ValueError("the mesh's UVs cover none of the texture")
    texels = texels[cell_keys(found.reshape(-1, 6)[texels, :3], 16).argsort(kind="stable")]  # neighbours together
    points, normals = (found.reshape(-1, 2, 3)[texels, part] for part in range(2))
    cameras = [camera.resized((_SHARPER * camera.size[0], _SHARPER * camera.size[1])) for camera in views.cameras]
    colours = (255 * colours_at(views._replace(cameras=cameras), points, normals, progress)).round()
    texture = np.full((size**2, 3), colours.mean(axis=0, dtype=float), np.uint8)
    texture[texels] = colours
    return texture.reshape(size, size, 3)


@kernel
def _rasterise(corners: Floats, uvs: Floats, distances: Floats, found: Floats) -> None:
    """Give each texel the position and the normal of the triangle that is nearest, if that is nearer than so far."""
    for number in range(len(uvs)):
        uv, a, b, c = uvs[number], corners[number, 0], corners[number, 1], corners[number, 2]
        area = _side(uv[0], uv[1], uv[2, 0], uv[2, 1])
        for y in _span(uv[:, 1], len(distances) if area else 0):
            for x in _span(uv[:, 0], len(distances)):
                u = max(_side(uv[1], uv[2], x, y) / area, 0.0)
                v = max(_side(uv[2], uv[0], x, y) / area, 0.0)
                w = max(_side(uv[0], uv[1], x, y) / area, 0.0)
                u, v, w = scaled((u, v, w), 1 / (u + v + w))
                across, up = u * uv[0, 0] + v * uv[1, 0] + w * uv[2, 0], u * uv[0, 1] + v * uv[1, 1] + w * uv[2, 1]
                distance = math.hypot(across - x, up - y)
                if distance < distances[y, x]:
                    distances[y, x] = distance
                    put(found[y, x], 0, plus(plus(scaled(a, u), b, v), c, w))
                    put(found[y, x], 3, unit(area_normal(a, b, c)))


@inline
def _side(start: Floats, end: Floats, x: float, y: float) -> float:
    """Return twice the area between a line and a point, which is positive on its left."""
    return float((end[0] - start[0]) * (y - start[1]) - (end[1] - start[1]) * (x - start[0]))


@inline
def _span(places: Floats, size: int) -> range:
    """Return the texels along one axis that are within the margin of three places."""
    low, high = min(places[0], places[1], places[2]) - _MARGIN, max(places[0], places[1], places[2]) + _MARGIN
    return range(int(min(max(low + 1, 0), size)), int(max(min(high + 1, size), 0)))
