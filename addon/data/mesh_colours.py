"""Give a mesh the colours of a scan, at its vertices or in a texture, with a material that shows them."""

from typing import Any

import bpy
import numpy as np
from splatlod.splats import Array, Floats

ATTRIBUTE = "Color"


def give_vertex_colours(mesh: Any, colours: Floats) -> None:
    """Colour and smooth a new mesh. `colours` (V, 3) are sRGB-encoded."""
    mesh.shade_smooth()
    attribute = mesh.color_attributes.new(ATTRIBUTE, "BYTE_COLOR", "POINT")
    attribute.data.foreach_set("color_srgb", _opaque(colours))
    mesh.color_attributes.active_color_name = mesh.color_attributes.default_color_name = ATTRIBUTE
    _give_material(mesh, "ShaderNodeVertexColor").layer_name = ATTRIBUTE


def give_texture(mesh: Any, texture: Array) -> None:
    """Show a square of sRGB bytes on a mesh. The image is packed, so that it is saved with the .blend."""
    image: Any = bpy.data.images.new(mesh.name, len(texture), len(texture))
    image.pixels.foreach_set(_opaque(texture.reshape(-1, 3) / np.float32(255)))
    image.pack()
    _give_material(mesh, "ShaderNodeTexImage").image = image


def _opaque(colours: Floats) -> Floats:
    return np.pad(colours.astype(np.float32), ((0, 0), (0, 1)), constant_values=1).ravel()


def _give_material(mesh: Any, kind: str) -> Any:
    """Put a new matt material on all of a mesh, and return the node of this kind that colours it."""
    material: Any = bpy.data.materials.new(mesh.name)
    if not material.node_tree:  # Blender 5 makes one unasked
        material.use_nodes = True
    nodes = material.node_tree.nodes
    shader, source = next(node for node in nodes if node.type == "BSDF_PRINCIPLED"), nodes.new(kind)
    shader.inputs["Roughness"].default_value, shader.inputs["Specular IOR Level"].default_value = 1, 0
    source.location, nodes.active = (shader.location.x - 320, shader.location.y), source
    material.node_tree.links.new(source.outputs["Color"], shader.inputs["Base Color"])
    mesh.materials.clear()
    mesh.materials.append(material)
    return source
