"""A calibrated camera as the settings of Blender's camera and of its scene."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import bpy
import numpy as np
from splatlod import Camera
from splatlod.formats.cameras.lens_models import is_fisheye
from splatlod.offline.projections.lens_fitting import fit_polynomial, pinhole_error

SENSOR = 36.0  # mm across
LOOSEST = 0.5  # pixels. A lens that is further off than this gets a warning


class LensSettings(NamedTuple):
    """What Blender's camera is given, to see as a calibrated one does."""

    values: dict[str, Any]  # by the names of its properties
    error: float  # the most pixels by which it then misplaces a point


def settings_of(cameras: list[Camera], use_distortion: bool) -> list[LensSettings]:
    """Return the settings for each camera. All are of one type, which is panoramic if any is to distort."""
    lenses = [(camera.size, camera.focal, camera.centre, camera.distortion) for camera in cameras]
    distinct = dict(zip(lenses, cameras, strict=True))
    distorts = any(is_fisheye(camera) or (use_distortion and camera.distortion) for camera in distinct.values())
    known = {lens: (_panoramic if distorts else _pinhole)(camera) for lens, camera in distinct.items()}
    return [known[lens] for lens in lenses]


def _pinhole(camera: Camera) -> LensSettings:
    (width, height), (fx, fy), (cx, cy) = camera.size, camera.focal, camera.centre
    values = {"type": "PERSP", "sensor_fit": "HORIZONTAL", "sensor_width": SENSOR, "lens": SENSOR * fx / width}
    values |= {"shift_x": 0.5 - cx / width, "shift_y": (cy - height / 2) * fx / fy / width}
    return LensSettings(values, pinhole_error(camera) if camera.distortion else 0.0)


def _panoramic(camera: Camera) -> LensSettings:
    lens, error = fit_polynomial(camera, SENSOR)
    values = _pinhole(replace(camera, distortion=None)).values  # which the other engines go by
    values |= {"type": "PANO", "panorama_type": "FISHEYE_LENS_POLYNOMIAL", "fisheye_fov": lens.fov}
    values |= {f"fisheye_polynomial_k{power}": -term for power, term in enumerate(lens.coefficients)}
    return LensSettings({**values, "shift_y": camera.centre[1] / camera.size[1] - 0.5}, error)


def pixel_aspect(camera: Camera) -> float:
    """Return the height of a camera's pixels over their width."""
    return camera.focal[0] / camera.focal[1]


def shape_of(camera: Camera) -> float:
    """Return the height of a camera's frame over its width."""
    return pixel_aspect(camera) * camera.size[1] / camera.size[0]


def scene_shape(render: bpy.types.RenderSettings) -> float:
    return render.resolution_y * render.pixel_aspect_y / (render.resolution_x * render.pixel_aspect_x)


def suits(render: bpy.types.RenderSettings, camera: Camera) -> bool:
    """Say whether a scene's pixels and frame are shaped as a camera's. Undistorting trims each frame a little."""
    stretch = abs(pixel_aspect(camera) * render.pixel_aspect_x / render.pixel_aspect_y - 1)
    return stretch * camera.size[1] / 2 < LOOSEST and abs(shape_of(camera) / scene_shape(render) - 1) < 0.01


def set_frame(render: bpy.types.RenderSettings, cameras: Iterable[Camera]) -> None:
    """Give a scene the resolution and the pixel aspect that most of the cameras have."""
    [((size, aspect), _)] = Counter((camera.size, pixel_aspect(camera)) for camera in cameras).most_common(1)
    render.resolution_x, render.resolution_y = size
    render.pixel_aspect_x, render.pixel_aspect_y = np.maximum((1 / aspect, aspect), 1)
