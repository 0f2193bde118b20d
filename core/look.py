"""How one placement of a scan is drawn."""

import math
from dataclasses import dataclass

from .edit.cleaning import Cleaning
from .edit.crops import Crop

COARSEST = 15  # no scan has a higher level

Row = tuple[float, float, float, float]
AS_CAPTURED: tuple[Row, Row, Row] = (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0)
UNCLEANED = Cleaning()


@dataclass(frozen=True)
class Look:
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

    @property
    def cuts(self) -> bool:
        """Whether it may leave any splat out."""
        return bool(self.crops) or self.cleaning != UNCLEANED
