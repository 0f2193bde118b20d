"""Average deep images. Each pixel's layers are sorted by depth, and merged back down to three."""

from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from ..options import Options
from ..raster.cpu.deep_layers import ALPHA, DEPTH, Layer, as_three, pick, read_pixels, weighted, write_pixels
from ..raster.cpu.workspace import LAYER_PLANES, LAYERS
from ..runtime.jit import Array, inline, kernel
from ..runtime.simd import LANES, lane_bits, load
from ..runtime.threads import in_chunks
from ..splats import Floats
from .deep_image import FIRST_MASK, DeepImage
from .projections.base import Face


class Film:
    """The weighted mean of the samples that are added to each pixel."""

    def __init__(self, size: tuple[int, int], masks: int, options: Options) -> None:
        height, width = size[::-1]
        shapes = (
            (height, width, 4),
            (height, width, FIRST_MASK + masks),
            (LAYERS * options.layers, height, width, LAYER_PLANES),
        )
        self._sums = DeepImage(*(np.zeros(shape, np.float32) for shape in shapes))
        self._weights = np.zeros(size[::-1], np.float32)
        self._threads = options.threads

    def add(self, deep: DeepImage, weights: ArrayLike) -> None:
        """Add an image of the film's own size, with a weight for each row or each pixel."""
        weights = np.broadcast_to(np.asarray(weights, np.float32), self._weights.shape).flatten()
        self._add(deep, self._every_pixel, self._every_pixel, weights, self._ones)

    @cached_property
    def _every_pixel(self) -> Array:
        return np.arange(self._weights.size)

    @cached_property
    def _ones(self) -> Array:
        return np.ones(self._weights.size, np.float32)

    def add_face(self, deep: DeepImage, face: Face) -> None:
        """Add the image of one face of the film's projection, resampled bilinearly."""
        (left, top), (right, below) = np.divmod(face.positions - np.float32(0.5), 1)
        width, _ = face.camera.size
        first = top.astype(np.intp) * width + left.astype(np.intp)
        for row, down in ((0, 1 - below), (width, below)):
            for column, across in ((0, 1 - right), (1, right)):
                self._add(deep, face.pixels, first + (row + column), face.weights * down * across, face.depth_scales)

    def mean(self) -> DeepImage:
        """Divide the sums by their weights, in place, and return them. Nothing can be added afterwards."""
        weights = self._weights.clip(1e-30)[..., None]  # outside a fisheye's circle there are no samples
        for sums in (self._sums.rgba, self._sums.mattes):
            sums /= weights
        match_layers(self._sums, self._threads)
        return self._sums

    def _add(self, deep: DeepImage, targets: Array, sources: Array, weights: Floats, depth_scales: Floats) -> None:
        """Run `_add_samples` on every core. No pixel of the film may be the target of two samples."""

        def add_chunk(start: int, stop: int) -> None:
            chunk = tuple(column[start:stop] for column in (targets, sources, weights, depth_scales))
            if spare := (start - stop) % LANES:  # lanes that repeat the last sample store the same as it does
                chunk = tuple(np.pad(column, (0, spare), "edge") for column in chunk)
            _add_samples(_in_one_row(self._sums), self._weights.ravel(), _in_one_row(deep), chunk, stop - start)

        in_chunks(add_chunk, len(targets), 1 << 15, self._threads)


def _in_one_row(deep: DeepImage) -> DeepImage:
    """Return a view in which one index finds a pixel."""
    rgba, mattes = (image.reshape(-1, image.shape[2]) for image in deep[:2])
    return DeepImage(rgba, mattes, deep.layers.reshape(len(deep.layers), len(rgba), LAYER_PLANES))


def match_layers(deep: DeepImage, threads: int | None) -> None:
    """Change a picture's layers in proportion to their alpha, so that they add up to its `rgba`."""
    rgba, _, layers = _in_one_row(deep)
    in_chunks(partial(_match_layers, rgba, layers), len(rgba) * bool(len(layers)), 1 << 16, threads)


@kernel
def _match_layers(rgba: Array, layers: Array, start: int, stop: int) -> None:
    for i in range(start, stop):
        near, middle, far = layers[0, i], layers[1, i], layers[2, i]
        alpha = near[ALPHA] + middle[ALPHA] + far[ALPHA]
        if alpha > 0:
            scale, parts = rgba[i, ALPHA] / alpha, (near[ALPHA] / alpha, middle[ALPHA] / alpha, far[ALPHA] / alpha)
            for channel in range(4):
                change = rgba[i, channel] - scale * (near[channel] + middle[channel] + far[channel])
                for layer in range(LAYERS):
                    layers[layer, i, channel] = scale * layers[layer, i, channel] + change * parts[layer]


@kernel
def _add_samples(sums: DeepImage, totals: Array, deep: DeepImage, samples: tuple[Array, ...], count: int) -> None:
    """Add pixels of `deep` to pixels of `sums`, and their weights to `totals`."""
    targets, sources, weights, _ = samples
    for i in range(count):
        target, source, weight = targets[i], sources[i], weights[i]
        totals[target] += weight
        for matte in range(sums.mattes.shape[1]):
            sums.mattes[target, matte] += weight * deep.mattes[source, matte]
        for channel in range(4):
            sums.rgba[target, channel] += weight * deep.rgba[source, channel]
    for at in range(0, count if len(sums.layers) else 0, LANES):
        _add_layers(sums.layers, deep.layers, samples, at)


@inline
def _add_layers(sums: Array, layers: Array, samples: tuple[Array, ...], at: int) -> None:
    """Add the layers of a vector of samples."""
    targets, sources, weights, depth_scales = samples
    near, middle, far = (
        read_pixels(sums[0], targets, at),
        read_pixels(sums[1], targets, at),
        read_pixels(sums[2], targets, at),
    )
    for layer in layers:
        last = weighted(read_pixels(layer, sources, at), load(weights, at), load(depth_scales, at))
        if lane_bits(last[ALPHA] > 0.0):
            far, last = _in_order(far, last)
            middle, far = _in_order(middle, far)
            near, middle = _in_order(near, middle)
            near, middle, far = as_three(near, middle, far, last, 1.0)
    for number, values in enumerate((near, middle, far)):
        write_pixels(sums[number], targets, at, values)


@inline
def _in_order(a: Layer, b: Layer) -> tuple[Layer, Layer]:
    """Return two layers with the nearer first in each lane, and an empty `a` last."""
    stays = (a[ALPHA] > 0.0) & (a[DEPTH] <= b[DEPTH])
    return pick(stays, a, b), pick(stays, b, a)
