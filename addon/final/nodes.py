"""Compositor nodes, written as arithmetic. The differences between Blender 4's nodes and 5's end here."""

from dataclasses import dataclass
from typing import Any, cast

import bpy

MODERN = bpy.app.version >= (5, 0)
LINEAR = "scene_linear" if MODERN else "Linear Rec.709"
OUTPUT = "NodeGroupOutput" if MODERN else "CompositorNodeComposite"
MATH = "ShaderNodeMath" if MODERN else "CompositorNodeMath"
MIX = "ShaderNodeMixRGB" if MODERN else "CompositorNodeMixRGB"


@dataclass(frozen=True)
class Value:
    """A number or a colour for each pixel. Arithmetic on a colour leaves its alpha meaningless. x / 0 is 0."""

    socket: bpy.types.NodeSocket

    def __add__(self, other: "Value | float") -> "Value":
        return self._operate("ADD", self, other)

    def __sub__(self, other: "Value | float") -> "Value":
        return self._operate("SUBTRACT", self, other)

    def __rsub__(self, other: float) -> "Value":
        return self._operate("SUBTRACT", other, self)

    def __mul__(self, other: "Value | float") -> "Value":
        return self._operate("MULTIPLY", self, other)

    def __truediv__(self, other: "Value") -> "Value":
        return self._operate("DIVIDE", self, other)

    def __pow__(self, power: float) -> "Value":
        return self._operate("POWER", self, power)

    def __abs__(self) -> "Value":
        return self._operate("ABSOLUTE", self)

    def below(self, bound: "Value | float") -> "Value":
        return self._operate("LESS_THAN", self, bound)

    def clamped(self) -> "Value":
        return self._operate("MULTIPLY", self, 1.0, use_clamp=True)

    def channels(self) -> list["Value"]:
        return [Value(socket) for socket in self._node("CompositorNodeSeparateColor", self).outputs]

    def with_alpha(self, alpha: "Value") -> "Value":
        return _first(self._node("CompositorNodeCombineColor", *self.channels()[:3], alpha))

    def converted(self, source: str, target: str) -> "Value":
        kind = "CompositorNodeConvertColorSpace"
        return _first(self._node(kind, self.opaque(), from_color_space=source, to_color_space=target))

    def opaque(self) -> "Value":
        if MODERN:
            return _first(self._node("CompositorNodeSetAlpha", self, 1.0, "Replace Alpha"))
        return _first(self._node("CompositorNodeSetAlpha", self, 1.0, mode="REPLACE_ALPHA"))

    def most_within(self, pixels: int) -> "Value":
        if MODERN:
            return _first(self._node("CompositorNodeDilateErode", self, pixels))
        return _first(self._node("CompositorNodeDilateErode", self, distance=pixels))

    def least_within(self, pixels: int) -> "Value":
        return self.most_within(-pixels)

    def softened(self) -> "Value":
        """A weighted mean over 3x3 pixels."""
        return _first(self._node("CompositorNodeFilter", *((self, 1.0) if MODERN else (1.0, self))))

    def dot(self, other: "Value") -> "Value":
        """Of two colours, with the channels weighted by their brightness."""
        return _first(self._node("CompositorNodeRGBToBW", self * other))

    def choose(self, yes: "Value", no: "Value") -> "Value":
        """For numbers, by a condition that is 0 or 1."""
        return self * yes + (1 - self) * no

    def _operate(self, operation: str, *operands: "Value | float", **settings: bool) -> "Value":
        if any(isinstance(operand, Value) and operand.socket.type == "RGBA" for operand in operands):
            colours = [operand if isinstance(operand, Value) else (operand,) * 4 for operand in operands]
            return _first(self._node(MIX, 1.0, *colours, blend_type=operation, **settings))
        return _first(self._node(MATH, *operands, operation=operation, **settings))

    def _node(self, kind: str, *inputs: Any, **settings: Any) -> bpy.types.Node:
        return add(tree_holding(self.socket), kind, *inputs, **settings)


def add(tree: bpy.types.NodeTree, kind: str, *inputs: Any, **settings: Any) -> bpy.types.Node:
    node = tree.nodes.new(kind)
    for name, setting in settings.items():
        setattr(node, name, setting)
    for socket, given in zip(node.inputs, inputs, strict=False):
        if isinstance(given, Value):
            tree.links.new(given.socket, socket)
        else:
            socket.default_value = given  # type: ignore[attr-defined]
    return node


def tree_holding(part: bpy.types.Node | bpy.types.NodeSocket) -> bpy.types.NodeTree:
    return cast(bpy.types.NodeTree, part.id_data)


def tree_of(scene: bpy.types.Scene) -> bpy.types.NodeTree | None:
    return scene.compositing_node_group if MODERN else scene.node_tree  # type: ignore[attr-defined]


def composites(scene: bpy.types.Scene) -> bool:
    """Whether a render of this scene runs the user's nodes."""
    tree = tree_of(scene)
    enabled = scene.render.use_compositing and (MODERN or scene.use_nodes)
    return bool(tree and enabled and any(node.bl_idname == OUTPUT and not node.mute for node in tree.nodes))


def _first(node: bpy.types.Node) -> Value:
    return Value(node.outputs[0])
