"""Drawing a frame tile by tile. Each tile traverses the trees by itself, so threads share nothing but a counter."""

import math
import threading
from functools import lru_cache

import numpy as np

from ...runtime.jit import Array, Record, inline, kernel, step
from ...runtime.simd import HAS_HALVES, LANES, fetch_add
from ...runtime.threads import together
from ..select.node_extents import screen_boxes
from ..work_lists import ROW
from .canvas import LARGEST_TILE
from .early_termination import close_finished, open_all
from .project import project
from .rasterise import rasterise
from .sort import BEYOND, depth_of, take_nearer
from .surfaces import Surfaces, clear_surfaces, make_room, write_no_surfaces, write_surfaces
from .tile_pixels import Images, clear_canvas, take_limit, write_canvas, write_nothing
from .traverse import FULL, find_clusters, list_splats, next_view, queue_roots
from .workspace import CANVAS, IDLE, PROJECT, RASTERISE, SORT, TRAVERSE, Workspace, make_workspace

DONE = -1
_SLAB = 640  # new splats between two rounds of rasterising
_CAPACITY, _LARGEST_KEPT = 1 << 16, 1 << 20  # sprites that a workspace holds
# More sprites than this are drawn without waiting for their turn, or a heap of coincident splats would take any memory.
_MOST_WAITING = _LARGEST_KEPT // 2
# Small tiles repeat more work at their edges, so they are only for keeping many cores busy.
_FEW_CORES, _TILES_A_CORE, _SMALLEST_TILE = 4, 5, 48

# The views, their boxes, the images, the tiles' areas and their order, the least transmittance, and two counters.
Drawing = tuple[Array, Array, Images, Array, Array, float, Array]

_per_thread = threading.local()


def draw(
    views: Array,
    images: Images,
    least_transmittance: float,
    threads: int | None,
    cores: int = 1,
    surfaces: Surfaces | None = None,
) -> int:
    """Draw views into images, and return how many sprites were blended.

    A pixel is finished once its transmittance is under the least. There are enough tiles for so many `cores`.
    """
    boxes, counters = np.empty((len(views), 4), np.float32), np.zeros(2, np.int64)
    screen_boxes(views, boxes, np.empty(LANES, np.int32))
    areas = _areas(images.rgba.shape[1::-1], cores)
    order = (-areas[:, -1]).argsort()  # the busiest of the last frame come first, so that no thread ends on one
    drawing = views, boxes, images, areas, order, least_transmittance, counters

    def take_tiles() -> None:
        # Taken, not borrowed: a workspace that an error left half used must not be used again.
        (space, room), retry = vars(_per_thread).pop("memory", None) or _make_memory(_CAPACITY), DONE
        while (retry := draw_tiles(drawing, space, retry, surfaces and surfaces.with_room(room))) != DONE:
            space, room = _make_memory(4 * len(space.keys))
        if len(space.keys) <= _LARGEST_KEPT:
            _per_thread.memory = space, room

    together(take_tiles, threads)
    return int(counters[1])


def _make_memory(capacity: int) -> tuple[Workspace, list[Array]]:
    """Allocate a thread's workspace and its room for surfaces. Both are kept, as fresh memory is slow to touch."""
    return make_workspace(capacity), make_room(capacity)


@lru_cache(8)
def _areas(size: tuple[int, int], cores: int) -> Array:
    """Return rows of each tile's x, y, width and height, and of the sprites that it last drew.

    Frames on any thread write that last column. It only orders the work, so they may race.
    """
    shared_out = math.sqrt(size[0] * size[1] / (_TILES_A_CORE * cores)) if cores > _FEW_CORES else LARGEST_TILE
    columns, rows = (_divide(length, min(max(shared_out, _SMALLEST_TILE), LARGEST_TILE)) for length in size)
    return np.array([(x, y, width, height, 0) for y, height in rows for x, width in columns])


def _divide(length: int, largest: float) -> list[tuple[int, int]]:
    """Return the start and length of each tile along one side of a frame.

    An even number shares a small, centred scan among threads.
    """
    count = 2 * math.ceil(length / (2 * largest))
    side = 4 * math.ceil(length / (4 * count))
    return [(start, min(side, length - start)) for start in range(0, length, side)]


@kernel
def draw_tiles(drawing: Drawing, space: Workspace, retry: int, surfaces: Surfaces | None) -> int:
    """Draw tile `retry`, if it is one, and then those that `counters[0]` hands out; `counters[1]` adds up sprites.

    Returns DONE, or the number of a tile that needs a larger workspace.
    """
    views, boxes, images, areas, order, least_transmittance, counters = drawing
    tile = space.tiles[0]
    tile.with_depth, tile.with_layers = images.depth.size > 0, images.layers.size > 0
    tile.is_prepass, tile.least_transmittance = images.is_prepass, least_transmittance
    number = retry if retry != DONE else fetch_add(counters, 1)
    while number < len(areas):
        area = areas[order[number]]
        tile.x, tile.y, tile.width, tile.height = area[0], area[1], area[2], area[3]
        if not _draw_tile(tile, views, boxes, images, space, surfaces):
            return number
        area[4] = tile.drawn
        fetch_add(counters[1:], tile.drawn)
        number = fetch_add(counters, 1)
    tile.stage = IDLE
    return DONE


@inline
def _draw_tile(
    tile: Record, views: Array, boxes: Array, images: Images, space: Workspace, surfaces: Surfaces | None
) -> bool:
    """Traverse, project, sort and rasterise until the tile is finished. Returns False if the workspace is too small."""
    tile.queued = tile.waiting = tile.drawn = 0
    tile.stage = TRAVERSE
    open_all(tile)
    for number in range(len(views)):
        if _meets(tile, boxes[number]) and not queue_roots(tile, space.queue, views[number], number):
            return False
    tile.stage = CANVAS
    if not tile.queued:
        write_nothing(tile, images)
        if surfaces is not None:
            write_no_surfaces(tile, surfaces)
        return True
    take_limit(tile, images.limit)
    if HAS_HALVES and images.in_halves and tile.nearest_limit == math.inf:
        return _paint_tile(tile, space.halves[0], views, images, space, surfaces)
    return _paint_tile(tile, space.floats[0], views, images, space, surfaces)


@inline
def _paint_tile(
    tile: Record, canvas: Record, views: Array, images: Images, space: Workspace, surfaces: Surfaces | None
) -> bool:
    """Draw a tile whose roots are queued, on a canvas. Returns False if the workspace is too small."""
    clear_canvas(tile, canvas)
    if surfaces is not None:
        clear_surfaces(tile, canvas)
    while tile.queued:
        if not _collect_slab(tile, views, space, surfaces):
            return False
        # No splat still in the heap is nearer than its top, so the sprites before that are in their final order.
        front = space.queue[0, 0] & ~ROW if tile.queued else BEYOND
        tile.stage = SORT
        side, count = take_nearer(tile, space.keys, space.sorting, BEYOND if tile.waiting > _MOST_WAITING else front)
        tile.stage = RASTERISE
        rasterise(tile, canvas, space.sprites, space.sorting[side, :count], surfaces)
        if tile.queued and not close_finished(tile, canvas, depth_of(front)):
            break
    tile.stage = CANVAS
    write_canvas(tile, canvas, images)
    if surfaces is not None:
        write_surfaces(tile, canvas, surfaces)
    return True


@inline
def _meets(tile: Record, box: Array) -> bool:
    """Return whether a view's box on screen comes within a pixel of the tile."""
    across = (box[1] >= tile.x - 1) & (box[0] <= tile.x + tile.width + 1)
    return bool(across & (box[3] >= tile.y - 1) & (box[2] <= tile.y + tile.height + 1))


@step
def _collect_slab(tile: Record, views: Array, space: Workspace, surfaces: Surfaces | None) -> bool:
    """Turn the nearest nodes into waiting sprites, until there are enough to rasterise.

    Returns False if the workspace is too small.
    """
    wanted = max(_SLAB, tile.waiting >> 2)
    while tile.queued and wanted > 0 and tile.waiting <= _MOST_WAITING:
        tile.stage, view = TRAVERSE, views[next_view(space.queue)]
        clusters, likely = find_clusters(tile, space.queue, space.lists[0], view, min(wanted, _SLAB))
        count = FULL if clusters == FULL else list_splats(view, space.lists, clusters)
        if count == FULL or tile.waiting + count + LANES > len(space.keys):
            return False
        tile.stage = PROJECT
        project(tile, view, space.lists[3], count, space.sprites, space.keys, surfaces)
        wanted -= likely
    return True
