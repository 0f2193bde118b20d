"""Choose the splats that a stand-in is made from: a cut through the trees, about as fine as its grid."""

import numpy as np

from ...edit.grade import graded_colours
from ...edit.sky import Sky
from ...lod.deletion_mask import surviving
from ...lod.forest import Forest
from ...lod.layout import MERGED_OPACITY
from ...lod.scan import Scan
from ...lod.streaming.chunks import POOL
from ...lod.streaming.streamed_scan import StreamedScan
from ...lod.unpack import unpack
from ...look import Look
from ...raster.select.stream_levels import load_wanted
from ...splats import Array
from .grid import Grid, least_sides_in, sides_at

_NODE_REACH = 0.5  # cells. A node whose splats reach no further from its middle is taken merged
_MOST_MERGED = 4.0  # opacity, which is enough to fill a cell
_LEAF_REACH = 3.0  # cells, for the typical leaf of the level that a streamed scan loads


def cut(scan: Scan, look: Look, grid: Grid, sky: Sky) -> Array:
    """Return FLOAT_ROWs of what the look leaves of a scan, without its sky."""
    parts = []
    for forest in _forests(scan, grid):
        rows = _rows(forest, grid)
        below_sky = np.linalg.norm(forest.tables.splats["centre"][rows] - sky.centre, axis=1) <= sky.radius
        parts.append(unpack(forest, rows := rows[below_sky & surviving(forest, look, rows)]))
        merged = (parts[-1]["opacity"] * MERGED_OPACITY).clip(max=_MOST_MERGED)
        parts[-1]["opacity"] = np.where(rows < len(forest.tables.nodes), merged, parts[-1]["opacity"])
    splats = np.concatenate(parts)
    splats["opacity"] *= look.opacity
    splats["colour"] = graded_colours(splats["colour"], look)
    return splats


def _forests(scan: Scan, grid: Grid) -> list[Forest]:
    """Return a scan's forests. A streamed one loads the coarsest level of each leaf that is fine enough."""
    if not isinstance(scan, StreamedScan):
        return scan.forests
    sides = least_sides_in(grid, np.stack([scan.middles - scan.halves, scan.middles + scan.halves], axis=1))
    sizes = np.array([scan.leaf_size(level) for level in range(1, scan.coarsest + 1)])
    with POOL.frame():
        [(_, forests)] = load_wanted(scan, (sizes <= _LEAF_REACH * sides[:, None]).sum(axis=1)[None])
    return [forest for forest in forests if forest not in scan.environment] or scan.forests


def _rows(forest: Forest, grid: Grid) -> Array:
    """Return the rows of the nodes that fit their cells, and of the original splats under those that do not."""
    nodes, rows, chosen = forest.tables.nodes, forest.roots.astype(np.int64), []
    while len(rows):
        chosen.append(rows[rows >= len(nodes)])
        rows = rows[rows < len(nodes)]
        listed = nodes[rows]
        reaches = (listed["extents"].astype(np.uint32) << 16).view(np.float32).max(axis=1)
        opens = reaches > _NODE_REACH * sides_at(grid, listed["middle"])
        chosen.append(rows[~opens])
        counts = listed["children"][opens].astype(np.int64)
        rows = np.repeat(listed["first"][opens] - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
    return np.concatenate([rows, *chosen])
