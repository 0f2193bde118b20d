"""A frame's floats as the numbers that image files hold."""

import math
import warnings
from collections.abc import Sequence

import numpy as np

from ..splats import Array, Floats

Background = str | Sequence[int] | None  # a name, "#rrggbb", or red, green and blue from 0 to 255; None is transparent
_MOST = 2**16 - 1


def colour_bytes(rgba: Floats, background: Background) -> Array:
    """Return premultiplied colours as 8 bits: over a background, or else with straight alpha."""
    levels, alpha = rgba * np.float32(255), rgba[..., 3]
    under = rgb_of(background)
    for channel in range(3):  # plane by plane, as NumPy is slow along an axis of three
        if under is None:
            levels[..., channel] /= np.maximum(alpha, 1e-6)
        elif under[channel]:
            levels[..., channel] += (1 - alpha) * under[channel]
    levels += 0.5
    rounded = levels.clip(0, 255, out=levels).astype(np.uint8)
    return rounded if under is None else np.dstack([rounded[..., channel] for channel in range(3)])


def rgb_of(background: Background) -> tuple[int, ...] | None:
    """Return a background's red, green and blue, from 0 to 255."""
    if isinstance(background, str):
        from PIL import ImageColor

        return None if background == "none" else ImageColor.getrgb(background)[:3]
    if background is None:
        return None
    levels = np.asarray(background)
    if levels.shape != (3,) or levels.dtype.kind not in "iu" or not 0 <= levels.min() <= levels.max() <= 255:
        raise ValueError(f"background must be a name, None, or three whole numbers from 0 to 255, not {background!r}")
    return tuple(levels.tolist())


def linear(encoded: Array) -> Floats:
    """Return sRGB-encoded colours as linear light."""
    return np.where(encoded < 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def depth_steps(depth: Floats, scale: float) -> Array:
    """Return depths times a scale in 16 bits. As from a depth camera, 0 stands for nothing, or for out of range."""
    if not 0 < scale < math.inf:
        raise ValueError(f"depth_scale must be a positive number, not {scale!r}")
    steps = np.rint(depth * np.float32(scale))
    fits = (steps >= 1) & (steps <= _MOST)
    if 2 * np.count_nonzero(fits) < np.count_nonzero(np.isfinite(depth)):
        reach = f"{1 / scale:g} to {_MOST / scale:g}"
        warnings.warn(f"most depths are written as 0, since at this scale 16 bits hold only {reach}", stacklevel=2)
    return np.where(fits, steps, 0).astype(np.uint16)


def normal_bytes(normals: Floats) -> Array:
    """Return normals with -1 as 0 and 1 as 255."""
    return (normals * np.float32(127.5) + np.float32(128)).clip(0, 255).astype(np.uint8)


def mask_numbers(placements: Array) -> Array:
    """Return the numbers of placements from 1, with 0 for none, in 8 bits if they fit and otherwise in 16."""
    if (most := placements.max() + 1) > _MOST:
        raise ValueError(f"a PNG holds the masks of up to {_MOST:,} placements. Save the frame as .exr or .npz")
    return np.asarray(placements + 1, np.uint8 if most < 256 else np.uint16)
