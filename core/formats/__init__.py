"""Files <-> Splats, one module a format. Nothing here needs Numba."""

from os import PathLike
from pathlib import Path

from ..splats import Splats

EXTENSIONS = (".ply", ".splat", ".ksplat", ".spz", ".sog", ".json", ".gltf", ".glb")  # .json is a loose or streamed SOG


def read(path: str | PathLike[str]) -> Splats:
    """The splats of a file, in the coordinates that it stores. Raises SplatFileError."""
    from . import reader  # with it come Pillow and zstandard, which Blender's own process does not need

    return reader.read(Path(path))
