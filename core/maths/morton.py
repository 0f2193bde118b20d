"""Morton (Z-curve) order, which keeps neighbours together. The compressed formats' size and precision depend on it."""

from functools import cache

import numpy as np

from ..runtime.threads import in_chunks
from ..splats import Array, Floats, sample

_BITS = 16  # an axis
_CHUNK = 32768  # positions, which stay in the processor's cache


def morton_order(positions: Floats) -> Array:
    """Return the indices that sort positions along the curve."""
    sampled = sample(positions, 4096).astype(np.float64)
    centre = np.median(sampled, axis=0)
    radius = 4 * np.median(np.abs(sampled - centre).max(axis=1)) or 1
    codes = np.empty(len(positions), np.uint64)

    def encode(start: int, stop: int) -> None:
        # Space is squeezed beyond the scan's bulk, so that a far outlier does not put all else in one cell.
        with np.errstate(all="ignore"):  # what is not finite may go anywhere
            offsets = (positions[start:stop] - centre) / radius
            cells = ((offsets / (1 + np.abs(offsets)) + 1) * 2 ** (_BITS - 1)).astype(np.intp)
        x, y, z = _spread_cells().take(cells.T, mode="clip")
        codes[start:stop] = x | (y << 1) | (z << 2)

    in_chunks(encode, len(positions), _CHUNK)
    return np.argsort(codes, kind="stable")


@cache
def _spread_cells() -> Array:
    """Return each cell's number, with two zeros before each of its bits."""
    cells = np.arange(2**_BITS, dtype=np.uint64)
    return np.asarray(np.bitwise_or.reduce([((cells >> bit) & 1) << (3 * bit) for bit in range(_BITS)]))
