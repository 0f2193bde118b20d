"""What the two processes say to each other."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..camera import Camera
from ..formats import Node
from ..formats.reader import Reader
from ..options import Options
from ..splats import Axis, Splats
from .memory import SharedArray

ALL_DEGREES = 4


@dataclass(frozen=True)
class Source:
    """Which splats of which file. Equal sources share their memory."""

    path: Path
    mesh: int | None = None  # of a glTF; None is the whole file
    degree: int = ALL_DEGREES  # the highest that is kept

    def read(self, reader: Reader) -> Splats:
        return reader.read(self.path, self.mesh).limited_to(self.degree)


@dataclass(frozen=True)
class Open:
    """Load a file's scans, and keep them for later frames."""

    path: Path
    samples: int
    degree: int = ALL_DEGREES


@dataclass(frozen=True, eq=False)
class Opened:
    nodes: list[Node]  # a glTF's tree; other files have none
    points: dict[int | None, NDArray[np.float32]]  # by mesh: distinct stored positions, shuffled, no floaters
    up: Axis  # of the file as a whole, outside any node
    count: int  # of splats, those of a shared mesh counted once
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Placed:
    source: Source
    matrix: NDArray[np.float64]  # (4, 4), stored coordinates to a world whose up is +Z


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

    keep: frozenset[Source]


@dataclass(frozen=True)
class Export:
    """Write placed scans as one, from their files rather than from the compact form that is drawn."""

    placements: tuple[Placed, ...]
    path: Path
    spz_version: int = 3


@dataclass(frozen=True)
class Exported:
    count: int
    notes: list[str]


Job = Open | Draw | Release | Export
Answer = Opened | Drawn | Exported | None


@dataclass(frozen=True)
class Progress:
    text: str


@dataclass(frozen=True)
class Failed:
    message: str


@dataclass(frozen=True)
class Ready:
    """The worker has started, and waits for its first job."""
