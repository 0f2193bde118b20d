"""Turn Blender's camera, lens and shutter into the renderer's. A `camera` parameter is an evaluated object."""

import math
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector
from splatlod import Camera
from splatlod.camera import OPENGL
from splatlod.checks import inverted
from splatlod.offline.lens import Lens
from splatlod.offline.projections.base import Projection
from splatlod.offline.projections.mappings import Rectilinear
from splatlod.offline.projections.panorama import Panorama
from splatlod.offline.projections.planar import PlanarCamera
from splatlod.splats import Doubles

from . import panoramas, stereo

WORKBENCH = "BLENDER_WORKBENCH"
SHUTTER_STEPS = 64
FACTORY_CLIP_END = 100.0


class Unsupported(Exception):
    """The scene asks for a picture that scans cannot be drawn in."""


def in_cycles(scene: bpy.types.Scene) -> bool:
    return str(scene.render.engine) == "CYCLES"


def frame_size(render: bpy.types.RenderSettings) -> tuple[int, int]:
    """Return the render's width and height in pixels, after Resolution Percentage."""
    percentage = render.resolution_percentage
    return max(render.resolution_x * percentage // 100, 1), max(render.resolution_y * percentage // 100, 1)


def used_by(scene: bpy.types.Scene) -> set[bpy.types.Object]:
    """Return the scene's camera and those that its markers switch to."""
    return {camera for camera in (scene.camera, *(marker.camera for marker in scene.timeline_markers)) if camera}


def clip_end(camera: bpy.types.Object) -> float:
    return getattr(camera.data, "clip_end", FACTORY_CLIP_END)  # any object can be the camera


def _far(clip_end: float) -> float:
    """Return the depth at which scans are cut off.

    Their sky may be kilometres away, so only a Clip End that has been pulled in does that.
    """
    return clip_end if clip_end < FACTORY_CLIP_END else math.inf


def view(depsgraph: bpy.types.Depsgraph, camera: bpy.types.Object, size: tuple[int, int], name: str = "") -> Projection:
    """Return the projection that the engine renders one view of this camera with, or raise Unsupported."""
    scene, data = depsgraph.scene_eval, camera.data
    if not isinstance(data, bpy.types.Camera):
        return planar(depsgraph, camera, size)
    side = stereo.side_of(scene, name)
    eye = stereo.spherical_eye(camera, side) if in_cycles(scene) else None
    placed = view_matrix(camera) if eye else np.array(stereo.eye_matrix(data, side).inverted()) @ view_matrix(camera)
    flat = replace(planar(depsgraph, camera, size), view=OPENGL @ placed)
    # The other engines take every kind of camera for a perspective one.
    if data.type not in ("PERSP", "ORTHO") and in_cycles(scene):
        return replace(panorama(scene, camera, size), view=flat.view, stereo=eye)
    if eye:
        clipping = data.clip_start, _far(data.clip_end)
        (left, top), (right, bottom) = (np.array([(0, 0), size]) - flat.centre) / flat.focal
        return Panorama(flat.view, size, Rectilinear((left, right), (bottom, top)), (0.0, 0.0), *clipping, eye)
    return replace(flat, centre=(flat.centre[0] + flat.focal[0] * stereo.eye_shift(data, side), flat.centre[1]))


def panorama(scene: bpy.types.Scene, camera: Any, size: tuple[int, int]) -> Panorama:
    """Return a panoramic camera as Cycles renders it without stereo, or raise Unsupported."""
    data, aspect = camera.data, size[0] * scene.render.pixel_aspect_x / (size[1] * scene.render.pixel_aspect_y)
    if not (mapping := panoramas.mapping_of(data, aspect)):
        raise Unsupported(f'The camera "{camera.name}" has a custom lens, which scans cannot be seen through.')
    shift = data.shift_x, data.shift_y
    return Panorama(OPENGL @ view_matrix(camera), size, mapping, shift, data.clip_start, _far(data.clip_end))


def planar(depsgraph: bpy.types.Depsgraph, camera: bpy.types.Object, size: tuple[int, int]) -> PlanarCamera:
    """Return a camera as a perspective or an orthographic one. A panoramic one counts as the first, with its lens."""
    projection = projection_matrix(depsgraph, camera, size)
    return PlanarCamera.of(from_matrices(view_matrix(camera), projection, size, clip_end(camera)))


def view_matrix(camera: bpy.types.Object) -> Doubles:
    """Return the matrix from the world to the camera, without its scale, which changes nothing in the picture."""
    return inverted(camera.matrix_world.normalized(), "the camera's transform")


def projection_matrix(depsgraph: bpy.types.Depsgraph, camera: bpy.types.Object, size: tuple[int, int]) -> Matrix:
    """Return the camera's OpenGL projection for a render of this size."""
    aspect_x, aspect_y = depsgraph.scene_eval.render.pixel_aspect_x, depsgraph.scene_eval.render.pixel_aspect_y
    return camera.calc_matrix_camera(depsgraph, x=size[0], y=size[1], scale_x=aspect_x, scale_y=aspect_y)


def from_matrices(view: Matrix | Doubles, projection: Matrix, size: tuple[int, int], clip_end: float) -> Camera:
    """Make the renderer's camera. `clip_end` is given, as a projection holds its far plane only to about a per cent."""
    matched = Camera.from_matrices(np.array(view), np.array(projection), size)
    return replace(matched, far=max(matched.far, _far(clip_end)))


def lens(scene: bpy.types.Scene, camera: bpy.types.Object) -> Lens | None:
    """Return the thin lens that blurs as the engine does, or None without depth of field."""
    data = camera.data
    if not (isinstance(data, bpy.types.Camera) and data.dof.use_dof):
        return None
    if scene.render.engine == WORKBENCH and not scene.display.shading.use_dof:
        return None
    dof, focus = data.dof, max(_focus_distance(camera, data.dof), 1e-5)
    length = data.lens / 1000  # metres. For an orthographic camera each engine makes one up
    if data.type == "ORTHO" and scene.render.engine != WORKBENCH:
        length = 1.0 if in_cycles(scene) else 0.04 * focus
    radius = length / (2 * max(dof.aperture_fstop, 1e-5))
    return Lens(radius, focus, dof.aperture_blades, dof.aperture_rotation, dof.aperture_ratio)


def _focus_distance(camera: bpy.types.Object, dof: bpy.types.CameraDOFSettings) -> float:
    """Return the planar depth of the focus object or bone, or else the Focus Distance."""
    if not (target := dof.focus_object):
        return dof.focus_distance
    bone = target.pose.bones.get(dof.focus_subtarget) if target.pose else None
    offset = target.matrix_world @ (bone.head if bone else Vector()) - camera.matrix_world.translation
    return math.fabs(offset.dot(camera.matrix_world.to_quaternion() @ Vector((0, 0, 1))))


def shutter_time(depsgraph: bpy.types.Depsgraph) -> float:
    """Return how many frames the shutter is open for: 0 without motion blur."""
    scene: Any = depsgraph.scene_eval
    if not (scene.render.use_motion_blur and depsgraph.view_layer.use_motion_blur) or scene.render.engine == WORKBENCH:
        return 0.0
    return float(scene.render.motion_blur_shutter)


def rolling_shutter(scene: Any) -> float:
    """Return the part of the shutter's time for which each row is exposed."""
    rolls = in_cycles(scene) and scene.cycles.rolling_shutter_type == "TOP"
    return float(scene.cycles.rolling_shutter_duration) if rolls else 1.0


def has_motion_blur(depsgraph: bpy.types.Depsgraph, *objects: Any) -> bool:
    """Say whether all these objects blur as they move. Only Cycles lets one opt out."""
    return not in_cycles(depsgraph.scene) or all(obj.cycles.use_motion_blur for obj in objects)


def shutter_curve(scene: bpy.types.Scene) -> tuple[float, ...]:
    """Return how far the shutter is open at even steps of its time, as `Shot.shutter`."""
    mapping = scene.render.motion_blur_shutter_curve
    mapping.initialize()
    return tuple(mapping.evaluate(mapping.curves[0], (step + 0.5) / SHUTTER_STEPS) for step in range(SHUTTER_STEPS))
