"""The one in-memory form of a scan's splats."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Axis = Literal["+X", "-X", "+Y", "-Y", "+Z", "-Z"]

SH_DC = 0.28209479177387814  # base colour = 0.5 + SH_DC * sh[:, 0]

# Rows of the rotation that turns each up axis to +Z.
_UPRIGHT = {
    "+X": ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    "-X": ((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
    "+Y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "-Y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "+Z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-Z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
}


class SplatFileError(Exception):
    """A file cannot be used. The message names the file, the cause and what to do."""


@dataclass(frozen=True, eq=False)
class Splats:
    """Splats in the coordinates that their file stores. Every value is finite."""

    positions: Floats  # (N, 3)
    scales: Floats  # (N, 3), standard deviations
    rotations: Floats  # (N, 4), unit quaternions as wxyz
    opacities: Floats  # (N,), linear
    sh: Floats  # (N, K, 3), harmonics of sRGB-encoded colour, DC first; K is 1, 4, 9, 16 or 25
    up: Axis = "-Y"
    antialiased: bool = False  # trained with opacity compensation

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def degree(self) -> int:
        return round(float(np.sqrt(self.sh.shape[1]))) - 1


def upright(up: Axis) -> NDArray[np.float64]:
    """The 4x4 rotation that stands a scan with this up axis in a Z-up world."""
    matrix = np.eye(4)
    matrix[:3, :3] = _UPRIGHT[up]
    return matrix
