"""Convert scene-linear light to what a view transform shows of it, and back, in compositor nodes."""

from functools import cache

import bpy
import numpy as np
from splatlod.splats import Floats

from ..data import render_settings
from .nodes import LINEAR, Value
from .temporary_data import new_image

TABLE_SIDE = 33
PBR_NEUTRAL = "Khronos PBR Neutral sRGB"
# The colour space that each view transform leads to. Any other view is handed the scan as an sRGB picture.
VIEW_SPACES = {
    "AgX": "AgX Base sRGB",
    "Filmic": "Filmic sRGB",
    "Khronos PBR Neutral": PBR_NEUTRAL,
    "ACES 1.3": "ACES 1.3 sRGB",
    "ACES 2.0": "ACES 2.0 sRGB",
}
# PBR Neutral takes FRESNEL off every colour, less near black, then compresses and desaturates what is over SHOULDER.
FRESNEL, SHOULDER, DESATURATION = 0.04, 0.76, 0.15


def scan_colour_space(scene: bpy.types.Scene) -> str:
    """Return the name of the colour space that the scene's scans are taken to be in."""
    output = scene.render.image_settings
    view = (output if output.color_management == "OVERRIDE" else scene).view_settings.view_transform
    return "sRGB" if render_settings.of(scene).use_view_transform else VIEW_SPACES.get(view, "sRGB")


@cache
def colour_table(colour_space: str) -> Floats:
    """Return the light of a lattice of colours in a colour space, as `Light.colour_table`. It adds an image briefly."""
    lattice = np.ones((TABLE_SIDE,) * 3 + (4,), np.float32)
    lattice[..., :3] = np.moveaxis(np.indices(lattice.shape[:3]), 0, -1) / (TABLE_SIDE - 1)
    image = new_image(TABLE_SIDE**2, TABLE_SIDE)
    image.pixels.foreach_set(lattice.ravel())
    image.pack()
    image.colorspace_settings.name = colour_space  # type: ignore[assignment]  # which loads it again, as light
    image.pixels.foreach_get(lattice.ravel())
    bpy.data.images.remove(image)
    return lattice[..., :3].clip(0)


def to_display(light: Value, colour_space: str) -> Value:
    """Return scene-linear light as the view transform shows it, from 0 to 1."""
    return light.converted(LINEAR, colour_space).clamped()


def from_display(colour: Value, colour_space: str) -> Value:
    """Return the scene-linear light that the view transform shows as this colour."""
    # Blender's own inverse of PBR Neutral is a table so coarse that it turns all under level 24 black.
    if colour_space == PBR_NEUTRAL:
        return _invert_pbr_neutral(colour.converted("sRGB", LINEAR))
    return colour.converted(colour_space, LINEAR)


def _invert_pbr_neutral(colour: Value) -> Value:
    """Undo the Khronos PBR Neutral tone mapper, on a linear colour."""
    red, green, blue, _ = colour.channels()
    top, bottom = red.at_least(green).at_least(blue).at_least(SHOULDER), red.at_most(green).at_most(blue)
    peak = (top - SHOULDER) * (1 - SHOULDER) / (1 - top).at_least(1e-3) + SHOULDER
    gain, scale = (peak - top) * DESATURATION + 1, peak / top
    slope, base = gain * scale, (1 - gain) * peak
    least = base.plus(bottom, slope).at_least(0).at_most(FRESNEL)
    offset = (least * FRESNEL).each("SQRT") * 2 - least
    return (colour * slope + base).at_least(0) + offset
