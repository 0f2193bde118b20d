"""Tell which splats lie in a region."""

import json
from collections.abc import Callable, Container, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from ..look import Crop
from ..splats import Array, Doubles, Mask
from .centres import BLOCK, Centres
from .crops import spared
from .grid import any_between, cell_keys
from .regions import Seen, Step, unpacked

_Shape = tuple[Callable[[Centres, slice], Mask], Doubles]  # the arguments of `Centres.passing`
_ANYWHERE = np.empty((0, 4))


def held(region: str, centres: Centres, known: Mapping[Any, Mask] = {}) -> Mask:
    """Return which splats lie in a region. `known` may have the answer for some of its first lines."""
    start = _known_start(region, known)
    inside = known[start].copy() if start else None
    for line in filter(None, region[len(start) :].split("\n")):
        if inside is None:
            inside = _in_shape(line, centres)
        elif line == Step.INVERT:
            inside = ~inside
        elif line[0] == Step.ADD:
            inside |= _in_shape(line[1:], centres)
        else:
            inside &= _in_shape(line[1:], centres) ^ (line[0] == Step.SUBTRACT)
    return np.zeros(len(centres.positions), np.bool_) if inside is None else inside


def _in_shape(text: str, centres: Centres) -> Mask:
    return held(json.loads(text), centres) if text.startswith('"') else centres.passing(*_shape(text))


def _known_start(region: str, known: Container[object]) -> str:
    """Return the most first lines of a region that are known."""
    while region and region not in known:
        region = region.rpartition("\n")[0]
    return region


@lru_cache(256)
def _shape(text: str) -> _Shape:
    """Return the test of a shape, and planes that enclose it."""
    match fields := json.loads(text):
        case {"kind": "stroke", "projection": projection, "points": points, "radius": radius}:
            return _under_stroke(np.array(projection), np.array(points), radius, fields.get("seen"))
        case {"kind": "cells", "side": side, "steps": steps}:
            return _in_cells(unpacked(steps, "<i8").cumsum(), side, fields.get("plane"))
        case {"kind": "crops" | "colour", "crops": crops}:
            return _in_crops([Crop(shape, tuple(matrix), keeps) for shape, matrix, keeps in crops], fields.get("like"))
    raise ValueError("an edit was made by a later version of Splat LOD. Update it")


def _in_cells(keys: Array, side: float, plane: list[float] | None) -> _Shape:
    """Return the shape of the cells with these sorted keys, above any plane. The grid repeats, so none enclose it."""
    ended = np.append(keys, -1)  # which matches no cell

    def test(centres: Centres, rows: slice) -> Mask:
        if centres.boxes is not None and not any_between(keys, centres.boxes[rows.start // BLOCK], side):
            return np.zeros(1, np.bool_)
        wanted = cell_keys(centres.positions[rows], side)
        inside: Mask = ended[keys.searchsorted(wanted)] == wanted
        return inside & (centres.positions[rows] @ plane[:3] + plane[3] >= 0) if plane else inside

    return test, _ANYWHERE


def _in_crops(crops: list[Crop], like: list[float] | None) -> _Shape:
    """Return the shape that crops leave. It may have only the splats that are `like` a colour, within a distance."""

    def test(centres: Centres, rows: slice) -> Mask:
        inside = spared(crops, centres.positions[rows])
        if like:
            inside &= np.square(centres.colours(rows) - like[:3]).sum(axis=1) <= like[3] ** 2
        return inside

    kept = np.reshape([crop.matrix for crop in crops if crop.keeps], (-1, 3, 4))
    if not len(kept):
        return test, _ANYWHERE
    middles, halves = kept[..., 3], 1.001 * abs(kept[..., :3]).sum(axis=2)
    low, high = (middles - halves).min(axis=0), (middles + halves).max(axis=0)
    return test, np.vstack([np.c_[np.eye(3), -low], np.c_[-np.eye(3), high]])


def _under_stroke(projection: Doubles, points: Array, radius: int, stored: list[Any] | None) -> _Shape:
    """Return the shape that projects onto the pixels that a stroke paints, as far as any `stored` Seen reaches."""
    from .strokes import Stroke  # needs Numba, which a conversion with no strokes does not wait for

    seen = None
    if stored:
        row, side, corner, width, depths = stored
        seen = Seen(np.array(row, float), side, corner, unpacked(depths, "<f4").reshape(-1, width))
    stroke = Stroke.of(projection, points, radius, seen)
    return lambda centres, rows: stroke.holds(centres.positions[rows]), stroke.planes
