"""Blend the scans' and the scene's shares of each pixel into one colour."""

from functools import reduce
from typing import NamedTuple

from splatlod.colour.table import Encoding

from ..nodes import Value


class Shares(NamedTuple):
    """What the scans and the scene each give to a pixel. Colours are premultiplied."""

    scan: Value  # in the encoding
    scan_alpha: Value  # held-out scans included
    light: Value  # what shows of the world and the CG through the scans
    weight: Value  # its alpha
    gap: Value  # the part of the pixel that shows the world, which `light` and `weight` lack until it is added
    world: Value  # the light in that gap
    front: tuple[Value, Value] | None = None  # the light and the alpha of the CG before the scans
    tint: Value | None = None  # of what that lets through
    unoccluded: Value | None = None  # the part of `light` that no scan hides, where its alpha does not tell


def weighted_sum(layers: list[Value], parts: list[Value]) -> Value:
    """Return the sum of the first three parts, each times its layer or its sheet."""
    return (layers[0] * parts[0]).plus(layers[1], parts[1]).plus(layers[2], parts[2])


def blend(shares: Shares, gain: Value | None, encoding: Encoding) -> tuple[Value, Value]:
    """Return the merged colour and alpha.

    A scan is added to what lies behind it as levels, which is how it was trained, and to what lies before it as light.
    Light that has no level is added again, so a pixel without a scan keeps its value.
    """
    scan, light, weight = shares.scan, shares.light, shares.weight
    alpha = shares.scan_alpha + weight
    shown = (light / weight).at_least(0.0).at_most(encoding.white)
    both = scan.plus(encoding.encode(shown), weight)
    blended = encoding.decode((both / alpha).clamped()).at_least(0.0)
    if factors := [factor for factor in (gain, shares.tint) if factor]:
        blended = blended.mixed(
            reduce(Value.__mul__, factors, blended), (scan.luminance() / both.luminance()).clamped()
        )
    # Highlights fall off steeply behind a scan: a scanned wall is about 96% opaque, and must still hide the sun.
    passing = (weight / alpha).at_least(shares.unoccluded) if shares.unoccluded else weight / alpha
    colour = (blended * alpha).plus(light - shown * weight, passing * passing * passing)
    return (colour + shares.front[0], alpha + shares.front[1]) if shares.front else (colour, alpha)
