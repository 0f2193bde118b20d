"""Keep each pixel's splats as three layers of little depth variance, for merging with surfaces whose depth comes later.

A new splat is a fourth layer behind the others, and the two neighbours whose merging adds least variance become one.
`offline.film` averages pictures by the same rule.
"""

from ...runtime.jit import Array, inline
from ...runtime.simd import Lanes, gather, lane_bits, load, maximum, minimum, scatter, spread, sqrt, store, where
from .canvas import PLANE
from .workspace import CHEAPEST, LAYER_PLANES

# The planes of a layer. Its colour is premultiplied, and its depth is the mean. SPREAD is alpha times the variance of
# depth while a tile is drawn, and the standard deviation in `Frame.layers`.
RED, GREEN, BLUE, ALPHA, DEPTH, SPREAD = range(LAYER_PLANES)
# Choosing a pair is slow, so a splat joins the far layer unless that costs this many times as much as the cheapest.
_RELUCTANCE = 3.0
Layer = tuple[Lanes, ...]


@inline
def add_to_layers(planes: Array, at: int, share: Lanes, colour: tuple[float, ...], depth: float) -> None:
    """Add a splat behind the layers of a vector of pixels, each of which takes `share` of its RGBA `colour`."""
    far = load_layer(planes, at, 2)
    new = share * colour[0], share * colour[1], share * colour[2], share * colour[3], spread(depth), spread(0.0)
    added, weight = _merge_cost(far, new)
    if lane_bits(added > load(planes, at + CHEAPEST) * weight):
        _shift(planes, at, new)
    else:
        _store(planes, at, 2, _merged(far, new))


@inline
def _merged(a: Layer, b: Layer) -> Layer:
    """Return one layer with the colour, alpha, and mean and variance of depth of two."""
    step = b[DEPTH] - a[DEPTH]
    moved = step * b[ALPHA] / (a[ALPHA] + b[ALPHA] + 1e-30)
    variance = a[SPREAD] + b[SPREAD] + a[ALPHA] * step * moved
    return a[RED] + b[RED], a[GREEN] + b[GREEN], a[BLUE] + b[BLUE], a[ALPHA] + b[ALPHA], a[DEPTH] + moved, variance


@inline
def _shift(planes: Array, at: int, new: Layer) -> None:
    """Add a layer behind the others, and note the least that a pair of the three that are left costs."""
    near, middle, far = load_layer(planes, at, 0), load_layer(planes, at, 1), load_layer(planes, at, 2)
    near, middle, far = as_three(near, middle, far, new, _RELUCTANCE)
    for layer, values in enumerate((near, middle, far)):
        _store(planes, at, layer, values)
    store(planes, at + CHEAPEST, _RELUCTANCE * minimum(_cost(near, middle), _cost(middle, far)))


@inline
def as_three(a: Layer, b: Layer, c: Layer, d: Layer, reluctance: float) -> tuple[Layer, Layer, Layer]:
    """Merge the cheapest pair of four layers in each lane. The first two pairs count as `reluctance` times as dear."""
    front, between = _cost(a, b), _cost(b, c)
    shifts = reluctance * minimum(front, between) < _cost(c, d)
    at_front = shifts & (front <= between)
    merged = _merged(pick(at_front, a, c), pick(shifts, b, d))
    return pick(at_front, merged, a), pick(at_front, c, pick(shifts, merged, b)), pick(shifts, d, merged)


@inline
def read_pixels(layer: Array, pixels: Array, at: int) -> Layer:
    """Return a vector of pixels of one of `Frame.layers`, which is given as (H * W, 6)."""
    (red, green, blue, alpha), (_, _, depth, deviation) = gather(layer, pixels, at, 0), gather(layer, pixels, at, 2)
    return red, green, blue, alpha, depth, alpha * deviation * deviation


@inline
def write_pixels(layer: Array, pixels: Array, at: int, values: Layer) -> None:
    """Store a vector of pixels where `read_pixels` would find them."""
    red, green, blue, alpha, depth, variance = values
    scatter(layer, pixels, at, 0, (red, green, blue, alpha))
    scatter(layer, pixels, at, 2, (blue, alpha, where(alpha > 0.0, depth, 0.0), sqrt(variance / maximum(alpha, 1e-30))))


@inline
def weighted(layer: Layer, weight: Lanes, depth_scale: Lanes) -> Layer:
    """Return a layer with its colour and alpha multiplied by a weight, and its depths by a scale."""
    red, green, blue, alpha, depth, variance = layer
    variance *= weight * depth_scale * depth_scale
    return red * weight, green * weight, blue * weight, alpha * weight, depth * depth_scale, variance


@inline
def _merge_cost(a: Layer, b: Layer) -> tuple[Lanes, Lanes]:
    """Return the variance that merging two layers adds, as a numerator and a denominator, since dividing is slow."""
    return a[ALPHA] * b[ALPHA] * (b[DEPTH] - a[DEPTH]) * (b[DEPTH] - a[DEPTH]), a[ALPHA] + b[ALPHA]


@inline
def _cost(a: Layer, b: Layer) -> Lanes:
    added, weight = _merge_cost(a, b)
    return added / (weight + 1e-30)


@inline
def pick(mask: Lanes, a: Layer, b: Layer) -> Layer:
    """Return `a` in the lanes of `mask`, and `b` in the others."""
    colour = where(mask, a[0], b[0]), where(mask, a[1], b[1]), where(mask, a[2], b[2])
    return colour + (where(mask, a[3], b[3]), where(mask, a[4], b[4]), where(mask, a[5], b[5]))  # noqa: RUF005


@inline
def load_layer(planes: Array, at: int, layer: int) -> Layer:
    at += layer * LAYER_PLANES * PLANE
    colour = load(planes, at), load(planes, at + PLANE), load(planes, at + 2 * PLANE)
    return colour + (load(planes, at + 3 * PLANE), load(planes, at + 4 * PLANE), load(planes, at + 5 * PLANE))  # noqa: RUF005


@inline
def _store(planes: Array, at: int, layer: int, values: Layer) -> None:
    for plane, value in enumerate(values):
        store(planes, at + (layer * LAYER_PLANES + plane) * PLANE, value)
