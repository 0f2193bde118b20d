"""Render one scene from many cameras."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice

from ..camera import Camera
from ..checks import check_type
from ..images.frame import Frame
from ..options import Options
from ..raster.placement import SceneLike, placements_of
from ..runtime.threads import CORES, map_ahead
from .stitch import render

_PIXELS_AT_ONCE = 1 << 23  # of the frames that are being drawn. Larger frames share their threads instead


def render_many(
    scene: SceneLike,
    cameras: Iterable[Camera] | Mapping[str, Camera],
    options: Options = Options(),  # noqa: B008 (it is frozen)
) -> Iterator[Frame]:
    """Yield the frame that `render` gives for each camera, in order. Only a few are in memory at once.

    Several are drawn side by side, so no core waits for a frame to be set up, for its last tile, or for the caller.
    """
    check_type(options, Options, "options")
    if not isinstance(cameras, Iterable):
        raise ValueError(f"cameras must be a list of cameras, not one {type(cameras).__name__}")
    placements, threads = placements_of(scene), options.threads or CORES
    rest = iter(cameras.values() if isinstance(cameras, Mapping) else cameras)
    first = list(islice(rest, threads))
    for camera in first:
        check_type(camera, Camera, "each camera")
    largest = max((math.prod(camera.size) for camera in first), default=1)
    at_once = max(min(len(first), _PIXELS_AT_ONCE // largest), 1)
    each = replace(options, threads=math.ceil(threads / at_once))
    return map_ahead(lambda camera: render(placements, camera, each), chain(first, rest), at_once)
