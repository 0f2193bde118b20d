"""Pack a deep image into the RGBA images that `deep_image` lays out."""

from collections.abc import Mapping

from ..colour import lookup
from ..colour.table import ColourTable
from ..raster.cpu.deep_layers import ALPHA, DEPTH, SPREAD
from ..runtime.jit import Array, kernel
from ..runtime.threads import in_chunks
from ..splats import Floats
from . import deep_image as layout
from .deep_image import DeepImage
from .film import match_layers

_HALF_WIDTH = 3**0.5  # a uniform distribution reaches this many deviations each side of its mean


def encode(deep: DeepImage, table: ColourTable, threads: int | None) -> None:
    """Take a picture's colours to the table's encoding. Over black, it is then shown as it was captured."""
    lookup.encode(table, deep.rgba, threads)
    match_layers(deep, threads)


def pack(deep: DeepImage, empty_depth: float, images: Mapping[str, Floats], threads: int | None) -> None:
    """Fill those of some images, top row first, that hold the mattes, the layers or their sum."""

    def pack_rows(start: int, stop: int) -> None:
        rows = slice(start, stop)
        layers = deep.layers[:, rows]
        _pack_mattes(deep.rgba[rows], deep.mattes[rows], images[layout.MATTES][rows])
        if layout.WHOLE in images:
            images[layout.WHOLE][rows] = deep.rgba[rows]
        if layout.STARTS in images:
            _pack_ramps(layers, empty_depth, images[layout.STARTS][rows], images[layout.SLOPES][rows])
            for name, layer in zip(layout.LAYERS, layers, strict=True):
                images[name][rows] = layer[..., :4]

    in_chunks(pack_rows, len(deep.rgba), 32, threads)


@kernel
def _pack_mattes(rgba: Array, mattes: Array, packed: Array) -> None:
    for y in range(packed.shape[0]):
        for x in range(packed.shape[1]):
            pixel, matte = packed[y, x], mattes[y, x]
            alpha = rgba[y, x, ALPHA]
            uncovered = 1 - matte[layout.HOLDOUT_COVERAGE]
            world_share = max(uncovered - alpha + matte[layout.BEFORE_HOLDOUTS], 0.0)
            pixel[layout.TOTAL_ALPHA[1]] = alpha
            pixel[layout.WORLD_SHARE[1]] = world_share
            pixel[layout.TRANSMITTANCE[1]] = min(world_share / max(uncovered, 1e-6), 1.0)
            pixel[layout.NOT_HELD_OUT[1]] = max(1 - matte[layout.HELD_OUT_ALPHA] / max(alpha, 1e-9), 0.0)


@kernel
def _pack_ramps(layers: Array, empty_depth: float, starts: Array, slopes: Array) -> None:
    """Make each layer a ramp in depth."""
    for y in range(starts.shape[0]):
        for x in range(starts.shape[1]):
            for number in range(len(layers)):
                layer = layers[number, y, x]
                reach = max(_HALF_WIDTH * layer[SPREAD], 1e-5 * abs(layer[DEPTH]) + 1e-9)
                starts[y, x, number], slopes[y, x, number] = layer[DEPTH] - reach, 0.5 / reach
            starts[y, x, layout.EMPTY_DEPTH[1]] = empty_depth
