"""The deep image, and the layout of the RGBA images in which it reaches Blender's compositor.

This module needs no Numba: the worker writes by these names, and the add-on reads by them.
"""

from typing import NamedTuple

from ..splats import Floats


class DeepImage(NamedTuple):
    """A picture of scans that keeps their depths, so that meshes can be merged into it later. Top row first."""

    rgba: Floats  # as `Frame.rgba`
    mattes: Floats  # (H, W, FIRST_MASK + masks), each a part of the pixel
    layers: Floats  # as `Frame.layers`, which add up to `rgba`. Where no merge needs them there are none: (0, H, W, 6)


# The mattes: what holdout meshes cover, the scans' alpha in front of those, the alpha of held-out scans, and each mask.
HOLDOUT_COVERAGE, BEFORE_HOLDOUTS, HELD_OUT_ALPHA, FIRST_MASK = range(4)

# The packed images, by name. A render asks for those that it needs. They have their bottom row first, and their
# colours are levels of the colour table's encoding.
WHOLE = "whole"  # the scans, premultiplied
LAYERS = "near layer", "middle layer", "far layer"  # each layer's share of them, premultiplied
STARTS = "starts"  # channel n is the depth at which layer n starts
SLOPES = "slopes"  # and how much of it lies in a unit of depth
SHEETS = "near sheet", "middle sheet", "far sheet"  # each sheet's colour, not premultiplied, and its share
GLOW = "glow"  # the light that the sheets give off, if they do
MATTES = "mattes"
GAIN = "gain"  # what the scene's shadows and lamps multiply the scans' light by
COLOUR = "colour"  # as captured, linear and premultiplied
SURFACE, NORMAL, POSITION, VECTOR = "surface", "normal", "position", "vector"  # for Blender's own passes
FLAT = WHOLE, MATTES, GAIN  # those that need no layers

NO_DEPTH = 1e10  # where nothing shows, as in Blender's own Depth pass

Plane = tuple[str, int]  # a packed image, and one of its channels

EMPTY_DEPTH = STARTS, 3  # the depth from which Blender's pixel counts as empty
WORLD_SHARE = MATTES, 0  # the part of the pixel that is left for the world
TRANSMITTANCE = MATTES, 1  # the part of the world's light that passes the scans
NOT_HELD_OUT = MATTES, 2  # the part of the scans' alpha that is not held out
TOTAL_ALPHA = MATTES, 3
SURFACE_DEPTH, MIST, PASS_INDEX = (SURFACE, 0), (SURFACE, 1), (SURFACE, 2)
IS_SURFACE = SURFACE, 3  # 1 where the scans fill most of the pixel
COLOUR_PASS = tuple((COLOUR, channel) for channel in range(4))
ALPHA_PASS = COLOUR, 3
DEPTH_PASS = "values 0", 0


def mask_pass(number: int) -> Plane:
    """Return the plane of one of `Shot.masks`. They follow DEPTH_PASS, four to an image."""
    image, channel = divmod(1 + number, 4)
    return f"values {image}", channel
