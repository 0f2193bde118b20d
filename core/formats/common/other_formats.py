"""Name the formats that may hold splats but are not read, and say how to convert each."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ...splats import SplatFileError
from .files import Json


class _Other(NamedTuple):
    """A format that is not read, and the ways to tell it."""

    message: str
    signature: bytes  # a regular expression for its first bytes
    names: str  # one for the end of its file's name, which may be in an archive
    json_keys: tuple[str, ...] = ()


_OTHERS = [
    _Other(
        "it is 3D Tiles, which cannot be read. Import the .glb files of its finest tiles, or export the scan as PLY.",
        rb"(b3dm|i3dm|pnts|cmpt|subt)\x01\x00\x00\x00",
        r"tileset\.json|\.3tz",
        ("geometricError",),
    ),
    _Other(
        "it is USD, which cannot be read. Convert it to PLY with the transcode script of NVIDIA's 3DGRUT.",
        rb"#usda |PXR-USDC",
        r"\.usd[acz]?|\.nurec",
    ),
    _Other(
        "it is XGRIDS LCC, which cannot be read. Convert it to PLY or SOG with PlayCanvas's splat-transform.",
        rb'(?s)\s*\{.*"totalLevels?"',
        r"\.lcc2?",
        ("totalLevel", "totalLevels"),
    ),
    _Other(
        "it is a LAS or E57 point cloud, with no sizes or rotations of splats. Export the splats as PLY.",
        rb"LASF|ASTM-E57",
        r"\.la[sz]|\.e57",
    ),
]


def refuse_by_signature(head: bytes) -> None:
    _refuse(other for other in _OTHERS if re.match(other.signature, head))


def refuse_by_names(names: Iterable[str]) -> None:
    _refuse(other for name in names for other in _OTHERS if re.search(f"({other.names})$", name.lower()))


def refuse_by_keys(document: Json) -> None:
    _refuse(other for other in _OTHERS if document.keys() & other.json_keys)


def _refuse(found: Iterable[_Other]) -> None:
    """Raise SplatFileError for the first of these, if there is one."""
    for other in found:
        raise SplatFileError(other.message)
