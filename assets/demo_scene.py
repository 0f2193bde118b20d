"""Runs in Blender: installs the extension, and renders the demo scan among glass, a mirror and their shadows."""
# mypy: disable-error-code="attr-defined, union-attr, assignment"

import sys
from math import radians

import bpy
from mathutils import Vector

TO_SUN = -0.45, -0.55, 0.70  # where the sun is that the scan has baked in


def paint(name: str, colour: tuple[float, float, float], roughness: float, *kinds: str) -> None:
    """Name the active object, and give it a material in which the inputs named by `kinds` are 1."""
    material = bpy.data.materials["Material"].copy()
    shader = material.node_tree.nodes["Principled BSDF"].inputs
    shader["Base Color"].default_value = material.diffuse_color = (*colour, 1)
    shader["Roughness"].default_value = roughness
    for kind in kinds:
        shader[kind].default_value = 1
    bpy.context.object.name = material.name = name
    bpy.context.object.data.materials.append(material)


archive, scan, blend, picture = sys.argv[sys.argv.index("--") + 1 :]
bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)

scene = bpy.context.scene
bpy.data.objects.remove(bpy.data.objects["Cube"])
bpy.ops.import_scene.gaussian_splat(filepath=scan)

bpy.ops.mesh.primitive_plane_add(size=1000)
paint("Floor", (0.36, 0.31, 0.26), 1)
standing = {"location": (1.45, 1.0, 0.96), "rotation": (0, 0, radians(-33))}
bpy.ops.mesh.primitive_cube_add(scale=(0.95, 0.03, 0.96), **standing)
paint("Frame", (0.05, 0.03, 0.02), 1)
bpy.ops.mesh.primitive_cube_add(scale=(0.9, 0.035, 0.91), **standing)
paint("Mirror", (0.85, 0.9, 0.92), 0, "Metallic")
bpy.ops.mesh.primitive_uv_sphere_add(segments=64, ring_count=32, radius=0.35, location=(-0.62, -1.15, 0.35))
bpy.ops.object.shade_smooth()
paint("Glass", (1, 1, 1), 0, "Transmission Weight")
bpy.ops.mesh.primitive_torus_add(
    major_radius=0.45, minor_radius=0.05, major_segments=128, location=(-0.05, -0.08, 0.6), rotation=(0.1, 0.25, 0)
)
bpy.ops.object.shade_smooth()
paint("Ring", (1, 0.6, 0.15), 0.2, "Metallic")

sun = bpy.data.objects["Light"]
sun.data.type = "SUN"
sun.data.energy, sun.data.angle = 3, radians(2)
sun.rotation_euler = Vector(TO_SUN).to_track_quat("Z", "Y").to_euler()
scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = 0.16, 0.21, 0.32, 1

scene.camera.location, scene.camera.data.clip_end = (-0.9, -6.2, 1.6), 1000
scene.camera.rotation_euler = (Vector((0.5, 0, 0.72)) - scene.camera.location).to_track_quat("-Z", "Y").to_euler()
scene.view_settings.view_transform = "Standard"
scene.render.engine = "CYCLES"  # the one engine that needs no OpenGL
scene.cycles.samples, scene.cycles.use_denoising = 32, False
scene.cycles.caustics_reflective = scene.cycles.caustics_refractive = False  # they would need many more samples
scene.render.resolution_x, scene.render.resolution_y = 1280, 720
scene.render.filepath = picture
bpy.ops.wm.save_as_mainfile(filepath=blend)
bpy.ops.render.render(write_still=True)
