"""PlayCanvas's compressed PLY: four words a splat, as fractions of the ranges of its chunk."""

from collections.abc import Iterator

import numpy as np

from ...maths.morton import morton_order
from ...splats import Array, Splats
from ..common.bit_packing import ROOT_HALF, from_smallest_three, join_bits, split_bits, to_smallest_three
from ..common.blocks import Stored, decode_lazily, map_blocks, set_columns
from ..common.encodings import DEGREE_OF_REST, colours_of, copy_rest_by_channel, dc_of, lerp, log_scales, rest_count
from ..common.errors import damaged
from ..common.files import Buffer
from ..common.losses import Losses
from .container import Columns, Element, Ply, header, numbered_rest, rest_names

CHUNK = 256  # splats

_WORDS = ["packed_position", "packed_rotation", "packed_scale", "packed_color"]
_RANGES = [  # lowest then highest, of positions, log scales and colours
    f"{end}_{name}"
    for names in (("x", "y", "z"), ("scale_x", "scale_y", "scale_z"), ("r", "g", "b"))
    for end in ("min", "max")
    for name in names
]
_VECTOR_BITS, _ROTATION_BITS, _COLOUR_BITS = (11, 10, 11), (2, 10, 10, 10), (8, 8, 8, 8)
# Zero lies between two bytes, which stand for -1/64 and 1/64. Of all the choices for the harmonics of each degree,
# these change a colour least in its worst direction.
_ZERO_SIGNS = "", "+++", "+-+-+---", "++++-+-++---++-"


def decode(ply: Ply) -> Stored:
    """Check a compressed PLY, and return its splats undecoded."""
    if any(ply.elements["vertex"].columns.get(name) != np.uint32 for name in _WORDS):
        raise damaged("it lacks the four packed columns of a compressed PLY")
    words, ranges = ply.table("vertex"), _ranges(ply)
    names = rest_names(ply.elements.get("sh", Element(0)))
    rest = ply.table("sh") if names else words
    if len(ranges) * CHUNK < len(words) or len(rest) != len(words):
        raise damaged(f"its chunks or harmonics do not match its {len(words):,} splats")

    def decode_block(rows: slice, block: Splats) -> None:
        position, rotation, scale, colour = (words[name][rows].copy() for name in _WORDS)
        limits = _for_each_splat(ranges[rows.start // CHUNK :].T, len(block))
        min_xyz, max_xyz, min_scale, max_scale, min_rgb, max_rgb = limits.reshape(6, 3, -1)
        set_columns(block.positions, lerp(min_xyz, max_xyz, _fractions(position, _VECTOR_BITS)))
        set_columns(block.scales, np.exp(lerp(min_scale, max_scale, _fractions(scale, _VECTOR_BITS))))
        three = lerp(-ROOT_HALF, ROOT_HALF, _fractions(rotation, _ROTATION_BITS)[1:])
        set_columns(block.rotations, from_smallest_three(rotation >> 30, three))
        rgba = _fractions(colour, _COLOUR_BITS)
        set_columns(block.sh[:, 0], dc_of(lerp(min_rgb, max_rgb, rgba[:3])))
        block.opacities[:] = rgba[3]
        if names:
            harmonics = Columns(rest[rows]).pick(names)
            harmonics -= 127.5  # writers round down, so a byte stands for the middle of its step
            np.multiply(harmonics, 1 / 32, out=block.sh.reshape(len(block), -1)[:, 3:])

    return decode_lazily(len(words), DEGREE_OF_REST[len(names) // 3], decode_block)


def _ranges(ply: Ply) -> Array:
    """Return each chunk's ranges (chunks, 18), in the order of _RANGES."""
    present = ply.elements.get("chunk", Element(0)).columns.keys()
    names = _RANGES if present >= set(_RANGES) else _RANGES[:12]  # older files have colours from 0 to 1
    if not present >= set(names):
        raise damaged("it lacks the chunk ranges of a compressed PLY")
    table = ply.table("chunk")
    ranges = np.zeros((len(table), len(_RANGES)), np.float32)
    ranges[:, -3:] = 1
    ranges[:, : len(names)] = Columns(table).pick(names)
    return ranges


def _for_each_splat(by_chunk: Array, count: int) -> Array:
    """Repeat values (K, chunks) for each of the first `count` splats."""
    return by_chunk[:, : -(-count // CHUNK)].repeat(CHUNK, axis=1)[:, :count]


def _steps(widths: tuple[int, ...]) -> Array:
    """Return the greatest value (fields, 1) of bit fields of these widths."""
    return np.array([[2**width - 1] for width in widths], np.float32)


def _fractions(words: Array, widths: tuple[int, ...]) -> Array:
    """Unpack words (N,) into fractions (fields, N) from 0 to 1."""
    return np.asarray(split_bits(words, widths).astype(np.float32) / _steps(widths))


def encode(splats: Splats, losses: Losses) -> Iterator[Buffer]:
    """Yield the bytes of a compressed PLY, with the splats in Morton order."""
    order = morton_order(splats.positions)
    while splats.degree and not splats.sh[:, splats.degree**2 :].any():
        splats = splats.limited_to(splats.degree - 1)  # no byte stands for exactly zero
    tables = zip(*map_blocks(lambda rows: _encode_block(splats[order[rows]], losses), len(splats)), strict=True)
    elements = {
        "chunk": (-(-len(splats) // CHUNK), dict.fromkeys(_RANGES, "float")),
        "vertex": (len(splats), dict.fromkeys(_WORDS, "uint")),
    }
    if splats.degree:
        elements["sh"] = len(splats), dict.fromkeys(numbered_rest(3 * rest_count(splats.degree)), "uchar")
    yield header(elements, splats)
    yield from (part.data for table in tables for part in table if part.size)


def _encode_block(block: Splats, losses: Losses) -> tuple[Array, Array, Array]:
    """Return a block's rows of the three elements: chunk, vertex and sh."""
    position_range, positions = _within_chunks(block.positions)
    scale_range, scales = _within_chunks(losses.clip(log_scales(block.scales), -21, 20, "size"))
    colour_range, colours = _within_chunks(colours_of(block.sh[:, 0]))
    largest, three = to_smallest_three(block.rotations)
    words = [
        _pack(positions, _VECTOR_BITS),
        _pack(np.vstack([largest / 3, (three + 1) / 2]), _ROTATION_BITS),
        _pack(scales, _VECTOR_BITS),
        _pack(np.vstack([colours, losses.clip(block.opacities, 0, 1, "opacity")]), _COLOUR_BITS),
    ]
    rest = np.empty((len(block), 3 * rest_count(block.degree)), np.float32)
    copy_rest_by_channel(block, rest)
    rest = np.clip(losses.clip(rest, -4, 4, "view-dependent colour") * 32 + _zero_bytes(block.degree), 0, 255)
    ranges = np.vstack([position_range, scale_range, colour_range]).T
    return np.ascontiguousarray(ranges, "<f4"), np.column_stack(words).astype("<u4"), rest.astype(np.uint8)


def _zero_bytes(degree: int) -> Array:
    """Return what a harmonic of zero is in each column, before it is rounded down to a byte."""
    return np.array([128.001 if sign == "+" else 127.999 for sign in _ZERO_SIGNS[degree] * 3], np.float32)


def _within_chunks(values: Array) -> tuple[Array, Array]:
    """Return each chunk's lowest and highest values (6, chunks), and where each value lies between them (3, N)."""
    axes = np.array(values.T, np.float64, order="C")
    starts = np.arange(0, len(values), CHUNK)
    limits = np.vstack([np.minimum.reduceat(axes, starts, axis=1), np.maximum.reduceat(axes, starts, axis=1)])
    lowest, highest = np.split(_for_each_splat(limits, len(values)), 2)
    return limits, (axes - lowest) / np.maximum(highest - lowest, 1e-300)


def _pack(fractions: Array, widths: tuple[int, ...]) -> Array:
    """Pack fractions (fields, N) from 0 to 1 into words (N,)."""
    return join_bits(np.rint(fractions * _steps(widths)), widths)
