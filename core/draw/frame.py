"""Rendering a frame."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..camera import Camera
from ..lod.scan import Scan
from ..options import Options
from ..splats import Floats
from ..threads import together
from .budget import fit_budget
from .canvas import Images
from .placement import Placement
from .tiles import DONE, draw_tiles, plan_tiles
from .views import make_views
from .workspace import LAYER_PLANES, LAYERS, make_workspace

# A pixel is finished when it lets this little light through. The rest could change it by a level, or by two.
_EXACT_OPAQUE, _OPAQUE = 1 / 255, 1 / 128
_CAPACITY, _LARGEST_KEPT = 1 << 16, 1 << 20  # sprites that a workspace holds

_per_thread = threading.local()


@dataclass(frozen=True, eq=False)
class Frame:
    """Every image has its top row first."""

    rgba: Floats  # (H, W, 4), premultiplied, sRGB-encoded
    depth: Floats | None  # (H, W), the mean planar depth of what shows; infinite where nothing does
    # (3, H, W, 6), near to far: each layer's part of `rgba`, its mean depth, and the deviation of its depth
    layers: Floats | None
    drawn: int  # splats blended; one that lies in several tiles counts in each
    chosen: int | None  # splats in the frame under `Options.budget`, hidden ones included
    pending: int  # without `Options.wait`, parts of streamed scans that are still loading; draw again to refine


def render(
    scene: Scan | Sequence[Placement],
    camera: Camera,
    options: Options = Options(),  # noqa: B008 (it is frozen)
    *,
    limit: Floats | None = None,
    out: Floats | None = None,
    out_layers: Floats | None = None,
) -> Frame:
    """Draw a scan, or several placements in one depth order.

    `limit` (H, W) is the planar depth of opaque surfaces, which hide the splats beyond them.
    `out` becomes the frame's `rgba`, and `out_layers` its `layers`.
    """
    placements = [Placement(scene)] if isinstance(scene, Scan) else list(scene)  # holds the tables that views point to
    views, images = make_views(placements, camera, options), _make_images(camera.size, options, limit, out, out_layers)
    chosen = None if options.exact or options.budget is None else fit_budget(views, camera.size, int(options.budget))
    counters = np.zeros(2, np.int64)
    job = views, images, plan_tiles(camera.size), _EXACT_OPAQUE if options.exact else _OPAQUE, counters

    def draw() -> None:
        # Taken, not borrowed: a workspace that an error left half used must not be used again.
        space, retry = vars(_per_thread).pop("space", None) or make_workspace(_CAPACITY), DONE
        while (retry := draw_tiles(*job, space, retry)) != DONE:
            space = make_workspace(4 * len(space.keys))
        if len(space.keys) <= _LARGEST_KEPT:
            _per_thread.space = space

    together(draw, options.threads)
    depth, layers = images.depth if options.depth else None, images.layers if options.layers else None
    return Frame(images.rgba, depth, layers, int(counters[1]), chosen, 0)


def _make_images(
    size: tuple[int, int], options: Options, limit: Floats | None, out: Floats | None, out_layers: Floats | None
) -> Images:
    shape = size[1], size[0]
    if limit is not None and np.shape(limit) != shape:
        raise ValueError(f"limit must have the frame's shape {shape}, not {np.shape(limit)}")
    rgba, nothing = _image("out", out, (*shape, 4)), np.empty((0, 0), np.float32)
    return Images(
        rgba,
        rgba.reshape(-1, 4),
        np.full(shape, np.inf, np.float32) if options.depth else nothing,
        _image("out_layers", out_layers, (LAYERS, *(shape if options.layers else (0, 0)), LAYER_PLANES)),
        nothing if limit is None else np.require(limit, np.float32, ("C", "A", "W")),
    )


def _image(name: str, given: Floats | None, shape: tuple[int, ...]) -> Floats:
    if given is not None and not (given.shape == shape and given.dtype == np.float32 and given.flags.carray):
        raise ValueError(f"{name} must be a contiguous, writable float32 array of shape {shape}")
    return np.empty(shape, np.float32) if given is None else given
