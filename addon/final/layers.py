"""One view layer's scans, as images for the compositor."""

import bpy
import numpy as np
from numpy.typing import NDArray
from splatlod import Options
from splatlod.worker import Draw, WorkerError

from .. import describe, session
from . import cameras

NAME = ".Splat LOD"  # starts the name of all that a render adds; the dot keeps it out of lists
COUNT = 3
RAMP = 3**0.5  # an even spread reaches this many deviations each side of its mean
EMPTY = 0.99  # of the clip distance, which Blender 4's EEVEE gives, roughly, where it meets nothing
MISSING = (1.0, 0.0, 1.0, 1.0)  # Blender's colour for a picture that it cannot find


class Layers:
    """`colours` are the layers' shares of the scan, near to far, premultiplied and sRGB-encoded.

    The part of layer i that lies before depth z is `(z - starts[i]) * slopes[i]`, clamped to 0..1.
    The alpha of `starts` is the depth from which a pixel counts as empty.
    The alpha of `slopes` is 1 inside the render's border.
    """

    def __init__(self, render: bpy.types.RenderSettings) -> None:
        self._size = cameras.frame_size(render)
        self._border = _border(render, self._size)
        rows, columns = self._border
        self._cropped = render.use_border and render.use_crop_to_border
        # The compositor centres an image without scaling it. An image is never resized: that can crash Blender.
        size = (columns.stop - columns.start, rows.stop - rows.start) if self._cropped else self._size
        self._shape = max(size[1], 1), max(size[0], 1), 4
        self._names = [_new_image(self._shape).name for _ in range(COUNT + 2)]

    @property
    def images(self) -> list[bpy.types.Image]:
        """The colours, then `starts` and `slopes`. Found by name, since undo may replace them."""
        return [bpy.data.images[name, None] for name in self._names]

    def draw(self, depsgraph: bpy.types.Depsgraph) -> None:
        try:
            self._fill(self._layers(depsgraph), EMPTY * cameras.clip_end(depsgraph))
        except Exception:
            # A window's render goes on, and must not pass for a good frame.
            self._fill(np.broadcast_to(np.float32([*MISSING, 0, 0]), (COUNT, *self._size[::-1], 6)), 0)
            raise

    def _layers(self, depsgraph: bpy.types.Depsgraph) -> NDArray[np.float32]:
        placements = describe.placements(depsgraph, _seen_by_camera)
        shape = (COUNT, *self._size[::-1], 6)
        if not placements:
            return np.zeros(shape, np.float32)
        worker, camera = session.worker(), cameras.render_camera(depsgraph, self._size)
        out = worker.share("layers", shape)
        drawn = worker.wait(worker.submit(Draw(placements, camera, Options(exact=True, layers=True), out)))
        if drawn.problems:
            raise WorkerError(" ".join(drawn.problems))
        return out.array

    def _fill(self, layers: NDArray[np.float32], empty: float) -> None:
        layers = layers[:, ::-1][:, *self._border]
        pixels = np.zeros(self._shape, np.float32)
        inside = pixels if self._cropped else pixels[self._border]
        *colours, starts, slopes = self.images
        for image, layer in zip(colours, layers, strict=True):
            inside[...] = layer[..., :4]
            _write(image, pixels)
        mean = np.moveaxis(layers[..., 4], 0, -1)
        reach = np.maximum(RAMP * np.moveaxis(layers[..., 5], 0, -1), 1e-5 * np.abs(mean) + 1e-9)
        inside[..., :3], inside[..., 3] = mean - reach, empty
        _write(starts, pixels)
        inside[..., :3], inside[..., 3] = 0.5 / reach, 1
        _write(slopes, pixels)


def _seen_by_camera(instance: describe.Instance) -> bool:
    return all(owner.visible_camera for owner in (instance.object, instance.parent) if owner)


def _border(render: bpy.types.RenderSettings, size: tuple[int, int]) -> tuple[slice, slice]:
    """Rows from the bottom, and columns, rounded as Blender does."""
    if not render.use_border:
        return slice(0, size[1]), slice(0, size[0])
    corners = np.float32([[render.border_min_x, render.border_min_y], [render.border_max_x, render.border_max_y]])
    (left, bottom), (right, top) = (corners * np.float32(size)).astype(int).tolist()
    return slice(bottom, top), slice(left, right)


def _new_image(shape: tuple[int, int, int]) -> bpy.types.Image:
    image = bpy.data.images.new(NAME, shape[1], shape[0], alpha=True, float_buffer=True, is_data=True)
    image.alpha_mode = "CHANNEL_PACKED"
    return image


def _write(image: bpy.types.Image, pixels: NDArray[np.float32]) -> None:
    image.pixels.foreach_set(pixels.ravel())
