"""Build a small Geometry Nodes tree."""

from typing import Any

import bpy

COLUMN, ROW = 190, 230  # between nodes in the editor


class GeometryTree:
    """A tree from one geometry to another. Each node is put to the right of those that it reads."""

    def __init__(self, name: str) -> None:
        tree: Any = bpy.data.node_groups.new(name, "GeometryNodeTree")
        self._tree, tree.is_modifier = tree, True
        for side in ("INPUT", "OUTPUT"):
            self._tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
        self._inputs = self.add("NodeGroupInput")
        self.geometry = self._inputs[0]

    def input(self, name: str, kind: str, description: str, **settings: object) -> Any:
        """Add one of the modifier's settings, and return its socket."""
        socket = self._tree.interface.new_socket(name, description=description, socket_type=f"NodeSocket{kind}")
        for setting, value in settings.items():
            setattr(self._tree.interface.items_tree[socket.index], setting, value)  # a subtype replaces the socket
        return self._inputs[name]

    def add(self, kind: str, *inputs: object, **settings: object) -> Any:
        """Add a node, and return its outputs. Each input is a socket, a value, or None to leave it."""
        node, column = self._tree.nodes.new(kind), 0.0
        for setting, value in settings.items():
            setattr(node, setting, value)
        for socket, value in zip([socket for socket in node.inputs if socket.enabled], inputs, strict=False):
            if isinstance(value, bpy.types.NodeSocket):
                self._tree.links.new(value, socket)
                column = max(column, value.node.location.x + COLUMN)
            elif value is not None:
                socket.default_value = value
        node.location = column, -ROW * sum(other.location.x == column for other in self._tree.nodes if other != node)
        return node.outputs

    def finish(self, geometry: Any) -> bpy.types.NodeTree:
        """Give the tree its result, and return it."""
        self.add("NodeGroupOutput", geometry)
        return self._tree  # type: ignore[no-any-return]
