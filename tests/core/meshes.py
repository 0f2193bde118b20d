"""Measure and draw meshes of triangles, with none of the code that makes them."""

import numpy as np
from numba import njit

from tests.core.shapes import ball, discs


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


@njit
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


def known_shapes(count=40_000):
    """Scans of discs by name, each with a function that gives the distance of points from its true surface."""
    random = np.random.default_rng(0)
    turn, twist = np.arange(count) * np.pi * (3 - 5**0.5), np.linspace(0, 2 * np.pi, count)
    ring = np.c_[np.cos(turn), np.sin(turn), 0 * turn]
    outward = ring * np.cos(twist)[:, None] + np.sin(twist)[:, None] * (0, 0, 1)
    normals = np.eye(3)[np.arange(count) % 3] * random.choice([-1, 1], (count, 1))
    on_cube = np.where(normals, normals, random.uniform(-0.98, 0.98, (count, 3)))
    flat = np.c_[np.linspace(-1, 1, count), turn / np.pi % 2 - 1, np.zeros(count)]
    tilt = np.linalg.qr(random.normal(size=(3, 3)))[0]

    def from_box(points, half):
        beyond = abs(points @ tilt.T) - half
        return np.linalg.norm(beyond.clip(0), axis=1) - beyond.max(axis=1).clip(max=0)

    def from_torus(points):
        return abs(np.hypot(np.hypot(*points.T[:2]) - 1, points[:, 2]) - 0.3)

    return {
        "ball": (ball(count), lambda points: abs(np.linalg.norm(points, axis=1) - 1)),
        "torus": (discs(ring + 0.3 * outward, outward, 3 / count**0.5), from_torus),
        "cube": (discs(on_cube @ tilt, normals @ tilt, 4 / count**0.5), lambda points: from_box(points, 1)),
        "sheet": (discs(flat @ tilt, tilt[2], 2 / count**0.5), lambda points: from_box(points, (1, 1, 0))),
    }


def error_of(mesh, splats, distance):
    """The distance from the truth within which 95% of a mesh lies, as a share of the scan's longest side."""
    return np.percentile(distance(points_on(mesh)), 95) / np.ptp(splats.positions, axis=0).max()


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
