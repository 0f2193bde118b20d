"""Open a file of any format."""

from collections.abc import Callable
from pathlib import Path

from ..splats import SplatFileError, Splats
from . import ksplat, ply, sog, splat, spz, streamed_sog
from .errors import reading
from .gltf import Gltf
from .gltf_buffers import split_glb
from .gltf_scene import Node
from .recognise import recognise
from .sources import Fetch, Json, contents, in_folder, parse_json

_DECODERS = {"ply": ply.decode, "spz": spz.decode, "splat": splat.decode, "ksplat": ksplat.decode}


class Reader:
    """Keeps each glTF open for as long as it lives, so that one is parsed once however many meshes are read."""

    def __init__(self) -> None:
        self._scenes: dict[Path, Gltf] = {}

    def read(self, path: Path, mesh: int | None) -> Splats:
        return self.choose(path, Gltf.splats if mesh is None else lambda scene: scene.mesh(mesh))

    def choose(self, path: Path, wanted: Callable[[Gltf], Splats]) -> Splats:
        """`wanted` says which splats to give, if the file is a glTF scene."""
        with reading(path):
            opened = self._scenes.get(path) or _open(path)
            splats = wanted(self._scenes.setdefault(path, opened)) if isinstance(opened, Gltf) else opened
            if not len(splats):
                cause = f"none of its {splats.dropped:,} splats is finite" if splats.dropped else "it holds no splats"
                raise SplatFileError(f"{cause}. Export the scan again.")
            return splats


def read_nodes(path: Path) -> list[Node]:
    with reading(path):
        data = contents(path)
        kind = recognise(data, path.suffix.lower())
        if kind == "glb":
            return Gltf(*split_glb(data), in_folder(path.parent)).nodes
        if kind == "json" and _is_gltf(document := parse_json(data)):
            return Gltf(document, None, in_folder(path.parent)).nodes
        return []


def _open(path: Path) -> Splats | Gltf:
    data = contents(path)
    kind = recognise(data, path.suffix.lower())
    return _DECODERS[kind](data) if kind in _DECODERS else _open_document(data, kind, in_folder(path.parent))


def _open_document(data: memoryview, kind: str, fetch: Fetch) -> Splats | Gltf:
    if kind == "glb":
        return Gltf(*split_glb(data), fetch)
    document, fetch = sog.open_index(data, "", fetch)
    if "tree" in document:
        return streamed_sog.decode_level(streamed_sog.parse_index(document), 0, fetch)
    if "means" in document:
        return sog.decode(document, fetch)
    if _is_gltf(document):
        return Gltf(document, None, fetch)
    raise SplatFileError("it is JSON, but neither glTF nor the meta.json or lod-meta.json of a SOG. Open one of those.")


def _is_gltf(document: Json) -> bool:
    return "asset" in document and not document.keys() & {"tree", "means"}
