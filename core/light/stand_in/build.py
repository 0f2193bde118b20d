"""Build the stand-in of a scan, in its stored coordinates, so that moving or instancing the scan changes nothing.

Its grid never depends on the camera. A small scan's does not depend on the CG either, so its shadows cannot flicker.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...edit.sky import SAMPLES, Sky, find_sky
from ...lod.scan import Scan
from ...look import Look
from ...maths.points import box_of, corners_of, distances_to, moved
from ...runtime.memo import Memo
from ...splats import Array, Doubles
from ..clusters import cluster
from . import cells, grid
from .cut import cut
from .surfels import SURFEL, surfels_of

_EVEN_SURFELS = 100_000  # at most, in the grid that covers a whole scan
_MOST_SURFELS = 350_000  # with the finer cells near CG
_CELLS_PER_SURFEL = 3  # at most; the rest are too faint for one
_MOST_BOXES = 16  # that the grid is finer round
_FINEST = 0.17  # times the size of a typical leaf of the trees. Smaller cells let too much light through soft splats


class StandIn(NamedTuple):
    """The surfels of one scan with one look."""

    key: object  # equal for equal surfels
    surfels: Array
    sky: Sky


def stand_in(scan: Scan, look: Look, matrices: Doubles, boxes: Doubles, share: float, memo: Memo) -> StandIn:
    """Return the stand-in of a scan that lies at these matrices, among CG that lies in these boxes.

    It may have `share` of the usual number of surfels.
    """
    sky = memo.get(("sky", scan.uid), lambda: find_sky(scan.sample(SAMPLES)))
    key = scan.uid, look, share
    side, even = memo.get(key, partial(_even_surfels, scan, look, sky, share * _EVEN_SURFELS))
    boxes = _near(sky, cluster(boxes, _MOST_BOXES)[0], matrices)
    for coarseness in (1, 1.4, 2, 4):
        finer = grid.refined(side, _FINEST * scan.leaf_size(0), boxes, coarseness)
        if not finer.regions.size:
            break
        finer_key = *key, finer.regions.tobytes()
        surfels = memo.get(finer_key, partial(_surfels, scan, look, sky, finer, share * _MOST_SURFELS))
        if surfels is not None:
            return StandIn(finer_key, surfels, sky)
    return StandIn(key, even, sky)


def _near(sky: Sky, boxes: Doubles, matrices: Doubles) -> Doubles:
    """Return a few boxes in stored coordinates, round the CG that is in or beside any placement of the scan."""
    stored = box_of(moved(corners_of(boxes), np.linalg.pinv(matrices)[:, None])).reshape(-1, 2, 3)
    return cluster(stored[distances_to(stored, sky.centre) < 2 * sky.reach], _MOST_BOXES)[0]


def _even_surfels(scan: Scan, look: Look, sky: Sky, most: float) -> tuple[float, Array]:
    """Return the side of the finest even grid, in steps of a root of 2, that has no more surfels; and those."""
    finest = _FINEST * scan.leaf_size(0)
    side = 2 ** np.ceil(np.log2(max(sky.reach / 8, finest, 1e-9)))
    best = side, np.empty(0, SURFEL)
    while (surfels := _surfels(scan, look, sky, grid.uniform(side), most)) is not None:
        best = side, surfels
        # Halving a side gives a surface four times the surfels, and foliage up to eight.
        steps = min(int(np.log(most / max(len(surfels), 1)) / np.log(2.4)), int(2 * np.log2(side / finest)), 4)
        if steps < 1:
            break
        side /= 2 ** (steps / 2)
    return best


def _surfels(scan: Scan, look: Look, sky: Sky, cells_of: grid.Grid, most: float) -> Array | None:
    """Return the surfels on one grid, or None if they are more than `most`."""
    filled = cells.fill(cut(scan, look, cells_of, sky), cells_of, int(_CELLS_PER_SURFEL * most))
    surfels = None if filled is None else surfels_of(filled, cells_of.side)
    return surfels if surfels is not None and len(surfels) <= most else None
