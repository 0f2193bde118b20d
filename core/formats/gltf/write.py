"""Write a GLB that has one node: of KHR_gaussian_splatting, or of coloured triangles."""

from collections.abc import Iterable, Iterator

import numpy as np

from ...coordinates import Georeference
from ...splats import Array, Splats
from ..common.files import Buffer, Json, compact_json
from ..common.losses import Losses
from .container import FLOAT, GLB_CHUNK, GLB_HEADER, WIDTHS
from .nodes import EXTENSION
from .read import harmonic_names

_TYPES = {width: name for name, width in WIDTHS.items()}
_POINTS, _VERTEX_BUFFER, _INDEX_BUFFER, _INDEX = 0, 34962, 34963, 5125
_UNLIT = "KHR_materials_unlit"
_MAX_BYTES = 2**32 - 2**16  # lengths have 32 bits, and the document needs room too


def encode(splats: Splats, losses: Losses) -> Iterator[Buffer]:
    """Yield the bytes of a GLB."""
    properties = {
        "ROTATION": np.roll(splats.rotations, -1, axis=1),
        "SCALE": splats.scales,
        "OPACITY": losses.clip(splats.opacities, 0, 1, "opacity")[:, None],
        **{name: splats.sh[:, k] for k, name in enumerate(harmonic_names(splats.degree))},
    }
    attributes = {"POSITION": splats.positions} | {f"{EXTENSION}:{name}": values for name, values in properties.items()}
    if sum(4 * values.size for values in attributes.values()) > _MAX_BYTES:
        raise ValueError("a GLB holds at most 4 GiB, and this scan needs more. Lower the degree, or write SPZ or PLY")
    primitive = {"mode": _POINTS, "extensions": {EXTENSION: {"kernel": "ellipse", "colorSpace": "srgb_rec709_display"}}}
    arrays = list(attributes.values())
    yield from _glb(_document(attributes, arrays, primitive, EXTENSION, splats.georeference), arrays)


def encode_mesh(attributes: dict[str, Array], triangles: Array, georeference: Georeference) -> Iterator[Buffer]:
    """Yield the bytes of a GLB of triangles. Their material is unlit, as a scan's colours have their light in them."""
    arrays = [*attributes.values(), triangles.reshape(-1, 1)]
    document = _document(attributes, arrays, {"indices": len(attributes), "material": 0}, _UNLIT, georeference)
    matt = {"metallicFactor": 0, "roughnessFactor": 1}
    document["materials"] = [{"pbrMetallicRoughness": matt, "doubleSided": True, "extensions": {_UNLIT: {}}}]
    yield from _glb(document, arrays)


def _glb(document: Json, arrays: list[Array]) -> Iterator[Buffer]:
    text, size = compact_json(document), document["buffers"][0]["byteLength"]
    text += b" " * (-len(text) % 4)
    yield GLB_HEADER.pack(b"glTF", 2, GLB_HEADER.size + 2 * GLB_CHUNK.size + len(text) + size)
    yield GLB_CHUNK.pack(len(text), b"JSON") + text + GLB_CHUNK.pack(size, b"BIN\0")
    for values, accessor in zip(arrays, document["accessors"], strict=True):
        yield np.ascontiguousarray(values, "<f4" if accessor["componentType"] == FLOAT else "<u4").data


def _document(
    attributes: Iterable[str], arrays: list[Array], primitive: Json, extension: str, georeference: Georeference
) -> Json:
    """Describe one mesh whose arrays lie end to end in the binary chunk: positions, other attributes, any indices."""
    numbers = {name: index for index, name in enumerate(attributes)}
    views: list[Json] = []
    accessors: list[Json] = []
    size = 0
    for index, values in enumerate(arrays):
        count, width = values.shape
        target, kind = (_VERTEX_BUFFER, FLOAT) if index < len(numbers) else (_INDEX_BUFFER, _INDEX)
        views.append({"buffer": 0, "byteOffset": size, "byteLength": 4 * values.size, "target": target})
        accessors.append({"bufferView": index, "componentType": kind, "count": count, "type": _TYPES[width]})
        size += 4 * values.size
    axes = arrays[0].T
    accessors[0] |= {"min": [float(axis.min()) for axis in axes], "max": [float(axis.max()) for axis in axes]}
    offset, crs = georeference
    return {
        "asset": {"version": "2.0", "generator": "Splat LOD", **({"extras": {"crs": crs}} if crs else {})},
        "extensionsUsed": [extension],
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, **({"translation": offset} if any(offset) else {})}],
        "meshes": [{"primitives": [{**primitive, "attributes": numbers}]}],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": size}],
    }
