"""Build the sheets' material."""

from typing import Any

import bpy
import numpy as np
from splatlod.splats import Doubles

from . import nodes, sheet_passes
from .nodes import Value
from .scene_objects import emptied_tree
from .temporary_data import LIGHT

PLACE, GLOW = "Place", "Glow"  # the attributes of the meshes
# The part of a sheet that is no holdout. A whole one gives no light, and Cycles writes no pass for it.
GLOWING = {"CYCLES": 1e-4, "EEVEE": 1 / 2048}


def new_material(name: str, opacities: Any, in_cycles: bool, views: list[Doubles], view: int) -> bpy.types.Material:
    """Return a holdout that is as opaque as the channel of a texture that its object's colour picks.

    Of several cameras' matrices, it shows only to the one that is numbered `view`.
    """
    image = bpy.data.images.new(LIGHT, *opacities.shape[1::-1], is_data=True)
    image.alpha_mode = "NONE"
    image.pixels.foreach_set(opacities.ravel() * np.float32(1 / 255))
    tree = emptied_tree(material := bpy.data.materials.new(name))
    place = Value(nodes.add(tree, "ShaderNodeAttribute", attribute_name=PLACE).outputs["Vector"])
    place /= place.measured("DOT_PRODUCT", (0, 0, 1))
    texel = nodes.value(tree, "ShaderNodeTexImage", place, image=image, interpolation="Closest", extension="EXTEND")
    channel = Value(nodes.add(tree, "ShaderNodeObjectInfo").outputs["Color"])
    opacity = texel.measured("DOT_PRODUCT", channel)
    if len(views) > 1:
        misses = [_miss(tree, matrix) for matrix in views]
        for other, miss in enumerate(misses):  # the first of equals has it
            opacity *= misses[view].below(miss) if other < view else 1 - miss.below(misses[view])
    nodes.add(tree, "ShaderNodeOutputMaterial", (_for_cycles if in_cycles else _for_eevee)(tree, opacity))
    nodes.add(tree, "ShaderNodeOutputAOV", channel, aov_name=sheet_passes.AOV)
    return material


def mark_world(tree: bpy.types.NodeTree) -> None:
    """Have a world write its AOV."""
    if (name := f"{LIGHT} AOV") not in tree.nodes:
        nodes.add(tree, "ShaderNodeOutputAOV", (0, 0, 0, 1), 1.0, name=name, aov_name=sheet_passes.WORLD_AOV)


def _miss(tree: bpy.types.NodeTree, view: Doubles) -> Value:
    """Return how far the engine's camera is from one with this matrix, by where two points on their axes lie."""
    to_world, spaces = np.linalg.inv(view), {"vector_type": "POINT", "convert_from": "CAMERA", "convert_to": "WORLD"}
    eye, ahead = (
        nodes.value(tree, "ShaderNodeVectorTransform", (0, 0, z), **spaces).measured(
            "DISTANCE", tuple(to_world[:3] @ (0, 0, z, 1))
        )
        for z in (0, 1)
    )
    return eye + ahead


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
