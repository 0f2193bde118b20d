"""Find the nearest of Blender's lenses to a calibrated one, and the other way round.

An error is the furthest that a point lands from its place, in pixels, anywhere in the frame.
"""

import math
from dataclasses import replace

import numpy as np

from ...camera import Camera
from ...distortion import Distortion
from ...splats import Doubles
from .distorted import through_lens
from .mappings import Fisheye, Polynomial
from .panorama import Panorama

_POWERS = np.arange(1, 5)
_NODES = np.sin(np.linspace(0.02, 0.98, 25) * math.pi / 2) ** 2  # closer at both ends, which evens out a fit's error
_GRID = np.dstack(np.meshgrid(*[np.linspace(0, 1, 32)] * 2)).reshape(-1, 2)


def pinhole_error(camera: Camera) -> float:
    """Return the error of leaving out a camera's distortion."""
    pixels = _GRID * camera.size
    return _error(replace(camera, distortion=None), camera.camera_rays(*pixels.T)[1], pixels)


def fit_polynomial(camera: Camera, sensor_width: float) -> tuple[Polynomial, float]:
    """Return Cycles' polynomial lens that is nearest to a camera's, and its error. It has only radial terms."""
    (width, height), (fx, fy), pixels = camera.size, camera.focal, _GRID * camera.size
    unit = sensor_width * fx / width  # the focal length on the sensor
    steps = camera.camera_rays(*pixels.T)[1]
    pixels, widest = pixels[through_lens(steps)], np.nanmax(_angles(steps))
    angles, turns = (part.ravel() for part in np.meshgrid(widest * _NODES, np.arange(4) * math.pi / 2))
    rays = np.c_[np.sin(angles) * np.cos(turns), np.sin(angles) * np.sin(turns), np.cos(angles)]
    radii = np.hypot(*((replace(camera, view=np.eye(4)).to_pixels(rays) - camera.centre) / camera.focal).T)
    terms = np.linalg.lstsq(radii[:, None] ** _POWERS, angles, rcond=None)[0] / unit**_POWERS
    lens = Polynomial((sensor_width, unit * height / fy), 2.02 * widest, (0.0, *terms.tolist()))
    right, down = ((pixels - camera.centre) / camera.size).T
    return lens, _error(camera, lens.steps(0.5 + right, 0.5 - down), pixels)


def fit_fisheye(panorama: Panorama) -> tuple[Camera, float]:
    """Return the camera with OpenCV's fisheye lens that is nearest to a panorama, and its error."""
    if not isinstance(lens := panorama.mapping, Fisheye):
        raise ValueError("it is panoramic, and of such lenses the formats hold only fisheyes")
    (width, height), (right, up), pixels = panorama.size, panorama.shift, _GRID * panorama.size
    centre, per_unit = ((0.5 - right) * width, (0.5 + up) * height), np.divide(panorama.size, lens.sensor)
    radii = np.hypot(*((pixels - centre) / per_unit).T)
    if not (inside := np.abs(lens.angle(radii)) < lens.fov / 2).any():
        raise ValueError("its lens covers none of the frame")
    nodes = radii[inside].max() * _NODES
    focal, *terms = np.linalg.lstsq(lens.angle(nodes)[:, None] ** np.arange(1, 10, 2), nodes, rcond=None)[0]
    distortion = Distortion(tuple(np.round(np.divide(terms, focal), 12)), fisheye=True)
    camera = Camera(panorama.view, panorama.size, tuple(focal * per_unit), centre, distortion=distortion)
    return camera, _error(camera, panorama.camera_rays(*pixels[inside].T)[1], pixels[inside])


def _angles(steps: Doubles) -> Doubles:
    return np.asarray(np.arctan2(np.hypot(steps[:, 0], steps[:, 1]), steps[:, 2]))


def _error(camera: Camera, steps: Doubles, pixels: Doubles) -> float:
    """Return how far at most a camera puts some rays of its own space from these pixel positions."""
    misses = replace(camera, view=np.eye(4)).to_pixels(steps) - pixels
    return float(np.nanmax(np.hypot(*misses.T), initial=0))
