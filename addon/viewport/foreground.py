"""The background images that a camera shows in front. Blender draws them before the scans, so they are drawn again."""

from typing import Any

import gpu
from mathutils import Matrix, Vector

from . import shaders
from .eye import Eye, camera_of

VERTEX = (
    "void main() { place = 0.5 * corner + 0.5; gl_Position = to_clip * vec4(corner, 0.0, 1.0); gl_Position.z = 0.0; }"
)
FRAGMENT = """void main() {
    vec4 colour = texture(picture, place);
    result = opacity * vec4(colour.rgb * (is_premultiplied ? 1.0 : colour.a), colour.a);
}"""


@shaders.kept
def program() -> gpu.types.GPUShader:
    constants = {"to_clip": "MAT4", "opacity": "FLOAT", "is_premultiplied": "BOOL"}
    return shaders.create(
        VERTEX,
        FRAGMENT,
        inputs={"corner": "VEC2"},
        passed={"place": "VEC2"},
        constants=constants,
        samplers=("picture",),
    )


def layer(context: Any, eye: Eye) -> gpu.types.GPUTexture | None:
    """All of them at the viewport's size, premultiplied and in light."""
    camera, space = camera_of(context), context.space_data
    if not (camera and (backgrounds := _in_front(camera.data)) and _are_shown(camera, space)):
        return None
    shader, texture = program(), gpu.types.GPUTexture(eye.size, format="RGBA16F")
    camera = camera.evaluated_get(context.view_layer.depsgraph)
    to_clip, frame = eye.to_clip @ camera.matrix_world.normalized(), camera.data.view_frame(scene=context.scene)
    target = shaders.target(texture)
    with target.bind(), shaders.state(blend="ALPHA_PREMULT", depth_test="NONE", depth_mask=False):
        target.clear(color=(0, 0, 0, 0))
        shader.bind()
        for background in backgrounds:
            shader.uniform_sampler("picture", gpu.texture.from_image(background.image))
            shader.uniform_float("to_clip", to_clip @ _placed(background, camera.data, frame))
            shader.uniform_float("opacity", background.alpha)
            shader.uniform_bool("is_premultiplied", background.image.alpha_mode == "PREMUL")
            shaders.square(shader).draw(shader)
    return texture


def _in_front(lens: Any) -> list[Any]:
    """Python cannot reach the pixels of a movie clip."""
    every = lens.background_images if getattr(lens, "show_background_images", False) else ()
    front = [one for one in every if one.show_background_image and one.display_depth == "FRONT"]
    return [one for one in front if one.source == "IMAGE" and one.image and one.image.size[1]]


def _are_shown(camera: Any, space: Any) -> bool:
    return bool(space.overlay.show_overlays and space.overlay.show_extras and camera.visible_get(viewport=space))


def _placed(background: Any, lens: Any, frame: tuple[Vector, ...]) -> Matrix:
    """From a square of -1 to 1 to the camera's space. `frame` starts at the top right, and goes clockwise."""
    image, middle, (width, height, _) = background.image, (frame[0] + frame[2]) / 2, (frame[0] - frame[2])[:]
    shape = image.size[0] * image.display_aspect[0] / (image.size[1] * image.display_aspect[1])
    size = Vector((width, height))
    if background.frame_method != "STRETCH":
        size = Vector((shape, 1)) * (max if background.frame_method == "CROP" else min)(width / shape, height)
    size *= Vector([-0.5 if flip else 0.5 for flip in (background.use_flip_x, background.use_flip_y)])
    unit = width / max(width, height) * (lens.ortho_scale if lens.type == "ORTHO" else 1)  # of the offset's x
    middle.xy += unit * background.offset * Vector((1, 1 / shape))
    turn = Matrix.Rotation(-background.rotation, 3, "Z")
    return Matrix.LocRotScale(middle, turn, (background.scale * size).to_3d())
