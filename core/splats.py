"""The one in-memory form of a scan's splats."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .coordinates import UNREFERENCED, ZERO, Georeference, Point

Array = NDArray[Any]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]
Doubles = NDArray[np.float64]
Axis = Literal["+X", "-X", "+Y", "-Y", "+Z", "-Z"]

ARRAYS = "positions", "scales", "rotations", "opacities", "sh"
SAMPLED, SAMPLED_FROM = 12_000, 2_000_000  # splats that stand for a scan, and the most that they are picked among
SH_DC = 0.28209479177387814  # base colour = 0.5 + SH_DC * sh[:, 0]

# Rows of the rotation that turns each up axis to +Z.
_UPRIGHT: dict[Axis, tuple[tuple[int, int, int], ...]] = {
    "+X": ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    "-X": ((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
    "+Y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "-Y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "+Z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-Z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
}


class SplatFileError(Exception):
    """A file cannot be used. The message names the file, the cause and what to do."""


@dataclass(frozen=True, eq=False, repr=False)
class Splats:
    """Splats in the coordinates that their file stores. Every value is finite."""

    positions: Floats  # (N, 3), from `origin`
    scales: Floats  # (N, 3), standard deviations
    rotations: Floats  # (N, 4), unit quaternions as wxyz
    opacities: Floats  # (N,), linear; above 1 in some decimated scans, which gives a splat an opaque core
    sh: Floats  # (N, K, 3), harmonics of sRGB-encoded colour, DC first; K is 1, 4, 9, 16 or 25
    up: Axis = "-Y"
    antialiased: bool = False  # trained with opacity compensation
    dropped: int = 0  # rows of the file that were left out because they were not finite
    origin: Point = ZERO  # zero unless the scan lies too far out for 32 bits
    georeference: Georeference = UNREFERENCED
    up_stated: bool = False  # by the file. Otherwise `up` is only what is usual for its format

    @staticmethod
    def blank(count: int, degree: int) -> "Splats":
        """Return splats of zeros, to be filled in place."""
        shapes = (count, 3), (count, 3), (count, 4), (count,), (count, (degree + 1) ** 2, 3)
        positions, scales, rotations, opacities, sh = (np.zeros(shape, np.float32) for shape in shapes)
        return Splats(positions, scales, rotations, opacities, sh)

    def __repr__(self) -> str:
        return f"<Splats: {len(self):,}, degree {self.degree}, up {self.up}>"

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: slice | Array) -> "Splats":
        """Return some of the splats. As in NumPy, a slice is a view and an index array or mask is a copy."""
        # `take` is several times as fast for short rows, but would first copy an array that is not contiguous.
        if isinstance(rows, np.ndarray) and rows.dtype.kind == "i" and all(a.flags.c_contiguous for a in self.arrays):
            return self.with_arrays(*(array.take(rows, axis=0) for array in self.arrays))
        return self.with_arrays(*(array[rows] for array in self.arrays))

    def with_arrays(self, *arrays: Floats) -> "Splats":
        """Return other splats of the same scan, from their five `arrays`."""
        named: dict[str, Any] = dict(zip(ARRAYS, arrays, strict=True))
        return replace(self, **named)

    def measured_from(self, origin: Point) -> "Splats":
        """Return the same splats in the same place, with their positions measured from another origin."""
        if origin == self.origin:
            return self
        positions = (self.positions + np.subtract(self.origin, origin)).astype(np.float32)
        return replace(self, positions=positions, origin=origin)

    def fill(self, other: "Splats") -> None:
        """Copy in as many other splats, whose degree is no higher."""
        for target, source in zip(self.limited_to(other.degree).arrays, other.arrays, strict=True):
            target[:] = source

    def limited_to(self, degree: int) -> "Splats":
        """Return a view without the harmonics above this degree."""
        return replace(self, sh=self.sh[:, : (degree + 1) ** 2])

    @property
    def arrays(self) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """The positions, scales, rotations, opacities and harmonics."""
        return self.positions, self.scales, self.rotations, self.opacities, self.sh

    @property
    def degree(self) -> int:
        """The highest degree of the harmonics."""
        return round(float(np.sqrt(self.sh.shape[1]))) - 1


def for_kernels(*arrays: Array) -> tuple[Floats, ...]:
    """Return arrays as the one kind that kernels are compiled for. Those that are so already are not copied."""
    return tuple(np.require(array, np.float32, ("C", "A", "W")) for array in arrays)


def row_bytes(degree: int) -> int:
    """Return the memory that one splat takes."""
    return 4 * (11 + 3 * (degree + 1) ** 2)


def blank_for(parts: Sequence[Splats]) -> tuple[Splats, list[Splats]]:
    """Return blank splats that can hold all the parts, at the highest degree of any, and a view of each one's rows."""
    blank = Splats.blank(sum(map(len, parts)), max(part.degree for part in parts))
    marked = sum(len(part) for part in parts if part.antialiased)
    antialiased = 2 * marked > len(blank) if len(blank) else parts[0].antialiased
    views = [blank[start:stop] for start, stop in pairwise(accumulate(map(len, parts), initial=0))]
    first, dropped = parts[0], sum(part.dropped for part in parts)
    georeference = first.georeference if len({part.georeference for part in parts}) == 1 else UNREFERENCED
    joined = replace(first.with_arrays(*blank.arrays), antialiased=antialiased, dropped=dropped)
    return replace(joined, georeference=georeference), views


def concatenate(parts: Sequence[Splats]) -> Splats:
    """Join splats that are in the same coordinates."""
    if len(parts) < 2:
        return parts[0] if parts else Splats.blank(0, 0)
    joined, views = blank_for(parts)
    for view, part in zip(views, parts, strict=True):
        view.fill(part.measured_from(joined.origin))
    return joined


def sample(values: Array, most: int) -> Array:
    """Return up to this many rows, evenly spaced."""
    return values[:: -(-len(values) // most) or 1]


def sample_by_place(positions: Floats, most: int) -> Array:
    """Return the numbers of up to this many rows, picked by a hash, so that the rows' order makes no difference."""
    keys = np.zeros(len(positions), np.uint64)
    for column in positions.T:
        keys += (column.astype(np.float32) + np.float32(0)).view(np.uint32)  # the sum has no negative zero
        keys *= np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
        keys ^= keys >> np.uint64(32)
    rows = keys.argpartition(most)[:most] if len(keys) > most else np.arange(len(keys))
    return rows[keys[rows].argsort()]


def typical_size(splats: Splats) -> float:
    """Return the median of the splats' largest scales."""
    return float(np.median(sample(splats.scales, 4096).max(axis=1)))


def nearest_axis(direction: Sequence[float] | Doubles) -> Axis:
    """Return the axis that points most nearly along a direction."""
    return max(_UPRIGHT, key=lambda axis: float(np.dot(_UPRIGHT[axis][2], direction)))


def upright(up: Axis) -> Doubles:
    """Return the 4x4 rotation that stands a scan with this up axis in a Z-up world."""
    matrix = np.eye(4)
    matrix[:3, :3] = _UPRIGHT[up]
    return matrix
