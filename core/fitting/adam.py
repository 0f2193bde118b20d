"""Adam (Kingma and Ba, 2015), for the splats that a frame showed. The others keep their values and their moments."""

from typing import NamedTuple

import numpy as np

from ..maths.vectors import cross, dot, plus, scaled
from ..runtime.jit import Array, inline, kernel
from ..runtime.simd import LANES, Lanes, Lanes3, absolute, clamp, lane_bits, load, maximum, minimum, sqrt, store, where
from ..splats import SH_DC
from .parameters import HARMONICS, OPACITY, POSITION, ROTATION, SCALE, SHOWN, axes_of, load3, store3

# How far the first steps move each parameter.
_POSITION_RATE, _SCALE_RATE = 0.0175, 0.014  # of the splat's size along each axis
_ROTATION_RATE = 0.0105  # radians
_OPACITY_RATE = 0.021  # of an opacity up to a half
_COLOUR_RATE, _HARMONICS_RATE = 0.0035, 0.0007  # of white
_MEAN_DECAY, _SQUARE_DECAY = 0.7, 0.99
_EPSILON = 0.1  # so a splat that changes a fraction of one sample moves less
_LEAST_FILL = 0.01  # samples
_STEEPEST = 1e18  # a gradient beyond this has overflowed, or its square would


class Step(NamedTuple):
    """What is particular to one step."""

    rate: np.float32  # as a share of the first steps'
    unit: np.float32  # a length that is added to each splat's size


class _Moments(NamedTuple):
    """One packet's gradient and running moments, with how this step weighs each lane."""

    gradient: Array
    mean: Array
    square: Array
    into_mean: Lanes
    into_square: Lanes
    moves: Lanes  # 1, or 0 for a splat that did not show
    step: Step


@kernel
def adam(step: Step, packets: Array, means: Array, squares: Array, listed: Array, gradients: Array) -> None:
    """Take one step for each listed packet. `means` and `squares` start as zeros."""
    for gradient, number in zip(gradients, listed):  # noqa: B905 (Numba has no `strict`)
        shown = load(gradient, SHOWN) > _LEAST_FILL
        if lane_bits(shown):
            mean, square = means[number], squares[number]
            into_mean, into_square = _weigh(mean, shown, _MEAN_DECAY), _weigh(square, shown, _SQUARE_DECAY)
            moments = _Moments(gradient, mean, square, into_mean, into_square, where(shown, 1.0, 0.0), step)
            _move_shapes(packets[number], moments)
            _move_colours(packets[number], moments)


@inline
def _weigh(moment: Array, shown: Lanes, decay: float) -> Lanes:
    """Return the new gradient's share of a running mean. Keeping the weight so far corrects the bias of its start."""
    weight = where(shown, load(moment, SHOWN) * decay + 1.0, load(moment, SHOWN))
    store(moment, SHOWN, weight)
    return where(shown, 1.0 / maximum(weight, 1.0), 0.0)


@inline
def _step(m: _Moments, at: int, unit: Lanes, rate: float) -> Lanes:
    """Update the moments of one parameter, which is measured in this unit, and return its step."""
    gradient = load(m.gradient, at) * unit
    gradient = where((m.moves > 0.0) & (absolute(gradient) < _STEEPEST), gradient, 0.0)
    mean, square = load(m.mean, at), load(m.square, at)
    mean, square = mean + (gradient - mean) * m.into_mean, square + (gradient * gradient - square) * m.into_square
    store(m.mean, at, mean)
    store(m.square, at, square)
    return mean / (sqrt(square) + _EPSILON) * (m.moves * unit * (-rate * m.step.rate))


@inline
def _steps(m: _Moments, at: int, units: Lanes3, rate: float) -> Lanes3:
    return _step(m, at, units[0], rate), _step(m, at + LANES, units[1], rate), _step(m, at + 2 * LANES, units[2], rate)


@inline
def _move_shapes(packet: Array, m: _Moments) -> None:
    scales, axes = load3(packet, SCALE), axes_of(packet)
    sizes = scales[0] + m.step.unit, scales[1] + m.step.unit, scales[2] + m.step.unit
    x, y, z = _steps(m, POSITION, sizes, _POSITION_RATE)
    store3(packet, POSITION, plus(load3(packet, POSITION), plus(plus(scaled(axes[0], x), axes[1], y), axes[2], z), 1.0))
    for k, change in enumerate(_steps(m, SCALE, sizes, _SCALE_RATE)):
        store(packet, SCALE + k * LANES, maximum(scales[k] + change, minimum(scales[k], 0.01 * m.step.unit)))
    turn = _steps(m, ROTATION, (1.0, 1.0, 1.0), _ROTATION_RATE / 2)
    w, vector = load(packet, ROTATION), load3(packet, ROTATION + LANES)
    w, vector = w - dot(vector, turn), plus(plus(vector, turn, w), cross(vector, turn), 1.0)
    unit = 1.0 / sqrt(w * w + dot(vector, vector))
    store(packet, ROTATION, w * unit)
    store3(packet, ROTATION + LANES, scaled(vector, unit))


@inline
def _move_colours(packet: Array, m: _Moments) -> None:
    _move(packet, OPACITY, _step(m, OPACITY, minimum(load(packet, OPACITY) + 0.1, 0.5), _OPACITY_RATE), 0.01, 1.0)
    for at in range(HARMONICS, HARMONICS + 3 * LANES, LANES):
        _move(packet, at, _step(m, at, 1 / SH_DC, _COLOUR_RATE), -0.5 / SH_DC, 0.5 / SH_DC)
    for at in range(HARMONICS + 3 * LANES, len(packet), LANES):
        _move(packet, at, _step(m, at, 1 / SH_DC, _HARMONICS_RATE), -1.0, 1.0)


@inline
def _move(packet: Array, at: int, change: Lanes, low: float, high: float) -> None:
    """Change a parameter, but take it no further outside the range that every format holds."""
    value = load(packet, at)
    store(packet, at, clamp(value + change, minimum(value, low), maximum(value, high)))
