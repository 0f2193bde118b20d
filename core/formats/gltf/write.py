"""Write a GLB that has one node of KHR_gaussian_splatting."""

from collections.abc import Iterator

import numpy as np

from ...coordinates import Georeference
from ...splats import Array, Splats
from ..common.files import Buffer, Json, compact_json
from ..common.losses import Losses
from .container import FLOAT, GLB_CHUNK, GLB_HEADER, WIDTHS
from .nodes import EXTENSION
from .read import harmonic_names

_TYPES = {width: name for name, width in WIDTHS.items()}
_POINTS, _VERTEX_BUFFER = 0, 34962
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
    size = sum(4 * values.size for values in attributes.values())
    if size > _MAX_BYTES:
        raise ValueError("a GLB holds at most 4 GiB, and this scan needs more. Lower the degree, or write SPZ or PLY")
    text = compact_json(_document(attributes, splats.georeference))
    text += b" " * (-len(text) % 4)
    yield GLB_HEADER.pack(b"glTF", 2, GLB_HEADER.size + 2 * GLB_CHUNK.size + len(text) + size)
    yield GLB_CHUNK.pack(len(text), b"JSON") + text + GLB_CHUNK.pack(size, b"BIN\0")
    for values in attributes.values():
        yield np.ascontiguousarray(values, "<f4").data


def _document(attributes: dict[str, Array], georeference: Georeference) -> Json:
    """Describe one mesh whose attributes lie end to end in the binary chunk. The positions come first."""
    views: list[Json] = []
    accessors: list[Json] = []
    size = 0
    for index, values in enumerate(attributes.values()):
        count, width = values.shape
        views.append({"buffer": 0, "byteOffset": size, "byteLength": 4 * values.size, "target": _VERTEX_BUFFER})
        accessors.append({"bufferView": index, "componentType": FLOAT, "count": count, "type": _TYPES[width]})
        size += 4 * values.size
    axes = attributes["POSITION"].T
    accessors[0] |= {"min": [float(axis.min()) for axis in axes], "max": [float(axis.max()) for axis in axes]}
    primitive = {
        "mode": _POINTS,
        "attributes": {name: index for index, name in enumerate(attributes)},
        "extensions": {EXTENSION: {"kernel": "ellipse", "colorSpace": "srgb_rec709_display"}},
    }
    offset, crs = georeference
    return {
        "asset": {"version": "2.0", "generator": "Splat LOD", **({"extras": {"crs": crs}} if crs else {})},
        "extensionsUsed": [EXTENSION],
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, **({"translation": offset} if any(offset) else {})}],
        "meshes": [{"primitives": [primitive]}],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": size}],
    }
