"""The occlusion pre-pass: draw a very small frame first, so that splats are not spent behind walls."""

import math
from dataclasses import replace

import numpy as np

from ..camera import Camera
from ..options import Options
from ..splats import Floats
from .cpu.tile_pixels import make_images
from .cpu.tiles import draw
from .frame_forests import FrameForests
from .view_setup import make_views

_SPLATS_PER_CELL = 64  # of the budget
_LEAST_CELL = 4  # pixels
# The threshold of screen-space error in cells, the least transmittance, and how many cells away a gap still counts.
# With no budget, nothing that shows may be made coarser. Ground that is seen at a low angle is the first to be.
_UNDER_BUDGET, _WITHOUT_BUDGET = (5.0, 1 / 16, 1), (2.5, 1 / 64, 2)


def occlusion_depths(gathered: FrameForests, camera: Camera, options: Options, budget: int, margin: int) -> Floats:
    """Return, for each cell of a grid over the frame, the depth beyond which little shows there or next to it.

    Nothing counts as showing within `margin` pixels of an edge.
    """
    (width, height), (threshold, least, reach) = camera.size, _UNDER_BUDGET if options.budget else _WITHOUT_BUDGET
    cell = max(math.sqrt((width - 2 * margin) * (height - 2 * margin) * _SPLATS_PER_CELL / budget), _LEAST_CELL)
    small = camera.resized((math.ceil(width / cell), math.ceil(height / cell)))
    views = make_views(gathered, small, replace(options, reduction=cell, pixels=threshold * math.sqrt(cell)))
    images = make_images(small.size, Options(depth=True), None, None, None)._replace(is_prepass=True, in_halves=False)
    draw(views, images, least, options.threads)
    depths = images.depth
    if border := int(margin / cell):
        depths[:border] = depths[-border:] = depths[:, :border] = depths[:, -border:] = -np.inf
    for _ in range(reach):
        depths = _spread(_spread(depths).T).T
    return depths.copy()


def _spread(depths: Floats) -> Floats:
    """Return the greatest of each row and its two neighbours."""
    spread = depths.copy()
    np.maximum(spread[1:], depths[:-1], out=spread[1:])
    np.maximum(spread[:-1], depths[1:], out=spread[:-1])
    return spread
