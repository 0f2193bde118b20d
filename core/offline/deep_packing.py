"""Pack a deep image into the RGBA images that `deep_image` lays out."""

from ..raster.cpu.deep_layers import ALPHA, DEPTH, SPREAD
from ..runtime.jit import Array, kernel
from ..runtime.threads import in_chunks
from ..splats import Floats
from . import deep_image as layout
from .deep_image import DeepImage
from .passes import pass_planes
from .render_border import RenderBorder

_HALF_WIDTH = 3**0.5  # a uniform distribution reaches this many deviations each side of its mean


def pack(
    deep: DeepImage,
    gain: Floats | None,
    border: RenderBorder,
    empty_depth: float,
    out: Floats,
    threads: int | None = None,
) -> None:
    """Fill the (N, H, W, 4) images `out`, with the passes too if there are images for them."""
    inside = border.inside(out)
    if inside.shape != out.shape:
        out[...] = 0

    def pack_rows(start: int, stop: int) -> None:
        _pack_rows(deep, border.rows.start + start, border.columns.start, empty_depth, inside[:, start:stop])

    in_chunks(pack_rows, inside.shape[1], 32, threads)
    if len(out) > layout.GAIN:
        inside[layout.GAIN, ..., :3] = 1 if gain is None else gain[border.rows, border.columns]
    if len(out) > layout.PASSES:
        for (image, channel), pixels in pass_planes(deep).items():
            inside[image, ..., channel] = pixels[border.rows, border.columns]


@kernel
def _pack_rows(deep: DeepImage, top: int, left: int, empty_depth: float, images: Array) -> None:
    """Fill `images` from the deep image's pixels that start at (left, top). Each layer becomes a ramp in depth."""
    for y in range(images.shape[1]):
        for x in range(images.shape[2]):
            pixel, mattes = images[:, y, x], deep.mattes[top + y, left + x]
            alpha = 0.0
            for number in layout.LAYER_IMAGES:
                layer = deep.layers[number, top + y, left + x]
                for channel in range(4):
                    pixel[number, channel] = layer[channel]
                reach = max(_HALF_WIDTH * layer[SPREAD], 1e-5 * abs(layer[DEPTH]) + 1e-9)
                pixel[layout.STARTS, number], pixel[layout.SLOPES, number] = layer[DEPTH] - reach, 0.5 / reach
                alpha += layer[ALPHA]
            uncovered = 1 - mattes[layout.HOLDOUT_COVERAGE]
            world_share = max(uncovered - alpha + mattes[layout.BEFORE_HOLDOUTS], 0.0)
            pixel[layout.EMPTY_DEPTH] = empty_depth
            pixel[layout.TOTAL_ALPHA] = alpha
            pixel[layout.WORLD_SHARE] = world_share
            pixel[layout.TRANSMITTANCE] = min(world_share / max(uncovered, 1e-6), 1.0)
            pixel[layout.NOT_HELD_OUT] = max(1 - mattes[layout.HELD_OUT_ALPHA] / max(alpha, 1e-9), 0.0)
