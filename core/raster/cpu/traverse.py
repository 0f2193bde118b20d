"""Traverse the trees for one tile.

Large nodes wait in a heap, nearest first, and are dropped once the tile is finished where they lie. A node that is
small on screen is a cluster: the splats that stand for it are listed with no more tests of place.
"""

from ...lod.layout import MOST_CHILDREN, NODE, ROOT, SPLAT
from ...runtime import simd
from ...runtime.jit import Array, Record, inline, step
from ...runtime.simd import LANES, Lanes, minimum, prefetch, store, store_run, table_at, where
from ..select.node_extents import Extent, node_extents
from ..select.screen_error import screen_error
from ..work_lists import BATCH, ROUND, ROW, SPARE
from .early_termination import Area, pack_box, shows, tile_area
from .sort import make_key, pop, push

FULL = -1  # in place of a count: the workspace is too small

_FEW = 24  # so few splats are a cluster however large they are on screen
_MANY = 256  # so many never are
_MOST_GUESSED = 250  # splats that are expected to merge into one. Large ones in a heap never do
_SPAN = 24.0  # pixels that a cluster's centres may span
_EDGE_SPAN = 10.0  # likewise where it may cross the tile's edge, and so be listed for two tiles

# A queue entry's payload is a box, above it the splats that a cluster is likely to give (0 for a large node), and above
# that the number of its view.
_ESTIMATE, _VIEW = 31, 40


@inline
def next_view(queue: Array) -> int:
    """Return the number of the view whose node is nearest."""
    return int(queue[0, 1] >> _VIEW)


@step
def queue_roots(tile: Record, queue: Array, view: Record, view_number: int) -> bool:
    """Queue those of a view's roots that may show. Returns False if the queue is too small."""
    roots = table_at(view.roots, ROOT)
    if tile.queued + len(roots) > len(queue):
        return False
    for start in range(0, len(roots), MOST_CHILDREN * ROUND):
        batch = roots[start : start + MOST_CHILDREN * ROUND]
        for i, root in enumerate(batch):
            tile.opened[i] = root.row
        queue_nodes(tile, queue, view, view_number, len(batch))
    return True


@step
def queue_nodes(tile: Record, queue: Array, view: Record, view_number: int, count: int) -> None:
    """Queue those of the first `count` opened nodes that may show."""
    area = tile_area(tile)
    simd.pad(tile.opened, count)
    for at in range(0, count, LANES):
        extent = node_extents(view, tile.opened, at, area[0], area[1])
        store(tile.depths, at, simd.as_ints(extent.nearest))
        store(tile.boxes, at, pack_box(area, extent.validity, extent.left, extent.right, extent.top, extent.bottom))
        store(tile.estimate, at, simd.rounded(_likely_splats(view, area, extent)) & 511)
    for i in range(count):
        if shows(tile, tile.boxes[i]):
            payload = (view_number << _VIEW) | (tile.estimate[i] << _ESTIMATE) | (tile.boxes[i] & 0x7FFFFFFF)
            push(tile, queue, make_key(simd.as_floats(tile.depths[i]), tile.opened[i]), payload)


@inline
def _likely_splats(view: Record, area: Area, extent: Extent) -> Lanes:
    """Return about how many splats each node gives as a cluster, or 0 if it is too large to be one."""
    likely = minimum(extent.splats, 1.0 + extent.span * extent.span * (1 / (view.pixels * view.pixels + 1e-9)))
    likely = simd.maximum(likely, extent.splats * (1 / min(max(view.most_merged, 1), _MOST_GUESSED)))
    inside = minimum(minimum(extent.left, extent.top), minimum(area[2] - extent.right, area[3] - extent.bottom)) > 0.0
    small = (extent.span <= where(inside, _SPAN, _EDGE_SPAN)) & (likely <= _MANY)
    return where(extent.error < view.pixels, 1.0, where(small | (extent.splats <= _FEW), likely, 0.0))


@step
def find_clusters(tile: Record, queue: Array, clusters: Array, view: Record, wanted: int) -> tuple[int, int]:
    """Take the nearest clusters of one view from the heap, until they are likely to give `wanted` splats.

    Returns how many they are, or FULL, and what they are likely to give.
    """
    nodes, view_number = table_at(view.nodes, NODE), next_view(queue)
    count = likely = 0
    while tile.queued and next_view(queue) == view_number and likely < wanted:
        if max(tile.queued, count) + MOST_CHILDREN * ROUND > len(queue):
            return FULL, 0
        opened = 0
        for _ in range(min(ROUND, 2 + (tile.queued >> 2))):
            if not tile.queued or next_view(queue) != view_number:
                break
            key, payload = pop(tile, queue)
            if not shows(tile, payload):
                continue
            node, estimate = nodes[key & ROW], (payload >> _ESTIMATE) & 511
            _prefetch_children(nodes, node.first * (node.first < len(nodes)))
            if estimate:
                clusters[count] = key & ROW
                count, likely = count + 1, likely + estimate
            else:
                store_run(tile.opened, opened, node.first, 1, 1, MOST_CHILDREN)
                opened += node.children
        queue_nodes(tile, queue, view, view_number, opened)
    return count, likely


@inline
def _prefetch_children(nodes: Array, first: int) -> None:
    prefetch(nodes, first)
    prefetch(nodes, first + 2)


@step
def list_splats(view: Record, lists: Array, count: int) -> int:
    """Put in `lists[3]` the splats that stand for the `count` clusters in `lists[0]`. Returns how many, or FULL.

    It goes down a level at a time and with no branch, so that the processor can work on many nodes at once.
    """
    view = simd.local_copy(view)
    nodes, level, below, is_merged, splats = table_at(view.nodes, NODE), lists[0], lists[1], lists[2], lists[3]
    listed = 0
    while count:
        if listed + MOST_CHILDREN * count + BATCH + SPARE > len(splats):
            return FULL
        simd.pad(level, count)
        for at in range(0, count, LANES):
            store(is_merged, at, where(screen_error(view, level, at) < view.pixels, -1, 0))
        found = 0
        for i in range(count):
            row, merged = level[i] & ROW, is_merged[i]
            first, children = nodes[row].first, nodes[row].children & ~merged
            branches = children & ((first - len(nodes)) >> 63)  # none if the children are splats
            _prefetch_children(nodes, first * (branches > 0))
            prefetch(table_at(view.splats, SPLAT), ((row & merged) | (first & ~merged)) * (listed < BATCH))
            store_run(below, found, first, 1, 1, MOST_CHILDREN)
            store_run(splats, listed, (row & merged) | (first & ~merged), 1, 1, MOST_CHILDREN)
            found, listed = found + branches, listed + children - branches - merged
        count, level, below = found, below, level
    return listed
