"""Tell which splats lie in a region."""

import json
from collections.abc import Callable, Container, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from ..look import Crop
from ..splats import Array, Doubles, Floats, Mask
from .centres import BLOCK, Centres
from .crops import spared
from .grid import any_between, cell_keys
from .regions import Step, unpacked

_Shape = tuple[Callable[[Centres, slice], Mask], Doubles]  # the arguments of `Centres.passing`
_ANYWHERE = np.empty((0, 4))


def held(region: str, centres: Centres, known: Mapping[Any, Mask] = {}) -> Mask:
    """Return which splats lie in a region. `known` may have the answer for some of its first lines."""
    start = _known_start(region, known)
    inside = known[start].copy() if start else None
    for line in filter(None, region[len(start) :].split("\n")):
        if inside is None:
            inside = centres.passing(*_shape(line))
        elif line == Step.INVERT:
            inside = ~inside
        elif line[0] == Step.ADD:
            inside |= centres.passing(*_shape(line[1:]))
        else:
            inside &= centres.passing(*_shape(line[1:])) ^ (line[0] == Step.SUBTRACT)
    return np.zeros(len(centres.positions), np.bool_) if inside is None else inside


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
            return _in_cells(unpacked(steps, "<i8").cumsum(), side)
        case {"kind": "crops" | "colour", "crops": crops}:
            return _in_crops([Crop(shape, tuple(matrix), keeps) for shape, matrix, keeps in crops], fields.get("like"))
    raise ValueError("an edit was made by a later version of Splat LOD. Update it")


def _in_cells(keys: Array, side: float) -> _Shape:
    """Return the shape of the cells that have these sorted keys. No planes enclose it, since the grid repeats."""
    ended = np.append(keys, -1)  # which matches no cell

    def test(centres: Centres, rows: slice) -> Mask:
        if centres.boxes is not None and not any_between(keys, centres.boxes[rows.start // BLOCK], side):
            return np.zeros(1, np.bool_)
        wanted = cell_keys(centres.positions[rows], side)
        return np.asarray(ended[keys.searchsorted(wanted)] == wanted)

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


def _under_stroke(projection: Doubles, points: Array, radius: int, seen: list[Any] | None) -> _Shape:
    """Return the shape that projects onto the pixels that a stroke paints, as far as it is seen."""
    corner = points.min(axis=0) - radius
    painted = _paint(points - corner, radius)
    (height, width), is_seen = painted.shape, seen and _seen_test(*seen)
    projection[:2] -= np.outer(corner, projection[3])

    def test(centres: Centres, rows: slice) -> Mask:
        positions = centres.positions[rows]
        x, y, depth, w = projection[:, :3] @ positions.T + projection[:, 3:]
        inside: Mask = (x >= 0) & (y >= 0) & (x < width * w) & (y < height * w) & (abs(depth) <= w)
        x, y = (axis[inside] / w[inside] for axis in (x, y))
        under = painted.take(y.astype(np.intp) * width + x.astype(np.intp), mode="clip")
        inside[inside] = under & is_seen(positions[inside], x + corner[0], y + corner[1]) if is_seen else under
        return inside

    x, y, _, w = projection
    return test, np.array([x, y, width * w - x, height * w - y])


def _seen_test(
    row: list[float], side: float, first: list[int], width: int, packed: str
) -> Callable[[Floats, Doubles, Doubles], Mask]:
    """Return the test of which positions, at these pixels, are no deeper than what was seen."""
    depths = unpacked(packed, "<f4").reshape(-1, width)

    def test(positions: Floats, x: Doubles, y: Doubles) -> Mask:
        cells = (y / side - first[1]).astype(np.intp), (x / side - first[0]).astype(np.intp)
        deepest = depths.take(np.ravel_multi_index(cells, depths.shape, "clip"))
        return np.asarray(positions @ row[:3] + row[3] <= deepest)

    return test


def _paint(points: Array, radius: int) -> Mask:
    """Return the pixels that a brush of this radius covers along the points, or without one that they enclose."""
    from PIL import Image, ImageDraw

    image = Image.new("1", tuple((points.max(axis=0) + radius + 1).tolist()))
    pen = ImageDraw.Draw(image)
    path = [(x, y) for x, y in points.tolist()]
    if radius:
        pen.line(path, 1, 2 * radius + 1)
        for x, y in path:
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), 1)
    else:
        pen.polygon([*path, path[0]], 1)
    return np.asarray(image)
