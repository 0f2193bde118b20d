"""Average deep images. Each pixel's layers are sorted by depth, and merged back down to three."""

import math
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from ..options import Options
from ..raster.cpu.deep_layers import ALPHA, DEPTH, SPREAD, merge_layers
from ..raster.cpu.workspace import LAYER_PLANES, LAYERS
from ..runtime.jit import Array, inline, kernel
from ..runtime.threads import in_chunks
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

    def _add(self, deep: DeepImage, *samples: Array) -> None:
        """Run `_add_samples` on every core. No pixel of the film may be the target of two samples."""

        def add_chunk(start: int, stop: int) -> None:
            stack = np.empty((2 * LAYERS, LAYER_PLANES), np.float32)
            chunk = tuple(column[start:stop] for column in samples)
            _add_samples(_in_one_row(self._sums), self._weights.ravel(), _in_one_row(deep), stack, chunk)

        in_chunks(add_chunk, len(samples[0]), 1 << 15, self._threads)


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
def _add_samples(sums: DeepImage, totals: Array, deep: DeepImage, stack: Array, samples: tuple[Array, ...]) -> None:
    """Add pixels of `deep` to pixels of `sums`, and their weights to `totals`. `stack` is room for their layers."""
    targets, sources, weights, depth_scales = samples
    for i in range(len(targets)):
        target, source, weight = targets[i], sources[i], weights[i]
        totals[target] += weight
        for matte in range(sums.mattes.shape[1]):
            sums.mattes[target, matte] += weight * deep.mattes[source, matte]
        for channel in range(4):
            sums.rgba[target, channel] += weight * deep.rgba[source, channel]
        count = _insert(stack, 0, deep.layers[:, source], weight, depth_scales[i])
        if not count:
            continue
        count = _insert(stack, count, sums.layers[:, target], 1.0, 1.0)
        for left in range(count, LAYERS, -1):
            _merge_closest(stack, left)
        for layer in range(min(count, LAYERS)):
            for plane in range(LAYER_PLANES):
                sums.layers[layer, target, plane] = stack[layer, plane]


@inline
def _insert(stack: Array, count: int, layers: Array, weight: float, depth_scale: float) -> int:
    """Add a pixel's layers to the first `count` of `stack`, in order of depth, and return the new count."""
    for layer in layers:
        if layer[ALPHA] * weight > 1e-9:
            at = count
            while at and stack[at - 1, DEPTH] > layer[DEPTH] * depth_scale:
                _copy(stack, at - 1, at)
                at -= 1
            for plane in range(LAYER_PLANES):
                stack[at, plane] = layer[plane] * (weight if plane <= ALPHA else depth_scale)
            count += 1
    return count


@inline
def _merge_closest(stack: Array, count: int) -> None:
    """Merge the two neighbours, among the first `count` layers, whose merging adds least variance of depth."""
    best, least = 0, math.inf
    for at in range(count - 1):
        a, b = stack[at, ALPHA], stack[at + 1, ALPHA]
        cost = a * b / (a + b) * (stack[at + 1, DEPTH] - stack[at, DEPTH]) ** 2
        if cost < least:
            best, least = at, cost
    near, far = stack[best], stack[best + 1]
    merged = merge_layers(near, far)  # right but for its SPREAD, which here is a deviation
    variance = (near[ALPHA] * near[SPREAD] ** 2 + far[ALPHA] * far[SPREAD] ** 2 + least) / merged[ALPHA]
    for plane in range(SPREAD):
        near[plane] = merged[plane]
    near[SPREAD] = math.sqrt(variance)
    for at in range(best + 1, count - 1):
        _copy(stack, at + 1, at)


@inline
def _copy(stack: Array, source: int, target: int) -> None:
    for plane in range(LAYER_PLANES):
        stack[target, plane] = stack[source, plane]
