"""The images in which one view of a view layer's scans reaches the compositor."""

from collections.abc import Iterable

import bpy
import numpy as np
from splatlod.offline import deep_image as layout
from splatlod.offline.render_border import RenderBorder
from splatlod.splats import Floats
from splatlod.worker import SharedArray

from .. import session
from ..data import preferences
from ..sync import cameras
from .temporary_data import new_image

FAILED = 3.0  # in place of the mattes of a frame that has failed


class ScanImages:
    """Some of the packed images that `splatlod.offline.deep_image` lays out."""

    def __init__(self, border: RenderBorder, names: tuple[str, ...]) -> None:
        # The compositor centres an image without scaling it. An image is never resized: that can crash Blender.
        self._shape = border.shape
        self._images = {name: new_image(*border.shape[1::-1]).name for name in names}

    @property
    def images(self) -> dict[str, bpy.types.Image]:
        """The images, which are found by name, since undo may replace them."""
        return {name: bpy.data.images[image, None] for name, image in self._images.items()}

    def share(self) -> SharedArray:
        """Return the memory that the worker renders them into."""
        return session.worker().share("deep", (len(self._images), *self._shape))

    def pixels(self) -> dict[str, Floats]:
        copies = {name: np.empty(self._shape, np.float32) for name in self._images}
        for name, image in self.images.items():
            image.pixels.foreach_get(copies[name].ravel())
        return copies

    def restore(self, pixels: dict[str, Floats]) -> None:
        """Take the `pixels` of an earlier render, if they fit."""
        for name, image in self.images.items():
            if name in pixels and pixels[name].shape == self._shape:
                image.pixels.foreach_set(pixels[name].ravel())

    def show_missing(self) -> None:
        """Have the merge show that the frame has failed, since a window's render goes on."""
        self.images[layout.MATTES].pixels.foreach_set(np.full(self._shape, FAILED, np.float32).ravel())


def render_threads(render: bpy.types.RenderSettings) -> int:
    """Return how many threads draw the scans. A farm's `-t` holds for them too."""
    return min(render.threads, preferences.threads() or render.threads)


def copy_pixels(images: Iterable[bpy.types.Image], shared: SharedArray) -> None:
    """Copy what the worker has rendered into Blender's images."""
    for image, pixels in zip(images, shared.array, strict=True):
        image.pixels.foreach_set(pixels.ravel())


def render_border(render: bpy.types.RenderSettings) -> RenderBorder:
    """Return the Render Region in pixels, rounded as Blender does, or else the whole frame."""
    width, height = size = cameras.frame_size(render)
    if not render.use_border:
        return RenderBorder(size, slice(0, height), slice(0, width))
    left, right = (int(np.float32(x) * np.float32(width)) for x in (render.border_min_x, render.border_max_x))
    bottom, top = (int(np.float32(y) * np.float32(height)) for y in (render.border_min_y, render.border_max_y))
    return RenderBorder(size, slice(height - top, height - bottom), slice(left, right), render.use_crop_to_border)
