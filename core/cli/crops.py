"""The options that crop a scan."""

import argparse
from collections.abc import Callable

import numpy as np

from ..look import Crop
from .arguments import TWO_POINTS, numbers


def add_crops(add: Callable[..., object]) -> None:
    """Add the options, given a parser's `add_argument`."""
    for verb in ("keep", "remove"):
        does = f"{verb} what is inside; may be repeated"
        add(f"--{verb}-box", **numbers(*TWO_POINTS, repeated=True), help=does)
        add(f"--{verb}-sphere", **numbers("X,Y,Z", "R", repeated=True), help=does)


def crops_of(args: argparse.Namespace) -> tuple[Crop, ...]:
    return (*_crops(args.keep_box, args.keep_sphere, True), *_crops(args.remove_box, args.remove_sphere, False))


def _crops(boxes: list[list[float]], spheres: list[list[float]], keeps: bool) -> list[Crop]:
    """Make crops from boxes, each of two corners, and from spheres, each of a centre and a radius."""
    crops = [Crop.around("box", (a + b) / 2, (b - a) / 2, keeps) for a, b in np.reshape(boxes, (-1, 2, 3))]
    return crops + [Crop.around("sphere", centre, radius, keeps) for *centre, radius in spheres]
