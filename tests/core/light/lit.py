"""Small scenes of scans, CG and lamps."""

import numpy as np
import splatlod
from splatlod import Camera, Options, Placement
from splatlod.colour.fitting import of_texture
from splatlod.light.lighting import Lighting
from splatlod.light.surroundings import Instances, Light, Material, Mesh, Role, Surroundings
from splatlod.offline.projections.planar import PlanarCamera
from splatlod.runtime.memo import Memo

CAMERA = PlanarCamera.of(Camera.look_at((0, -2.2, 2), (0, 0, 0), (0, 0, 1), 0.7, (120, 80)))
SQUARES = of_texture(np.square)  # a colour table
BLACK = Material((0, 0, 0))


def at(place, scale=1.0):
    matrix = np.diag([*np.broadcast_to(scale, 3), 1.0])
    matrix[:3, 3] = place
    return matrix


def sheet(points, material):
    """The mesh of a (rows, columns, 3) grid of points."""
    numbers = np.arange(points[..., 0].size).reshape(points.shape[:2])
    a, b, c, d = numbers[:-1, :-1], numbers[1:, :-1], numbers[1:, 1:], numbers[:-1, 1:]
    triangles = np.concatenate([np.dstack([a, b, c]), np.dstack([a, c, d])]).reshape(-1, 3)
    positions = points.reshape(-1, 3).astype(np.float32)
    return Mesh(positions, triangles, np.zeros(len(triangles), int), (material,), (positions[triangles, :2] + 1) / 2)


def balls(places, radius, material=BLACK):
    around, down = np.meshgrid(np.linspace(0, 2 * np.pi, 41), np.linspace(0, np.pi, 21))
    mesh = sheet(np.dstack([np.cos(around) * np.sin(down), np.sin(around) * np.sin(down), np.cos(down)]), material)
    return Instances(mesh, np.array([at(place, radius) for place in np.reshape(places, (-1, 3))]))


def square(matrix, material=BLACK):
    return Instances(sheet(np.dstack([*np.meshgrid((-1, 1), (-1, 1)), np.zeros((2, 2))]), material), matrix[None])


def lighting(scan, *cg, lamps=(), world=(0.5, 0.5, 0.5), role=Role(), memo=None, threads=None):  # noqa: B008
    placements = scan if isinstance(scan, list) else [Placement(splatlod.build(scan))]
    light = Light((role,) * len(placements), Surroundings(cg, tuple(lamps), world), SQUARES)
    return Lighting(placements, light, memo or Memo(), threads)


def layers_of(lit, camera=CAMERA):
    return splatlod.render(lit.placements, camera, Options(exact=True, layers=True)).layers


def gain_of(lit, camera=CAMERA):
    return lit.gain(range(len(lit.placements)), camera, layers_of(lit, camera))


def floor_points(camera=CAMERA):
    """Return where each pixel's ray meets z = 0, and which of those are well inside `wall`."""
    starts, rays = camera.rays(*(np.arange(0.5, side) for side in camera.size))
    points = starts - rays * starts[..., 2:] / rays[..., 2:]
    return points, np.abs(points).max(axis=2) < 0.85
