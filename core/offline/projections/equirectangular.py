"""The equirectangular projection, stitched from perspective views that fade into each other.

A splat is projected as if its neighbourhood were flat, so the six wide faces of a cube would disagree at their edges.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...camera import Camera
from ...splats import Doubles, Floats, Mask
from .base import Face, Projection

_FACES = 32
_FADE = 0.1  # radians over which one face gives way to the next
_OVERSAMPLING = 1.25  # a face's pixels to one of the panorama's, which makes it as sharp after resampling as a frame


@dataclass(frozen=True, eq=False)
class Panorama(Projection):
    """An equirectangular camera. Its depth is the distance from the eye."""

    longitudes: tuple[float, float] = (-math.pi, math.pi)  # of the left and right edges, from straight ahead
    latitudes: tuple[float, float] = (math.pi / 2, -math.pi / 2)  # of the top and bottom edges
    near: float = 0.01
    far: float = math.inf

    def __post_init__(self) -> None:
        if self.longitudes[0] == self.longitudes[1] or self.latitudes[0] == self.latitudes[1]:
            raise ValueError("a panorama's longitudes and latitudes must each span an angle")

    def faces(self) -> Iterator[Face]:
        for face in _faces(self.size, self.longitudes, self.latitudes):
            in_world = replace(face.camera, view=face.camera.view @ self.view, near=self.near, far=self.far)
            yield face._replace(camera=in_world)

    def project(self, points: Doubles) -> tuple[Doubles, Mask]:
        """Put the points on a sphere round the eye, which unlike the picture has no seam and no poles."""
        distances = np.linalg.norm(points, axis=1)
        radius = _pixels_per_radian(self.size, self.longitudes, self.latitudes)
        return radius * points / np.maximum(distances, self.near)[:, None], distances > self.near

    def camera_rays(self, across: Doubles, down: Doubles) -> tuple[Doubles, Doubles]:
        width, height = self.size
        angles = np.interp(across, (0, width), self.longitudes), np.interp(down, (0, height), self.latitudes)
        return np.zeros(3), np.moveaxis(_direction(*angles), 0, -1)


def _pixels_per_radian(size: tuple[int, int], *spans: tuple[float, float]) -> float:
    """Return the pixels in a radian, across or down, whichever has more."""
    return max(side / abs(end - start) for side, (start, end) in zip(size, spans, strict=True))


@lru_cache(2)  # a shot's camera and its reflections
def _faces(size: tuple[int, int], longitudes: tuple[float, float], latitudes: tuple[float, float]) -> list[Face]:
    """Return the faces in camera space. Their axes are a Fibonacci lattice on the sphere."""
    width, height = size
    across, down = np.linspace(*longitudes, 2 * width + 1)[1::2], np.linspace(*latitudes, 2 * height + 1)[1::2]
    rays = _direction(across, down[:, None]).reshape(3, -1).astype(np.float32)
    steps = np.arange(_FACES)
    axes = _direction(math.pi * (3 - 5**0.5) * steps, np.arcsin((2 * steps + 1) / _FACES - 1)).T.astype(np.float32)
    closest = np.zeros(rays.shape[1], np.float32)
    for axis in axes:
        np.maximum(closest, axis @ rays, out=closest)
    faded = np.cos(np.arccos(closest.clip(0, 1)) + np.float32(_FADE))
    focal = _OVERSAMPLING * _pixels_per_radian(size, longitudes, latitudes)
    faces = []
    for axis in axes:
        weights = (axis @ rays - faded) / (closest - faded)
        if len(pixels := np.flatnonzero(weights > 0)):
            faces.append(_face(axis, focal, pixels, rays[:, pixels], weights[pixels]))
    return faces


def _face(axis: Floats, focal: float, pixels: NDArray[np.intp], rays: Floats, weights: Floats) -> Face:
    """Return the smallest view along `axis` that holds these pixels' (3, N) rays."""
    view = Camera.look_at((0, 0, 0), axis, (0, -1, 0)).view
    rays = view[:3, :3].astype(np.float32) @ rays
    positions = np.float32(focal) * rays[:2] / rays[2]
    centre = 1 - np.floor(positions.min(axis=1))  # a pixel's margin, for interpolating
    width, height = np.ceil(positions.max(axis=1) + centre + 1).astype(int)
    camera = Camera(view, (width, height), (focal, focal), (float(centre[0]), float(centre[1])))
    return Face(camera, pixels, positions + centre[:, None], weights, 1 / rays[2])


def _direction(longitude: ArrayLike, latitude: ArrayLike) -> Doubles:
    """Return unit vectors in camera space, with x, y and z along the first axis."""
    radius = np.cos(latitude)
    return np.stack(np.broadcast_arrays(radius * np.sin(longitude), -np.sin(latitude), radius * np.cos(longitude)))
