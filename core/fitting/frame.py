"""Draw one differentiable frame of some packets."""

from collections.abc import Callable

import numpy as np

from ..camera import Camera
from ..raster.cpu.canvas import aligned
from ..raster.view_setup import lone_view
from ..runtime.simd import LANES
from ..runtime.threads import in_chunks, together
from ..splats import Array, Floats, Mask
from . import project, tiles
from .parameters import Parameters
from .tables import SPRITE, SUM_WORDS, TILE, Bins, Grid

NO_TARGET = np.zeros((0, 0), np.float32)
_CHUNK = 4096 // LANES  # packets, whose gradients stay in the cache


def grid_of(camera: Camera, stride: int, turn: int) -> Grid:
    """Return every `stride`th pixel of a camera's frame. Over `stride` squared turns, each pixel comes once."""
    stride = min(stride, *camera.size)
    x, y = turn % stride, (turn + turn // stride) % stride
    return Grid(stride, x, y, len(range(x, camera.size[0], stride)), len(range(y, camera.size[1], stride)))


def as_target(rgba: Floats) -> Array:
    """Return a picture as the tiles read it, with each pixel's four bytes in one word."""
    scaled = rgba * np.float32(255)
    scaled += np.float32(0.5)
    return scaled.clip(0, 255, out=scaled).astype(np.uint8).view(np.float32)[..., 0]


def frustum(camera: Camera) -> Array:
    """Return the planes (6, 4) round what a camera sees, with unit normals that point inwards."""
    divisor = np.eye(4)[3 if camera.orthographic else 2]
    sides = [
        sign * (focal * np.eye(4)[axis] + (centre - edge) * divisor)
        for axis, (focal, centre, side) in enumerate(zip(camera.focal, camera.centre, camera.size, strict=True))
        for sign, edge in ((1, -2), (-1, side + 2))  # the filter widens a splat by under two pixels
    ]
    planes = np.array([*sides, (0, 0, 1, -camera.near), (0, 0, -1, min(camera.far, 1e300))]) @ camera.view
    return np.asarray(planes / np.linalg.norm(planes[:, :3], axis=1, keepdims=True))


class Renderer:
    """Draws one set of splats again and again. It keeps its memory, and what the last frame left in it."""

    def __init__(self, parameters: Parameters, antialiased: bool) -> None:
        self._packets, self._degree, self._antialiased = parameters.packets, parameters.degree, antialiased
        self._sprite_room, self._keys, self._sums = aligned(0, SPRITE), np.empty(0, np.int64), np.empty(0, np.float32)

    def draw(self, camera: Camera, grid: Grid, listed: Array, target: Array = NO_TARGET) -> None:
        """Draw the listed packets, and with a target, take the gradient of the loss back to their sprites."""
        self._views, self._grid, self._listed = lone_view(camera, self._antialiased, self._degree), grid, listed
        if len(listed) * LANES > len(self._sprite_room):
            self._sprite_room = aligned(len(listed) * LANES, SPRITE)
        sprites = self._sprites = self._sprite_room[: len(listed) * LANES]

        def project_some(start: int, stop: int) -> None:
            project.project(self._views, grid, self._packets, listed[start:stop], sprites[start * LANES :])

        in_chunks(project_some, len(listed), 4 * _CHUNK)
        bins = self._bins()
        counts, taken = np.diff(bins.starts), np.zeros(1, np.int64)
        busy = np.argsort(-counts)[: np.count_nonzero(counts)]  # the longest first, so that threads end together

        def draw_some() -> None:
            scratch = np.empty(tiles.CANVAS, np.float32), np.empty(counts.max(), np.int64), np.empty(2048, np.int32)
            tiles.draw_tiles(grid, sprites, bins, target, busy, taken, scratch)

        together(draw_some)

    def fills(self) -> tuple[Floats, Mask]:
        """Return how many samples each splat filled, and whether any light reached it. Both are (packets, LANES)."""
        filled, reached = np.empty(len(self._sprites), np.float32), np.empty(len(self._sprites), np.bool_)
        tiles.read_fills(self._sprites, self._sums, filled, reached)
        return filled.reshape(-1, LANES), reached.reshape(-1, LANES)

    def gradients(self, use: Callable[[Array, Floats], object]) -> None:
        """Call `use`, on several threads, with the numbers of some of the packets and with their gradients."""

        def project_back(start: int, stop: int) -> None:
            listed, sprites = self._listed[start:stop], self._sprites[start * LANES :]
            out = np.empty((len(listed), self._packets.shape[1]), np.float32)
            scratch = np.empty((LANES, SUM_WORDS), np.float32)
            project.project_back(self._views, self._grid, self._packets, listed, sprites, self._sums, scratch, out)
            use(listed, out)

        in_chunks(project_back, len(self._listed), _CHUNK)

    def _bins(self) -> Bins:
        starts = np.zeros(-(-self._grid.width // TILE) * -(-self._grid.height // TILE) + 1, np.int64)
        tiles.count_keys(self._grid, self._sprites, starts)
        if starts[-1] >= len(self._keys):
            room = int(1.2 * starts[-1]) + 1
            self._keys, self._sums = np.empty(room, np.int64), np.empty((room, SUM_WORDS), np.float32)
        bins = Bins(starts, self._keys, self._sums)
        tiles.fill_bins(self._grid, self._sprites, bins)
        return bins
