"""Capture an object as an occluder: the triangles that it puts in the way of scans, with all that it instances."""

from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Matrix
from splatlod.splats import Floats

from ...data import shown_scans
from ...sync.change_log import UNSEEN, changes
from ...sync.instances import Instance, Objects, is_solid, may_instance, meshes_of
from . import triangle_cache
from .face_opacity import FaceOpacity, Shading, face_opacities
from .triangle_cache import Triangles

MATRIX_BYTES = 64


class MeshInstances(NamedTuple):
    """The faces of one mesh that are equally opaque, and every place that they stand."""

    triangles: Triangles
    faces: FaceOpacity
    in_front: bool
    matrices: bytes  # 4x4 floats for each instance

    @property
    def instances(self) -> int:
        return len(self.matrices) // MATRIX_BYTES


class Occluder(NamedTuple):
    """What one object of the view layer puts in the way of scans."""

    parts: tuple[MeshInstances, ...] = ()
    matrix: Matrix | None = None  # of the object, when it was taken
    sources: frozenset[int] = frozenset()  # what an instancer depends on, as `changes` counts it. Others have none
    instances: int = 0
    heavy: frozenset[int] = frozenset()  # the objects whose new geometry would be too slow to take in a hurry
    has_scans: bool = False
    is_whole: bool = True  # or else something was left out for lack of time
    revision: int = -1
    unmoved: "Occluder | None" = None  # as it was before it moved, so that rounding does not add up

    def moved(self, matrix: Matrix) -> "Occluder | None":
        """Return the occluder after its object has moved.

        Return None if it was captured while scaled flat, which has lost the places of its instances.
        """
        unmoved = self.unmoved or self
        if not self.sources:
            matrices = [_packed(matrix)] * len(self.parts)
        elif _is_invertible(unmoved.matrix):
            step = np.array(matrix) @ np.linalg.inv(np.array(unmoved.matrix))
            matrices = [_packed(step @ unpack_matrices(part.matrices)) for part in unmoved.parts]
        else:
            return None
        parts = (part._replace(matrices=packed) for part, packed in zip(self.parts, matrices, strict=True))
        return self._replace(parts=tuple(parts), unmoved=unmoved)


def _is_invertible(matrix: Matrix) -> bool:
    """Say whether a matrix is far from flat. Under a turned parent, a flat one's determinant is not quite zero."""
    axes = matrix.to_3x3()
    return abs(axes.determinant()) > 1e-4 * max(map(abs, axes.to_scale().to_tuple())) ** 3


def unpack_matrices(packed: bytes) -> Floats:
    return np.frombuffer(packed, np.float32).reshape(-1, 4, 4)


def _packed(matrices: object) -> bytes:
    return np.asarray(matrices, np.float32).tobytes()


def capture_objects(
    objects: Objects, depsgraph: bpy.types.Depsgraph, shading: Shading | None, *, interactive: bool
) -> dict[int, Occluder]:
    """Capture each of these objects. Without `shading`, as in X-ray, nothing is in the way."""
    captures = {uid: _Capture(root, shading, interactive) for uid, root in objects.items()}
    for uid, instance in meshes_of(objects, depsgraph):
        captures[uid].add(instance)
    return {uid: capture.occluder() for uid, capture in captures.items()}


class _Capture:
    """Gathers the instances of one object of the view layer into an Occluder."""

    def __init__(self, root: bpy.types.Object, shading: Shading | None, interactive: bool) -> None:
        self._root, self._shading, self._interactive = root, shading, interactive
        self._sources = {UNSEEN} if may_instance(root) else set()
        self._heavy: set[int] = set()
        self._has_scans, self._is_whole = False, True
        self._parts: list[tuple[MeshInstances, list[Matrix]]] = []
        self._matrices: dict[tuple[int, int], list[Matrix]] = {}  # of the instances of each object and mesh

    def add(self, instance: Instance) -> None:
        obj = instance.object
        uid = obj.original.session_uid
        key = uid, obj.data.as_pointer()
        if key not in self._matrices:
            self._matrices[key] = []
            self._examine(obj, uid, self._matrices[key])
        self._matrices[key].append(instance.matrix_world.copy())

    def _examine(self, obj: bpy.types.Object, uid: int, matrices: list[Matrix]) -> None:
        """Note what a mesh depends on, and take its triangles, when its first instance is met."""
        root = self._root.original.session_uid
        if self._sources:
            materials = (slot.material for slot in obj.material_slots)
            self._sources |= {uid, *(material.original.session_uid for material in materials if material)} - {root}
        self._has_scans |= shown_scans.has_scans(obj)
        if triangle_cache.is_heavy(obj):
            self._heavy |= {uid, root}
        if not (self._shading and is_solid(obj)):
            return
        by_slot, reshaped = face_opacities(obj, self._shading), max(map(changes.reshaped_at, (uid, root)))
        for faces in dict.fromkeys(by_slot):
            slots = tuple(faces == other for other in by_slot)
            found = triangle_cache.of(obj, slots, reshaped, interactive=self._interactive)
            self._is_whole &= found is not None
            if found and len(found.corners):
                self._parts.append((MeshInstances(found, faces, obj.show_in_front, b""), matrices))

    def occluder(self) -> Occluder:
        parts = tuple(part._replace(matrices=_packed(matrices)) for part, matrices in self._parts)
        matrix, sources = self._root.matrix_world.copy(), frozenset(self._sources)
        instances = sum(map(len, self._matrices.values())) if sources else 0
        heavy = frozenset(self._heavy)
        return Occluder(parts, matrix, sources, instances, heavy, self._has_scans, self._is_whole, changes.revision)
