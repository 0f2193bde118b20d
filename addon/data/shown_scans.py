"""Tell which scans an evaluated object shows. Their points keep their tags wherever Geometry Nodes take them."""

from typing import NamedTuple, cast

import bpy
import numpy as np
from splatlod.look import Bend
from splatlod.splats import Doubles

from .. import hooks
from . import own_crops, sample_points
from .copies import copies, copies_in, rest_matrix
from .scans import file_of, is_local, meshes, settings_of


class ShownCopy(NamedTuple):
    """One copy of a scan in an object."""

    scan: bpy.types.Mesh  # which has its settings
    matrix: Doubles  # from stored coordinates to the object's
    bend: Bend | None  # which comes before that


def has_scans(evaluated: bpy.types.Object) -> bool:
    """Say whether an evaluated object has the points of any scan."""
    data = evaluated.data
    return evaluated.type == "MESH" and bool(file_of(data) or sample_points.STORED_POSITION in data.attributes)  # type: ignore[union-attr]


def is_only_scans(evaluated: bpy.types.Object) -> bool:
    """Say whether an evaluated object has scans, and no faces that Geometry Nodes have joined to them."""
    return has_scans(evaluated) and not cast(bpy.types.Mesh, evaluated.data).loops


def shown_by(evaluated: bpy.types.Object, tagged: dict[int, bpy.types.Mesh]) -> list[ShownCopy]:
    """Return each copy of a scan in an evaluated object.

    Most modifiers make a new mesh, which keeps only the attributes. The object's original then has the settings, or for
    points that Geometry Nodes have brought from another object, one of the `tagged` scans.
    """
    mesh, original = (cast(bpy.types.Mesh, obj.data) for obj in (evaluated, evaluated.original))
    own = mesh if file_of(mesh) else original if file_of(original) else None
    own_tag, own_first = sample_points.first_of(own) if own else (None, None)
    found = []
    for copy in copies_in(evaluated):
        is_own = copy.tag == own_tag or (copy.tag not in tagged and copy.first == own_first) or evaluated.mode == "EDIT"
        if scan := own if is_own else tagged.get(copy.tag):
            matrix = rest_matrix(scan.original) if copy.bend else copy.matrix
            found.append(ShownCopy(scan, matrix, copy.bend and _taken_back(copy.bend, matrix)))
    return found


def _taken_back(bend: Bend, matrix: Doubles) -> Bend:
    """Return the bend that, followed by a matrix, does what this one does."""
    values = bend.arrays[1].copy()
    values[:, :3] = (values[:, :3] - matrix[:3, 3]) @ np.linalg.inv(matrix[:3, :3]).T
    return Bend(bend.rest, values.tobytes())


def by_tag() -> dict[int, bpy.types.Mesh]:
    """Return the scans that have tags. Of several with one tag, the oldest has it."""
    newest_first = sorted(meshes(), key=lambda mesh: -mesh.session_uid)
    return {tag: mesh for mesh in newest_first if (tag := sample_points.first_of(mesh)[0])}


class Tagger:
    """Gives a tag of its own to each duplicate of a scan, and to each scan that was saved with none.

    A duplicate gets crops of its own too.
    """

    def __init__(self) -> None:
        self._meshes = 0  # how many there were, when last seen

    def tag_if_added(self, *_: object) -> None:
        if len(bpy.data.meshes) != self._meshes:
            for duplicate in self.tag_all():
                own_crops.give(duplicate)

    def tag_all(self, *_: object) -> list[bpy.types.Mesh]:
        """Tag the scans that need it, and return them."""
        self._meshes = len(bpy.data.meshes)
        others = set(meshes()) - set(by_tag().values())
        untagged = [mesh for mesh in others if is_local(mesh)]
        for mesh in untagged:
            sample_points.set_tag(mesh, sample_points.new_tag())
        return untagged


def _hold_realized(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    """Have a mesh point to the scans that an applied modifier left in it, so that they outlast their own objects."""
    for mesh in (update.id.original for update in depsgraph.updates if update.is_updated_geometry):
        if isinstance(mesh, bpy.types.Mesh) and sample_points.TAG in mesh.attributes and is_local(mesh):
            tagged, held = by_tag(), settings_of(mesh).realized
            shown = {tagged[copy.tag] for copy in copies(mesh) if copy.tag in tagged}
            for scan in shown - {mesh, *(one.scan for one in held)}:
                held.add().scan = scan


def register(undo: hooks.UndoStack) -> None:
    tagger = Tagger()
    hooks.add_handler(undo, tagger.tag_if_added, "depsgraph_update_pre")
    hooks.add_handler(undo, tagger.tag_all, "load_post")
    hooks.add_handler(undo, _hold_realized, "depsgraph_update_post")
