"""Build compositor and shader nodes by arithmetic. The differences between Blender 4's nodes and 5's end here."""

from dataclasses import dataclass
from typing import Any, cast

import bpy

BLENDER_5 = bpy.app.version >= (5, 0)
MAGENTA = (1.0, 0.0, 1.0, 1.0)  # Blender's colour for a picture that it cannot find
BLACK = (0.0, 0.0, 0.0, 1.0)


@dataclass(frozen=True)
class Value:
    """A number or a colour for each pixel. Arithmetic on a colour leaves its alpha meaningless. x / 0 is 0.

    Each operation is a pass over the frame. Colours go through the nodes that are quickest: vector maths in Blender 5,
    and in Blender 4 the Mix node, whose factor takes a number without first making a colour of it.
    """

    socket: bpy.types.NodeSocket

    def __add__(self, other: "Value | float") -> "Value":
        return self._operate("ADD", self, other)

    def __sub__(self, other: "Value | float | tuple[float, ...]") -> "Value":
        return self._operate("SUBTRACT", self, other)

    def __rsub__(self, other: float) -> "Value":
        return self._operate("SUBTRACT", other, self)

    def __mul__(self, other: "Value | float") -> "Value":
        if self._mixes and _is_colour(self) and not _is_colour(other):
            return self._mix("MIX", other, BLACK, self)
        return self._operate("MULTIPLY", self, other)

    def __truediv__(self, other: "Value") -> "Value":
        if self._mixes and _is_colour(self):
            return self * self._operate("DIVIDE", 1.0, other)
        return self._operate("DIVIDE", self, other)

    def __pow__(self, power: float) -> "Value":
        if self._mixes and _is_colour(self):
            return self._value("CompositorNodeGamma", self, power)
        return self._operate("POWER", self, power)

    def plus(self, other: "Value", times: "Value | float") -> "Value":
        """Return `self + other * times`, where `times` is a number."""
        if self._mixes and _is_colour(self):
            return self._mix("ADD", times, self, other)
        return self._operate("MULTIPLY_ADD", other, times, self)

    def mixed(self, other: "Value | float | tuple[float, ...]", part: "Value") -> "Value":
        """Return the value `part` of the way from this one to `other`."""
        if self._mixes and _is_colour(self):
            return self._mix("MIX", part, self, other)
        return self.plus(self._operate("SUBTRACT", other, self), part)

    def below(self, bound: "Value | float") -> "Value":
        """Return 1 where this is less than `bound`, and 0 elsewhere. `above` and `close_to` answer likewise."""
        return self._operate("LESS_THAN", self, bound)

    def above(self, bound: "Value | float") -> "Value":
        return self._operate("GREATER_THAN", self, bound)

    def close_to(self, other: "Value | float", tolerance: "Value | float") -> "Value":
        return self._operate("COMPARE", self, other, tolerance)

    def at_least(self, other: "Value | float") -> "Value":
        return self._operate("MAXIMUM", self, other)

    def at_most(self, other: "Value | float") -> "Value":
        return self._operate("MINIMUM", self, other)

    def clamped(self) -> "Value":
        """Return the value held between 0 and 1."""
        if not self._mixes and _is_colour(self):
            return self.at_least(0.0).at_most(1.0)
        return self._operate("ADD", self, 0.0, use_clamp=True)

    def each(self, operation: str, *operands: float) -> "Value":
        """Apply an operation of the Math node to a number, or to each channel of a colour."""
        if not _is_colour(self):
            return self._operate(operation, self, *operands)
        channels = (channel.each(operation, *operands) for channel in self.channels()[:3])
        return self._value("CompositorNodeCombineColor", *channels)

    def channels(self) -> list["Value"]:
        """Return a colour's red, green, blue and alpha. Each call adds a node."""
        return [Value(socket) for socket in self._node("CompositorNodeSeparateColor", self).outputs]

    def with_alpha(self, alpha: "Value | float") -> "Value":
        return self._set_alpha(alpha, "Replace Alpha" if BLENDER_5 else "REPLACE_ALPHA")

    def masked(self, mask: "Value") -> "Value":
        """Multiply all four channels by a number."""
        return self._set_alpha(mask, "Apply Mask" if BLENDER_5 else "APPLY")

    def dilated(self, pixels: int) -> "Value":
        """Return the greatest value within this many pixels."""
        if BLENDER_5:
            return self._value("CompositorNodeDilateErode", self, pixels)
        return self._value("CompositorNodeDilateErode", self, distance=pixels)

    def eroded(self, pixels: int) -> "Value":
        """Return the least value within this many pixels."""
        return self.dilated(-pixels)

    def blurred(self, pixels: int) -> "Value":
        """Return a weighted mean of the pixels within this many, as a colour with its alpha."""
        size, wide = pixels + 1, pixels > 8  # the fast Gaussian takes no longer for being wide
        if not BLENDER_5:
            kind = "FAST_GAUSS" if wide else "TENT"
            return self._value("CompositorNodeBlur", self, filter_type=kind, size_x=size, size_y=size)
        if pixels > 2:
            return self._value("CompositorNodeBlur", self, (size, size), "Fast Gaussian" if wide else "Tent")
        return self._value("CompositorNodeFilter", self.blurred(1) if pixels > 1 else self, 1.0)

    def denoised(self) -> "Value":
        return self._value("CompositorNodeDenoise", self).luminance()

    def luminance(self) -> "Value":
        return self._value("CompositorNodeRGBToBW", self)

    def dot(self, other: "Value") -> "Value":
        """Return the dot product of two colours, with the channels weighted by their luminance."""
        return (self * other).luminance()

    def measured(self, operation: str, other: Any) -> "Value":
        """Return the DISTANCE or the DOT_PRODUCT of two vectors, in a shader."""
        return Value(self._node("ShaderNodeVectorMath", self, _as_vector(other), operation=operation).outputs["Value"])

    @property
    def _mixes(self) -> bool:
        """Whether it is in Blender 4's compositor, which has no vector maths."""
        return not BLENDER_5 and tree_holding(self.socket).type == "COMPOSITING"

    def _set_alpha(self, alpha: "Value | float", mode: str) -> "Value":
        kind = "CompositorNodeSetAlpha"
        return self._value(kind, self, alpha, mode) if BLENDER_5 else self._value(kind, self, alpha, mode=mode)

    def _operate(self, operation: str, *operands: "Value | float | tuple[float, ...]", **settings: bool) -> "Value":
        """Add the quickest node that does a Math node's operation on these operands."""
        if not any(map(_is_colour, operands)):
            kind = "CompositorNodeMath" if self._mixes else "ShaderNodeMath"
            return self._value(kind, *operands, operation=operation, **settings)
        if self._mixes:
            return self._mix(
                {"MAXIMUM": "LIGHTEN", "MINIMUM": "DARKEN"}.get(operation, operation), 1.0, *operands, **settings
            )
        return self._value("ShaderNodeVectorMath", *map(_as_vector, operands), operation=operation)

    def _mix(self, operation: str, factor: "Value | float", *operands: Any, **settings: bool) -> "Value":
        """Add one of Blender 4's Mix nodes, with `operation` as its blend type."""
        colours = ((operand,) * 4 if isinstance(operand, float | int) else operand for operand in operands)
        return self._value("CompositorNodeMixRGB", factor, *colours, blend_type=operation, **settings)

    def _value(self, kind: str, *inputs: Any, **settings: Any) -> "Value":
        return value(tree_holding(self.socket), kind, *inputs, **settings)

    def _node(self, kind: str, *inputs: Any, **settings: Any) -> bpy.types.Node:
        return add(tree_holding(self.socket), kind, *inputs, **settings)


def _as_vector(operand: Any) -> Any:
    return (
        (operand,) * 3 if isinstance(operand, float | int) else operand[:3] if isinstance(operand, tuple) else operand
    )


def _is_colour(operand: object) -> bool:
    return isinstance(operand, Value) and operand.socket.type in ("RGBA", "VECTOR")


def add(tree: bpy.types.NodeTree, kind: str, *inputs: Any, **settings: Any) -> bpy.types.Node:
    """Add a node with these settings. Each input in turn is linked to a `Value`, or else set to a constant."""
    node = tree.nodes.new(kind)
    for name, setting in settings.items():
        setattr(node, name, setting)
    for socket, given in zip(node.inputs, inputs, strict=False):
        if isinstance(given, Value):
            tree.links.new(given.socket, socket)
        else:
            socket.default_value = given  # type: ignore[attr-defined]
    return node


def value(tree: bpy.types.NodeTree, kind: str, *inputs: Any, **settings: Any) -> Value:
    """Add a node as `add` does, and return its first output."""
    return Value(add(tree, kind, *inputs, **settings).outputs[0])


def tree_holding(part: bpy.types.Node | bpy.types.NodeSocket) -> bpy.types.NodeTree:
    return cast(bpy.types.NodeTree, part.id_data)


def move_links(old: bpy.types.NodeSocket, new: bpy.types.NodeSocket) -> None:
    """Make every link that leaves one output socket leave another instead."""
    for target, muted in [(link.to_socket, link.is_muted) for link in old.links]:
        tree_holding(old).links.new(new, target).is_muted = muted
