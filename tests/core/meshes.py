"""Measure and draw meshes of triangles, with none of the code that makes them."""

import numpy as np
from numba import njit


def edge_uses(triangles):
    """How many triangles have each edge, and whether any two run along one in the same direction."""
    ends = np.stack([triangles, np.roll(triangles, 1, axis=1)], axis=2).reshape(-1, 2).astype(np.int64)
    directed = ends @ (1 << 32, 1)
    return np.unique(np.sort(ends) @ (1 << 32, 1), return_counts=True)[1], len(np.unique(directed)) < len(directed)


def is_closed_manifold(triangles):
    """Whether each edge has two triangles that face the same way, and each vertex has one ring of them."""
    uses, clash = edge_uses(triangles)
    if clash or (uses != 2).any():
        return False
    at, after, before = (np.roll(triangles, -turn, axis=1).ravel().astype(np.int64) for turn in range(3))
    order = (at << 32 | after).argsort()
    following = order[(at << 32 | after)[order].searchsorted(at << 32 | before)]  # the next corner round the vertex
    rings = np.arange(len(at))
    for _ in range(12):
        rings, following = np.minimum(rings, rings[following]), following[following]
    return len(np.unique(rings)) == len(np.unique(at))


def volume(mesh):
    a, b, c = mesh.vertices[mesh.triangles.T]
    return np.sum(a * np.cross(b, c)) / 6


def points_on(mesh, count=20_000):
    """Random points, spread evenly by area."""
    random, corners = np.random.default_rng(0), mesh.vertices[mesh.triangles]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    chosen = corners[random.choice(len(areas), count, p=areas / areas.sum())]
    return np.einsum("nc,ncx->nx", random.dirichlet(np.ones(3), count), chosen)


def drawn(mesh, camera, colours=None):
    """The mesh's picture, with an alpha of 0 or 1."""
    depths = mesh.vertices @ camera.view[2, :3] + camera.view[2, 3]
    triangles = mesh.triangles[(depths[mesh.triangles] > camera.near).all(axis=1)]
    values = np.c_[mesh.colours if colours is None else colours, np.ones(len(depths))] / depths[:, None]
    picture = _rasterise(camera.to_pixels(mesh.vertices), triangles, values, *camera.size)
    return picture / np.maximum(picture[..., 3:], 1e-30)


@njit(cache=True)
def _rasterise(pixels, triangles, values, width, height):
    picture = np.zeros((height, width, 4))
    for a, b, c in triangles:
        (ax, ay), (bx, by), (cx, cy) = pixels[a], pixels[b], pixels[c]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax) + 1e-30
        for y in range(max(int(min(ay, by, cy)), 0), min(int(max(ay, by, cy)) + 1, height)):
            for x in range(max(int(min(ax, bx, cx)), 0), min(int(max(ax, bx, cx)) + 1, width)):
                v = ((x + 0.5 - ax) * (cy - ay) - (y + 0.5 - ay) * (cx - ax)) / area
                w = ((bx - ax) * (y + 0.5 - ay) - (by - ay) * (x + 0.5 - ax)) / area
                if min(v, w, 1 - v - w) >= 0:
                    here = values[a] * (1 - v - w) + values[b] * v + values[c] * w
                    if here[3] > picture[y, x, 3]:
                        picture[y, x] = here
    return picture


def overlap(picture, frame):
    """The intersection over the union of two outlines."""
    a, b = picture[..., 3] > 0.5, frame.rgba[..., 3] > 0.5
    return (a & b).sum() / (a | b).sum()
