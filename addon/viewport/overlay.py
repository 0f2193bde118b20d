"""Puts a finished frame on the screen."""

from functools import cache

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Color, Matrix, Vector
from numpy.typing import NDArray

from . import shaders

VERTEX = """void main() {
    uv = vec2(0.5, -0.5) * position.xy + 0.5;
    gl_Position = reprojection * vec4(position, 1.0);
    gl_Position.z = 0.0;
}"""
# Blender blends overlays in light, with a gamma of 2.2, whereas a scan was trained to blend in its own encoding.
# The two agree here wherever what lies behind the scan has the backdrop's colour.
FRAGMENT = """void main() {
    vec2 size = vec2(textureSize(frame, 0));
    vec2 at = clamp(uv * size - 0.5, vec2(0.0), size - 1.0);
    ivec2 low = ivec2(at), high = min(low + 1, ivec2(size) - 1);
    vec2 part = at - vec2(low);
    vec4 scan = mix(
        mix(texelFetch(frame, low, 0), texelFetch(frame, ivec2(high.x, low.y), 0), part.x),
        mix(texelFetch(frame, ivec2(low.x, high.y), 0), texelFetch(frame, high, 0), part.x), part.y);
    float clear = clamp(1.0 - scan.a, 0.0, 1.0);
    float through = pow(clear, 2.2);
    vec3 wanted = pow(clamp(scan.rgb + clear * backdrop, 0.0, 1.0), vec3(2.2));
    result = vec4(max(wanted - through * pow(backdrop, vec3(2.2)), 0.0), 1.0 - through);
}"""


@cache
def shader() -> gpu.types.GPUShader:
    constants = {"reprojection": "MAT4", "backdrop": "VEC3"}
    return shaders.create(VERTEX, FRAGMENT, passed=("VEC2", "uv"), constants=constants, sampler="frame")


class Overlay:
    def __init__(self, rgba: NDArray[np.float32], world_to_clip: Matrix) -> None:
        height, width, _ = rgba.shape
        pixels = gpu.types.Buffer("FLOAT", rgba.size, rgba.ravel())
        self._texture = gpu.types.GPUTexture((width, height), format="RGBA16F", data=pixels)
        self._world_to_clip = world_to_clip

    def draw(self, view: bpy.types.RegionView3D, backdrop: Color) -> None:
        reprojection, depth = self._reprojection(view)
        corners = [(x, y, depth) for x in (-1, 1) for y in (-1, 1)]
        shader().bind()
        shader().uniform_float("reprojection", reprojection)
        shader().uniform_float("backdrop", backdrop)
        shader().uniform_sampler("frame", self._texture)
        with shaders.state(blend="ALPHA_PREMULT", depth_test="NONE", depth_mask=False):
            batch_for_shader(shader(), "TRI_STRIP", {"position": corners}).draw(shader())

    def _reprojection(self, view: bpy.types.RegionView3D) -> tuple[Matrix, float]:
        """Until a moved view's frame arrives, the last one stands in the world as a card through the view's pivot."""
        now = view.window_matrix @ view.view_matrix
        pivot = (
            self._world_to_clip
            @ view.view_matrix.inverted_safe()
            @ Vector((0, 0, -view.view_distance * view.is_perspective, 1))
        )
        if now == self._world_to_clip or pivot.w <= 0:
            return Matrix(), 0.0
        return Matrix((np.array(now) @ np.linalg.pinv(np.array(self._world_to_clip))).tolist()), pivot.z / pivot.w


def backdrop(shading: bpy.types.View3DShading, world: bpy.types.World | None) -> Color:
    """The likeliest colour behind the scan, sRGB-encoded."""
    if world and (shading.type == "RENDERED" or shading.background_type == "WORLD"):
        background = world.node_tree and shading.type == "RENDERED" and world.node_tree.nodes.get("Background")
        return Color(background.inputs[0].default_value[:3] if background else world.color).from_scene_linear_to_srgb()
    if shading.background_type == "VIEWPORT":
        return shading.background_color.from_scene_linear_to_srgb()
    return Color(bpy.context.preferences.themes[0].view_3d.space.gradients.high_gradient)
