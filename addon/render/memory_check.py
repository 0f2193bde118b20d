"""Refuse a render that would not fit in memory, as Linux would end Blender with its unsaved work."""

import math

from splatlod.offline.render_border import RenderBorder
from splatlod.runtime.memory import free_bytes

from ..sync.cameras import Unsupported
from . import nodes

PIXEL_BYTES = 450 if nodes.BLENDER_5 else 360  # measured at Blender's peak, for one view layer in Cycles
WORKER_BYTES = 240  # of the whole frame, at another time
VIEW_BYTES = 200  # for the images and the passes of each further view


def check(border: RenderBorder, views: int) -> None:
    """Raise Unsupported if compositing this many pixels needs more memory and swap than are free."""
    free, (height, width, _) = free_bytes(), border.shape
    drawing = WORKER_BYTES * math.prod(border.frame_size)
    merging = (PIXEL_BYTES + VIEW_BYTES * (views - 1)) * width * height
    if free < max(drawing, merging):
        advice = (
            "Lower the resolution"
            if free < drawing
            else "Render it in parts, with Render Region and Crop to Render Region"
        )
        raise Unsupported(
            f"With scans, this frame needs about {max(drawing, merging) / 1e9:.0f} GB of memory, and "
            f"{free / 1e9:.0f} GB are free. {advice}."
        )
