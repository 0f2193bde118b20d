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
from .canvas import PLANE, STRIPS, TRANSMITTANCE
from .tangent_planes import PLANE_WORDS, TANGENT_PLANE, depth_on_plane

MEDIAN = 0.5  # the transmittance at a pixel's surface
NO_PLACEMENT = -1
_REMEMBERED = 1 << 14  # sprites. Their numbers must fit in the 16 bits of a half
_NUMBER = 3  # the plane of a canvas's `surface_planes`, and the word of its paints, after the three of the normal


class Surfaces(NamedTuple):
    """The frame's arrays, of which those that are not wanted are empty, and one thread's room to work in."""

    median_depth: Array
    normals: Array
    placements: Array
    camera: Array  # float32 (4, 3): the matrix that takes normals to the world; then the centre, and 1 in perspective
    sprites: Array = np.empty(0)  # a row of `tangent_planes` for each of the workspace's sprites
    blended: Array = np.empty(0)  # the planes of the sprites that have been blended, by their numbers from 1
    found: Array = np.empty(0)  # a tile's median depths and placements, and then its normals, laid out as a canvas is

    def with_room(self, capacity: int) -> "Surfaces":
        """Return the same images, with room for a workspace of so many sprites. A vector may hang over the last."""
        sprites = np.empty((capacity + 1, TANGENT_PLANE + PLANE_WORDS), np.float32)
        blended, found = np.empty((_REMEMBERED + 1, PLANE_WORDS), np.float32), np.empty((STRIPS, 3 * PLANE), np.float32)
        blended[0] = 0
        return self._replace(sprites=sprites, blended=blended, found=found)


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
        _find_medians(tile, canvas, surfaces)
    sprites, blended, number = surfaces.sprites, surfaces.blended, np.int64(tile.numbered)
    for i, key in enumerate(keys):
        at, paint = (key & ROW) * (TANGENT_PLANE + PLANE_WORDS), canvas.surface_paints[i]
        number += 1
        store(blended, number * PLANE_WORDS, load(sprites, at + TANGENT_PLANE))
        store_floats(paint, 0, load(sprites, at))
        paint[_NUMBER] = number  # among halves these are bare bits, which are only ever copied
    tile.numbered = number


@inline
def blend_surfaces(canvas: Record, number: int, strip: int, at: int, transmittance: Lanes, share: Lanes) -> None:
    """Add a sprite's normal to a vector of pixels, and name it in those that were not yet half opaque."""
    planes, paint = canvas.surface_planes[strip], canvas.surface_paints[number]
    for axis in range(3):
        store(planes, axis * PLANE + at, load(planes, axis * PLANE + at) + share * load_spread(paint, axis))
    at += _NUMBER * PLANE
    store(planes, at, where(transmittance > MEDIAN, load_spread(paint, _NUMBER), load(planes, at)))


@step
def _find_medians(tile: Record, canvas: Record, surfaces: Surfaces) -> None:
    """Turn the numbers that pixels hold into depths and placements, so that the numbers can be used again."""
    rows, lens, count = tile.blocks, surfaces.camera[3], 4 * ((tile.height + 3) & ~3)
    left, top = np.float32(tile.x + 0.5 - lens[0]), np.float32(tile.y + 0.5 - lens[1])
    for strip in range((tile.width + 3) >> 2):
        numbers, found = canvas.surface_planes[strip, _NUMBER * PLANE :], surfaces.found[strip]
        for i in range(np.uint64(count)):
            rows[i] = numbers[i]
        numbers[:count] = 0
        x = simd.load_repeated(tile.columns, 4 * strip) + left
        for at in range(0, count, LANES):
            depth, placement = depth_on_plane(surfaces.blended, rows, at, x, load(tile.rows, at) + top, lens[2] > 0)
            is_new = load(rows, at) > 0
            store(found, at, where(is_new, depth, load(found, at)))
            store(found, PLANE + at, where(is_new, placement, load(found, PLANE + at)))
    tile.numbered = 0


@step
def write_no_surfaces(tile: Record, surfaces: Surfaces) -> None:
    """Give the frame an empty tile."""
    rows, columns = slice(tile.y, tile.y + tile.height), slice(tile.x, tile.x + tile.width)
    surfaces.median_depth[rows, columns] = math.inf
    surfaces.placements[rows, columns] = NO_PLACEMENT
    for image_row in surfaces.normals[rows]:
        image_row[columns] = 0


@step
def write_surfaces(tile: Record, canvas: Record, surfaces: Surfaces) -> None:
    """Give the frame the tile's pixels."""
    _find_medians(tile, canvas, surfaces)
    found = surfaces.found
    for strip in range((tile.width + 3) >> 2):
        for at in range(0, 4 * tile.height, LANES):
            is_clear = load_floats(canvas.planes[strip], TRANSMITTANCE + at) > MEDIAN
            store(found[strip], at, where(is_clear, math.inf, load(found[strip], at)))
            store(found[strip], PLANE + at, where(is_clear, NO_PLACEMENT, load(found[strip], PLANE + at)))
    _copy_plane(tile, found, 0, surfaces.median_depth)
    _copy_plane(tile, found, PLANE, surfaces.placements)
    if surfaces.normals.size:
        _write_normals(tile, canvas, found, surfaces.normals)


@inline
def _copy_plane(tile: Record, strips: Array, plane: int, image: Array) -> None:
    for y in range(tile.height if image.size else 0):
        row = image[tile.y + y, tile.x : tile.x + tile.width]
        for x in range(len(row)):
            row[x] = strips[x >> 2, plane + 4 * (y & 127) + (x & 3)]


@inline
def _write_normals(tile: Record, canvas: Record, found: Array, image: Array) -> None:
    for strip in range((tile.width + 3) >> 2):
        planes = canvas.surface_planes[strip]
        for at in range(0, 4 * tile.height, LANES):
            x, y, z = load_floats(planes, at), load_floats(planes, PLANE + at), load_floats(planes, 2 * PLANE + at)
            is_clear = load_floats(canvas.planes[strip], TRANSMITTANCE + at) > MEDIAN
            scale = where(is_clear, 0.0, 1.0 / simd.sqrt(x * x + y * y + z * z + 1e-30))
            for axis, values in enumerate((x, y, z)):
                store(found[strip], axis * PLANE + at, values * scale)
    for y in range(tile.height):
        row = image[tile.y + y, tile.x : tile.x + tile.width]
        for x in range(len(row)):
            for axis in range(3):
                row[x, axis] = found[x >> 2, axis * PLANE + 4 * (y & 127) + (x & 3)]
