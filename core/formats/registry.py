"""The list of file formats. A new format is a module of its own and one entry here.

Modules are named relative to this package and imported on first use, so that the add-on and the command start quickly.
"""

from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from ..splats import Axis


class Writer(NamedTuple):
    """One way to write a format.

    Its module has `encode(splats, losses)`, which yields the file's bytes. With `in_rows` it has `encode_head` and
    `encode_rows` instead, as `splat.py` does, and a scan passes through block by block.
    """

    name: str  # as the dialog and the notes on losses call it
    ending: str  # of the file's name
    module: str | None  # None for the streamed SOG, which needs Numba and so is written by `export`
    up: Axis
    max_degree: int
    marks_antialiased: bool = True
    in_rows: bool = False
    has_comments: bool = False  # which can give another up axis, and a georeference
    has_node: bool = False  # whose translation holds a far scan's place
    has_doubles: bool = False  # which hold a far scan's positions whole


class Format(NamedTuple):
    """A file format: how it is recognised, read and written."""

    name: str
    suffixes: list[str]
    reader: str  # a module with `open_file(file)`, which takes a `ScanFile` and returns `Stored` splats
    writers: list[Writer]
    signature: bytes = b""  # a regular expression for its first bytes. Without one, it is known by its suffixes
    json_keys: tuple[str, ...] = ()  # a JSON file belongs to the first format of whose keys it has any


STREAMED = "lod-meta.json"

REGISTRY = [
    Format(
        "PLY",
        suffixes=[".ply"],
        signature=rb"(\xef\xbb\xbf)?(?i:ply)[ \t]*[\r\n]",
        reader=".ply.standard",
        writers=[
            Writer("PLY", ".ply", ".ply.standard", "-Y", 4, in_rows=True, has_comments=True, has_doubles=True),
            Writer("Compressed PLY", ".compressed.ply", ".ply.compressed", "-Y", 3, has_comments=True),
        ],
    ),
    Format(
        ".splat",
        suffixes=[".splat"],
        reader=".splat",
        writers=[Writer("The .splat format", ".splat", ".splat", "-Y", 0, marks_antialiased=False, in_rows=True)],
    ),
    Format(".ksplat", suffixes=[".ksplat"], reader=".ksplat", writers=[]),
    Format(
        "SPZ",
        suffixes=[".spz"],
        signature=rb"\x1f\x8b\x08|NGSP",
        reader=".spz.attributes",
        writers=[Writer("SPZ", ".spz", ".spz.attributes", "+Y", 4)],
    ),
    SOG := Format(
        "SOG",
        suffixes=[".sog", ".json"],
        signature=rb"PK\x03\x04",
        json_keys=("tree", "means"),
        reader=".sog.open",
        writers=[
            Writer("SOG", ".sog", ".sog.write", "-Y", 3, has_comments=True),
            Writer("Streamed SOG", STREAMED, None, "-Y", 3, has_comments=True),
        ],
    ),
    GLTF := Format(
        "glTF",
        suffixes=[".gltf", ".glb"],
        signature=b"glTF",
        json_keys=("asset",),
        reader=".gltf.read",
        writers=[Writer("GLB", ".glb", ".gltf.write", "+Y", 3, marks_antialiased=False, has_node=True)],
    ),
]


def extensions() -> list[str]:
    """Return the suffixes of all the files that can be read."""
    return [suffix for entry in REGISTRY for suffix in entry.suffixes]


def writers() -> dict[str, Writer]:
    """Return every writer by its ending, in the order of the registry, which the export dialog keeps."""
    return {writer.ending: writer for entry in REGISTRY for writer in entry.writers}


def ending_of(name: str) -> str:
    """Return the longest of the writers' endings that a file's name has, or an empty string."""
    return max((ending for ending in writers() if name.lower().endswith(ending)), key=len, default="")


def import_format(module: str) -> ModuleType:
    """Import a module that an entry names."""
    return import_module(module, __package__)
