"""Open a file of any format."""

import posixpath
from pathlib import Path

from ..splats import SplatFileError, Splats
from . import ply, sog, splat, spz, streamed_sog
from .errors import reading
from .recognise import recognise
from .sog import Json
from .sources import Fetch, beside, contents, in_archive, in_folder, open_archive, parse_json

_DECODERS = {"ply": ply.decode, "spz": spz.decode, "splat": splat.decode}
_SOG_INDEXES = ("lod-meta.json", "meta.json")


def read(path: Path) -> Splats:
    with reading(path):
        data = contents(path)
        kind = recognise(data, path.suffix.lower())
        if kind == "zip":
            splats = _decode_archive(data)
        elif kind == "json":
            splats = _decode_document(parse_json(data), in_folder(path.parent))
        else:
            splats = _DECODERS[kind](data)
        if not len(splats):
            cause = f"none of its {splats.dropped:,} splats is finite" if splats.dropped else "it holds no splats"
            raise SplatFileError(f"{cause}. Export the scan again.")
        return splats


def _decode_archive(data: memoryview) -> Splats:
    with open_archive(data) as archive:
        names = [name.replace("\\", "/") for name in archive.namelist()]
        indexes = [name for name in names if posixpath.basename(name) in _SOG_INDEXES]
        if not indexes:
            raise SplatFileError("it is a ZIP archive with no SOG in it. Unpack it, and open what is inside.")
        name = min(indexes, key=lambda name: (name.count("/"), name))
        fetch = in_archive(archive)
        return _decode_document(parse_json(fetch(name)), beside(name, fetch))


def _decode_document(document: Json, fetch: Fetch) -> Splats:
    if "tree" in document:
        return streamed_sog.decode_level(streamed_sog.parse_index(document), 0, fetch)
    if "means" in document:
        return sog.decode(document, fetch)
    raise SplatFileError("it is JSON, but neither glTF nor the meta.json or lod-meta.json of a SOG. Open one of those.")
