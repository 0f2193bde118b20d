"""Generated scans whose shape tells which way is up. Each is made with z up."""

from dataclasses import replace

import numpy as np
from splatlod.maths.transforms import with_up

from tests.core.scenes import joined, make


def stored(splats, true, usual="-Y"):
    """Return a scan as a file holds it whose up is `true`, and is taken to be `usual`."""
    return replace(with_up(replace(splats, up="+Z"), true), up=usual)


def ground(half=8.0, count=4000, size=0.2):
    return make(np.random.default_rng(0).uniform(-half, half, (count, 3)) * (1, 1, 0), size, 0.3)


def heap(radius=0.5):
    """A cone with no floor, which is lighter and finer towards its tip."""
    random = np.random.default_rng(1)
    heights, angles = 1 - np.sqrt(random.random(6000)), random.uniform(0, 2 * np.pi, 6000)
    points = radius * np.c_[(1 - heights) * np.cos(angles), (1 - heights) * np.sin(angles), 2 * heights]
    return make(points, radius * (0.06 - 0.04 * heights[:, None]), 0.3 + 0.6 * heights[:, None])


def trees(count=6000):
    """Crowns that are wider, coarser and darker with height, and so look upside down."""
    random = np.random.default_rng(2)
    heights = 0.3 + 4 * np.sqrt(random.random((count, 1)))
    return make(np.c_[random.normal(size=(count, 2)) * heights, heights], 0.05 * heights, 0.9 - 0.15 * heights)


def park():
    return joined(ground(), trees())


def hall(half=(9, 6, 1.4)):
    """A closed room with its floor at zero."""
    points = np.random.default_rng(3).uniform(-1, 1, (12_000, 3))
    rows, sides = np.arange(len(points)), np.repeat([0, 1, 2], [1500, 2500, 8000])
    points[rows, sides] = np.sign(points[rows, sides])
    return make((points + np.array([0, 0, 1])) * half, 0.2, 0.6 + 0.3 * points)


def discs(points, normals, radius, thickness=0.1):
    """Flat splats that face along `normals`, or the other way."""
    x, y, z = (np.broadcast_to(normals, np.shape(points)) * np.where(np.array(normals)[..., 2:] < 0, -1, 1)).T
    rotations = np.c_[1.0 + z, -y, x, 0 * z]
    rotations /= np.linalg.norm(rotations, axis=1, keepdims=True)
    return make(points, (radius, radius, thickness * radius), rotations=rotations)


def ball(count=20_000):
    """An opaque sphere of radius 1, made of discs."""
    z, angles = np.linspace(-1, 1, count), np.arange(count) * np.pi * (3 - 5**0.5)
    points = np.c_[np.sqrt(1 - z * z) * np.cos(angles), np.sqrt(1 - z * z) * np.sin(angles), z]
    return discs(points, points, 2.5 / count**0.5)


def to_ball(points):
    """The signed distance from each point to a shape's surface, as are the next two."""
    return np.linalg.norm(points, axis=-1) - 1


def to_ring(points):
    return np.hypot(np.hypot(points[..., 0], points[..., 1]) - 0.7, points[..., 2]) - 0.3


def to_cube(points):
    """Its edges are rounded, so that it has a normal everywhere."""
    beyond = abs(points) - 0.5
    return np.linalg.norm(beyond.clip(0), axis=-1) + beyond.max(axis=-1).clip(None, 0) - 0.15


def normals_of(distance, points):
    slopes = np.stack([distance(points + step) - distance(points - step) for step in 1e-5 * np.eye(3)], axis=-1)
    return slopes / np.linalg.norm(slopes, axis=-1, keepdims=True)


def covered(distance, radius=0.012):
    """Discs at random all over the surface of a signed distance."""
    points = np.random.default_rng(4).uniform(-1.1, 1.1, (1_000_000, 3))
    points = points[abs(distance(points)) < 0.04]
    normals = normals_of(distance, points)
    return discs(points - distance(points)[:, None] * normals, normals, radius)


def degrees_apart(a, b):
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), np.sum(np.multiply(a, b), axis=-1)))
