"""The node tree of a glTF file, as plain values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...checks import affine
from ...coordinates import ZERO
from ...maths.quaternions import rotation_matrices
from ...splats import Doubles
from ..common.errors import damaged
from ..common.files import Json
from .container import entry

EXTENSION = "KHR_gaussian_splatting"


@dataclass(frozen=True, eq=False)
class Node:
    """A node that has splats, or is above one that has. Its coordinates are glTF's, in which +Y is up."""

    name: str  # the node's, else its mesh's, else empty
    parent: int | None  # an earlier place in the list of nodes
    matrix: Doubles  # 4x4, relative to the parent
    mesh: int | None  # what to pass to `read`; nodes with the same number share their splats
    extras: dict[str, Any]  # the mesh's, then the node's own


def splat_primitives(mesh: Json) -> list[Json]:
    return [primitive for primitive in mesh["primitives"] if _has_splats(primitive)]


def scene_nodes(document: Json) -> list[Node]:
    """Return the default scene's nodes that lead to splats, parents first, or failing those one for each mesh."""
    meshes = {index: mesh for index, mesh in enumerate(document.get("meshes", [])) if splat_primitives(mesh)}
    parents = _parents(document)
    needed: set[int | None] = set()
    for index, parent in reversed(parents.items()):
        if index in needed or document["nodes"][index].get("mesh") in meshes:
            needed |= {index, parent}
    order = [index for index in parents if index in needed]
    places: dict[int | None, int] = {index: place for place, index in enumerate(order)}
    nodes = [_node(document["nodes"][index], places.get(parents[index]), meshes) for index in order]
    nodes = nodes or [_node({"mesh": index}, None, meshes) for index in meshes]
    # Cesium keeps a far scan's place in this extension, in axes that have z up.
    x, y, z = document.get("extensions", {}).get("CESIUM_RTC", {}).get("center", ZERO)
    for root in (node for node in nodes if node.parent is None):
        root.matrix[:3, 3] += float(x), float(z), -float(y)
    return nodes


def world_matrices(nodes: list[Node]) -> list[Doubles]:
    """Return each node's matrix with those of its ancestors applied."""
    matrices: list[Doubles] = []
    for node in nodes:
        with np.errstate(all="ignore"):
            matrices.append(node.matrix if node.parent is None else matrices[node.parent] @ node.matrix)
        if not (np.abs(matrices[-1]) < np.finfo(np.float32).max).all():
            raise damaged("a node's transform is not finite")
    return matrices


def _has_splats(primitive: Json) -> bool:
    """Say whether a primitive has the extension, one of its drafts, or the attributes of the earliest draft."""
    named = any(name.startswith((EXTENSION, "KHR_spz")) for name in primitive.get("extensions", {}))
    return named or {"_ROTATION", "_SCALE"} <= primitive.get("attributes", {}).keys()


def _parents(document: Json) -> dict[int, int | None]:
    """Return the parent of each node of the default scene, depth first."""
    if document.get("scenes"):
        roots = entry(document, "scenes", document.get("scene", 0)).get("nodes", [])
    else:
        children = {child for node in document.get("nodes", []) for child in node.get("children", [])}
        roots = [index for index in range(len(document.get("nodes", []))) if index not in children]
    parents: dict[int, int | None] = {}
    stack: list[tuple[int, int | None]] = [(root, None) for root in reversed(roots)]
    while stack:
        index, parent = stack.pop()
        if index in parents:
            raise damaged(f"node {index} appears twice in its tree")
        parents[index] = parent
        stack += [(child, index) for child in reversed(entry(document, "nodes", index).get("children", []))]
    return parents


def _node(node: Json, parent: int | None, meshes: dict[int, Json]) -> Node:
    number = int(node["mesh"]) if node.get("mesh") in meshes else None
    mesh = {} if number is None else meshes[number]
    name = str(node.get("name") or mesh.get("name") or "")
    return Node(name, parent, _matrix(node), number, extras_of(mesh) | extras_of(node))


def extras_of(owner: Json) -> dict[str, Any]:
    """Return the custom properties of any part of a glTF, as a dictionary."""
    extras = owner.get("extras")
    if extras is None:
        return {}
    return extras if isinstance(extras, dict) else {"extras": extras}


def _matrix(node: Json) -> Doubles:
    """Return a node's matrix, as it is stored or from its translation, rotation and scale."""
    if "matrix" in node:
        return affine(np.reshape(node["matrix"], (4, 4)).T, "a node's matrix")
    wxyz = np.roll(np.array(node.get("rotation", (0, 0, 0, 1)), np.float64).reshape(1, 4), 1)
    matrix = np.eye(4)
    with np.errstate(all="ignore"):
        matrix[:3, :3] = rotation_matrices(wxyz / (np.linalg.norm(wxyz) or 1))[0] * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix
