"""See a sharp frame from moments near its own, by moving blocks of its pixels as their depths say."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..camera import Camera
from ..maths.neighbourhoods import pick_within
from ..maths.vectors import dot, scaled
from ..runtime.jit import Array, inline, kernel
from ..runtime.simd import LANES, load, store
from ..runtime.threads import in_chunks
from ..splats import Doubles, Floats
from .projections.planar import pixel_matrix

BLOCK = 4  # pixels
_FARTHEST_REACH = 16  # blocks
_LOOKS = 3  # at the depths, for what a warp brings to a block
_CLOSE = 1.0  # pixels, by which that may miss it

Pixel = tuple[float, float]


def warp_between(start: Camera, end: Camera, motion: Doubles) -> Doubles:
    """Return the matrix that `moved` takes, from one camera to another, while `motion` moves the world."""
    warp = pixel_matrix(end) @ motion @ np.linalg.inv(pixel_matrix(start))
    warp[2] = (0, 0, 0, 1) if end.orthographic else warp[2]
    return np.asarray(warp)


@inline
def moved(warp: Array, x: float, y: float, depth: float, orthographic: bool) -> tuple[float, float]:
    """Return where a warp takes the point at a pixel position and a depth."""
    place = (x, y, depth) if orthographic else scaled((x, y, 1.0), depth)
    scale = 1 / max(dot(warp[2], place) + warp[2, 3], 1e-20)
    return (dot(warp[0], place) + warp[0, 3]) * scale, (dot(warp[1], place) + warp[1, 3]) * scale


class Warps(NamedTuple):
    """Some warps of a frame, with the depths of its blocks."""

    matrices: Doubles
    orthographic: bool
    depths: Floats  # the least in each
    nearest: Floats  # the least from which any warp may bring something to it
    uncovered: float  # the share of the picture that a wide warp uncovers, and so must guess

    @staticmethod
    def of(matrices: Doubles, orthographic: bool, depth: Floats) -> "Warps":
        """Return these warps of a frame that has this `Frame.depth`. The last two must be the widest."""
        depths = np.ascontiguousarray(_least_in_rows(np.ascontiguousarray(_least_in_rows(depth).T)).T)
        shifts = np.full((2, *depths.shape, 2), np.nan, np.float32)
        for shift, matrix in zip(shifts, matrices[-2:], strict=True):
            _find_shifts(matrix, orthographic, depths, shift)
        tears = sum(np.nansum(abs(np.diff(shifts[..., axis], axis=2 - axis))) for axis in (0, 1))
        uncovered = tears / (2 * len(shifts) * BLOCK * max(np.isfinite(depths).sum(), 1))
        reach = min(math.ceil(np.nanmax(abs(shifts), initial=0) / BLOCK), _FARTHEST_REACH)
        return Warps(matrices, orthographic, depths, pick_within(depths, np.minimum, reach), float(uncovered))

    def mean(self, image: Floats, threads: int | None) -> Floats:
        """Return the mean of an (H, W, C) image under them."""
        mean = np.zeros(image.shape, np.float32)
        rows, mean_rows = image.reshape(len(image), -1), mean.reshape(len(image), -1)
        in_chunks(partial(_add_warps, self, rows, mean_rows, image.shape[2]), len(self.depths), 8, threads)
        return mean


def _least_in_rows(values: Floats) -> Floats:
    """Return the least of each BLOCK rows."""
    least = values[::BLOCK].copy()
    for rows in (values[first::BLOCK] for first in range(1, BLOCK)):
        np.minimum(least[: len(rows)], rows, out=least[: len(rows)])
    return least


@kernel
def _find_shifts(warp: Array, orthographic: bool, depths: Array, shifts: Array) -> None:
    for row in range(len(depths)):
        for column, depth in enumerate(depths[row]):
            if depth < math.inf:
                shifts[row, column, 0], shifts[row, column, 1] = _shift(warp, orthographic, row, column, depth)


@inline
def _shift(warp: Array, orthographic: bool, row: int, column: int, depth: float) -> Pixel:
    """Return how far a warp moves the middle of a block, if it is at this depth."""
    x, y = BLOCK * (column + 0.5), BLOCK * (row + 0.5)
    to_x, to_y = moved(warp, x, y, np.float64(depth), orthographic)
    return to_x - x, to_y - y


@kernel
def _add_warps(warps: Warps, image: Array, mean: Array, channels: int, start: int, stop: int) -> None:
    """Fill some rows of blocks. The images have each row's channels end to end."""
    weight = np.float32(1 / len(warps.matrices))
    for row in range(start, stop):
        for column, nearest in enumerate(warps.nearest[row]):
            x, y = BLOCK * column, BLOCK * row
            is_smooth = _is_smooth(warps, row, column)
            for number in range(len(warps.matrices) if nearest < math.inf else 0):
                across, down = _shift(warps.matrices[number], warps.orthographic, row, column, nearest)
                if not is_smooth:
                    across, down = _arriving(warps, warps.matrices[number], row, column, (across, down))
                _add_block(image, (_rounded(x - across), _rounded(y - down)), mean, (x, y), channels, weight)


@inline
def _is_smooth(warps: Warps, row: int, column: int) -> bool:
    """Say whether a block moves as the nearest thing round it does, even under the widest warp."""
    widest, depth = warps.matrices[-1], warps.depths[row, column]
    if depth == math.inf:
        return False
    own = _shift(widest, warps.orthographic, row, column, depth)
    return _are_close(own, _shift(widest, warps.orthographic, row, column, warps.nearest[row, column]), _CLOSE / 4)


@inline
def _are_close(a: Pixel, b: Pixel, apart: float) -> bool:
    return abs(a[0] - b[0]) + abs(a[1] - b[1]) < apart


@inline
def _arriving(warps: Warps, warp: Array, row: int, column: int, first: Pixel) -> Pixel:
    """Return the shift of what a warp brings to a block, given that of the nearest thing round it.

    It looks from the nearest depth backwards. Where the warp uncovers what the frame lacks, the block moves as the
    nearest does, which spreads a blurred outline over what is behind it and keeps a sharp one sharp.
    """
    depths, orthographic, shift = warps.depths, warps.orthographic, first
    for _ in range(_LOOKS):
        y = min(max(_rounded(row - shift[1] / BLOCK), 0), depths.shape[0] - 1)
        depth = depths[y, min(max(_rounded(column - shift[0] / BLOCK), 0), depths.shape[1] - 1)]
        depth = depth if depth < math.inf else depths[row, column]
        if depth == math.inf:
            break
        last, shift = shift, _shift(warp, orthographic, row, column, depth)
        if _are_close(shift, last, _CLOSE):
            return shift
    return first


@inline
def _rounded(position: float) -> int:
    return math.floor(min(max(position, -1e6), 1e6) + 0.5)


@inline
def _add_block(
    image: Array, source: tuple[int, int], mean: Array, target: tuple[int, int], channels: int, weight: np.float32
) -> None:
    """Add one block to another. Past its edges, an image goes on as it ends."""
    width = image.shape[1] // channels
    is_whole = BLOCK * channels % LANES == 0 and source[0] >= 0 and max(source[0], target[0]) + BLOCK <= width
    for y in range(min(BLOCK, len(image) - target[1])):
        found, sums = image[min(max(source[1] + y, 0), len(image) - 1)], mean[target[1] + y, target[0] * channels :]
        if is_whole:
            for at in range(0, BLOCK * channels, LANES):
                store(sums, at, load(sums, at) + load(found, source[0] * channels + at) * weight)
        else:
            for x in range(min(BLOCK, width - target[0])):
                first = min(max(source[0] + x, 0), width - 1) * channels
                for channel in range(channels):
                    sums[x * channels + channel] += weight * found[first + channel]
