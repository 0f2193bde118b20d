"""Weight a scan to its armature's bones. Blender's own Automatic Weights needs faces, so it is completed here."""

from typing import Any

import bpy
import numpy as np
from mathutils.kdtree import KDTree

from .. import hooks, windows
from ..data import scans
from .base import Result
from .scan_base import ScanOperator, active_scan

NEIGHBOURS = 6  # of a point, as in a lattice
LEAST = 0.005  # a smaller weight is left out


def armature_of(scan: Any) -> Any:
    """Return the armature that bends a scan, if any."""
    armatures = (modifier.object for modifier in scan.modifiers if modifier.type == "ARMATURE")
    return next(filter(None, armatures), None)


def weigh(scan: Any) -> None:
    """Fill a vertex group for each bone of a scan's armature that deforms."""
    from splatlod.edit.bone_weights import bone_weights

    armature, vertices = armature_of(scan), scan.data.vertices
    bones, tree = [bone for bone in armature.data.bones if bone.use_deform], KDTree(len(vertices))
    if not (bones and len(vertices) > NEIGHBOURS):
        return
    points = [armature.matrix_world.inverted_safe() @ scan.matrix_world @ vertex.co for vertex in vertices]
    for index, point in enumerate(points):
        tree.insert(point, index)
    tree.balance()
    neighbours = np.array([[index for _, index, _ in tree.find_n(point, NEIGHBOURS + 1)[1:]] for point in points])
    heads, tails = np.array([(bone.head_local, bone.tail_local) for bone in bones]).swapaxes(0, 1)
    for bone, weights in zip(bones, bone_weights(np.array(points), neighbours, heads, tails).T, strict=True):
        group = scan.vertex_groups.get(bone.name) or scan.vertex_groups.new(name=bone.name)
        group.remove(range(len(vertices)))
        for index in np.flatnonzero(weights >= LEAST).tolist():
            group.add([index], weights[index], "REPLACE")
    scan.data.update_tag()


class OBJECT_OT_gaussian_splat_weights(ScanOperator):
    """Weight the scan to the nearest bones of its armature, in place of the weights that it has for them"""

    bl_idname = "object.gaussian_splat_weights"
    bl_label = "Weight to Bones"

    def execute(self, context: bpy.types.Context) -> Result:
        if not armature_of(scan := active_scan(context)):
            return self.refuse("Give the scan an Armature modifier first, or parent it to an armature.")
        context.view_layer.update()
        weigh(scan)
        return {"FINISHED"}


def _unweighted(context: bpy.types.Context) -> list[bpy.types.Object]:
    """Return the selected scans that have an armature, and no weights."""
    rigged = (obj for obj in context.view_layer.objects.selected if scans.file_of(obj.data) and armature_of(obj))
    return [obj for obj in rigged if not any(vertex.groups for vertex in obj.data.vertices)]  # type: ignore[union-attr]


def _parent_set(operator: Any, *arguments: Any, **options: Any) -> Any:
    result = operator(*arguments, **options)
    for scan in _unweighted(bpy.context) if options.get("type") == "ARMATURE_AUTO" else ():
        weigh(scan)
    return result


def _watch(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    """Notice the same operator when a user runs it."""
    if (done := bpy.context.window_manager.operators) and done[-1].bl_idname == "OBJECT_OT_parent_set":
        hooks.start_timer(_complete)


def _complete() -> None:
    with windows.in_first():
        last: Any = bpy.context.window_manager.operators[-1:]
        if last and getattr(last[0], "type", None) == "ARMATURE_AUTO" and (unweighted := _unweighted(bpy.context)):
            for scan in unweighted:
                weigh(scan)
            bpy.ops.ed.undo_push(message=OBJECT_OT_gaussian_splat_weights.bl_label)


def register(undo: hooks.UndoStack) -> None:
    hooks.wrap_operator(undo, "object", "parent_set", _parent_set)
    hooks.add_handler(undo, _watch, "depsgraph_update_post")
    undo.callback(hooks.stop_timer, _complete)
