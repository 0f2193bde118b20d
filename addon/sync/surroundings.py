"""Read the CG and the lamps of a depsgraph, and the part that each scan takes in their light."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import bpy
import numpy as np
from splatlod.light.surroundings import Instances, Lamp, Material, Mesh, Rays, Role

from ..data import edit_settings, shown_scans
from . import meshes
from .instances import Instance, owners
from .shaders import ShaderReader

FACELESS = "CURVES", "POINTCLOUD", "VOLUME"


def role_of(instance: Instance, scan: bpy.types.Mesh, depsgraph: bpy.types.Depsgraph) -> Role:
    """Return a scan's Ray Visibility and its Relight."""
    rays = sum(kind for kind in Rays if all(getattr(owner, visibility_setting(kind)) for owner in owners(instance)))
    return Role(Rays(rays), edit_settings.of(scan.evaluated_get(depsgraph)).relight)


def visibility_setting(kind: Rays) -> str:
    """Return the name of an object's switch for one kind of ray."""
    return f"visible_{str(kind.name).lower()}"


def read(
    instances: Iterable[Instance], shaders: ShaderReader, has_catchers: bool
) -> tuple[tuple[Instances, ...], tuple[Lamp, ...]]:
    """Return the CG and the lamps among some instances. With `has_catchers`, shadow catchers are no CG."""
    found: dict[object, tuple[Mesh, list[Any], bool]] = {}
    lamps, read_material = [], cache(shaders.material)
    for instance in instances:
        obj = instance.object
        if obj.type == "LIGHT":
            lamps += [_lamp(instance, shaders)] if obj.visible_diffuse else []
        elif _is_cg(obj) and not (has_catchers and any(owner.is_shadow_catcher for owner in owners(instance))):
            materials = tuple(slot.material for slot in obj.material_slots)
            casts_shadows = all(owner.visible_shadow for owner in owners(instance))
            if (key := (obj.data.as_pointer(), materials, casts_shadows)) not in found:
                found[key] = _mesh(obj, tuple(map(read_material, materials or (None,)))), [], casts_shadows
            found[key][1].append(np.array(instance.matrix_world))
    cg = (Instances(mesh, np.array(matrices), casts) for mesh, matrices, casts in found.values() if len(mesh.positions))
    return tuple(cg), tuple(lamps)


def _is_cg(obj: Any) -> bool:
    """Say whether an evaluated object shows something that is no scan, and no proxy of one."""
    shows = obj.type in FACELESS or (obj.type == "MESH" and not shown_scans.is_only_scans(obj))
    return bool(shows and not obj.original.get(edit_settings.PROXY))


def _mesh(obj: Any, materials: tuple[Material, ...]) -> Mesh:
    if obj.type in FACELESS:
        return Mesh(np.array(obj.bound_box, np.float32), np.empty((0, 3), np.int32), np.empty(0, np.int32), materials)
    data = obj.to_mesh()  # its own data is empty in Edit Mode
    slots = meshes.of_each_triangle(data, "material_index").clip(0, len(materials) - 1)
    uvs = meshes.read_uvs(data) if any(material.mask is not None for material in materials) else None
    positions, triangles = meshes.read_triangles(data, [True])
    obj.to_mesh_clear()
    positions = np.nan_to_num(positions if len(triangles) else positions[:0], posinf=0, neginf=0)
    return Mesh(positions, triangles, slots, materials, uvs)


def _lamp(instance: Instance, shaders: ShaderReader) -> Lamp:
    """Return a lamp. As in Cycles, its light is added to the scans' only if its Shadow Catcher setting is off."""
    light: Any = instance.object.data
    power = np.array(light.color) * light.energy * shaders.emission(light, (1, 1, 1))[0]
    if bpy.app.version >= (4, 5):
        power *= 2**light.exposure * np.array(light.temperature_color if light.use_temperature else 1)
        power *= 1 if light.normalize else light.area(matrix_world=instance.matrix_world)
    shape: dict[str, Any] = {"size": (light.angle / 2 if light.type == "SUN" else light.shadow_soft_size,) * 2}
    if light.type == "AREA":
        height = light.size_y if light.shape in ("RECTANGLE", "ELLIPSE") else light.size
        shape = {
            "size": (light.size / 2, height / 2),
            "round": light.shape in ("DISK", "ELLIPSE"),
            "angle": light.spread,
        }
    elif light.type == "SPOT":
        shape |= {"angle": light.spot_size, "blend": light.spot_blend}
    red, green, blue = power.tolist()
    flags = {"adds_light": not instance.object.is_shadow_catcher, "casts_shadows": light.use_shadow}
    return Lamp(light.type, np.array(instance.matrix_world), (red, green, blue), **shape, **flags)
