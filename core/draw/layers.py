"""Each pixel's splats as three layers of little depth variance, for merging with surfaces whose depth comes later.

A new splat is a fourth layer behind the others, and the two neighbours whose union adds least variance become one.
"""

from ..jit import Array, inline, step
from ..simd import Lanes, load, spread, store, where
from .workspace import LAYER_PLANES, PLANE

# Premultiplied red, green and blue, alpha, mean depth, and alpha times the variance of depth.
Layer = tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]


@step
def add_to_layers(planes: Array, at: int, share: Lanes, colour: tuple[float, ...], depth: float) -> None:
    near, middle, far = _load(planes, at, 0), _load(planes, at, 1), _load(planes, at, 2)
    new = share * colour[0], share * colour[1], share * colour[2], share * colour[3], spread(depth), spread(0.0)
    front, between, back = _union(near, middle), _union(middle, far), _union(far, new)
    front_cost, between_cost, back_cost = _cost(near, middle), _cost(middle, far), _cost(far, new)
    shifts = (share > 0.0) & ((front_cost <= back_cost) | (between_cost < back_cost))
    at_front = shifts & (front_cost <= between_cost)
    _store(planes, at, 0, _pick(at_front, front, near))
    _store(planes, at, 1, _pick(at_front, far, _pick(shifts, between, middle)))
    _store(planes, at, 2, _pick(shifts, new, back))


@inline
def _pull(a: Layer, b: Layer) -> Lanes:
    """The share of their union that is b."""
    return b[3] / (a[3] + b[3] + 1e-30)


@inline
def _cost(a: Layer, b: Layer) -> Lanes:
    return a[3] * _pull(a, b) * (b[4] - a[4]) * (b[4] - a[4])


@inline
def _union(a: Layer, b: Layer) -> Layer:
    depth = a[4] + (b[4] - a[4]) * _pull(a, b)
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], depth, a[5] + b[5] + _cost(a, b)


@inline
def _pick(mask: Lanes, a: Layer, b: Layer) -> Layer:
    colour = where(mask, a[0], b[0]), where(mask, a[1], b[1]), where(mask, a[2], b[2])
    return colour + (where(mask, a[3], b[3]), where(mask, a[4], b[4]), where(mask, a[5], b[5]))  # noqa: RUF005


@inline
def _load(planes: Array, at: int, layer: int) -> Layer:
    at += layer * LAYER_PLANES * PLANE
    colour = load(planes, at), load(planes, at + PLANE), load(planes, at + 2 * PLANE)
    return colour + (load(planes, at + 3 * PLANE), load(planes, at + 4 * PLANE), load(planes, at + 5 * PLANE))  # noqa: RUF005


@inline
def _store(planes: Array, at: int, layer: int, values: Layer) -> None:
    for plane, value in enumerate(values):
        store(planes, at + (layer * LAYER_PLANES + plane) * PLANE, value)
