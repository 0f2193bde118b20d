"""Find what is held out of a view layer, and what its camera does not see."""

from collections.abc import Iterator

import bpy
import numpy as np
from splatlod.splats import Floats

from ..data import shown_scans
from . import cameras, materials
from .instances import Instance, mesh_instances, owners
from .meshes import read_triangles


def is_camera_visible(instance: Instance, layer: bpy.types.ViewLayer) -> bool:
    """Say whether camera rays meet an instance, by its Ray Visibility and its collection's Indirect Only."""
    objs = owners(instance)
    return all(obj.visible_camera for obj in objs) and not objs[-1].original.indirect_only_get(view_layer=layer)


def is_held_out(instance: Instance, layer: bpy.types.ViewLayer) -> bool:
    """Say whether a whole instance is a holdout, by an owner's setting or its collection's."""
    return any(_is_holdout(owner, layer) for owner in owners(instance))


def holdout_meshes(depsgraph: bpy.types.Depsgraph) -> Iterator[Instance]:
    """Yield the meshes with any face that is held out. Workbench has none: it draws them as it does any other."""
    layer = depsgraph.view_layer
    # A scene may have millions of instances, which are not gone through for nothing.
    if depsgraph.scene.render.engine != cameras.WORKBENCH and any(_holds_out(data, layer) for data in depsgraph.ids):
        for instance in mesh_instances(depsgraph, lambda instance: is_camera_visible(instance, layer)):
            obj = instance.object
            if not shown_scans.is_only_scans(obj) and (is_held_out(instance, layer) or any(_holdout_slots(obj))):
                yield instance


def holdout_triangles(instance: Instance, layer: bpy.types.ViewLayer) -> Floats:
    """Return the (T, 3, 3) corners of the faces that are held out."""
    slots = [True] if is_held_out(instance, layer) else _holdout_slots(instance.object)
    positions, corners = read_triangles(instance.object.data, slots)
    return np.asarray(positions[corners])


def _holds_out(data: bpy.types.ID, layer: bpy.types.ViewLayer) -> bool:
    """Say whether a data-block is an object or a material that is a holdout."""
    if isinstance(data, bpy.types.Object):
        return _is_holdout(data, layer)
    return isinstance(data, bpy.types.Material) and materials.is_holdout(data)


def _is_holdout(obj: bpy.types.Object, layer: bpy.types.ViewLayer) -> bool:
    return obj.is_holdout or obj.original.holdout_get(view_layer=layer)


def _holdout_slots(obj: bpy.types.Object) -> list[bool]:
    """Say of each material slot whether it is a holdout."""
    return [materials.is_holdout(slot.material) for slot in obj.material_slots]
