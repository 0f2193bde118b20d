"""Draw the occluders' depth. The viewport's own depth buffer will not do: it holds wires too, or nothing."""

import math

import gpu
import numpy as np
from splatlod.splats import Floats

from .. import shaders
from ..clipping import Planes
from ..viewpoint import Viewpoint
from . import batches
from .batches import DepthBatches


class Depth:
    """A texture of planar depth, top row first, and infinite where there is no surface.

    `batches` says what the last byte of each depth holds.
    """

    def __init__(self, size: tuple[int, int]) -> None:
        self.size = size
        self.version = object()  # replaced whenever it is drawn
        self.texture = gpu.types.GPUTexture(size, format="R32F")
        self._nearest = gpu.types.GPUTexture(size, format="DEPTH_COMPONENT32F")

    def draw(self, depth_batches: list[DepthBatches], viewpoint: Viewpoint, planes: Planes) -> None:
        target = shaders.target(self.texture, depth=self._nearest)
        with target.bind(), shaders.state(blend="NONE", depth_test="LESS_EQUAL", depth_mask=True):
            target.clear(color=(math.inf,) * 4, depth=1.0)
            batches.draw(depth_batches, viewpoint, planes)
        self.version = object()

    def read(self, out: Floats, corner: tuple[int, int] = (0, 0)) -> None:
        """Read a rectangle of it back from the graphics card."""
        shaders.read(self.texture, out[..., None], corner)

    def at(self, x: int, y: int) -> np.float32:
        """Read one pixel, counting from the bottom left."""
        (width, height), depth = self.size, np.empty((1, 1), np.float32)
        self.read(depth, (min(max(x, 0), width - 1), min(max(height - 1 - y, 0), height - 1)))
        return np.float32(depth[0, 0])


class OccluderDepths:
    """The depths of the opaque faces and of those that scans show through, drawn only when they change."""

    def __init__(self) -> None:
        self.opaque: Depth | None = None
        self.transparent: Depth | None = None
        self._drawn: tuple[object, ...] = ()

    def update(
        self, opaque: list[DepthBatches], transparent: list[DepthBatches], viewpoint: Viewpoint, planes: Planes
    ) -> None:
        def drawn(depth: Depth | None, depth_batches: list[DepthBatches]) -> Depth | None:
            if not depth_batches:
                return None
            depth = depth if depth and depth.size == viewpoint.size else Depth(viewpoint.size)
            depth.draw(depth_batches, viewpoint, planes)
            return depth

        if (opaque, transparent, viewpoint, planes) != self._drawn:
            self.opaque, self.transparent = drawn(self.opaque, opaque), drawn(self.transparent, transparent)
            self._drawn = opaque, transparent, viewpoint, planes

    def depth_at(self, x: int, y: int) -> float:
        """Return the depth of the nearest surface that shows at this pixel, counting from the bottom left."""
        depths = np.array([depth.at(x, y) for depth in (self.opaque, self.transparent) if depth], np.float32)
        return float(depths[(depths.view(np.int32) & 254) > 0].min(initial=math.inf))
