"""The occlusion pre-pass: draw a very small frame first, so that splats are not spent behind walls."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..camera import Camera
from ..maths.neighbourhoods import pick_within
from ..options import Options
from ..splats import Floats
from .cpu.tile_pixels import make_images
from .cpu.tiles import draw
from .frame_forests import FrameForests
from .view_setup import make_views

_SPLATS_PER_CELL = 64  # of the budget
_LEAST_CELL = 4  # pixels


class Care(NamedTuple):
    """How sure a pre-pass is that what it calls hidden does not show."""

    threshold: float  # of screen-space error, in cells
    transmittance: float  # beyond which all is hidden
    reach: int  # how many cells away a gap still counts


# With no budget, nothing that shows may be made coarser. Ground that is seen at a low angle is the first to be.
_UNDER_BUDGET, _WITHOUT_BUDGET = Care(5.0, 1 / 16, 1), Care(2.5, 1 / 64, 2)


def occlusion_depths(gathered: FrameForests, camera: Camera, options: Options, budget: int, margin: int) -> Floats:
    """Return the `opaque_depths` for a frame of so many splats. Nothing shows within `margin` pixels of an edge."""
    (width, height), care = camera.size, _UNDER_BUDGET if options.budget else _WITHOUT_BUDGET
    cell = max(math.sqrt((width - 2 * margin) * (height - 2 * margin) * _SPLATS_PER_CELL / budget), _LEAST_CELL)
    depths = opaque_depths(gathered, camera, options, cell, care)
    if (border := int(margin / cell) - care.reach) > 0:
        depths[:border] = depths[-border:] = depths[:, :border] = depths[:, -border:] = -np.inf
    return depths


def opaque_depths(gathered: FrameForests, camera: Camera, options: Options, cell: float, care: Care) -> Floats:
    """Return, for each cell of a grid over the frame, the depth beyond which little shows there or next to it."""
    small = camera.resized((math.ceil(camera.size[0] / cell), math.ceil(camera.size[1] / cell)))
    views = make_views(gathered, small, replace(options, reduction=cell, pixels=care.threshold * math.sqrt(cell)))
    images = make_images(small.size, Options(depth=True), None, None, None)._replace(is_prepass=True, in_halves=False)
    draw(views, images, care.transmittance, options.threads)
    return pick_within(images.depth, np.maximum, care.reach)
