"""Steps that build the scenes of the render tests inside Blender. Outside it, they can only be named: see remote.py."""

import sys

import numpy as np

if "bpy" in sys.modules:
    import bpy

CHROME = {"Base_Color": (1, 1, 1, 1), "Metallic": 1, "Roughness": 0}
GLASS = {"Base_Color": (1, 1, 1, 1), "Transmission_Weight": 1, "Roughness": 0}


def matte(*colour):
    """The inputs of `material` for a surface with no shine."""
    return {"Base_Color": (*np.broadcast_to(colour, 3).tolist(), 1), "Specular_IOR_Level": 0}


def add_lamp(kind, location, rotation=(0, 0, 0), adds_light=False, **settings):
    bpy.ops.object.light_add(type=kind, location=location, rotation=rotation)
    bpy.context.object.is_shadow_catcher = not adds_light
    for name, value in settings.items():
        setattr(bpy.context.object.data, name, value)
    return bpy.context.object.name


def material(**inputs):
    """A Principled BSDF for the active object. Underscores in the names are spaces."""
    made = bpy.data.materials["Material"].copy()
    for name, value in inputs.items():
        made.node_tree.nodes["Principled BSDF"].inputs[name.replace("_", " ")].default_value = value
    bpy.context.object.data.materials.append(made)


def add_sphere(location, radius, **inputs):
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=5, radius=radius, location=location)
    bpy.ops.object.shade_smooth()
    material(**inputs)
    return bpy.context.object.name


def add_floor(height, size=20):
    bpy.ops.mesh.primitive_plane_add(size=size, location=(0, 0, height))
    return bpy.context.object.name


def paint(colour, slope):
    """The active object glows in every engine, in `colour` times 1 + `slope` . its own coordinates."""
    mesh = bpy.context.object.data
    shades = 1 + np.array([vertex.co for vertex in mesh.vertices]) @ slope
    colours = np.column_stack([np.outer(shades, colour), np.ones(len(shades))])
    mesh.color_attributes.active_color = mesh.color_attributes.new("Glow", "FLOAT_COLOR", "POINT")
    mesh.color_attributes["Glow"].data.foreach_set("color", colours.ravel())
    if "Glow" not in bpy.data.materials:
        glow = bpy.data.materials["Material"].copy()
        glow.name, tree = "Glow", glow.node_tree
        attribute = tree.nodes.new("ShaderNodeVertexColor")
        attribute.layer_name = "Glow"
        tree.links.new(attribute.outputs[0], tree.nodes["Material Output"].inputs[0])
    mesh.materials.clear()
    mesh.materials.append(bpy.data.materials["Glow"])
    shading = bpy.context.scene.display.shading
    shading.light, shading.color_type = "FLAT", "VERTEX"


def colour_world(colour):
    world = bpy.context.scene.world
    world.color, world.node_tree.nodes["Background"].inputs["Color"].default_value = colour, (*colour, 1)


def move(name, path, values):
    """Keyframes that change at an even rate, on frames 0 and 2."""
    owner = bpy.data.objects[name]
    for frame, value in zip((0, 2), values, strict=True):
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)
    action = owner.animation_data.action
    for curve in action.layers[0].strips[0].channelbags[0].fcurves if bpy.app.version >= (5, 0) else action.fcurves:
        curve.keyframe_points[0].interpolation = "LINEAR"


def use_format(kind):
    settings = bpy.context.scene.render.image_settings
    if bpy.app.version >= (5, 0):
        settings.media_type = {"OPEN_EXR_MULTILAYER": "MULTI_LAYER_IMAGE", "FFMPEG": "VIDEO"}.get(kind, "IMAGE")
    settings.file_format = kind


def write_instead_of_output(folder):
    """The compositor is left with its Render Layers node and a File Output, which writes a PNG."""
    scene = bpy.context.scene
    tree = scene.compositing_node_group if bpy.app.version >= (5, 0) else scene.node_tree
    source, *others = tree.nodes
    for node in others:
        tree.nodes.remove(node)
    writer = tree.nodes.new("CompositorNodeOutputFile")
    if bpy.app.version >= (5, 0):
        writer.directory, writer.file_name, writer.format.media_type = folder, "frame", "IMAGE"
        writer.file_output_items.new("RGBA", "Image")
    else:
        writer.base_path, writer.file_slots[0].path = folder, "frame"
    writer.format.file_format = "PNG"
    tree.links.new(source.outputs["Image"], writer.inputs[0])


def shade_with(kind, socket, **inputs):
    """The active object's material is one shader, linked to one socket of its output."""
    material()
    tree = bpy.context.object.active_material.node_tree
    tree.links.clear()
    shader = tree.nodes.new(kind)
    tree.links.new(shader.outputs[0], tree.nodes["Material Output"].inputs[socket])
    for name, value in inputs.items():
        shader.inputs[name.replace("_", " ")].default_value = value


def add_effects(count):
    """A stack of compositor effects, each of which inverts what the last one gave."""
    for _ in range(count):
        tree = bpy.data.node_groups.new("Invert", "CompositorNodeTree")
        for side in ("INPUT", "OUTPUT"):
            tree.interface.new_socket("Image", in_out=side, socket_type="NodeSocketColor")
        source, invert, output = map(tree.nodes.new, ("NodeGroupInput", "CompositorNodeInvert", "NodeGroupOutput"))
        tree.links.new(source.outputs[0], invert.inputs["Color"])
        tree.links.new(invert.outputs[0], output.inputs[0])
        bpy.context.scene.compositor_effects.new("Invert").node_group = tree


def effects():
    stack = bpy.context.scene.compositor_effects
    return [
        (effect.enable_for_render, effect.node_group.nodes.keys(), len(effect.node_group.links)) for effect in stack
    ]
