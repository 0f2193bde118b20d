"""Panoramic cameras, whose pictures are stitched from perspective views.

A splat is projected as if its neighbourhood were flat, so the six wide faces of a cube would disagree at their edges.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...camera import Camera
from ...maths.harmonics import spread_directions
from ...splats import Doubles, Floats, Mask
from .base import OVERSAMPLING, Face, Projection
from .mappings import Equirectangular, Mapping, direction
from .spherical_stereo import SphericalStereo

_FACES = 32
_FADE = 0.1  # radians over which one face gives way to the next
_STEREO_FACES = 16, 48  # up and round. Each has one eye for all its rays, and so must be narrow


class _Patch(NamedTuple):
    """The pixels that one face shows, and their (N, 3) rays."""

    axis: Doubles
    pixels: NDArray[np.intp]
    weights: Floats
    starts: Floats
    steps: Floats


@dataclass(frozen=True, eq=False)
class Panorama(Projection):
    """A camera that sees along any mapping's directions. Its depth is the distance from the eye."""

    mapping: Mapping = Equirectangular()  # noqa: RUF009 (it is frozen)
    shift: tuple[float, float] = (0.0, 0.0)  # right and up, as parts of the picture
    near: float = 0.01
    far: float = math.inf
    stereo: SphericalStereo | None = None
    pinhole: tuple[float, float] = (0.0, 0.0)  # on a lens, which faces along each ray
    focus: float = math.inf

    def through(self, pinhole: Doubles, focus: float) -> Self:
        return replace(self, pinhole=(pinhole[0], pinhole[1]), focus=focus)

    def faces(self) -> Iterator[Face]:
        focal = OVERSAMPLING * _density(self.size, self.mapping)
        return (self._face(patch, focal) for patch in _patches(self.size, self.mapping, self.shift, self.stereo))

    def project(self, points: Doubles) -> tuple[Doubles, Mask]:
        """Put the points on a sphere round the eye, which unlike the picture has no seam and no poles."""
        distances = np.maximum(np.linalg.norm(points, axis=1, keepdims=True), self.near)
        parallax = np.array([*self.pinhole, 0]) * (1 / self.focus - 1 / distances)
        return _density(self.size, self.mapping) * (points / distances + parallax), distances[:, 0] > self.near

    def camera_rays(self, across: Doubles, down: Doubles) -> tuple[Doubles, Doubles]:
        steps = self.mapping.steps(*self._places(across, down))
        return self.stereo.rays(steps) if self.stereo else (np.zeros(3), steps)

    def _places(self, across: Doubles, down: Doubles) -> tuple[Doubles, Doubles]:
        return across / self.size[0] + self.shift[0], 1 - down / self.size[1] + self.shift[1]

    def _face(self, patch: _Patch, focal: float) -> Face:
        """Return the smallest view that holds a patch. Its rays meet the patch's own at the distance in focus."""
        eye = patch.starts.mean(axis=0, dtype=float) + np.array(self.pinhole) @ _lens_axes(patch.axis)
        sharp = self.stereo.convergence if self.stereo and self.focus == math.inf else self.focus
        view = Camera.look_at(eye, eye + patch.axis, (0, -1, 0)).view
        rays = patch.steps if sharp == math.inf else patch.steps + (patch.starts - eye) / sharp
        rays = view[:3, :3].astype(np.float32) @ rays.astype(np.float32, copy=False).T
        camera = Camera(view @ self.view, (1, 1), (focal, focal), (0, 0), near=self.near, far=self.far)
        return Face.holding(camera, rays, patch.pixels, patch.weights)


def _lens_axes(axis: Doubles) -> Doubles:
    """Return the two axes of a lens that faces one way. As in Cycles, the first leans towards straight ahead."""
    first = (0, 0, 1) - axis[2] * axis
    first /= np.linalg.norm(first) + 1e-30
    return np.array([first, np.cross(axis, first)])


@lru_cache(4)
def _density(size: tuple[int, int], mapping: Mapping) -> float:
    """Return the pixels in a radian: the most that the middle has one way, or that other places have both ways."""
    u, v = np.meshgrid(*[np.linspace(0, 1, 33)] * 2)
    steps = mapping.steps(u, v)
    nudged = mapping.steps(u + 1 / size[0], v), mapping.steps(u, v + 1 / size[1])
    angles = np.array([np.linalg.norm(np.cross(steps, other), axis=-1) for other in nudged]) / (steps**2).sum(axis=-1)
    finest = np.fmin(angles[:, 16, 16].min(), np.nanpercentile(angles.max(axis=0)[mapping.covers(u, v)], 5))
    if not finest > 1e-7:
        raise ValueError("a panorama must span an angle, both across and up")
    return float(1 / finest)


@lru_cache(3)  # a shot's two eyes, and its reflections
def _patches(
    size: tuple[int, int], mapping: Mapping, shift: tuple[float, float], stereo: SphericalStereo | None
) -> list[_Patch]:
    """Share out the pixels that the lens covers among the faces."""
    camera = Panorama(np.eye(4), size, mapping, shift, stereo=stereo)
    across, down = np.arange(0.5, size[0]), np.arange(0.5, size[1])[:, None]
    covered = np.flatnonzero(mapping.covers(*camera._places(across, down)))
    rays = np.broadcast_arrays(*(part.astype(np.float32) for part in camera.camera_rays(across, down)))
    starts, steps = (part.reshape(-1, 3)[covered] for part in rays)
    directions = steps / np.linalg.norm(steps, axis=1, keepdims=True)
    shares = _wedges(directions) if stereo else _caps(directions)
    return [_Patch(axis, covered[at], weights, starts[at], steps[at]) for axis, at, weights in shares if len(at)]


def _caps(directions: Floats) -> Iterator[tuple[Doubles, NDArray[np.intp], Floats]]:
    """Yield the axis, directions and weights of faces that fade into each other, on a Fibonacci lattice."""
    axes = spread_directions(_FACES)[:, (1, 2, 0)] * (1, -1, 1)  # with its poles up and down
    closest = np.zeros(len(directions), np.float32)
    for axis in axes:
        np.maximum(closest, directions @ axis.astype(np.float32), out=closest)
    faded = np.cos(np.arccos(closest.clip(0, 1)) + np.float32(_FADE))
    for axis in axes:
        weights = (directions @ axis.astype(np.float32) - faded) / (closest - faded)
        yield axis, (inside := np.flatnonzero(weights > 0)), weights[inside]


def _wedges(directions: Floats) -> Iterator[tuple[Doubles, NDArray[np.intp], Floats]]:
    """Yield the same of faces that lie side by side, in even steps of latitude and longitude."""
    rows, columns = _STEREO_FACES
    x, y, z = directions.T
    row = (np.arccos(y.clip(-1, 1)) * (rows / math.pi)).astype(np.intp).clip(max=rows - 1)
    numbers = row * columns + ((np.arctan2(x, z) + math.pi) * (columns / math.tau)).astype(np.intp) % columns
    order = np.argsort(numbers, kind="stable")
    for number, inside in enumerate(np.split(order, np.bincount(numbers).cumsum()[:-1])):
        up, across = np.add(divmod(number, columns), 0.5) / _STEREO_FACES - 0.5
        yield direction(math.tau * across, math.pi * up), inside, np.ones(len(inside), np.float32)
