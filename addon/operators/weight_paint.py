"""Give a scan faces while it is in Weight Paint mode, since Blender paints only on faces.

They join its sample points into cells. A modifier keeps them out of renders, and marks the object until they go.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bmesh
import bpy
import numpy as np
from splatlod.edit.lattice import quads_of

from .. import hooks, windows
from ..data import scans
from ..data.node_trees import GeometryTree
from ..data.sample_points import STORED_POSITION

NAME = "Hide Painted Faces"
SCATTERED = (
    "It was imported by an earlier version. Click Reload, beside its file, before you give it weights or shape keys."
)


def _is_amiss(obj: bpy.types.Object) -> bool:
    """Say whether an object is a scan that needs faces, or that no longer does."""
    differs = (obj.mode == "WEIGHT_PAINT") != (NAME in obj.modifiers)
    return differs and obj.mode != "EDIT" and bool(scans.file_of(obj.data))


def _watch(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if any(isinstance(update.id, bpy.types.Object) and _is_amiss(update.id.original) for update in depsgraph.updates):
        hooks.start_timer(_mend)


def _mend() -> None:
    with windows.in_first():
        for scan in filter(_is_amiss, list(bpy.data.objects)):
            if scan.mode != "WEIGHT_PAINT":
                _remove_faces(scan)
            elif scan == bpy.context.view_layer.objects.active:
                bpy.ops.object.mode_set(mode="OBJECT")  # the mode holds on to the mesh as it was
                if _add_faces(scan):
                    bpy.ops.object.mode_set(mode="WEIGHT_PAINT")
                else:
                    windows.show_error("This scan cannot be painted yet", SCATTERED)


@contextmanager
def _editing(mesh: bpy.types.Mesh) -> Iterator[Any]:
    edited = bmesh.new()
    edited.from_mesh(mesh)
    yield edited
    edited.to_mesh(mesh)
    edited.free()
    mesh.update()


def _add_faces(scan: Any) -> bool:
    """Give a scan faces, and say whether its points allowed that."""
    with _editing(scan.data) as edited:
        layer = edited.verts.layers.float_vector.get(STORED_POSITION)
        vertices = [vertex for vertex in edited.verts if layer and any(vertex[layer])]
        quads = quads_of(np.array([vertex[layer] for vertex in vertices])).tolist() if vertices else []
        for quad in {frozenset(quad): quad for quad in quads}.values() if not edited.faces else ():
            edited.faces.new([vertices[index] for index in quad])
    if quads:
        modifier = scan.modifiers.new(NAME, "NODES")
        modifier.show_viewport, modifier.node_group = False, bpy.data.node_groups.get(NAME) or _without_faces()
    return bool(quads)


def _without_faces() -> bpy.types.NodeTree:
    tree = GeometryTree(NAME)
    return tree.finish(tree.add("GeometryNodeDeleteGeometry", tree.geometry, domain="FACE", mode="ONLY_FACE")[0])


def _remove_faces(scan: Any) -> None:
    with _editing(scan.data) as edited:
        bmesh.ops.delete(edited, geom=[edge for edge in edited.edges if edge.link_faces], context="EDGES_FACES")
    scan.modifiers.remove(scan.modifiers[NAME])
    bpy.data.batch_remove([tree for tree in bpy.data.node_groups if tree.name == NAME and not tree.users])


def register(undo: hooks.UndoStack) -> None:
    hooks.add_handler(undo, _watch, "depsgraph_update_post")
    undo.callback(hooks.stop_timer, _mend)
