"""Where a scan lies when that is far from zero, as drone and survey scans do."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Point = tuple[float, float, float]

ZERO: Point = 0.0, 0.0, 0.0
EPSG_CODE = r"[1-9][0-9]{0,8}(?:\+[0-9]{1,9})?"  # a second code gives the system of heights
FAR = 10_000  # units. Beyond this, a 32-bit float in metres has steps of a millimetre or more


class Georeference(NamedTuple):
    """What a file says of its place on a map."""

    offset: Point = ZERO  # added to the file's coordinates, it gives the map's
    crs: str = ""  # the map's coordinate reference system, as in "EPSG:32632"


UNREFERENCED = Georeference()


def point(values: ArrayLike) -> Point:
    """Return three numbers as plain floats, with no negative zero."""
    x, y, z = (np.asarray(values, float) + 0.0).tolist()
    return x, y, z


def is_far(place: ArrayLike) -> bool:
    return bool(np.abs(place).max() > FAR)


def origin_among(positions: ArrayLike) -> Point:
    """Return whole numbers amid these positions (N, 3) if they are far, or else zero."""
    rows = np.asarray(positions, float)
    rows = rows[(np.abs(rows) < 1e30).all(axis=1)]
    middle = np.median(rows, axis=0).round() if len(rows) else ZERO
    return point(middle) if is_far(middle) else ZERO


def translation(by: ArrayLike) -> NDArray[np.float64]:
    """Return the 4x4 matrix that moves points by a vector."""
    matrix = np.eye(4)
    matrix[:3, 3] = by
    return matrix


def as_text(place: Point) -> str:
    """Spell a place with every digit that it needs."""
    return " ".join(np.format_float_positional(value, trim="-") for value in place)
