"""Read files into `Splats`, and encode `Splats` as files. `registry.py` lists the formats.

Blender's own process imports this, so each format is imported where it is used. Only SOG's palette needs Numba.
"""

from os import PathLike
from pathlib import Path

from ..splats import Splats
from .gltf.nodes import Node
from .reader import Reader, read_nodes

__all__ = ["Node", "read", "read_nodes", "read_placed"]


def read(path: str | PathLike[str], mesh: int | None = None) -> Splats:
    """Return the splats of a file, in the coordinates that it stores. Raises SplatFileError.

    A glTF scene of several scans comes merged, as `read_placed` gives it, unless `mesh` picks the one of a `Node`.
    """
    return Reader().read(Path(path), mesh)


def read_placed(path: str | PathLike[str]) -> Splats:
    """Return the splats of a file as `read` does, but with the transforms of a glTF's nodes always baked."""
    return Reader().read(Path(path), None, placed=True)
