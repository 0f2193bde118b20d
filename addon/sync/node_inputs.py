"""Follow the links of shader nodes, through reroutes, muted nodes and groups."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy


class Source(NamedTuple):
    """What feeds an input: a node's output, or else the input that holds the value."""

    socket: Any
    groups: tuple[Any, ...] = ()  # the group nodes that it lies inside

    @property
    def node(self) -> Any:
        """The node that gives the value, or None for a constant."""
        return self.socket.node if self.socket.is_output else None

    @property
    def type(self) -> Any:
        return self.node.type if self.node else None

    def input(self, key: str | int) -> "Source":
        """Return what feeds one of the node's inputs."""
        return source_of(self.node.inputs[key], self.groups)


def source_of(socket: Any, groups: tuple[Any, ...] = ()) -> Source:
    """Return what feeds an input."""
    if not (socket.is_linked and (link := socket.links[0]).is_valid and not link.is_muted):  # a loop is not valid
        return Source(socket, groups)
    node, output = link.from_node, link.from_socket
    if node.mute or node.type == "REROUTE":
        passed = [inner.from_socket for inner in node.internal_links if inner.to_socket == output]
        return source_of(passed[0], groups) if passed else Source(socket, groups)
    if node.type == "GROUP" and node.node_tree:
        ends = [end for end in node.node_tree.nodes if end.type == "GROUP_OUTPUT" and end.is_active_output]
        return source_of(_same(ends[0].inputs, output), (*groups, node)) if ends else Source(socket, groups)
    if node.type == "GROUP_INPUT" and groups:
        return source_of(_same(groups[-1].inputs, output), groups[:-1])
    return Source(output, groups)


def output_of(owner: Any, engine: str, name: str = "Surface") -> Source | None:
    """Return what feeds the output of a material, a world or a light, if it has nodes."""
    uses_nodes = owner and owner.node_tree and (bpy.app.version >= (5, 0) or owner.use_nodes)
    output = owner.node_tree.get_output_node(engine) if uses_nodes else None
    return source_of(output.inputs[name]) if output else None


def live_nodes(tree: bpy.types.NodeTree) -> Iterator[Any]:
    """Yield the nodes that are not muted, those inside groups included."""
    for node in tree.nodes:
        if not node.mute:
            yield node
            if group := getattr(node, "node_tree", None):
                yield from live_nodes(group)


def _same(sockets: Any, socket: Any) -> Any:
    """Return a group's socket as it is on the other side."""
    return next(other for other in sockets if other.identifier == socket.identifier)
