"""Find the camera of each view of a stereo or multi-view render. Blender tells these to the engine alone.

A view is known by its name. The one with none is the camera itself, as without Stereoscopy.
"""

import math
from typing import Any

import bpy
from mathutils import Matrix
from splatlod.offline.projections.spherical_stereo import SphericalStereo

EYES = {"left": -1, "right": 1}


def view_names(scene: bpy.types.Scene) -> list[str]:
    """Return the views that a scene renders."""
    render = scene.render
    views = render.stereo_views if render.views_format == "STEREO_3D" else render.views
    return [view.name for view in views if view.use and render.use_multiview] or [""]


def camera_of(scene: bpy.types.Scene, camera: bpy.types.Object, view: str) -> bpy.types.Object:
    """Return a view's own camera, which in Multi-View is the one whose name has that view's suffix."""
    views = scene.render.views
    suffixes = [other.camera_suffix for other in views if camera.name.endswith(other.camera_suffix)]
    if not (view in views and suffixes and scene.render.views_format == "MULTIVIEW"):
        return camera
    return scene.objects.get(camera.name.removesuffix(max(suffixes, key=len)) + views[view].camera_suffix, camera)


def side_of(scene: bpy.types.Scene, view: str) -> int:
    """Return -1 for a left eye, 1 for a right one, and 0 for a view that has a camera to itself."""
    return EYES.get(view, 0) if scene.render.views_format == "STEREO_3D" else 0


def eye_matrix(data: bpy.types.Camera, side: int) -> Matrix:
    """Return where an eye is, in its camera's space."""
    stereo = data.stereo
    moved = Matrix.Translation((offset := _offset(stereo, side), 0, 0))
    if not (offset and stereo.convergence_mode == "TOE"):
        return moved
    turned = Matrix.Rotation(side * math.atan(stereo.interocular_distance / 2 / stereo.convergence_distance), 4, "Y")
    return moved @ turned if stereo.pivot == "CENTER" else turned @ moved @ turned


def eye_shift(data: bpy.types.Camera, side: int) -> float:
    """Return how far right an off-axis eye's picture moves, in x/z, or for an orthographic one in x."""
    if data.stereo.convergence_mode != "OFFAXIS" or data.type == "PANO":
        return 0.0
    shift = _offset(data.stereo, side) / data.stereo.convergence_distance * data.lens / data.sensor_width
    sensor = data.sensor_height if data.sensor_fit == "VERTICAL" else data.sensor_width
    return shift * (data.ortho_scale if data.type == "ORTHO" else sensor / data.lens)


def spherical_eye(camera: Any, side: int) -> SphericalStereo | None:
    """Return an eye of a camera that has Cycles' Spherical Stereo."""
    data, stereo = camera.data, camera.data.stereo
    if not (side and stereo.use_spherical_stereo and data.type in ("PANO", "PERSP")):
        return None
    up = 0.0, 1.0 if data.panorama_type == "MIRRORBALL" else -1.0, 0.0  # a mirror swaps the eyes
    if data.type == "PERSP":  # which Cycles turns about the world's Z
        x, y, z = camera.matrix_world.normalized()[2][:3]
        up = x, -y, -z
    convergence = math.inf if stereo.convergence_mode == "PARALLEL" else stereo.convergence_distance
    merge = (stereo.pole_merge_angle_from, stereo.pole_merge_angle_to) if stereo.use_pole_merge else None
    return SphericalStereo(side * stereo.interocular_distance / 2, convergence, merge, up)


def _offset(stereo: bpy.types.CameraStereoData, side: int) -> float:
    """Return how far an eye is to the right of the pivot."""
    return (side - EYES.get(stereo.pivot.lower(), 0)) * stereo.interocular_distance / 2 if side else 0.0
