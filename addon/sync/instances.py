"""Go through the mesh instances of a depsgraph."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple, TypeVar, cast

import bpy
from mathutils import Matrix

T = TypeVar("T")
NOT_SHOWN = "CAMERA", "EMPTY", "LIGHT_PROBE", "ARMATURE", "LATTICE", "SPEAKER"  # in a render
PLAIN = "MESH", "EMPTY", "ARMATURE", "LATTICE", "CAMERA", "LIGHT"  # these make instances only if set up to


class Uninstanced(NamedTuple):
    """Stands in for the depsgraph's instance of an object, which only a search through all of them would find."""

    object: bpy.types.Object
    matrix_world: Matrix
    parent: None = None
    is_instance: bool = False


Instance = bpy.types.DepsgraphObjectInstance | Uninstanced
Filter = Callable[[Instance], bool]
Objects = Mapping[int, bpy.types.Object]  # evaluated objects of a view layer, by their originals' `session_uid`


def mesh_instances(depsgraph: bpy.types.Depsgraph, shown: Filter) -> Iterator[Instance]:
    """Yield the mesh instances that pass a filter. Curves and text come as meshes too.

    Each one is valid only until the next is asked for.
    """
    for instance in depsgraph.object_instances:
        if instance.object.type == "MESH" and instance.show_self and shown(instance):
            yield instance


def meshes_of(objects: Objects, depsgraph: bpy.types.Depsgraph) -> Iterator[tuple[int, Instance]]:
    """Yield the mesh instances that some objects show, each after its object's key, as `mesh_instances` does."""
    instancers = {uid for uid, obj in objects.items() if may_instance(obj)}
    for uid, obj in objects.items():
        if uid not in instancers and obj.type == "MESH":
            yield uid, Uninstanced(obj, obj.matrix_world)
    for instance in depsgraph.object_instances if instancers else ():
        uid = root_of(instance).session_uid
        if uid in instancers and instance.object.type == "MESH" and instance.show_self:
            yield uid, instance


def keyed(pairs: Iterable[tuple[Instance, T]]) -> Iterator[tuple[Hashable, Instance, T]]:
    """Put a key before each instance, which it keeps from one moment to the next."""
    copies: Counter[Hashable] = Counter()
    for instance, value in pairs:
        identity = *(owner.name_full for owner in owners(instance)), *instance.persistent_id  # type: ignore[misc, union-attr]
        copies[identity] += 1
        yield (identity, copies[identity]), instance, value


def owners(instance: Instance) -> list[bpy.types.Object]:
    """Return the instance's object and any instancer of it. The last is the one that is in the view layer."""
    return [owner for owner in (instance.object, instance.parent) if owner]


def root_of(instance: Instance) -> bpy.types.Object:
    """Return the original of the object that has an instance in the view layer: its instancer, or else its own."""
    return (instance.parent or instance.object).original


def may_instance(obj: bpy.types.Object) -> bool:
    """Say whether an object can make instances."""
    if obj.is_instancer or obj.type not in PLAIN:
        return True
    return any(modifier.type in ("NODES", "PARTICLE_SYSTEM") for modifier in obj.modifiers)


def is_seen(obj: bpy.types.Object) -> bool:
    """Say whether an object is of a kind that a render shows. Cycles can show a lamp."""
    return obj.visible_camera if obj.type == "LIGHT" else obj.type not in NOT_SHOWN


def is_solid(obj: bpy.types.Object) -> bool:
    """Say whether a mesh object is drawn with faces."""
    has_faces = bool(cast(bpy.types.Mesh, obj.data).loops) or obj.mode == "EDIT"
    return has_faces and obj.display_type not in ("WIRE", "BOUNDS")
