"""Keep the scans' sheets as objects of the temporary background scene. Only the main thread may change them."""

from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix
from splatlod.light.surroundings import Rays
from splatlod.offline.cryptomatte import alias
from splatlod.offline.sheets.plan import Sheet, SheetSet

from ..sync import cameras, meshes
from . import nodes, sheet_passes, temporary_data
from .nodes import Value
from .scene_objects import emptied_tree, show_to

NAME = f"{temporary_data.LIGHT} sheet "
PLACE, GLOW = "Place", "Glow"  # the attributes of the meshes
# The part of a sheet that is no holdout. A whole one gives no light, and Cycles writes no pass for it.
GLOWING = {"CYCLES": 1e-4, "EEVEE": 1 / 2048}


class Owner(NamedTuple):
    """Whose some sheets are."""

    name: str  # of the scan's object, which Cryptomatte is to take them for
    root: tuple[str, str | None]  # the name and the library of the object that they move with
    matrix: Matrix  # where that is
    has_motion_blur: bool


def show(scene: bpy.types.Scene, sets: list[SheetSet], owners: list[Owner]) -> None:
    """Replace a scene's sheets."""
    collection = temporary_data.background_of(scene).collection
    materials: set[Any] = {obj.active_material for obj in collection.objects}
    images = [node.image for material in materials for node in material.node_tree.nodes if node.type == "TEX_IMAGE"]
    temporary_data.set_aside([*collection.objects, *(obj.data for obj in collection.objects), *materials, *images])
    for number, sheets, opacities in sets:
        owner, start = owners[number], f"{NAME}{scene.session_uid} {number} "
        material = _new_material(alias(owner.name, start), opacities, cameras.in_cycles(scene))
        for channel, sheet in enumerate(sheets):
            if len(sheet.quads):
                obj = bpy.data.objects.new(alias(owner.name, f"{start}{channel}"), _new_mesh(sheet, material))
                _set_up(obj, channel, owner)
                collection.objects.link(obj)


def _set_up(obj: Any, channel: int, owner: Owner) -> None:
    obj.color, obj.lightgroup = (*np.eye(3)[channel], 1), sheet_passes.LIGHT_GROUPS[channel]
    obj.hide_select = obj.hide_viewport = True
    obj.lineart.usage, obj.cycles.use_motion_blur = "EXCLUDE", owner.has_motion_blur
    if owner.matrix.determinant():
        obj.parent, obj.matrix_parent_inverse = bpy.data.objects[owner.root], owner.matrix.inverted()
    show_to(obj, Rays(0))


def _new_mesh(sheet: Sheet, material: bpy.types.Material) -> bpy.types.Mesh:
    mesh: Any = meshes.new_quads(NAME, sheet.vertices, sheet.quads)
    mesh.attributes.new(PLACE, "FLOAT_VECTOR", "POINT").data.foreach_set("vector", sheet.places.ravel())
    if sheet.glow is not None:
        mesh.attributes.new(GLOW, "FLOAT_VECTOR", "POINT").data.foreach_set("vector", sheet.glow.ravel())
    mesh.materials.append(material)
    return mesh  # type: ignore[no-any-return]


def _new_material(name: str, opacities: Any, in_cycles: bool) -> bpy.types.Material:
    """Return a holdout that is as opaque as the channel of a texture that its object's colour picks."""
    image = bpy.data.images.new(NAME, *opacities.shape[1::-1], is_data=True)
    image.alpha_mode = "NONE"
    image.pixels.foreach_set(opacities.ravel() * np.float32(1 / 255))
    tree = emptied_tree(material := bpy.data.materials.new(name))
    place = Value(nodes.add(tree, "ShaderNodeAttribute", attribute_name=PLACE).outputs["Vector"])
    place /= place.measured("DOT_PRODUCT", (0, 0, 1))
    texel = nodes.value(tree, "ShaderNodeTexImage", place, image=image, interpolation="Closest", extension="EXTEND")
    channel = Value(nodes.add(tree, "ShaderNodeObjectInfo").outputs["Color"])
    opacity = texel.measured("DOT_PRODUCT", channel)
    nodes.add(tree, "ShaderNodeOutputMaterial", (_for_cycles if in_cycles else _for_eevee)(tree, opacity))
    nodes.add(tree, "ShaderNodeOutputAOV", channel, aov_name=sheet_passes.AOV)
    return material


def _for_cycles(tree: bpy.types.NodeTree, opacity: Value) -> Value:
    solid = _holdout(tree, (1, 1, 1, 1), sheet_passes.EMISSION / GLOWING["CYCLES"], GLOWING["CYCLES"])
    return nodes.value(tree, "ShaderNodeMixShader", opacity, nodes.value(tree, "ShaderNodeBsdfTransparent"), solid)


def _for_eevee(tree: bpy.types.NodeTree, opacity: Value) -> Value:
    """EEVEE dithers a surface, and then divides its light by its opacity, but not its holdout. That dims the light."""
    glow, part = Value(nodes.add(tree, "ShaderNodeAttribute", attribute_name=GLOW).outputs["Vector"]), GLOWING["EEVEE"]
    clear = nodes.value(tree, "ShaderNodeBsdfTransparent", 1 - opacity)
    return nodes.value(tree, "ShaderNodeAddShader", clear, _holdout(tree, glow, opacity * (1 / part**2), part))


def _holdout(tree: bpy.types.NodeTree, colour: Any, strength: Any, glowing: float) -> Value:
    glow = nodes.value(tree, "ShaderNodeEmission", colour, strength)
    return nodes.value(tree, "ShaderNodeMixShader", glowing, nodes.value(tree, "ShaderNodeHoldout"), glow)
