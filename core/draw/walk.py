"""Going down the tree for one tile.

Large nodes wait in a heap, nearest first, and are dropped once the tile is finished where they lie. A node that is
small on screen is a cluster: the splats that stand for it go into the batch with no more tests of place.
"""

import numpy as np

from ..simd import table_at
from ..lod.layout import BOUND, LINK
from ..jit import Array, Record, inline, step
from ..lod.layout import short_float
from ..simd import LANES, Lanes, absolute, as_floats, as_ints, gather, lane_numbers, maximum, minimum, spread, sqrt, store, where
from .occlusion import pack_box, shows
from .order import ROW, depth_of, make_key, push
from .views import divisor, to_camera
from .workspace import BATCH
import os

_FEW = float(os.environ.get("T_FEW", 32))  # so few splats are a cluster however large they are on screen
_MANY = float(os.environ.get("T_MANY", 256))  # so many never are
_SPAN = float(os.environ.get("T_SPAN", 24))  # pixels that a cluster's centres may span
_CLUSTER = 1 << 31  # in a queue entry's cargo, which has the placement above it and the box below


@inline
def unpack_cargo(cargo: int) -> tuple[int, bool, int]:
    """The placement, whether the node is a cluster, and its box."""
    return cargo >> 32, bool(cargo & _CLUSTER), cargo & _CLUSTER - 1


@step
def queue_nodes(tile: Record, queue: Array, view: Record, placement: int, first: int, count: int) -> None:
    """Queue those of up to LANES nodes in a row that may show."""
    rows, depths, boxes, clusters = tile.lanes[0], tile.lanes[1], tile.lanes[2], tile.lanes[3]
    store(rows, 0, minimum(lane_numbers(), count - 1) + first)
    nearest, box, is_cluster = _measure(tile, view, rows)
    store(depths, 0, as_ints(nearest))
    store(boxes, 0, box)
    store(clusters, 0, where(is_cluster, -1, 0))
    for i in range(count):
        if shows(tile, boxes[i]):
            push(tile, queue, make_key(as_floats(depths[i]), first + i), placement << 32 | clusters[i] & _CLUSTER | boxes[i])


@inline
def _measure(tile: Record, view: Record, rows: Array) -> tuple[Lanes, Lanes, Lanes]:
    """For each node: a depth that none of its splats is nearer than, the box they stay in, and if it is a cluster."""
    x, y, z, deviation = gather(table_at(view.bounds, BOUND), rows, 0, 0)
    half_x, half_y, half_z, count = gather(table_at(view.bounds, BOUND), rows, 0, 4)
    x, y, z = to_camera(view, (x, y, z))
    half = half_x, half_y, half_z
    width, height, thickness = _along(view, 0, half), _along(view, 1, half), _along(view, 2, half)
    thickness += 1e-6 * (absolute(z) + thickness)  # more than the rounding of any splat's own depth
    nearest, farthest = maximum(z - thickness, view.near), z + thickness
    large, small = 1.0 / divisor(view, nearest), 1.0 / divisor(view, maximum(farthest, nearest))
    left, right = _reach(view, 0, x, width, deviation, large, small)
    top, bottom = _reach(view, 1, y, height, deviation, large, small)
    to_x, to_y = view.centre[0] - 0.5 - tile.x, view.centre[1] - 0.5 - tile.y
    valid = (farthest >= view.near) & (nearest <= view.far)
    box = pack_box(tile, valid, left + to_x, right + to_x, top + to_y, bottom + to_y)
    span = 2.0 * maximum(width, height) * large
    few_drawn = (count <= _MANY) | (span * span < _MANY * view.merged_deviation * view.merged_deviation)
    return nearest, box, (count <= _FEW) | (span <= _SPAN) & few_drawn


@inline
def _along(view: Record, axis: int, half: tuple[Lanes, Lanes, Lanes]) -> Lanes:
    row = view.matrix[axis]
    return half[0] * abs(row[0]) + half[1] * abs(row[1]) + half[2] * abs(row[2])


@inline
def _reach(
    view: Record, axis: int, middle: Lanes, half: Lanes, deviation: Lanes, large: Lanes, small: Lanes
) -> tuple[Lanes, Lanes]:
    """The pixels, from the optical axis, between which a node's splats lie. Depth scales them by `small` to `large`."""
    steepest = abs(view.centre[axis] - view.half_frame[axis]) + view.slope_limit * view.half_frame[axis]
    slope = minimum((absolute(middle) + half) * large, steepest) * view.perspective
    own, sideways = view.stretch[axis], slope * view.stretch[2]
    gain = sqrt(own * own + sideways * (sideways + 2 * view.skew[axis]))
    deviations, filters = np.sqrt(view.cutoff), view.dilation + view.blur
    half += deviations * deviation * gain
    merged = view.merged_deviation * gain * (1 / own)
    margin = deviations * sqrt(filters + merged * merged)
    low, high = middle - half, middle + half
    return minimum(low * large, low * small) - margin, maximum(high * large, high * small) + margin


@step
def batch_cluster(tile: Record, queue: Array, view: Record, key: int, cargo: int) -> None:
    """Add to the batch the splats that stand for a cluster. What does not fit goes back into the heap."""
    links, nodes, batch = table_at(view.links, LINK), tile.nodes, tile.batch
    merged_below = short_float(view.merge * divisor(view, depth_of(key)))
    nodes[0] = key & ROW
    done, found, batched = np.uint32(0), np.uint32(1), tile.batched
    while done < found and max(found, batched) < BATCH:
        node = np.uint32(nodes[done])
        link = links[node]
        merged, leaf = link["size"] <= merged_below, link.first >= len(links)
        store(nodes, found, lane_numbers() + link.first)
        store(batch, batched, lane_numbers() + (node if merged else link.first))
        found = np.uint32(found + link.children * (not (merged | leaf)))
        batched = np.uint32(batched + (1 if merged else link.children * leaf))
        done = np.uint32(done + 1)
    tile.batched = batched
    tile.stats[1] += done
    for node in nodes[done:found]:
        push(tile, queue, key & ~ROW | node, cargo)
