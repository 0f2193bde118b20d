"""The mappings of panoramic cameras, from places in the picture to directions."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...splats import Doubles, Mask

_RIM = 1.03  # a fisheye is drawn a little past its rim, where pixels lie partly inside


@dataclass(frozen=True)
class Mapping:
    """Places are `u` from the left and `v` from the bottom, each from 0 to 1. Directions are in camera space."""

    def steps(self, u: Doubles, v: Doubles) -> Doubles:
        """Return (..., 3) vectors along the rays, each as long as a unit of depth."""
        raise NotImplementedError

    def covers(self, u: Doubles, v: Doubles) -> Mask:
        """Say which places the lens covers."""
        return np.ones(np.broadcast_shapes(u.shape, v.shape), bool)


@dataclass(frozen=True)
class Equirectangular(Mapping):
    """Even steps of longitude and latitude."""

    longitudes: tuple[float, float] = (-math.pi, math.pi)  # of the left and right edges, from straight ahead
    latitudes: tuple[float, float] = (-math.pi / 2, math.pi / 2)  # of the bottom and top edges

    def steps(self, u: Doubles, v: Doubles) -> Doubles:
        return direction(_between(self.longitudes, u), _between(self.latitudes, v))


@dataclass(frozen=True)
class CentralCylindrical(Mapping):
    """Even steps round and up a cylinder of radius 1."""

    longitudes: tuple[float, float]
    heights: tuple[float, float]

    def steps(self, u: Doubles, v: Doubles) -> Doubles:
        return direction(_between(self.longitudes, u), np.arctan(_between(self.heights, v)))


@dataclass(frozen=True)
class CubemapFace(Mapping):
    """The front of a cube, in even steps of angle."""

    def steps(self, u: Doubles, v: Doubles) -> Doubles:
        steps = _vectors(np.tan((u - 0.5) * math.pi / 2), np.tan((0.5 - v) * math.pi / 2), 1.0)
        return np.asarray(steps / np.linalg.norm(steps, axis=-1, keepdims=True))


@dataclass(frozen=True)
class Rectilinear(Mapping):
    """An ordinary lens, which needs to be a panorama only for spherical stereo. Its depth is planar."""

    across: tuple[float, float]  # x/z at the left and right edges
    down: tuple[float, float]  # y/z at the bottom and top edges

    def steps(self, u: Doubles, v: Doubles) -> Doubles:
        return _vectors(_between(self.across, u), _between(self.down, v), 1.0)


@dataclass(frozen=True)
class Fisheye(Mapping):
    """A lens whose angle from the axis depends on the distance from the middle of the sensor."""

    sensor: tuple[float, float]  # width and height
    fov: float

    def steps(self, u: Doubles, v: Doubles) -> Doubles:
        x, y = self._on_sensor(u, v)
        angle, round_axis = self.angle(np.hypot(x, y)).clip(-_RIM * math.pi, _RIM * math.pi), np.arctan2(y, x)
        return _vectors(np.sin(angle) * np.cos(round_axis), -np.sin(angle) * np.sin(round_axis), np.cos(angle))

    def covers(self, u: Doubles, v: Doubles) -> Mask:
        return np.abs(self.angle(np.hypot(*self._on_sensor(u, v)) / _RIM)) < self.fov / 2

    def angle(self, radius: Doubles) -> Doubles:
        raise NotImplementedError

    def _on_sensor(self, u: Doubles, v: Doubles) -> tuple[Doubles, Doubles]:
        return (u - 0.5) * self.sensor[0], (v - 0.5) * self.sensor[1]


@dataclass(frozen=True)
class Equisolid(Fisheye):
    """A fisheye that keeps areas, as a mirror ball does."""

    focal: float  # in the sensor's units

    def angle(self, radius: Doubles) -> Doubles:
        return np.asarray(2 * np.arcsin((radius / (2 * self.focal)).clip(max=1)))


@dataclass(frozen=True)
class Polynomial(Fisheye):
    """A fisheye whose angle is a polynomial of the radius. A straight line makes it equidistant."""

    coefficients: tuple[float, ...]  # the constant first

    def angle(self, radius: Doubles) -> Doubles:
        return np.asarray(np.polynomial.polynomial.polyval(radius, self.coefficients))


def direction(longitude: ArrayLike, latitude: ArrayLike) -> Doubles:
    """Return (..., 3) unit vectors in camera space."""
    radius = np.cos(latitude)
    return _vectors(radius * np.sin(longitude), -np.sin(latitude), radius * np.cos(longitude))


def _between(ends: tuple[float, float], part: Doubles) -> Doubles:
    return ends[0] + part * (ends[1] - ends[0])


def _vectors(*parts: ArrayLike) -> Doubles:
    return np.stack(np.broadcast_arrays(*parts), axis=-1)
