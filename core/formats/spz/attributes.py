"""Decode and encode the splats of SPZ, versions 1 to 4: one array of bytes for each property."""

import math
import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...maths.transforms import transform
from ...splats import Array, Axis, Bytes, Splats, typical_size
from ..common.bit_packing import ROOT_HALF, from_smallest_three, join_bits, split_bits, to_smallest_three
from ..common.blocks import Stored, decode_lazily, map_blocks, set_columns, set_rows
from ..common.encodings import BYTE_VALUES, log_scales
from ..common.errors import damaged
from ..common.files import Buffer, ScanFile
from ..common.losses import Losses
from .container import ANTIALIASED, HAS_TREE, MAGIC, Header, pack, unpack

_COLOUR_GAIN = 0.15  # stored colour = 0.5 + this * DC, which leaves room outside 0 to 1
_ROTATION_BITS = 2, 10, 10, 10
_SYSTEM_RECORD = 0xADBE0003
# The directions of +X, +Y and +Z, by the record's value. The reference library, which alone writes the record,
# gives 9 and 10 the data that its names promise for 15 and 16, and the other way round; this follows the data.
_SYSTEMS = "RUB LDB RDB LUB RUB LDF RDF LUF RUF LBU RBU LFU RFU LBD RBD LFD RFD"
_RIGHT_HANDED = "RUB", "RDF", "LUF", "LDB", "RFU", "RBD", "LBU", "LFD"
_UP: dict[str, Axis] = {"UB": "+Y", "UF": "+Y", "DB": "-Y", "DF": "-Y", "FU": "+Z", "BU": "+Z", "FD": "-Z", "BD": "-Z"}
_SCALES = np.exp(BYTE_VALUES / 16 - 10)
_COMPONENTS = np.outer([ROOT_HALF, -ROOT_HALF], np.arange(512) / 511).astype(np.float32).ravel()  # sign, magnitude


def open_file(file: ScanFile) -> Stored:
    """Check an SPZ file, and return its splats undecoded."""
    return decode(file.data)


def decode(data: memoryview) -> Stored:
    """Return the splats of SPZ bytes, which a glTF may hold too."""
    header, arrays, records = unpack(data)
    stated = _coordinate_system(memoryview(records))
    system = stated or "RUB"

    def decode_block(rows: slice, block: Splats) -> None:
        positions, alphas, colours, scales, rotations, *rest = arrays(rows)
        _set_positions(block, positions, header)
        np.divide(alphas[:, 0], np.float32(255), out=block.opacities)
        _SCALES.take(scales, out=block.scales, mode="wrap")
        _set_rotations(block, rotations)
        if header.degree:
            np.multiply((rest[0] ^ 128).view(np.int8), np.float32(1 / 128), out=block.sh.reshape(len(block), -1)[:, 3:])
        set_rows(block.sh[:, 0], (colours - np.float32(127.5)) / (255 * _COLOUR_GAIN))

    always_valid = header.version > 1  # the first stores floats
    stored = decode_lazily(header.splats, header.degree, decode_block, always_valid)
    if header.flags & HAS_TREE:
        # The nodes that have children are coarse stand-ins for them.
        nodes = stored.whole()
        *_, child_counts, _ = arrays(slice(0, header.splats))
        if nodes.dropped:
            raise damaged("its tree holds positions that are not finite")
        stored = Stored.of(nodes[child_counts.view("<u2")[:, 0] == 0])
    if system not in _RIGHT_HANDED:
        stored = stored.then(partial(transform, matrix=np.diag([-1, 1, 1, 1])))  # no turn stands a mirror image right
    antialiased = bool(header.flags & ANTIALIASED)
    return stored.then(partial(replace, up=_UP[system[1:]], up_stated=bool(stated), antialiased=antialiased))


def _set_positions(block: Splats, stored: Bytes, header: Header) -> None:
    """Decode positions: half floats in version 1, and 24-bit fixed point after it."""
    if header.version == 1:
        block.positions[:] = stored.view("<f2")
        return
    # Each 24-bit number is read as the top of a 32-bit one, whose low byte is its neighbour's and is shifted away.
    padded = np.concatenate([np.zeros(1, np.uint8), stored.ravel()])
    words: Array = np.ndarray((len(stored), 3), "<i4", padded, strides=(9, 3))
    np.multiply(words.copy() >> 8, 0.5**header.fraction_bits, out=block.positions, dtype=np.float32)


def _set_rotations(block: Splats, stored: Bytes) -> None:
    """Decode rotations: x, y and z in a byte each up to version 2, and the smallest three after it."""
    if stored.shape[1] == 3:
        x, y, z, w = from_smallest_three(np.full(len(stored), 3), (BYTE_VALUES / 127.5 - 1).take(stored.T))
    else:
        fields = split_bits(stored.view("<u4")[:, 0], _ROTATION_BITS)
        x, y, z, w = from_smallest_three(fields[0], _COMPONENTS.take(fields[1:], mode="wrap"))
    set_columns(block.rotations, (w, x, y, z))


def _coordinate_system(records: memoryview) -> str | None:
    """Return the coordinate system that the extension records give, if any."""
    systems = _SYSTEMS.split()
    while len(records) >= 12:
        kind, length, value = struct.unpack_from("<3I", records)
        if kind == _SYSTEM_RECORD and value < len(systems):
            return systems[int(value)]
        records = records[8 + length :]
    return None


def encode(splats: Splats, losses: Losses, version: int = 3) -> Iterator[Buffer]:
    """Yield the bytes of an SPZ. The splats must be in RUB, as a record of any other system makes three.js fail."""
    bits = _fraction_bits(splats, losses)
    header = Header(MAGIC, version, len(splats), splats.degree, bits, ANTIALIASED if splats.antialiased else 0, 0)
    arrays = [np.empty((len(splats), width), np.uint8) for width in header.widths]

    def encode_block(rows: slice) -> None:
        block = splats[rows]
        positions, alphas, colours, scales, rotations, *rest = (array[rows] for array in arrays)
        fixed = np.rint(block.positions * np.float32(2**bits)).astype("<i4", order="C").view(np.uint8).ravel()
        for byte in range(3):
            positions.ravel()[byte::3] = fixed[byte::4]
        alphas[:, 0] = losses.to_bytes(block.opacities * 255, "opacity")
        colours[:] = losses.to_bytes(block.sh[:, 0].copy() * (255 * _COLOUR_GAIN) + 127.5, "colour")
        scales[:] = losses.to_bytes((log_scales(block.scales) + 10) * 16, "size")
        largest, three = to_smallest_three(block.rotations.take([1, 2, 3, 0], axis=1))
        fields = [largest, *(np.rint(np.abs(three) * 511) + np.float32(512) * (three < 0))]
        rotations.view("<u4")[:, 0] = join_bits(fields, _ROTATION_BITS)
        if rest:
            rest[0][:] = _coarse_harmonics(block, losses)

    map_blocks(encode_block, len(splats))
    return pack(header, arrays)


def _coarse_harmonics(block: Splats, losses: Losses) -> Array:
    """Round harmonics to bytes that compress well: 5 bits in the first band and 4 above, as in the reference writer."""
    harmonics = losses.clip(block.sh.reshape(len(block), -1)[:, 3:].copy(), -1, 1, "view-dependent colour")
    harmonics *= 128
    harmonics += 128
    levels = harmonics.astype(np.int16)
    steps = np.tile(np.where(np.arange(levels.shape[1]) < 9, 8, 16).astype(np.int16), (len(block), 1))
    return np.asarray(np.minimum((levels + (steps >> 1)) & -steps, 255))


def _fraction_bits(splats: Splats, losses: Losses) -> int:
    """Choose the fractional bits of the 24 in a position: 12, unless the splats are too small or the scan too large."""
    reach = max(float(splats.positions.max()), -float(splats.positions.min()), 1e-6)
    most = math.floor(math.log2((2**23 - 1) / reach))
    if most < 0:
        raise ValueError(f"SPZ cannot hold a position of {reach:,.0f}. Move the scan to the origin, or write PLY")
    wanted = math.ceil(-math.log2(typical_size(splats) or 1)) + 1
    bits = min(max(12, wanted), most, 24)
    losses.check_position_step(0.5**bits, splats)
    return bits
