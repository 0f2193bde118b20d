"""Show only a part of a scan, or each of several parts with a grade of its own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..look import Erasure, Look, Row
from .regions import inverted


class Part(NamedTuple):
    """A region, and what is done to its splats before the scan's own grade."""

    region: str
    colour: tuple[Row, Row, Row]
    opacity: float


def without(look: Look, *regions: str) -> Look:
    """Return a look that also leaves out some regions."""
    erasures = *look.cleaning.erasures, *map(Erasure, regions)
    return replace(look, cleaning=replace(look.cleaning, erasures=erasures)) if regions else look


def only(look: Look, region: str) -> Look:
    """Return a look that also leaves out all but a region."""
    return without(look, inverted(region))


def split(look: Look, parts: Sequence[Part]) -> list[Look]:
    """Return looks that together show each splat once: the rest, and then each part, of which the later wins."""
    regions, looks = [part.region for part in parts], []
    for number, part in enumerate(parts, 1):
        colour = np.array(look.colour) @ [*part.colour, (0, 0, 0, 1)]
        graded = replace(look, colour=colour.tolist(), opacity=look.opacity * part.opacity)
        looks.append(without(only(graded, part.region), *regions[number:]))
    return [without(look, *regions), *looks]
