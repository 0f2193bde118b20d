"""What is held out of a view layer, and what its camera does not see."""

from collections.abc import Iterator

import bpy
import numpy as np
from numpy.typing import NDArray

from .. import describe, scans
from . import cameras


def owners(instance: describe.Instance) -> list[bpy.types.Object]:
    """The object, and last the one that has it in the view layer."""
    return [owner for owner in (instance.object, instance.parent) if owner]


def seen(instance: describe.Instance, layer: bpy.types.ViewLayer) -> bool:
    holders = owners(instance)
    return all(one.visible_camera for one in holders) and not holders[-1].original.indirect_only_get(view_layer=layer)


def held(instance: describe.Instance, layer: bpy.types.ViewLayer) -> bool:
    return any(_held(owner, layer) for owner in owners(instance))


def meshes(depsgraph: bpy.types.Depsgraph) -> Iterator[describe.Instance]:
    """Those with any face that is held out. Workbench draws them as it does any other."""
    layer = depsgraph.view_layer
    # A scene may have millions of instances, which are not gone through for nothing.
    if depsgraph.scene.render.engine != cameras.WORKBENCH and any(_holds_out(data, layer) for data in depsgraph.ids):
        for instance in describe.mesh_instances(depsgraph, lambda one: seen(one, layer)):
            if not scans.shown_by(instance.object) and (held(instance, layer) or _slots(instance.object)):
                yield instance


def triangles(instance: describe.Instance, layer: bpy.types.ViewLayer) -> NDArray[np.float32]:
    """(T, 3, 3) corners of the faces that are held out."""
    mesh: bpy.types.Mesh = instance.object.data  # type: ignore[assignment]
    points, corners = np.empty((len(mesh.vertices), 3), np.float32), np.empty((len(mesh.loop_triangles), 3), np.int32)
    mesh.vertices.foreach_get("co", points.ravel())
    mesh.loop_triangles.foreach_get("vertices", corners.ravel())
    if held(instance, layer):
        return points[corners]
    slots = np.empty(len(corners), np.int32)
    mesh.loop_triangles.foreach_get("material_index", slots)
    return points[corners[np.isin(slots, _slots(instance.object))]]


def _holds_out(data: bpy.types.ID, layer: bpy.types.ViewLayer) -> bool:
    return _held(data, layer) if isinstance(data, bpy.types.Object) else _is_holdout_shader(data)


def _held(owner: bpy.types.Object, layer: bpy.types.ViewLayer) -> bool:
    return owner.is_holdout or owner.original.holdout_get(view_layer=layer)


def _slots(owner: bpy.types.Object) -> list[int]:
    return [number for number, slot in enumerate(owner.material_slots) if _is_holdout_shader(slot.material)]


def _is_holdout_shader(data: bpy.types.ID | None) -> bool:
    links = data.node_tree.links if isinstance(data, bpy.types.Material) and data.node_tree else ()
    return any(link.from_node.type == "HOLDOUT" and link.to_node.type == "OUTPUT_MATERIAL" for link in links)
