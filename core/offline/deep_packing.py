"""Pack a deep image into the RGBA images that `deep_image` lays out."""

from collections.abc import Callable, Mapping

from ..colour.lookup import encoded_greys, look_up
from ..colour.table import ColourTable
from ..raster.cpu.deep_layers import ALPHA, DEPTH, SPREAD
from ..runtime.jit import Array, kernel
from ..runtime.threads import in_chunks
from ..splats import Floats
from . import deep_image as layout
from .deep_image import DeepImage

_HALF_WIDTH = 3**0.5  # a uniform distribution reaches this many deviations each side of its mean


def encode(layers: Floats, table: ColourTable, threads: int | None) -> None:
    """Take the layers' colours to the table's encoding. Over black, their sum is then shown as it was captured."""
    curve = encoded_greys(table)
    _by_rows(lambda rows: _encode(table.lattice, curve, layers[:, rows]), layers, threads)


def pack(deep: DeepImage, empty_depth: float, images: Mapping[str, Floats], threads: int | None) -> None:
    """Fill those of some images, top row first, that hold the mattes, the layers or their sum."""

    def pack_rows(rows: slice) -> None:
        layers = deep.layers[:, rows]
        _pack_mattes(layers, deep.mattes[rows], images[layout.MATTES][rows])
        if layout.WHOLE in images:
            _add_layers(layers, images[layout.WHOLE][rows])
        if layout.STARTS in images:
            _pack_ramps(layers, empty_depth, images[layout.STARTS][rows], images[layout.SLOPES][rows])
            for name, layer in zip(layout.LAYERS, layers, strict=True):
                images[name][rows] = layer[..., :4]

    _by_rows(pack_rows, deep.layers, threads)


def _by_rows(task: Callable[[slice], None], layers: Floats, threads: int | None) -> None:
    in_chunks(lambda start, stop: task(slice(start, stop)), layers.shape[1], 32, threads)


@kernel
def _encode(lattice: Array, curve: Array, layers: Array) -> None:
    for y in range(layers.shape[1]):
        for x in range(layers.shape[2]):
            near, middle, far = layers[0, y, x], layers[1, y, x], layers[2, y, x]
            alpha = near[ALPHA] + middle[ALPHA] + far[ALPHA]
            if alpha > 0:
                colour = near[0] + middle[0] + far[0], near[1] + middle[1] + far[1], near[2] + middle[2] + far[2]
                encoded = look_up(lattice, curve, colour)
                for channel in range(3):
                    change = (encoded[channel] - colour[channel]) / alpha
                    for layer in (near, middle, far):
                        layer[channel] += change * layer[ALPHA]


@kernel
def _add_layers(layers: Array, whole: Array) -> None:
    for y in range(whole.shape[0]):
        for x in range(whole.shape[1]):
            for channel in range(4):
                whole[y, x, channel] = layers[0, y, x, channel] + layers[1, y, x, channel] + layers[2, y, x, channel]


@kernel
def _pack_mattes(layers: Array, mattes: Array, packed: Array) -> None:
    for y in range(packed.shape[0]):
        for x in range(packed.shape[1]):
            pixel, matte = packed[y, x], mattes[y, x]
            alpha = layers[0, y, x, ALPHA] + layers[1, y, x, ALPHA] + layers[2, y, x, ALPHA]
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
