"""Niantic's SPZ, versions 1 to 4: one array of bytes for each property."""

import struct
from dataclasses import replace

import numpy as np

from ..edit.transform import transform
from ..splats import Axis, Splats
from .blocks import assemble
from .packing import BYTE_VALUES, ROOT_HALF, Array, Bytes, bit_fields, from_smallest_three
from .spz_streams import ANTIALIASED, Header, unpack

_COLOUR_GAIN = 0.15  # stored colour = 0.5 + this * DC, which leaves room outside 0 to 1
_FRAME_RECORD = 0xADBE0003
# The directions of +X, +Y and +Z, by the record's value. The reference library, which alone writes the record,
# gives 9 and 10 the data that its names promise for 15 and 16, and the other way round; this follows the data.
_FRAMES = "RUB LDB RDB LUB RUB LDF RDF LUF RUF LBU RBU LFU RFU LBD RBD LFD RFD"
_RIGHT_HANDED = "RUB", "RDF", "LUF", "LDB", "RFU", "RBD", "LBU", "LFD"
_UP: dict[str, Axis] = {"UB": "+Y", "UF": "+Y", "DB": "-Y", "DF": "-Y", "FU": "+Z", "BU": "+Z", "FD": "-Z", "BD": "-Z"}
_SCALES = np.exp(BYTE_VALUES / 16 - 10)
_DCS = (BYTE_VALUES / 255 - 0.5) / _COLOUR_GAIN
_COMPONENTS = np.outer([ROOT_HALF, -ROOT_HALF], np.arange(512) / 511).astype(np.float32).ravel()  # sign, magnitude


def decode(data: memoryview) -> Splats:
    header, (positions, alphas, colours, scales, rotations, rest), records = unpack(data)

    def decode_block(rows: slice, block: Splats) -> None:
        block.positions[:] = _positions(positions[rows], header)
        block.opacities[:] = alphas[rows, 0] / np.float32(255)
        block.sh[:, 0] = _DCS.take(colours[rows])
        block.scales[:] = _SCALES.take(scales[rows])
        xyzw = _rotations(rotations[rows])
        block.rotations[:, 0], block.rotations[:, 1:] = xyzw[:, 3], xyzw[:, :3]
        signed = (rest[rows] ^ 128).view(np.int8).astype(np.float32)
        signed *= 1 / 128
        block.sh.reshape(len(block), -1)[:, 3:] = signed

    splats = assemble(len(alphas), header.degree, decode_block)
    frame = _frame(records)
    if frame not in _RIGHT_HANDED:
        splats = transform(splats, np.diag([-1, 1, 1, 1]))  # no turn can stand a mirror image right
    return replace(splats, up=_UP[frame[1:]], antialiased=bool(header.flags & ANTIALIASED))


def _positions(stored: Bytes, header: Header) -> Array:
    if header.version == 1:
        return stored.view("<f2")
    # Each 24-bit number is read as the top of a 32-bit one, whose low byte is its neighbour's and is shifted away.
    padded = np.concatenate([np.zeros(1, np.uint8), stored.ravel()])
    words: Array = np.ndarray((len(stored), 3), "<i4", padded, strides=(9, 3))
    return (words >> 8).astype(np.float32) * np.float32(0.5**header.fraction_bits)


def _rotations(stored: Bytes) -> Array:
    if stored.shape[1] == 3:
        return from_smallest_three(np.full(len(stored), 3), stored.T / np.float32(127.5) - 1)
    fields = bit_fields(stored.view("<u4")[:, 0], (2, 10, 10, 10))
    return from_smallest_three(fields[0], _COMPONENTS.take(fields[1:]))


def _frame(records: memoryview) -> str:
    frames = _FRAMES.split()
    while len(records) >= 12:
        kind, length, value = struct.unpack_from("<3I", records)
        if kind == _FRAME_RECORD and value < len(frames):
            return frames[int(value)]
        records = records[8 + length :]
    return frames[0]
