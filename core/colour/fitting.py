"""Invert a view transform by trying it.

Its exact inverse is no use. A view dulls bright colours, so that cream would need lemon-yellow light, and a strong
colour negative light. The fit keeps light positive, and gives up a little of a colour to keep its saturation.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from ..splats import Doubles
from .table import ColourTable, Encoding

Transform = Callable[[Doubles], Doubles]  # of (N, 3) colours

_SIDE = 25
_COLOURS = np.moveaxis(np.indices((_SIDE,) * 3), 0, -1).reshape(-1, 3) / (_SIDE - 1)
_LEVELS = np.linspace(0, 1, 1021)
_ROUNDS = 7
_NUDGE = 0.004  # of a level, by which slopes are measured
_DAMPING = 0.05
_LONGEST_STEP = 0.15
_FREE_SHIFT = 0.15  # by which a channel's share of the strongest may differ from a texture's, at no cost
_SHIFT_COST = 0.25  # in levels from 0 to 1, for each unit beyond that
_NEAR_WHITE = 1 / 1024  # some views only ever approach white


def of_texture(texture: Transform) -> ColourTable:
    """Return the table that takes colours for those of a texture, where `texture` leads from sRGB to light."""
    greys = texture(np.outer(_LEVELS, (1, 1, 1)))[:, 1].clip(0)
    return _table(np.interp(texture(_COLOURS), greys, _LEVELS), greys)


def fit(view: Transform, plain_view: Transform | None, texture: Transform) -> ColourTable:
    """Return the table that makes `view` show colours as `plain_view` shows a texture's, or else as they are.

    The views lead from light to a display. Each is called a few times, with many colours.
    """

    def as_captured(colours: Doubles) -> Doubles:
        return plain_view(texture(colours)) if plain_view else colours

    greys = _invert_greys(view, as_captured(np.outer(_LEVELS, (1, 1, 1)))[:, 1])
    wanted, wanted_shares = as_captured(_COLOURS), _shares(texture(_COLOURS))

    def errors(levels: Doubles) -> Doubles:
        light = np.interp(levels, _LEVELS, greys)
        shift = _shares(light) - wanted_shares
        excess = shift - shift.clip(-_FREE_SHIFT, _FREE_SHIFT)
        return np.concatenate([view(light.reshape(-1, 3)).reshape(light.shape) - wanted, _SHIFT_COST * excess], -1)

    return _table(_least_squares(errors, of_texture(texture).lattice.reshape(-1, 3).astype(float)), greys)


def _table(levels: Doubles, greys: Doubles) -> ColourTable:
    lattice = levels.reshape(_SIDE, _SIDE, _SIDE, 3).astype(np.float32)
    return ColourTable(lattice, greys.astype(np.float32), _encoding(greys))


def _invert_greys(view: Transform, wanted: Doubles) -> Doubles:
    """Return the grey light that a view shows as each of some rising values."""
    light = np.append(0, np.geomspace(1e-5, 1e3, 4096))
    shown = np.maximum.accumulate(view(np.outer(light, (1, 1, 1)))[:, 1])
    shown, first = np.unique(shown, return_index=True)
    return np.where(wanted > 0, np.interp(wanted.clip(max=shown[-1] - _NEAR_WHITE), shown, light[first]), 0)


def _shares(light: Doubles) -> Doubles:
    return np.asarray(light / (light.max(axis=-1, keepdims=True) + 1e-3))


def _least_squares(errors: Callable[[Doubles], Doubles], levels: Doubles) -> Doubles:
    """Return the (N, 3) levels, from 0 to 1, whose errors are least, by the method of Levenberg and Marquardt."""
    best, least = levels, np.full(len(levels), np.inf)
    for _ in range(_ROUNDS):
        nudges = np.where(levels > 0.5, -_NUDGE, _NUDGE)
        error, *nudged = errors(levels + np.eye(4, 3, -1)[:, None] * nudges)
        is_better = (cost := np.square(error).sum(axis=1)) <= least
        best, least = np.where(is_better[:, None], levels, best), np.minimum(cost, least)
        slopes = np.moveaxis(np.array(nudged) - error, 0, 1) / nudges[..., None]
        downhill = -(slopes @ error[..., None])
        slopes[((levels == 0) & (downhill[..., 0] < 0)) | ((levels == 1) & (downhill[..., 0] > 0))] = 0
        step = np.linalg.solve(slopes @ slopes.swapaxes(1, 2) + _DAMPING**2 * np.eye(3), downhill)[..., 0]
        moved = (levels + step.clip(-_LONGEST_STEP, _LONGEST_STEP)).clip(0, 1)
        levels = np.where(is_better[:, None], moved, (levels + best) / 2)
    return best


def _encoding(greys: Doubles) -> Encoding:
    """Return the encoding that is closest to the view's own greys, but for a factor, which changes no blend."""
    white, light, levels = float(greys[-1]), greys[::12], _LEVELS[::12]
    shoulders = np.append(0, np.geomspace(0.1, 10, 15)) if white > 2 else np.zeros(1)
    choices = np.array(list(product(shoulders, np.geomspace(1e-5, 0.03, 40), np.linspace(1, 3, 41))))
    encoded = Encoding._make([*choices.T[..., None], white]).encode(light)
    cosines = encoded @ levels / np.linalg.norm(encoded, axis=1)
    return Encoding._make([*choices[cosines.argmax()].tolist(), white])
