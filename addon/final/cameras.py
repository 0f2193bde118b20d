"""From Blender's camera to the renderer's."""

import bpy
import numpy as np
from splatlod import Camera


class Unsupported(Exception):
    """The scene asks for a picture that scans cannot be drawn in."""


def in_cycles(scene: bpy.types.Scene) -> bool:
    return str(scene.render.engine) == "CYCLES"


def frame_size(render: bpy.types.RenderSettings) -> tuple[int, int]:
    percentage = render.resolution_percentage
    return max(render.resolution_x * percentage // 100, 1), max(render.resolution_y * percentage // 100, 1)


def clip_end(depsgraph: bpy.types.Depsgraph) -> float:
    return getattr(depsgraph.scene_eval.camera.data, "clip_end", 100.0)  # any object can be the camera


def render_camera(depsgraph: bpy.types.Depsgraph, size: tuple[int, int]) -> Camera:
    scene = depsgraph.scene_eval
    camera = scene.camera.evaluated_get(depsgraph)
    if isinstance(camera.data, bpy.types.Camera) and camera.data.type not in ("PERSP", "ORTHO") and in_cycles(scene):
        raise Unsupported(f'The camera "{camera.name}" is panoramic or custom. Scans need perspective or orthographic.')
    if scene.render.use_multiview:
        raise Unsupported("Scans cannot be rendered with Stereoscopy.")
    projection = camera.calc_matrix_camera(
        depsgraph, x=size[0], y=size[1], scale_x=scene.render.pixel_aspect_x, scale_y=scene.render.pixel_aspect_y
    )
    # A camera's scale changes nothing in Blender's picture.
    return Camera.from_matrices(np.linalg.inv(np.array(camera.matrix_world.normalized())), np.array(projection), size)
