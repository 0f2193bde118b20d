"""A board with 2 cm detail, in files that put it 5,000 km out."""

import numpy as np

from tests.core.formats.samples import ply_columns, ply_file
from tests.core.scenes import make

PLACE = np.array([612345.678, 5012345.678, 301.5])
_ROWS, _COLUMNS = np.divmod(np.arange(32 * 32), 32)
BOARD = make(0.02 * np.c_[_COLUMNS - 15.5, _ROWS - 15.5, 0 * _ROWS], 0.008, ((_ROWS + _COLUMNS) % 2)[:, None])


def scanners_comments(place, epsg=32632):
    return [f"comment epsg {epsg}", *(f"comment offset{axis} {at}" for axis, at in zip("xyz", place, strict=True))]


def write_doubles(path, place, encoding="binary_little_endian"):
    positions = dict(zip("xyz", (BOARD.positions + np.array(place, float)).T, strict=True))
    path.write_bytes(ply_file(ply_columns(BOARD) | positions, encoding))
    return path


def write_scanned(path, place, epsg=32632):
    path.write_bytes(ply_file(ply_columns(BOARD), before=scanners_comments(place, epsg)))
    return path


def on_map(splats):
    return splats.positions + np.add(splats.origin, splats.georeference.offset)


def assert_within_a_millimetre(found, wanted):
    """Each of the wanted positions has its own among those found, in any order."""
    distances = np.linalg.norm(found[:, None] - wanted, axis=2)
    assert len(found) == len(wanted) == len(set(distances.argmin(axis=1)))
    assert distances.min(axis=1).max() < 1e-3
