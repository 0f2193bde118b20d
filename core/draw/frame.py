"""Rendering a frame."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..camera import Camera
from ..jit import Array
from ..lod.scan import Scan
from ..options import Options
from ..splats import Floats
from ..threads import together
from .canvas import Images
from .tiles import DONE, draw_tiles
from .views import Placement, make_views
from .workspace import LAYER_PLANES, LAYERS, make_workspace
import os

_per_thread = threading.local()
STATS = np.zeros(16, int)


@dataclass(frozen=True, eq=False)
class Frame:
    """Every image has its top row first."""

    rgba: Floats  # (H, W, 4), premultiplied, sRGB-encoded
    depth: Floats | None  # (H, W), the mean planar depth of what shows; infinite where nothing does
    # (3, H, W, 6), near to far: each layer's part of `rgba`, its mean depth, and the deviation of its depth
    layers: Floats | None
    drawn: int  # splats blended; one that spans several tiles counts in each


def render(
    scene: Scan | Sequence[Placement],
    camera: Camera,
    options: Options = Options(),  # noqa: B008 (it is frozen)
    *,
    limit: Floats | None = None,
    out: Floats | None = None,
) -> Frame:
    """Draw a scan, or several placements in one depth order.

    `limit` (H, W) is the planar depth of opaque surfaces, which hide the splats beyond them. `out` becomes `Frame.rgba`.
    """
    placements = [Placement(scene)] if isinstance(scene, Scan) else list(scene)
    views, images = make_views(placements, camera, options), _make_images(camera.size, options, limit, out)
    areas, counter, drawn = _tile_areas(camera.size), np.zeros(1, np.int64), []

    def draw() -> None:
        if not hasattr(_per_thread, "space"):
            _per_thread.space = make_workspace(1 << 16)
        retry = DONE
        while (retry := draw_tiles(views, images, areas, counter, _per_thread.space, retry)) != DONE:
            _per_thread.space = make_workspace(4 * len(_per_thread.space.keys))
        drawn.append(int(_per_thread.space.tiles["stats"][0, 4]))
        STATS[:] += _per_thread.space.tiles["stats"][0]
        _per_thread.space.tiles["stats"] = 0

    together(draw, options.threads)
    return Frame(images.rgba, images.depth if options.depth else None, images.layers if options.layers else None, sum(drawn))


def _make_images(size: tuple[int, int], options: Options, limit: Floats | None, out: Floats | None) -> Images:
    shape = size[1], size[0]
    if limit is not None and np.shape(limit) != shape:
        raise ValueError(f"limit must have the frame's shape {shape}, not {np.shape(limit)}")
    if out is not None and not (out.shape == (*shape, 4) and out.dtype == np.float32 and out.flags.carray):
        raise ValueError(f"out must be a contiguous, writable float32 array of shape {(*shape, 4)}")
    return Images(
        np.empty((*shape, 4), np.float32) if out is None else out,
        np.full(shape if options.depth else (0, 0), np.inf, np.float32),
        np.zeros((LAYERS, *(shape if options.layers else (0, 0)), LAYER_PLANES), np.float32),
        np.empty((0, 0), np.float32) if limit is None else np.require(limit, np.float32, "CAW"),
    )


@lru_cache(8)
def _tile_areas(size: tuple[int, int]) -> Array:
    """Rows of x, y, width and height. The middle comes first, as it usually takes longest."""
    width, height = size
    side = int(os.environ.get("T_TILE", 0)) or (128 if width * height > 1 << 20 else 64)
    areas = [
        (x, y, min(side, width - x), min(side, height - y)) for y in range(0, height, side) for x in range(0, width, side)
    ]
    return np.array(sorted(areas, key=lambda a: abs(complex(a[0] + a[2] / 2 - width / 2, a[1] + a[3] / 2 - height / 2))))
