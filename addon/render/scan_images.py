"""Render one view layer's scans into images for the compositor."""

import bpy
import numpy as np
from splatlod import Options
from splatlod.offline import deep_image
from splatlod.offline.render_border import RenderBorder
from splatlod.offline.shot import Shot
from splatlod.worker import SharedArray
from splatlod.worker.jobs.light import Lit
from splatlod.worker.jobs.render import RenderShot

from .. import session
from ..data import aovs, preferences
from ..sync import cameras
from . import cancel, memory_check
from .shot_sync import ShotSync
from .temporary_data import new_image

EMPTY = 0.99  # of the clip distance, which Blender 4's EEVEE gives, roughly, where it meets nothing
MISSING = (1.0, 0.0, 1.0, 1.0)  # Blender's colour for a picture that it cannot find


class ScanImages:
    """The Blender images that hold a view layer's deep image, as `splatlod.offline.deep_image` lays it out."""

    def __init__(self, render: bpy.types.RenderSettings, layer: bpy.types.ViewLayer, number: int, is_lit: bool) -> None:
        # The compositor centres an image without scaling it. An image is never resized: that can crash Blender.
        self._border = _render_border(render)
        height, width, _ = self._border.shape
        memory_check.check(width, height)
        self._options = Options(exact=True, threads=render_threads(render))
        self.passes, self._masks = aovs.planes(layer), aovs.mask_names(layer)
        count = deep_image.PASSES if is_lit else deep_image.GAIN
        count = deep_image.count_with_passes(len(self._masks)) if self.passes else count
        self._names = [new_image(width, height).name for _ in range(count)]
        self._shared_name = f"deep-{number if self.passes else ''}"  # passes are needed again when the frame is written
        self.shot_sync: ShotSync | None = None  # None until this frame is drawn

    @property
    def images(self) -> list[bpy.types.Image]:
        """The images, which are found by name, since undo may replace them."""
        return [bpy.data.images[name, None] for name in self._names]

    @property
    def shared(self) -> SharedArray:
        """The memory that the worker renders them into."""
        return session.worker().share(self._shared_name, (len(self._names), *self._border.shape))

    def draw(self, depsgraph: bpy.types.Depsgraph, lit: Lit | None) -> None:
        """Bring the images up to date. Call it for the frame itself, then for each moment that the engine visits."""
        if self.shot_sync is None:
            self.shot_sync = ShotSync(depsgraph, self._border.frame_size, self._masks)
            self._render(self.shot_sync, self.shot_sync.first_shot(), lit)
        elif shot := self.shot_sync.add_moment(depsgraph):
            self._render(self.shot_sync, shot, lit)

    def _render(self, sync: ShotSync, shot: Shot, lit: Lit | None) -> None:
        shared = self.shared
        cancel.wait_for(
            RenderShot(sync.placements, shot, self._options, shared, lit, self._border, EMPTY * sync.clip_end)
        )
        copy_pixels(self.images, shared)
        if not self.passes:
            shared.release()

    def show_missing(self) -> None:
        """Cover the frame in magenta, since a window's render goes on and must not pass for a good one."""
        colours = np.zeros((len(self._names), 4), np.float32)
        colours[0], colours[deep_image.STARTS, 0], colours[deep_image.SLOPES, 0] = MISSING, -1, 1  # the nearest layer
        colours[deep_image.TOTAL_ALPHA] = colours[deep_image.NOT_HELD_OUT] = colours[deep_image.GAIN :] = 1
        for image, colour in zip(self.images, colours, strict=True):
            image.pixels.foreach_set(np.full(self._border.shape, colour).ravel())


def render_threads(render: bpy.types.RenderSettings) -> int:
    """Return how many threads draw the scans. A farm's `-t` holds for them too."""
    return min(render.threads, preferences.threads() or render.threads)


def copy_pixels(images: list[bpy.types.Image], shared: SharedArray) -> None:
    """Copy what the worker has rendered into Blender's images."""
    for image, pixels in zip(images, shared.array, strict=True):
        image.pixels.foreach_set(pixels.ravel())


def _render_border(render: bpy.types.RenderSettings) -> RenderBorder:
    """Return the Render Region in pixels, rounded as Blender does, or else the whole frame."""
    width, height = size = cameras.frame_size(render)
    if not render.use_border:
        return RenderBorder(size, slice(0, height), slice(0, width))
    left, right = (int(np.float32(x) * np.float32(width)) for x in (render.border_min_x, render.border_max_x))
    bottom, top = (int(np.float32(y) * np.float32(height)) for y in (render.border_min_y, render.border_max_y))
    return RenderBorder(size, slice(height - top, height - bottom), slice(left, right), render.use_crop_to_border)
