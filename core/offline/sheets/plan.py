"""What sheets are asked for, and what is returned. These values need no Numba."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...splats import Doubles, Floats
from ..lens import Lens


@dataclass(frozen=True, eq=False)
class SheetPlan:
    """Where a shot needs sheets."""

    boxes: Doubles  # (N, 2, 3), the least and greatest corners of the CG
    furthest: float  # the greatest depth that the engine renders
    covers_all: bool = False  # they are wanted away from the boxes too
    may_tint: bool = False  # the CG may, so they are wanted even where it is all before the scans
    lens: Lens | None = None  # which blurs the CG beyond its boxes
    has_parallax: bool = False  # the engine sees the sheets from other places too
    masks: range = range(0)  # of `Shot.masks`, those that share the scans out among several sets of sheets


class Sheet(NamedTuple):
    """The mesh of a sheet."""

    vertices: Floats  # (V, 3), in the world
    places: Floats  # (V, 3), in the opacities from 0 to 1, as homogeneous coordinates
    quads: NDArray[np.int32]
    glow: Floats | None  # (V, 3)


class SheetSet(NamedTuple):
    """The sheets of some scans."""

    number: int  # among the plan's masks
    sheets: list[Sheet]  # near to far
    opacities: NDArray[np.uint8]  # (H, W, 4), bottom row first. Channel n is of sheet n
