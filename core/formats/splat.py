"""The .splat format: rows of 32 bytes, with no header."""

import numpy as np

from ..splats import SplatFileError, Splats
from .blocks import assemble
from .errors import cut_short
from .packing import set_rgba

_ROW = np.dtype([("position", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("wxyz", "u1", 4)])


def decode(data: memoryview) -> Splats:
    table = np.frombuffer(data, _ROW, len(data) // _ROW.itemsize)
    # There is no signature, but in other kinds of file about half of what would be scales is negative.
    sample = table["scale"][:4096]
    if np.count_nonzero(sample < 0) > sample.size / 4:
        raise SplatFileError("its bytes are not those of a .splat file. Check what it is, or export the scan again.")
    if len(data) % _ROW.itemsize:
        raise cut_short(f"it ends part of the way through splat {len(table) + 1:,}")

    def decode_block(rows: slice, block: Splats) -> None:
        stored = table[rows]
        block.positions[:] = stored["position"]
        block.scales[:] = stored["scale"]
        block.rotations[:] = stored["wxyz"] - np.float32(128)
        set_rgba(block, stored["rgba"])

    return assemble(len(table), 0, decode_block)
