"""Keep the triangles of the scene's meshes, read once and shared by all instances and viewports."""

from dataclasses import dataclass, field
from itertools import count
from typing import Any, cast
from weakref import WeakValueDictionary

import bpy
import numpy as np
from numpy.typing import NDArray
from splatlod.splats import Floats

from ...sync.change_log import changes
from ...sync.meshes import read_triangles

HEAVY = 100_000  # corners. Taking such a mesh's triangles would slow every step of its editing or animation

Slots = tuple[bool, ...]  # says of each material slot whether its faces are wanted


@dataclass(frozen=True, eq=False)
class Triangles:
    """A mesh's triangles, as they were at a revision of the change log."""

    positions: Floats
    corners: NDArray[np.int32]  # three numbers of positions for each
    revision: int
    serial: int = field(default_factory=count().__next__)


_taken: WeakValueDictionary[tuple[int, int, Slots, str], Triangles] = WeakValueDictionary()
_sizes: dict[int, int] = {}  # the corners of each object when last taken, since a mesh in edit mode does not tell


def of(obj: bpy.types.Object, slots: Slots, reshaped: int, *, interactive: bool) -> Triangles | None:
    """Return an object's triangles, read again if they are older than the revision `reshaped`.

    If `interactive`, return None for a heavy mesh that would have to be read.
    """
    mesh = cast(bpy.types.Mesh, obj.data)
    key = mesh.as_pointer(), len(mesh.loops), slots, obj.mode
    known = _taken.get(key)
    if not known or known.revision < reshaped:
        if interactive and is_heavy(obj):
            return None
        known = _taken[key] = _take(obj, slots)
    return known


def is_heavy(obj: bpy.types.Object) -> bool:
    return (len(cast(bpy.types.Mesh, obj.data).loops) or _sizes.get(obj.original.session_uid, 0)) > HEAVY


def _take(obj: bpy.types.Object, slots: Slots) -> Triangles:
    mesh: Any = obj.to_mesh()  # `obj.data` is empty in Edit Mode
    _sizes[obj.original.session_uid] = len(mesh.loops)
    positions, corners = read_triangles(mesh, slots, skip_hidden=obj.mode == "EDIT")
    obj.to_mesh_clear()
    return Triangles(positions, corners, changes.revision)
