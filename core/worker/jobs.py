"""What the two processes say to each other."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..camera import Camera
from ..options import Options
from ..splats import Axis
from .memory import SharedArray


@dataclass(frozen=True)
class Open:
    """Load a scan, and keep it for later frames."""

    path: Path
    samples: int


@dataclass(frozen=True, eq=False)
class Opened:
    count: int
    up: Axis
    points: NDArray[np.float32]  # (at most samples, 3), distinct stored positions in random order, no floaters


@dataclass(frozen=True, eq=False)
class Placed:
    path: Path
    matrix: NDArray[np.float64]  # (4, 4), stored coordinates to world


@dataclass(frozen=True)
class Draw:
    """Draw a frame into `out`: its layers if the options ask for them, or else its rgba."""

    placements: tuple[Placed, ...]
    camera: Camera
    options: Options
    out: SharedArray
    limit: SharedArray | None = None


@dataclass(frozen=True)
class Drawn:
    drawn: int
    seconds: float  # of drawing alone
    problems: tuple[str, ...]  # why each scan that is missing from the frame could not be read


@dataclass(frozen=True)
class Release:
    """Free every scan but these."""

    keep: frozenset[Path]


Job = Open | Draw | Release


@dataclass(frozen=True)
class Progress:
    text: str


@dataclass(frozen=True)
class Failed:
    message: str


@dataclass(frozen=True)
class Ready:
    """The worker has started, and waits for its first job."""
