"""The edits with which a placement of a scan is drawn, as plain values."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from .checks import affine, check_degree, check_flag
from .coordinates import Point
from .splats import Floats, Mask

COARSEST = 15  # no scan has a higher level
GAMMA = 2.2  # sRGB is nearly a power, under which a gain in light is a gain in the encoded colour too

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


@dataclass(frozen=True)
class Bend:
    """Points that have moved, and that the splats among them follow. Each can also resize, tint and fade those."""

    rest: bytes  # (N, 3) as float32: where the points were, among the splats
    values: bytes  # (N, 8) likewise: where each is now, and what multiplies size, red, green, blue and opacity there

    @classmethod
    def of(
        cls, rest: ArrayLike, moved: ArrayLike, sizes: ArrayLike = 1, tints: ArrayLike = 1, opacities: ArrayLike = 1
    ) -> Self:
        """Return the bend that takes points (N, 3) to other places. `tints` multiply linear light."""
        points = np.asarray(rest, np.float32)
        if points.ndim != 2 or points.shape[1] != 3 or np.shape(moved) != points.shape or not len(points):
            raise ValueError("a bend needs some points (N, 3), and as many places that they move to")
        values = np.empty((len(points), 8), np.float32)
        values[:, :3], values[:, 3], values[:, 4:7], values[:, 7] = moved, sizes, tints, opacities
        if not (np.isfinite(points).all() and np.isfinite(values).all()):
            raise ValueError("a bend's numbers must be finite")
        values[:, 3:] = values[:, 3:].clip(0)
        values[:, 4:7] **= 1 / GAMMA
        return cls(points.tobytes(), values.tobytes())

    @property
    def arrays(self) -> tuple[Floats, Floats]:
        """`rest` and `values`."""
        rest = np.frombuffer(self.rest, np.float32).reshape(-1, 3)
        return rest, np.frombuffer(self.values, np.float32).reshape(len(rest), -1)


UNCLEANED = Cleaning()


@dataclass(frozen=True)
class Look:
    """How one placement of a scan is drawn. Changing it builds no tree again."""

    levels: tuple[int, int] = (0, COARSEST)  # the finest and the coarsest level of detail that may be drawn
    colour: tuple[Row, Row, Row] = AS_CAPTURED  # takes each splat's sRGB-encoded (r, g, b, 1) to what is drawn
    opacity: float = 1.0  # multiplies each splat's
    degree: int = 4  # the highest of harmonics that is used
    crops: tuple[Crop, ...] = ()
    cleaning: Cleaning = UNCLEANED
    bend: Bend | None = None  # comes after the cleaning, and before the crops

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
        check_degree(self.degree)

    def measured_from(self, origin: Point) -> Self:
        """Return the look for positions that are measured from an origin. Erasures and a bend are so already."""
        shift = np.outer(origin, (0, 0, 0, 1)).ravel()
        crops = (replace(crop, matrix=tuple((crop.matrix - shift).tolist())) for crop in self.crops)
        return replace(self, crops=tuple(crops)) if any(origin) else self

    def with_crops(self, *crops: Crop) -> Self:
        """Return the look with these crops beside its own."""
        return replace(self, crops=(*self.crops, *crops))

    @property
    def hides_splats(self) -> bool:
        """Whether it may leave any splat out."""
        return bool(self.crops) or self.cleaning != UNCLEANED
