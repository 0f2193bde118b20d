"""Parts of a scan's stored space, as text. Saved .blend files hold such text, so its keys may not change.

A region names places and not rows, so it means the same in every build of the tree and at every level of detail.
Its first line is a shape, in JSON. Each further line is a `Step`, followed by the shape that it takes, if any.
A shape may also be a whole region, as a JSON string.
"""

import base64
import json
import zlib
from collections.abc import Sequence
from dataclasses import astuple
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..look import Crop
from ..splats import Array, Doubles, Floats
from .grid import cell_keys

NOWHERE = ""
_WIDEST = 16384  # pixels


class Step(StrEnum):
    """What a line does to the region before it."""

    ADD = "+"
    SUBTRACT = "-"
    INTERSECT = "&"
    INVERT = "!"


class Seen(NamedTuple):
    """How deep a view reaches."""

    row: Doubles  # takes stored coordinates to a depth
    side: float  # of a cell, in pixels
    corner: tuple[int, int]  # the pixel at which the cells begin
    depths: Floats  # the greatest that shows in each


def behind(projection: ArrayLike, points: ArrayLike, radius: float = 0.0, seen: Seen | None = None) -> str:
    """Return the region that shows inside a polygon on screen or, given a radius, under a brush along the points.

    `projection` (4, 4) takes stored coordinates to pixels, and to a depth that is -1 to 1 between the clip planes.
    The region has every depth, unless it ends with what is `seen`.
    """
    matrix = np.asarray(projection, float).reshape(4, 4)
    path = np.asarray(points, float).reshape(-1, 2)
    if not (len(path) and np.isfinite(matrix).all() and np.ptp(path, axis=0).max() + 2 * abs(radius) < _WIDEST):
        raise ValueError(f"a stroke needs a finite projection, and points that span under {_WIDEST} pixels")
    fields = {"projection": matrix.tolist(), "points": path.round().astype(int).tolist(), "radius": round(abs(radius))}
    if seen:
        depths = seen.depths.astype("<f4").view("<i4") & ~0xFFF  # which packs better
        fields["seen"] = [seen.row.tolist(), seen.side, seen.corner, depths.shape[1], _packed(depths)]
    return _shape("stroke", **fields)


def cells(positions: Floats, side: float) -> str:
    """Return the region made of the cells of a grid that hold these positions."""
    return of_keys(cell_keys(positions, side), side)


def of_keys(keys: Array, side: float, plane: Sequence[float] | None = None) -> str:
    """Return the region made of the cells that have these keys, less what is on the negative side of any plane."""
    steps = _packed(np.diff(np.unique(keys), prepend=0).astype("<i8"))
    return _shape("cells", side=side, steps=steps, **{"plane": [*map(float, plane)]} if plane else {})


def spared_by(crops: Sequence[Crop]) -> str:
    """Return the region that crops leave. With none, that is everywhere."""
    return _shape("crops", crops=[astuple(crop) for crop in crops])


def coloured(colour: ArrayLike, tolerance: float, crops: Sequence[Crop] = ()) -> str:
    """Return the splats that some crops leave, and whose sRGB-encoded base colour is within a distance of this one."""
    like = [*np.asarray(colour, float).tolist(), tolerance]
    return _shape("colour", like=like, crops=[astuple(crop) for crop in crops])


def combined(region: str, step: Step, other: str) -> str:
    """Return a region after one more step, with another."""
    if not region:
        return other if step is Step.ADD else NOWHERE
    shape = json.dumps(other) if "\n" in other else other
    return f"{region}\n{step}{shape}"


def inverted(region: str) -> str:
    """Return all that is not in a region."""
    if region.endswith(ending := f"\n{Step.INVERT}"):
        return region.removesuffix(ending)
    return region + ending if region else spared_by(())


def _shape(kind: str, **fields: object) -> str:
    return json.dumps({"kind": kind, **fields}, separators=(",", ":"))


def _packed(numbers: Array) -> str:
    return base64.b64encode(zlib.compress(numbers.tobytes())).decode()


def unpacked(text: str, dtype: str) -> Array:
    """Return the numbers that a shape holds as text."""
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype)
