"""The median depth, the normal and the placement of what each pixel shows.

A pixel's median splat is the one that takes it past half opaque. Blending only notes that splat's number, which costs
about as much as a channel of colour. Its depth at the pixel is worked out afterwards.

Kernels are given None in place of `Surfaces` unless these are wanted, and are then compiled with no trace of this file.
"""

import math
from typing import NamedTuple

import numpy as np

from ...camera import Camera
from ...options import Options
from ...runtime import simd
from ...runtime.jit import Array, Record, inline, step
from ...runtime.simd import LANES, Lanes, load, load_floats, load_spread, store, store_floats, where
from ..work_lists import CHUNK, ROW
from .canvas import LARGEST_TILE, PLANE, STRIPS, TRANSMITTANCE
from .tangent_planes import PLANE_WORDS, TANGENT_PLANE, depth_on_plane
from .workspace import ROWS

MEDIAN = 0.5  # the transmittance at a pixel's surface
NO_PLACEMENT = -1
_REMEMBERED = 1 << 14  # sprites. Their numbers must fit in the 16 bits of a half
_NUMBER = 3  # the plane of a canvas's `surface_planes`, and the word of its paints, after the three of the normal
_WORDS = 5  # of a finished pixel: its depth, its placement and its normal


class Surfaces(NamedTuple):
    """The frame's arrays, of which those that are not wanted are empty, and one thread's room to work in."""

    median_depth: Array
    normals: Array
    placements: Array
    camera: Array  # float32 (4, 3): the matrix that takes normals to the world; then the centre, and 1 in perspective
    sprites: Array = np.empty(0)  # a row of `tangent_planes` for each of the workspace's sprites
    blended: Array = np.empty(0)  # the planes of the sprites that have been blended, by their numbers from 1
    settled: Array = np.empty(0)  # the median depths and placements of numbers that were used again, as on a canvas
    lines: Array = np.empty(0)  # (ROWS, _WORDS, LARGEST_TILE), on their way to the frame

    def with_room(self, room: list[Array]) -> "Surfaces":
        """Return the images as kernels take them, with what `make_room` has given."""
        normals = self.normals.reshape(len(self.normals), 3 * self.normals.shape[1])
        return Surfaces(self.median_depth, normals, self.placements, self.camera, *room)


def make_room(capacity: int) -> list[Array]:
    """Allocate the last four arrays of `Surfaces`, for a workspace of so many sprites."""
    sprites = capacity + 1, TANGENT_PLANE + PLANE_WORDS  # a vector may hang over the last
    shapes = sprites, (_REMEMBERED + 1, PLANE_WORDS), (STRIPS, 2 * PLANE), (ROWS, _WORDS, LARGEST_TILE)
    return [np.zeros(shape, np.float32) for shape in shapes]


def make_surfaces(camera: Camera, options: Options) -> Surfaces | None:
    """Allocate the images that the options ask for, if they ask for any."""
    if not options.wants_surfaces:
        return None
    shape, none = camera.size[::-1], (0, 0)
    to_world = camera.view[:3, :3].T * (*camera.focal, 1)
    return Surfaces(
        np.empty(shape if options.median_depth else none, np.float32),
        np.empty((*(shape if options.normals else none), 3), np.float32),
        np.empty(shape if options.masks else none, np.int32),
        np.array([*to_world / abs(to_world).max(), (*camera.centre, not camera.orthographic)], np.float32),
    )


@step
def clear_surfaces(tile: Record, canvas: Record) -> None:
    tile.numbered = 0
    for strip in range((tile.width + 3) >> 2):
        for plane in range(0, 4 * PLANE, PLANE):
            for at in range(0, 4 * (((tile.height + 3) & ~3) + 4), LANES):
                store_floats(canvas.surface_planes[strip], plane + at, simd.spread(0.0))


@step
def number_sprites(tile: Record, canvas: Record, surfaces: Surfaces, keys: Array) -> None:
    """Give a chunk of sprites their numbers and paints, and remember their planes, as their rows will be used again."""
    if tile.numbered + CHUNK >= _REMEMBERED:
        _settle_numbers(tile, canvas, surfaces)
    sprites, blended, number = surfaces.sprites, surfaces.blended, np.int64(tile.numbered)
    for i, key in enumerate(keys):
        at, paint = (key & ROW) * (TANGENT_PLANE + PLANE_WORDS), canvas.surface_paints[i]
        number += 1
        store(blended, number * PLANE_WORDS, load(sprites, at + TANGENT_PLANE))
        store_floats(paint, 0, load(sprites, at))
        paint[_NUMBER] = number  # among halves these are bare bits, which are only ever copied
    tile.numbered = number


@inline
def blend_surfaces(canvas: Record, number: int, strip: int, at: int, transmittance: Lanes, alpha: Lanes) -> None:
    """Add a sprite's normal to a vector of pixels, and name it in those that were not yet half opaque."""
    planes, paint = canvas.surface_planes[strip], canvas.surface_paints[number]
    # The falloff counts twice. Otherwise the rims of nearer splats would turn a curved surface towards the camera.
    share = alpha * transmittance * alpha
    for axis in range(3):
        store(planes, axis * PLANE + at, load(planes, axis * PLANE + at) + share * load_spread(paint, axis))
    at += _NUMBER * PLANE
    store(planes, at, where(transmittance > MEDIAN, load_spread(paint, _NUMBER), load(planes, at)))


@step
def _settle_numbers(tile: Record, canvas: Record, surfaces: Surfaces) -> None:
    """Turn the numbers that pixels hold into depths and placements, so that the numbers can be used again."""
    for strip in range((tile.width + 3) >> 2):
        for at in range(0, 4 * tile.height, LANES):
            depth, placement = _medians(tile, canvas, surfaces, strip, at)
            store(surfaces.settled[strip], at, depth)
            store(surfaces.settled[strip], PLANE + at, placement)
            store_floats(canvas.surface_planes[strip], _NUMBER * PLANE + at, simd.spread(0.0))
    tile.numbered = 0


@inline
def _medians(tile: Record, canvas: Record, surfaces: Surfaces, strip: int, at: int) -> tuple[Lanes, Lanes]:
    """Return the depths and placements of the sprites that a vector of pixels has named last."""
    rows, lens, numbers = tile.kept, surfaces.camera[3], canvas.surface_planes[strip]
    for lane in range(LANES):
        rows[lane] = numbers[np.uint64(_NUMBER * PLANE + at + lane)]
    x = simd.load_repeated(tile.columns, 4 * strip) + np.float32(tile.x + 0.5 - lens[0])
    y = load(tile.rows, at) + np.float32(tile.y + 0.5 - lens[1])
    depth, placement = depth_on_plane(surfaces.blended, rows, 0, x, y, lens[2] > 0)
    is_new, settled = load(rows, 0) > 0, surfaces.settled[strip]
    return where(is_new, depth, load(settled, at)), where(is_new, placement, load(settled, PLANE + at))


@step
def write_no_surfaces(tile: Record, surfaces: Surfaces) -> None:
    """Give the frame an empty tile."""
    left, right = tile.x, tile.x + tile.width
    for y in range(tile.y, tile.y + tile.height):
        if surfaces.median_depth.size:
            _fill(surfaces.median_depth[y, left:right], math.inf)
        if surfaces.placements.size:
            _fill(surfaces.placements[y, left:right], NO_PLACEMENT)
        if surfaces.normals.size:
            _fill(surfaces.normals[y, 3 * left : 3 * right], 0)


@step
def write_surfaces(tile: Record, canvas: Record, surfaces: Surfaces) -> None:
    """Give the frame the tile's pixels, by way of a few lines that are laid out as the frame is."""
    for top in range(0, tile.height, ROWS):
        for strip in range((tile.width + 3) >> 2):
            _to_lines(surfaces.lines, strip, _pixels(tile, canvas, surfaces, strip, 4 * top))
        _write_lines(tile, surfaces, top)


@inline
def _pixels(tile: Record, canvas: Record, surfaces: Surfaces, strip: int, at: int) -> tuple[Lanes, ...]:
    """Return the median depths of a vector of pixels, their placements, and the three parts of their normals."""
    shows = load_floats(canvas.planes[strip], TRANSMITTANCE + at) <= MEDIAN
    if not simd.lane_bits(shows):
        return _nothing()
    (depth, placement), planes = _medians(tile, canvas, surfaces, strip, at), canvas.surface_planes[strip]
    x, y, z = load_floats(planes, at), load_floats(planes, PLANE + at), load_floats(planes, 2 * PLANE + at)
    scale = where(shows, 1.0 / simd.sqrt(x * x + y * y + z * z + 1e-30), 0.0)
    return where(shows, depth, math.inf), where(shows, placement, NO_PLACEMENT), x * scale, y * scale, z * scale


@inline
def _nothing() -> tuple[Lanes, ...]:
    zero = simd.spread(0.0)
    return zero + math.inf, zero + NO_PLACEMENT, zero, zero, zero


@inline
def _to_lines(lines: Array, strip: int, pixels: tuple[Lanes, ...]) -> None:
    for word, values in enumerate(pixels):
        simd.store_quads(lines, word * LARGEST_TILE + 4 * strip, _WORDS * LARGEST_TILE, values)


@step
def _write_lines(tile: Record, surfaces: Surfaces, top: int) -> None:
    left, width = tile.x, int(np.int64(tile.width))
    for row in range(min(ROWS, tile.height - top)):
        y, line = tile.y + top + row, surfaces.lines[row]
        if surfaces.median_depth.size:
            _copy(line[0], surfaces.median_depth[y, left:], width)
        if surfaces.placements.size:
            _copy(line[1], surfaces.placements[y, left:], width)
        if surfaces.normals.size:
            normals = surfaces.normals[y, 3 * left :]
            for x in range(width):
                for axis in range(3):
                    normals[np.uint64(3 * x + axis)] = line[2 + axis, np.uint64(x)]


@inline
def _copy(source: Array, target: Array, count: int) -> None:
    for x in range(count):
        target[x] = source[x]


@inline
def _fill(target: Array, value: float) -> None:
    for x in range(len(target)):
        target[x] = value
