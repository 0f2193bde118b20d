"""The mesh that is made of a scan. Blender's process imports this module, and must not load Numba."""

import os
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

import numpy as np

from ..coordinates import UNREFERENCED, Georeference, origin_among, point
from ..formats.gltf.write import encode_mesh
from ..images.pixels import linear
from ..runtime.atomic_files import replacing
from ..splats import Array, Axis, Doubles, Floats, upright

LEAST_FACES, RESOLUTIONS = 100, range(8, 1025)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Coloured triangles, in the coordinates of the scene that they were made from."""

    vertices: Doubles  # (V, 3)
    triangles: Array  # (F, 3) int32, anticlockwise from outside
    normals: Floats  # (V, 3), of unit length
    colours: Floats  # (V, 3), sRGB-encoded, from 0 to 1
    up: Axis
    georeference: Georeference = UNREFERENCED

    def __repr__(self) -> str:
        return f"<Mesh of {len(self.triangles):,} faces and {len(self.vertices):,} vertices, up {self.up}>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a GLB, atomically. The mesh is turned to have +Y up, as glTF asks."""
        check_name(path := Path(path))
        turn, origin = (upright("+Y").T @ upright(self.up))[:3, :3], origin_among(self.vertices)
        place = self.georeference._replace(offset=point(turn @ np.add(self.georeference.offset, origin)))
        attributes: dict[str, Array] = {
            "POSITION": ((self.vertices - origin) @ turn.T).astype(np.float32),
            "NORMAL": self.normals @ turn.T,
            "COLOR_0": linear(self.colours),
        }
        with replacing(path) as draft, draft.open("wb") as file:
            file.writelines(encode_mesh(attributes, self.triangles, place))


def check_name(path: Path) -> None:
    """Refuse the name of a format that meshes are not written in."""
    if path.suffix.lower() != ".glb":
        raise ValueError(f"{path.name}: a mesh is written as glTF, so end its name with .glb")


def check_settings(faces: int | None, resolution: int | None) -> None:
    """Refuse a count of faces or a resolution that is out of range."""
    if faces is not None and not (isinstance(faces, Integral) and faces >= LEAST_FACES):
        raise ValueError(f"faces must be a whole number from {LEAST_FACES} up, not {faces!r}")
    if resolution is not None and not (isinstance(resolution, Integral) and resolution in RESOLUTIONS):
        raise ValueError(
            f"resolution must be a whole number from {RESOLUTIONS[0]} to {RESOLUTIONS[-1]}, not {resolution!r}"
        )


def face_notes(mesh: Mesh, faces: int | None) -> list[str]:
    """Return a note for the user if a mesh has more faces than were asked for."""
    if faces and len(mesh.triangles) > faces:
        return [f"The mesh has too many pieces and holes for {faces:,} faces. A lower resolution would join them."]
    return []
