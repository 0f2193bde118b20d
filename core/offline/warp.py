"""See a sharp frame from moments near its own, by moving its pixels as their depths say.

A block of pixels moves whole, as the nearest thing round it does, so that an outline spreads over what is behind it.
"""

import math
from functools import partial

import numpy as np

from ..camera import Camera
from ..maths.vectors import dot, scaled
from ..runtime.jit import Array, inline, kernel
from ..runtime.simd import LANES, load, store
from ..runtime.threads import in_chunks
from ..splats import Doubles, Floats

BLOCK = 4  # pixels


def warp_between(start: Camera, end: Camera, motion: Doubles) -> Doubles:
    """Return the matrix that `moved` takes, from one camera to another, while `motion` moves the world."""
    warp = _to_pixels(end) @ motion @ np.linalg.inv(_to_pixels(start))
    warp[2] = (0, 0, 0, 1) if end.orthographic else warp[2]
    return np.asarray(warp)


def _to_pixels(camera: Camera) -> Doubles:
    """Return the matrix from the world to (x, y, depth, 1), where in perspective x and y are times the depth."""
    lens = np.diag([*camera.focal, 1.0, 1.0])
    lens[:2, 3 if camera.orthographic else 2] = camera.centre
    return np.asarray(lens @ camera.view)


@inline
def moved(warp: Array, x: float, y: float, depth: float, orthographic: bool) -> tuple[float, float]:
    """Return where a warp takes the point at a pixel position and a depth."""
    place = (x, y, depth) if orthographic else scaled((x, y, 1.0), depth)
    scale = 1 / max(dot(warp[2], place) + warp[2, 3], 1e-20)
    return (dot(warp[0], place) + warp[0, 3]) * scale, (dot(warp[1], place) + warp[1, 3]) * scale


def nearest_depths(depth: Floats, reach: float) -> Floats:
    """Return for each block the least depth within about so many pixels."""
    for _ in range(2):
        blocks = depth[::BLOCK].copy()
        for rows in (depth[first::BLOCK] for first in range(1, BLOCK)):
            np.minimum(blocks[: len(rows)], rows, out=blocks[: len(rows)])
        for _ in range(math.ceil(reach / BLOCK)):
            np.minimum(blocks[1:], blocks[:-1], out=blocks[1:])
            np.minimum(blocks[:-1], blocks[1:], out=blocks[:-1])
        depth = np.ascontiguousarray(blocks.T)
    return depth


def mean_of_warps(image: Floats, depths: Floats, warps: Doubles, orthographic: bool, threads: int | None) -> Floats:
    """Return the mean of an (H, W, C) image under several warps, given its `nearest_depths`."""
    mean = np.zeros(image.shape, np.float32)
    rows, mean_rows = image.reshape(len(image), -1), mean.reshape(len(image), -1)
    in_chunks(
        partial(_add_warps, rows, mean_rows, image.shape[2], depths, warps, orthographic),
        len(depths),
        8,
        threads,
    )
    return mean


@kernel
def _add_warps(
    image: Array,
    mean: Array,
    channels: int,
    depths: Array,
    warps: Array,
    orthographic: bool,
    start: int,
    stop: int,
) -> None:
    """Fill some rows of blocks. The images have each row's channels end to end."""
    for row in range(start, stop):
        for column, depth in enumerate(depths[row]):
            x, y = BLOCK * column, BLOCK * row
            for number in range(len(warps) if depth < math.inf else 0):
                to_x, to_y = moved(warps[number], x + BLOCK / 2, y + BLOCK / 2, np.float64(depth), orthographic)
                source = _rounded(2 * x + BLOCK / 2 - to_x), _rounded(2 * y + BLOCK / 2 - to_y)
                _add_block(image, source, mean, (x, y), channels, np.float32(1 / len(warps)))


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
                for channel in range(channels):
                    sums[x * channels + channel] += (
                        weight * found[min(max(source[0] + x, 0), width - 1) * channels + channel]
                    )
