"""The depth of the scene's surfaces. The viewport's own depth buffer will not do: it holds the grid, or nothing."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import cast
from weakref import WeakValueDictionary

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix
from numpy.typing import NDArray

from ..describe import Instance
from . import changes, shaders

VERTEX = """void main() {
    vec4 seen = model_view * vec4(position, 1.0);
    depth = -seen.z;
    gl_Position = projection * seen;
}"""
FRAGMENT = "void main() { result = vec4(depth); }"
TOP_ROW_FIRST = Matrix.Diagonal((1, -1, 1, 1))


@dataclass(frozen=True)
class Surface:
    batch: gpu.types.GPUBatch | None  # None for a mesh in edit mode that has no faces
    revision: int


Occluder = tuple[Surface, Matrix]

# Shared by instances and viewports, and gone when no viewport shows them.
_surfaces: WeakValueDictionary[tuple[int, int], Surface] = WeakValueDictionary()


@cache
def shader() -> gpu.types.GPUShader:
    constants = {"model_view": "MAT4", "projection": "MAT4"}
    return shaders.create(VERTEX, FRAGMENT, passed=("FLOAT", "depth"), constants=constants)


def gather(instances: Iterable[Instance]) -> list[Occluder]:
    return [
        (_surface(instance), instance.matrix_world.copy())
        for instance in instances
        if instance.object.display_type not in ("WIRE", "BOUNDS") and _has_faces(instance.object)
    ]


def draw_depth(occluders: list[Occluder], view: Matrix, projection: Matrix, out: NDArray[np.float32]) -> None:
    """Fills `out` (H, W) with planar depth, top row first, and inf where there is no surface."""
    height, width = out.shape
    colour = gpu.types.GPUTexture((width, height), format="R32F")
    depth = gpu.types.GPUTexture((width, height), format="DEPTH_COMPONENT32F")
    target = gpu.types.GPUFrameBuffer(color_slots=colour, depth_slot=depth)
    with target.bind(), shaders.state(blend="NONE", depth_test="LESS_EQUAL", depth_mask=True):  # type: ignore[func-returns-value, attr-defined]
        target.clear(color=(math.inf,) * 4, depth=1.0)
        shader().bind()
        shader().uniform_float("projection", TOP_ROW_FIRST @ projection)
        for surface, matrix in occluders:
            if surface.batch:
                shader().uniform_float("model_view", view @ matrix)
                surface.batch.draw(shader())
        target.read_color(0, 0, width, height, 1, 0, "FLOAT", data=gpu.types.Buffer("FLOAT", out.size, out.ravel()))


def _has_faces(owner: bpy.types.Object) -> bool:
    return bool(cast(bpy.types.Mesh, owner.data).loops) or owner.mode == "EDIT"


def _surface(instance: Instance) -> Surface:
    mesh = cast(bpy.types.Mesh, instance.object.data)
    key = mesh.as_pointer(), len(mesh.loops)
    surface = _surfaces.get(key)
    reshaped = max(changes.reshaped_at(owner) for owner in (instance.object, instance.parent) if owner)
    if not surface or surface.revision < reshaped:
        surface = _surfaces[key] = Surface(_triangles(instance.object), changes.revision)
    return surface


def _triangles(owner: bpy.types.Object) -> gpu.types.GPUBatch | None:
    mesh = owner.to_mesh()  # `owner.data` is empty in edit mode
    positions, corners = (
        np.empty((len(mesh.vertices), 3), np.float32),
        np.empty((len(mesh.loop_triangles), 3), np.int32),
    )
    mesh.vertices.foreach_get("co", positions.ravel())
    mesh.loop_triangles.foreach_get("vertices", corners.ravel())
    owner.to_mesh_clear()
    return batch_for_shader(shader(), "TRIS", {"position": positions}, indices=corners) if len(corners) else None  # type: ignore[dict-item]
