"""The edits with which a placement of a scan is drawn, as plain values."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from .checks import affine, check_flag
from .coordinates import Point
from .splats import Floats, Mask

COARSEST = 15  # no scan has a higher level

Row = tuple[float, float, float, float]
AS_CAPTURED: tuple[Row, Row, Row] = (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0)


@dataclass(frozen=True)
class Erasure:
    """One stroke of erasing or restoring, as the region of stored space that it covers."""

    region: str  # from `regions`
    restores: bool = False  # brings back what earlier erasures took there
    fingerprint: str = ""  # of the file that it was made on; without one it suits any file


@dataclass(frozen=True)
class Cleaning:
    """Which splats are left out for being faint, too large or erased."""

    least_opacity: float = 0.0
    largest_size: float = math.inf  # the length of a splat's three deviations, in stored units
    erasures: tuple[Erasure, ...] = ()  # in the order that they were made

    def __post_init__(self) -> None:
        if not (0 <= self.least_opacity <= 1 and self.largest_size >= 0):
            raise ValueError("the least opacity must lie between 0 and 1, and the largest size may not be negative")

    def passes(self, opacities: Floats, sizes: Floats) -> Mask:
        """Return which splats are neither too faint nor too large."""
        return (opacities >= self.least_opacity) & (sizes <= self.largest_size)


Shape = Literal["box", "sphere"]


@dataclass(frozen=True)
class Crop:
    """A box or a sphere that keeps or removes the splats whose centres it holds."""

    shape: Shape
    matrix: tuple[float, ...]  # three rows of four, from the shape's -1 to 1 to stored coordinates
    keeps: bool = True

    def __post_init__(self) -> None:
        if self.shape not in get_args(Shape):
            raise ValueError(f"a crop is a box or a sphere, not {self.shape!r}")
        if len(self.matrix) != 12 or not all(map(math.isfinite, self.matrix)):
            raise ValueError("a crop's place and size must be finite")
        check_flag(self.keeps, "keeps")

    @classmethod
    def placed(cls, shape: Shape, matrix: ArrayLike, keeps: bool = True) -> Self:
        """Return the crop that a 4x4 or 3x4 matrix places."""
        rows = np.asarray(matrix, float)
        rows = affine(rows, "a crop's matrix") if len(rows) == 4 else rows
        return cls(shape, tuple(rows[:3].ravel().tolist()), keeps)

    @classmethod
    def around(cls, shape: Shape, centre: ArrayLike, half: ArrayLike, keeps: bool = True) -> Self:
        """Return a crop along the stored axes. `half` is one radius or half side, or three."""
        return cls.placed(shape, np.c_[np.eye(3) * np.asarray(half), np.asarray(centre)], keeps)


UNCLEANED = Cleaning()


@dataclass(frozen=True)
class Look:
    """How one placement of a scan is drawn. Changing it builds nothing again."""

    levels: tuple[int, int] = (0, COARSEST)  # the finest and the coarsest level of detail that may be drawn
    colour: tuple[Row, Row, Row] = AS_CAPTURED  # takes each splat's sRGB-encoded (r, g, b, 1) to what is drawn
    opacity: float = 1.0  # multiplies each splat's
    degree: int = 4  # the highest of harmonics that is used
    crops: tuple[Crop, ...] = ()
    cleaning: Cleaning = UNCLEANED

    def __post_init__(self) -> None:
        # Placements are grouped by their looks, which lists and arrays would make unhashable.
        object.__setattr__(self, "levels", tuple(map(int, self.levels)))
        object.__setattr__(self, "colour", tuple(tuple(map(float, row)) for row in self.colour))
        object.__setattr__(self, "crops", tuple(self.crops))
        if not 0 <= self.levels[0] <= self.levels[1]:
            raise ValueError(f"levels must be the finest and the coarsest, from 0 up, not {self.levels}")
        if [len(row) for row in self.colour] != [4] * 3 or not math.isfinite(sum(map(sum, self.colour))):
            raise ValueError("colour must be three rows of four finite numbers")
        if not 0 <= self.opacity < math.inf:
            raise ValueError(f"opacity must be a number from 0 up, not {self.opacity!r}")
        if self.degree not in range(5):
            raise ValueError(f"degree must be 0 to 4, not {self.degree!r}")

    def measured_from(self, origin: Point) -> Self:
        """Return the look for positions that are measured from an origin. Erasures are so already."""
        shift = np.outer(origin, (0, 0, 0, 1)).ravel()
        crops = (replace(crop, matrix=tuple((crop.matrix - shift).tolist())) for crop in self.crops)
        return replace(self, crops=tuple(crops)) if any(origin) else self

    @property
    def hides_splats(self) -> bool:
        """Whether it may leave any splat out."""
        return bool(self.crops) or self.cleaning != UNCLEANED
