"""An example of the attributes that fade, tint and resize splats: a node tree that reveals a scan."""

from typing import Any

import bpy

from ..data.node_trees import GeometryTree
from .base import Result
from .scan_base import ScanOperator, active_scan

NAME = "Splat Reveal"


def _tree() -> bpy.types.NodeTree:
    """Make the tree. A sphere grows from the origin, and the splats at its edge are small, faint and bright."""
    tree = GeometryTree(NAME)
    factor = tree.input(
        "Factor",
        "Float",
        "At 0 the scan is hidden, and at 1 all of it shows",
        subtype="FACTOR",
        default_value=0.5,
        min_value=0,
        max_value=1,
    )
    edge = tree.input(
        "Edge",
        "Float",
        "The glowing edge is this wide, as a share of the scan's size",
        subtype="FACTOR",
        default_value=0.15,
        min_value=0.01,
        max_value=1,
    )
    glow = tree.input("Glow", "Color", "The edge's light is multiplied by this", default_value=(1, 4, 9, 1))
    distance = tree.add("ShaderNodeVectorMath", tree.add("GeometryNodeInputPosition")[0], operation="LENGTH")["Value"]
    statistics = tree.add("GeometryNodeAttributeStatistic", tree.geometry, None, distance)
    place = tree.add("ShaderNodeMapRange", distance, statistics["Min"], statistics["Max"])[0]
    front = tree.add("ShaderNodeMath", factor, edge, factor, operation="MULTIPLY_ADD")[0]
    behind = tree.add("ShaderNodeMath", front, place, operation="SUBTRACT")[0]
    shown = tree.add("ShaderNodeMapRange", behind, 0, edge)[0]
    tint = tree.add("ShaderNodeMixRGB", shown, glow, (1, 1, 1, 1))[0]
    geometry = tree.geometry
    for name, kind, value in ("opacity", "FLOAT", shown), ("size", "FLOAT", shown), ("tint", "FLOAT_COLOR", tint):
        [geometry] = tree.add("GeometryNodeStoreNamedAttribute", geometry, None, f"splat_{name}", value, data_type=kind)
    return tree.finish(geometry)


class OBJECT_OT_gaussian_splat_add_reveal(ScanOperator):
    """Add a Geometry Nodes modifier that reveals the scan from its origin outwards. Keyframe its Factor"""

    bl_idname = "object.gaussian_splat_add_reveal"
    bl_label = "Add Reveal"

    def execute(self, context: bpy.types.Context) -> Result:
        modifier: Any = active_scan(context).modifiers.new(NAME, "NODES")
        modifier.node_group = bpy.data.node_groups.get(NAME) or _tree()
        return {"FINISHED"}
