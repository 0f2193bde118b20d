"""PlayCanvas's compressed PLY: four words a splat, as fractions of the ranges of its chunk."""

import numpy as np

from ..splats import Splats
from .blocks import assemble
from .errors import damaged
from .packing import (
    BYTE_VALUES,
    DEGREE_OF_REST,
    ROOT_HALF,
    Array,
    bit_fields,
    dc_of,
    from_smallest_three,
    lerp,
    set_rest_by_channel,
)
from .ply_tables import Element, Ply, columns, rest_names

CHUNK = 256  # splats

_WORDS = ["packed_position", "packed_rotation", "packed_scale", "packed_color"]
_RANGES = [  # lowest then highest, of positions, log scales and colours
    f"{end}_{name}"
    for names in (("x", "y", "z"), ("scale_x", "scale_y", "scale_z"), ("r", "g", "b"))
    for end in ("min", "max")
    for name in names
]
_VECTOR_BITS, _ROTATION_BITS, _COLOUR_BITS = (11, 10, 11), (2, 10, 10, 10), (8, 8, 8, 8)
_REST_VALUES = np.array([-4, *((BYTE_VALUES[1:-1] + 0.5) / 32 - 4), 4], np.float32)


def decode(ply: Ply) -> Splats:
    if any(ply.elements["vertex"].columns.get(name) != np.uint32 for name in _WORDS):
        raise damaged("it lacks the four packed columns of a compressed PLY")
    ranges, words = _ranges(ply), ply.table("vertex")
    names = rest_names(ply.elements.get("sh", Element(0)))
    rest = ply.table("sh") if names else words
    if len(ranges) * CHUNK < len(words) or len(rest) != len(words):
        raise damaged(f"its chunks or harmonics do not match its {len(words):,} splats")

    def decode_block(rows: slice, block: Splats) -> None:
        position, rotation, scale, colour = (words[name][rows] for name in _WORDS)
        ends = ranges[np.arange(rows.start, rows.stop) // CHUNK].T.reshape(6, 3, -1)
        block.positions[:] = lerp(ends[0], ends[1], _fractions(position, _VECTOR_BITS)).T
        block.scales[:] = np.exp(lerp(ends[2], ends[3], _fractions(scale, _VECTOR_BITS))).T
        three = lerp(-ROOT_HALF, ROOT_HALF, _fractions(rotation, _ROTATION_BITS)[1:])
        block.rotations[:] = from_smallest_three(rotation >> 30, three)
        rgba = _fractions(colour, _COLOUR_BITS)
        block.sh[:, 0] = dc_of(lerp(ends[4], ends[5], rgba[:3])).T
        block.opacities[:] = rgba[3]
        if names:
            set_rest_by_channel(block, _REST_VALUES.take(columns(rest[rows], names).astype(np.uint8)))

    return assemble(len(words), DEGREE_OF_REST[len(names) // 3], decode_block)


def _ranges(ply: Ply) -> Array:
    present = ply.elements.get("chunk", Element(0)).columns.keys()
    names = _RANGES if present >= set(_RANGES) else _RANGES[:12]  # older files have colours from 0 to 1
    if not present >= set(names):
        raise damaged("it lacks the chunk ranges of a compressed PLY")
    table = ply.table("chunk")
    ranges = np.zeros((len(table), len(_RANGES)), np.float32)
    ranges[:, -3:] = 1
    ranges[:, : len(names)] = columns(table, names)
    return ranges


def _steps(widths: tuple[int, ...]) -> Array:
    return np.array([[2**width - 1] for width in widths], np.float32)


def _fractions(words: Array, widths: tuple[int, ...]) -> Array:
    fractions: Array = bit_fields(words, widths).astype(np.float32) / _steps(widths)
    return fractions
