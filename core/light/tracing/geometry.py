"""Pack meshes and stand-ins into the arrays that rays are traced through: a tree of instances, each with its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...maths import bvh
from ...maths.points import box_of, corners_of, moved
from ...runtime.simd import LANES
from ...splats import Array, Doubles, Floats
from ..surroundings import Mesh, Rays

# `reach` is the most that a point's two coordinates on a face may sum to: 1 on a triangle, and 2 on a surfel.
INSTANCE = np.dtype(
    [("to_shape", "f8", (3, 4)), ("scale", "f4"), ("reach", "f4"), ("relight", "f4")]
    + [(name, "i4") for name in ("root", "rays", "first_material", "first_uv")],
    align=True,
)
MATERIAL = np.dtype([("colour", "f4", 3), ("passes", "f4", 3), ("mask", "i4")])
MASK_SIDE = 256
SLOT = SIDE = 3  # in a face's `surface`: a triangle's material, or after a surfel's light, the side of its cell


class Shape(NamedTuple):
    """The faces of a mesh or a stand-in, in the order of their tree."""

    tree: bvh.Tree  # each item is a vector of faces
    faces: Floats  # (vectors, 9, LANES): a corner and two edges
    surfaces: Floats  # (vectors * LANES, 4)
    uvs: Floats  # (vectors * LANES, 3, 2), or none
    reach: float


class Placed(NamedTuple):
    """The instances of one shape."""

    shape: Shape
    matrices: Doubles
    rays: Rays
    relight: float = 0.0
    mesh: Mesh | None = None  # for its materials


class Geometry(NamedTuple):
    """All shapes end to end. Node 0 is the root of the tree of instances."""

    boxes: Floats
    links: Array
    instances: Array
    faces: Floats
    surfaces: Floats
    uvs: Floats
    materials: Array
    masks: Floats


def mesh_shape(mesh: Mesh) -> Shape:
    """Return the shape of a mesh that has triangles."""
    faces = mesh.positions[mesh.triangles]
    faces[:, 1:] -= faces[:, :1]
    return _shape(faces, np.repeat(mesh.slots[:, None], 4, axis=1), mesh.uvs, 1.0)


def surfel_shape(surfels: Array, light: Floats) -> Shape:
    """Return the shape of some surfels, which give this light."""
    faces = np.concatenate([surfels["corner"][:, None], surfels["edges"]], axis=1)
    return _shape(faces, np.column_stack([light, surfels["side"]]), None, 2.0)


def _shape(faces: Floats, surfaces: Array, uvs: Floats | None, reach: float) -> Shape:
    order = bvh.order_of(faces[:, 0] + (faces[:, 1] + faces[:, 2]) / 2)
    order = np.pad(order, (0, -len(order) % LANES), "edge")
    lanes = bvh.in_lanes(faces.reshape(-1, 9)[order])
    corner, along, across = lanes[:, :3], lanes[:, 3:6], lanes[:, 6:]
    ends = np.float32(reach / 2) * (along + across)
    low = corner + np.minimum(np.minimum(along, across), np.minimum(ends, 0))
    high = corner + np.maximum(np.maximum(along, across), np.maximum(ends, 0))
    tree = bvh.build(bvh.around(np.hstack([low, high])))
    uvs = np.empty((0, 3, 2), np.float32) if uvs is None else np.nan_to_num(uvs[order]).clip(-1e6, 1e6)
    return Shape(tree, lanes, surfaces[order].astype(np.float32), uvs, reach)


def pack(placed: Sequence[Placed]) -> Geometry:
    """Return the geometry of these instances. Those that are scaled flat are left out."""
    placed = [group._replace(matrices=group.matrices[np.linalg.det(group.matrices) != 0]) for group in placed]
    placed = [group for group in placed if len(group.matrices)] or [_nothing()]
    shapes = [group.shape for group in placed]
    boxes = np.concatenate([_boxes(group) for group in placed])
    order = bvh.order_of(boxes.mean(axis=1))
    top = bvh.build(boxes[order].reshape(-1, 6))
    materials, masks = _materials(placed)

    links, instances = [top.links], []
    nodes, vectors, first_material, uvs = len(top.links), 0, 0, 0
    for group, shape in zip(placed, shapes, strict=True):
        links.append(shape.tree.links.copy())
        links[-1][:, bvh.FIRST] += np.where(shape.tree.links[:, bvh.IS_LAST], vectors, nodes)
        instances.append(_instances(group, root=nodes, first_material=first_material, first_uv=uvs - LANES * vectors))
        nodes, vectors, uvs = nodes + len(links[-1]), vectors + len(shape.faces), uvs + len(shape.uvs)
        first_material += len(group.mesh.materials) if group.mesh else 0
    all_boxes = np.concatenate([top.boxes, *(shape.tree.boxes for shape in shapes)])
    faces, surfaces, all_uvs = (
        np.concatenate([getattr(shape, name) for shape in shapes]) for name in ("faces", "surfaces", "uvs")
    )
    ordered = np.concatenate(instances)[order]
    return Geometry(all_boxes, np.concatenate(links), ordered, faces, surfaces, all_uvs, materials, masks)


def _nothing() -> Placed:
    """Return an instance that no ray meets, since a tree cannot be empty."""
    return Placed(_shape(np.zeros((1, 3, 3), np.float32), np.zeros((1, 4)), None, 1.0), np.eye(4)[None], Rays(0))


def _boxes(group: Placed) -> Doubles:
    return box_of(moved(corners_of(bvh.around(group.shape.tree.boxes[:1]).reshape(2, 3)), group.matrices))


def _instances(group: Placed, **starts: int) -> Array:
    instances = np.zeros(len(group.matrices), INSTANCE)
    instances["to_shape"] = np.linalg.inv(group.matrices)[:, :3]
    instances["scale"] = np.abs(np.linalg.det(group.matrices)) ** (1 / 3)
    for name, value in {"reach": group.shape.reach, "relight": group.relight, "rays": group.rays, **starts}.items():
        instances[name] = value
    return instances


def _materials(placed: Sequence[Placed]) -> tuple[Array, Floats]:
    """Return the MATERIALs of each mesh in turn, and their masks at one size."""
    listed = [material for group in placed if group.mesh for material in group.mesh.materials]
    having = dict.fromkeys(material for material in listed if material.mask is not None)
    masked = {material: number for number, material in enumerate(having)}
    rows = [(entry.colour, entry.passes, masked.get(entry, -1)) for entry in listed]
    masks = np.empty((len(masked), MASK_SIDE, MASK_SIDE), np.float32)
    for target, material in zip(masks, masked, strict=True):
        source = np.asarray(material.mask)
        target[:] = source[np.ix_(*(np.arange(1, 2 * MASK_SIDE, 2) * side // (2 * MASK_SIDE) for side in source.shape))]
    return np.array(rows, MATERIAL), masks
