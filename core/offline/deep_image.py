"""The deep image, and the layout of the RGBA images in which it reaches Blender's compositor.

This module needs no Numba: the worker writes by these names, and the add-on reads by them.
"""

from typing import NamedTuple

from ..splats import Floats


class DeepImage(NamedTuple):
    """A picture of scans that keeps their depths, so that meshes can be merged into it later. Top row first."""

    layers: Floats  # as `Frame.layers`
    mattes: Floats  # (H, W, FIRST_MASK + masks), each a part of the pixel


# The mattes: what holdout meshes cover, the scans' alpha in front of those, the alpha of held-out scans, and each mask.
HOLDOUT_COVERAGE, BEFORE_HOLDOUTS, HELD_OUT_ALPHA, FIRST_MASK = range(4)

# The packed images, which have their bottom row first. In STARTS and SLOPES, channel n is of layer n.
LAYER_IMAGES = 0, 1, 2  # each layer's share of the scans, near to far, premultiplied and sRGB-encoded
STARTS = 3  # the depth at which each layer starts
SLOPES = 4  # how much of each layer lies in a unit of depth
MATTES = 5
GAIN = 6  # what the scene's shadows and lamps multiply the scans' light by; left out if there are none
PASSES = 7  # this image and those after it are there only if passes are wanted

Plane = tuple[int, int]  # a packed image, and one of its channels

EMPTY_DEPTH = STARTS, 3  # the depth from which Blender's pixel counts as empty
TOTAL_ALPHA = SLOPES, 3  # of the three layers together
WORLD_SHARE = MATTES, 0  # the part of the pixel that is left for the world
TRANSMITTANCE = MATTES, 1  # the part of the world's light that passes the scans
NOT_HELD_OUT = MATTES, 2  # the part of the scans' alpha that is not held out
COLOUR_PASS = tuple((PASSES, channel) for channel in range(4))  # linear and premultiplied
ALPHA_PASS = PASSES, 3
DEPTH_PASS = PASSES + 1, 0


def mask_pass(number: int) -> Plane:
    """Return the plane of one of `Shot.masks`. They follow DEPTH_PASS, four to an image."""
    image, channel = DEPTH_PASS
    return divmod(4 * image + channel + 1 + number, 4)


def count_with_passes(masks: int) -> int:
    """Return how many packed images there are with the passes and this many masks."""
    last_image, _ = mask_pass(masks - 1) if masks else DEPTH_PASS
    return last_image + 1
