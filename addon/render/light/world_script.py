"""Run by a second Blender: render the world in a .blend as an equirectangular EXR, as matte surfaces see it."""

import math
import sys
from typing import Any

import bpy

SIZE, SAMPLES = (512, 256), 16  # enough to find the sun of a Sky Texture


def render(source: str, name: str, frame: str, target: str) -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(source) as (_, loaded):  # type: ignore[attr-defined, func-returns-value]
        loaded.worlds = [name]
    scene: Any = bpy.context.scene
    scene.world, lens = bpy.data.worlds[0], bpy.data.cameras.new("")
    scene.world.cycles.sampling_method = "NONE"
    for tree in (scene.world.node_tree, *bpy.data.node_groups):
        for link in [link for link in tree.links if link.from_node.type == "LIGHT_PATH"]:
            answer = tree.nodes.new("ShaderNodeValue").outputs[0]
            answer.default_value = link.from_socket.name == "Is Diffuse Ray"
            tree.links.new(answer, link.to_socket)
    lens.type, lens.panorama_type = "PANO", "EQUIRECTANGULAR"
    scene.camera = bpy.data.objects.new("", lens)
    scene.camera.rotation_euler = math.pi / 2, 0, -math.pi / 2
    scene.collection.objects.link(scene.camera)
    scene.render.engine, scene.cycles.samples, scene.cycles.volume_bounces = "CYCLES", SAMPLES, 0
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
    scene.render.resolution_x, scene.render.resolution_y = SIZE
    scene.render.image_settings.file_format, scene.render.filepath = "OPEN_EXR", target
    scene.frame_set(int(frame))
    bpy.ops.render.render(write_still=True)


if __name__ == "__main__":
    render(*sys.argv[-4:])
