"""Flatten a deep image into the scans' own render passes: colour, alpha, depth and masks."""

from collections.abc import Mapping

import numpy as np

from ..images.pixels import linear
from ..raster.cpu.deep_layers import ALPHA, DEPTH
from ..splats import Floats
from .deep_image import (
    ALPHA_PASS,
    COLOUR_PASS,
    DEPTH_PASS,
    FIRST_MASK,
    HELD_OUT_ALPHA,
    NO_DEPTH,
    DeepImage,
    Plane,
    mask_pass,
)


def flatten(deep: DeepImage) -> Floats:
    """Return RGBA as `Frame.rgba`, less what is held out."""
    rgba = deep.rgba.copy()
    rgba[..., ALPHA] = (rgba[..., ALPHA] - deep.mattes[..., HELD_OUT_ALPHA]).clip(0, 1)
    return rgba


def unpremultiply(rgba: Floats) -> Floats:
    """Return the RGB without its alpha multiplied in."""
    return np.asarray(rgba[..., :3] / np.maximum(rgba[..., 3:], np.float32(1e-6)))


def cover_in_light(alpha: Floats) -> Floats:
    """Return the alpha to mix scans by in linear light, where the little that a wall lets through would glare."""
    return np.asarray(1 - np.square(1 - alpha))


def pack(deep: DeepImage, images: Mapping[str, Floats]) -> None:
    """Fill those of some images, top row first, that are for these passes."""
    for (name, channel), pixels in pass_planes(deep).items():
        if name in images:
            images[name][..., channel] = pixels


def pass_planes(deep: DeepImage) -> dict[Plane, Floats]:
    """Return the (H, W) pixels of every channel of every pass, by its plane among the packed images."""
    rgba = flatten(deep)
    encoded, alpha = unpremultiply(rgba), rgba[..., ALPHA]
    light = linear(encoded) * alpha[..., None]
    shares = deep.layers[..., ALPHA]
    depth = np.full_like(alpha, NO_DEPTH)
    np.divide((shares * deep.layers[..., DEPTH]).sum(axis=0), shares.sum(axis=0), out=depth, where=shares.any(axis=0))
    colour = {COLOUR_PASS[channel]: light[..., channel] for channel in range(3)}
    masks = {mask_pass(number): mask for number, mask in enumerate(np.moveaxis(deep.mattes[..., FIRST_MASK:], 2, 0))}
    return {**colour, ALPHA_PASS: alpha, DEPTH_PASS: depth, **masks}
