"""Keep the scans' sheets as objects of the temporary background scene. Only the main thread may change them."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix, Vector
from splatlod.light.surroundings import Rays
from splatlod.offline.cryptomatte import alias
from splatlod.offline.sheets.plan import Sheet, SheetSet
from splatlod.splats import Doubles

from ..sync import cameras, meshes
from . import sheet_passes, sheet_shader, temporary_data
from .scene_objects import editable_worlds, show_to

NAME = f"{temporary_data.LIGHT} sheet "


class Owner(NamedTuple):
    """Whose some sheets are."""

    name: str  # of the scan's object, which Cryptomatte is to take them for
    root: tuple[str, str | None]  # the name and the library of the object that they move with
    matrix: Matrix  # where that is
    has_motion_blur: bool


def removal(scene: bpy.types.Scene) -> Callable[[], None] | None:
    """Return the change that removes the sheets which another view layer has left, if there are any."""
    has_any = scene.background_set and not temporary_data.is_users(scene.background_set)
    return partial(show, scene, [], [], []) if has_any and scene.background_set.collection.objects else None


def show(scene: bpy.types.Scene, sets: list[list[SheetSet]], views: list[Doubles], owners: list[Owner]) -> None:
    """Replace a scene's sheets by some sets for each of its cameras, which have these matrices."""
    collection = temporary_data.background_of(scene).collection
    materials: set[Any] = {obj.active_material for obj in collection.objects}
    images = [node.image for material in materials for node in material.node_tree.nodes if node.type == "TEX_IMAGE"]
    temporary_data.set_aside([*collection.objects, *{obj.data for obj in collection.objects}, *materials, *images])
    if sets and not cameras.in_cycles(scene):
        for tree in editable_worlds(scene, may_replace=True):
            sheet_shader.mark_world(tree)
    for view, own in enumerate(sets):
        for number, sheets, opacities in own:
            owner, start = owners[number], f"{NAME}{scene.session_uid} {view} {number} "
            material = sheet_shader.new_material(
                alias(owner.name, start), opacities, cameras.in_cycles(scene), views, view
            )
            for channel, sheet in enumerate(sheets):
                if len(sheet.quads):
                    for obj in _new_objects(sheet, material, views[view], cameras.in_cycles(scene)):
                        obj.name = alias(owner.name, f"{start}{channel} {obj.scale.x:.0f}")
                        _set_up(obj, channel, owner)
                        collection.objects.link(obj)


def _new_objects(sheet: Sheet, material: bpy.types.Material, view: Doubles, in_cycles: bool) -> list[bpy.types.Object]:
    """Make a sheet's object, with its axes along the camera's rays.

    Its quads are long in depth, so only then are their boxes tight, and quick for Cycles to search. Cycles keeps the
    axes of a mesh that has two users, so there it has a second object, of no size.
    """
    eye, turn, _ = Matrix(np.linalg.inv(view).tolist()).decompose()
    turn = (turn @ Vector((0, 0, 1))).rotation_difference(Vector(sheet.vertices.mean(axis=0)) - eye) @ turn
    vertices = (sheet.vertices - np.array(eye, np.float32)) @ np.array(turn.to_matrix(), np.float32)
    mesh = _new_mesh(sheet._replace(vertices=vertices), material)
    objects = [bpy.data.objects.new(NAME, mesh) for _ in range(1 + in_cycles)]
    for obj, scale in zip(objects, (1, 0), strict=False):
        obj.rotation_mode, obj.location, obj.rotation_quaternion, obj.scale = "QUATERNION", eye, turn, (scale,) * 3
    return objects


def _set_up(obj: Any, channel: int, owner: Owner) -> None:
    obj.color, obj.lightgroup = (*np.eye(3)[channel], 1), sheet_passes.LIGHT_GROUPS[channel]
    obj.hide_select = obj.hide_viewport = True
    obj.lineart.usage, obj.cycles.use_motion_blur = "EXCLUDE", owner.has_motion_blur
    root = bpy.data.objects[owner.root]
    if owner.matrix.determinant() and root.instance_type not in ("VERTS", "FACES"):  # which would instance it
        obj.parent, obj.matrix_parent_inverse = root, owner.matrix.inverted()
    show_to(obj, Rays(0))


def _new_mesh(sheet: Sheet, material: bpy.types.Material) -> bpy.types.Mesh:
    mesh: Any = meshes.new_mesh(NAME, sheet.vertices, sheet.quads)
    mesh.attributes.new(sheet_shader.PLACE, "FLOAT_VECTOR", "POINT").data.foreach_set("vector", sheet.places.ravel())
    if sheet.glow is not None:
        mesh.attributes.new(sheet_shader.GLOW, "FLOAT_VECTOR", "POINT").data.foreach_set("vector", sheet.glow.ravel())
    mesh.materials.append(material)
    return mesh  # type: ignore[no-any-return]
