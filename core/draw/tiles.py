"""Drawing a frame tile by tile. Each tile walks the trees by itself, so threads share nothing but a counter."""

from ..simd import table_at
from ..lod.layout import LINK
from ..jit import Array, Record, inline, kernel, step
from ..simd import fetch_add
from .canvas import Images, clear_canvas, write_canvas, write_nothing
from .fill import fill
from .occlusion import close_finished, open_all, shows
from .order import BEYOND, ROW, depth_of, pop, take_nearer
from .project import project_batch
from .walk import batch_cluster, queue_nodes, unpack_cargo
from .workspace import BATCH, Workspace
import os

DONE = -1
_SLAB = int(os.environ.get("T_SLAB", 256))  # new splats between two fills


@kernel
def draw_tiles(views: Array, images: Images, areas: Array, counter: Array, space: Workspace, retry: int) -> int:
    """Draw tile `retry`, if it is one, and then those that `counter` hands out.

    Returns DONE, or the number of a tile that needs a larger workspace.
    """
    tile = space.tiles[0]
    tile.with_depth, tile.with_layers, tile.with_limit = images.depth.size > 0, images.layers.size > 0, images.limit.size > 0
    number = retry if retry != DONE else fetch_add(counter, 1)
    while number < len(areas):
        tile.x, tile.y, tile.width, tile.height = areas[number, 0], areas[number, 1], areas[number, 2], areas[number, 3]
        if not _draw_tile(tile, views, images, space):
            return number
        number = fetch_add(counter, 1)
    return DONE


@inline
def _draw_tile(tile: Record, views: Array, images: Images, space: Workspace) -> bool:
    tile.queued = tile.batched = tile.waiting = tile.placement = 0
    if len(views) > len(space.queue):
        return False
    open_all(tile)
    for placement in range(len(views)):
        queue_nodes(tile, space.queue, views[placement], placement, 0, 1)
    if not tile.queued:
        write_nothing(tile, images)
        return True
    clear_canvas(tile, images.limit)
    while tile.queued:
        if not _collect_slab(tile, views, space):
            return False
        front = space.queue[0, 0] & ~ROW if tile.queued else BEYOND
        side, count = take_nearer(tile, space.keys, space.sorting, front)
        fill(tile, space.sprites, space.sorting[side, :count], views[0].ceiling)
        tile.stats[7] += 1
        if tile.queued and not close_finished(tile, depth_of(front)):
            break
    write_canvas(tile, images)
    return True


@inline
def _collect_slab(tile: Record, views: Array, space: Workspace) -> bool:
    """Turn the nearest nodes into waiting sprites, until there are enough to be worth a fill."""
    enough = tile.waiting + max(_SLAB, tile.waiting >> 2)
    while tile.queued and tile.waiting + tile.batched < enough:
        if max(tile.queued, tile.waiting) + 4 * BATCH > len(space.keys):
            return False
        key, cargo = pop(tile, space.queue)
        placement, is_cluster, box = unpack_cargo(cargo)
        tile.stats[0] += 1
        if not shows(tile, box):
            continue
        view = views[placement]
        if not is_cluster:
            link = table_at(view.links, LINK)[key & ROW]
            queue_nodes(tile, space.queue, view, placement, link.first, link.children)
            tile.stats[8] += 1
            continue
        if placement != tile.placement:
            project_batch(tile, space.sprites, space.keys, views[tile.placement])
            tile.placement = placement
        batch_cluster(tile, space.queue, view, key, cargo)
        tile.stats[9] += 1
        if tile.batched >= _SLAB // 2:
            project_batch(tile, space.sprites, space.keys, view)
    project_batch(tile, space.sprites, space.keys, views[tile.placement])
    return True
