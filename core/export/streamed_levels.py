"""Make the levels of a streamed SOG, and a tree of boxes that each have their splats at every level. Needs Numba."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..camera import Camera
from ..fitting.descent import descend
from ..fitting.original import Original
from ..formats.common.blocks import parallel_imap
from ..formats.common.files import Json
from ..lod.scan import build
from ..maths.quaternions import rotation_matrices
from ..options import Options
from ..raster.frame import render
from ..runtime.progress import Progress, part_of
from ..splats import Array, Floats, Splats
from .reduce import Reduction

_LEAF = 32768  # splats, at most, at the finest level
_FEWEST, _MOST_LEVELS = 2048, 8  # splats in the coarsest level; each level has half of the last
_DEVIATIONS = 3.0  # how far a splat reaches, for the bounds
_SIDE = 128  # pixels, of the pictures that measure errors
_VIEW_DIRECTIONS = (1, 0.8, 0.9), (-0.9, 0.5, -1.1)  # far enough apart that little is hidden or edge-on in both

_Shape = int | list["_Shape"]  # of a tree: the number of a leaf, or two halves


@dataclass(frozen=True)
class Box:
    """A node of the tree."""

    lowest: Array
    highest: Array
    children: list["Box"] = field(default_factory=list)  # two, or none for a leaf, which has the next two by level
    rows: list[Array] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    lods: Json = field(default_factory=dict)  # where a leaf's splats lie in the chunks, once those are assigned

    def leaves(self) -> list["Box"]:
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


def make_levels(splats: Splats, fitted: bool, progress: Progress) -> tuple[list[Splats], Box]:
    """Return the levels, finest first, and the root of the tree."""
    counts = [len(splats) >> level for level in range(1, _MOST_LEVELS) if len(splats) >> level >= _FEWEST]
    share = 0.97 if fitted else 0.5
    levels = [splats, *(_fitted if fitted else _merged)(splats, counts, part_of(progress, 0, share))]

    def leaf(rows: list[Array]) -> Box:
        return _leaf([level[picked] for level, picked in zip(levels, rows, strict=True)], rows)

    parts: list[list[Array]] = []
    shape, boxes = _divide(levels, [np.arange(len(level)) for level in levels], parts), []
    for box in parallel_imap(leaf, parts):
        boxes.append(box)
        progress(share + (1 - share) * len(boxes) / len(parts))
    return levels, _tree(shape, boxes)


def _merged(splats: Splats, counts: list[int], progress: Progress) -> Iterator[Splats]:
    reduction = Reduction(splats)
    for count in counts:
        progress(1 - 2 * count / len(splats))
        yield reduction.to(count)


def _fitted(splats: Splats, counts: list[int], progress: Progress) -> Iterator[Splats]:
    """Yield levels that are each fitted to the finest."""
    original, step = Original(splats), 1 / (len(counts) + 1)
    reduction = Reduction(splats, original.shown(part_of(progress, 0, step)))
    for number, count in enumerate(counts, 1):
        yield descend(reduction.to(count), original, part_of(progress, number * step, (number + 1) * step))


def _divide(levels: list[Splats], rows: list[Array], parts: list[list[Array]]) -> _Shape:
    """Halve these rows of each level until they fit a leaf, and add each leaf's to `parts`."""
    if len(rows[0]) > _LEAF:
        return [_divide(levels, half, parts) for half in _halves(levels, rows)]
    parts.append(rows)
    return len(parts) - 1


def _tree(shape: _Shape, leaves: list[Box]) -> Box:
    if isinstance(shape, int):
        return leaves[shape]
    a, b = (_tree(half, leaves) for half in shape)
    return Box(np.minimum(a.lowest, b.lowest), np.maximum(a.highest, b.highest), [a, b])


def _halves(levels: list[Splats], rows: list[Array]) -> tuple[list[Array], list[Array]]:
    """Split each level's rows in two by the same plane, so that neighbouring leaves meet whichever levels they show."""
    finest = levels[0].positions[rows[0]]
    axis = np.ptp(np.percentile(finest[:: 1 + len(finest) // 4096], [2, 98], axis=0), axis=0).argmax()
    plane = np.median(finest[:, axis])
    beyond = [level.positions[picked, axis] > plane for level, picked in zip(levels, rows, strict=True)]
    if beyond[0].mean() < 0.1:  # they lie on the plane
        beyond = [np.arange(len(picked)) >= len(picked) / 2 for picked in rows]
    pairs = list(zip(rows, beyond, strict=True))
    return [picked[~far] for picked, far in pairs], [picked[far] for picked, far in pairs]


def _leaf(levels: list[Splats], rows: list[Array]) -> Box:
    """Return the leaf that holds these splats of each level, which are its `rows` of the whole levels."""
    corners = np.concatenate([_corners(level) for level in levels if len(level)])
    return Box(corners.min(axis=0), corners.max(axis=0), rows=rows, errors=_errors(levels))


def _corners(splats: Splats) -> Array:
    """Return the lowest and the highest corner of the box round the splats' extents."""
    axes = rotation_matrices(splats.rotations) * splats.scales[:, None]
    reach = _DEVIATIONS * np.sqrt(np.einsum("nij,nij->ni", axes, axes, dtype=np.float64))
    return np.array([(splats.positions - reach).min(axis=0), (splats.positions + reach).max(axis=0)])


def _errors(levels: list[Splats]) -> list[float]:
    """Return the squared difference of each level's pictures from the finest's, as a share of those. It never falls."""
    low, high = np.percentile(levels[0].positions, [1, 99], axis=0)
    middle = (low + high) / 2
    span = float(np.linalg.norm(high - low) + 4 * np.median(levels[0].scales)) or 1.0
    eyes = middle + span * np.array(_VIEW_DIRECTIONS)
    cameras = [Camera.look_at(eye, middle, (0, 0, 1), size=(_SIDE, _SIDE), ortho_height=span, near=0) for eye in eyes]
    finest, *coarser = (_pictures(level, cameras) for level in levels)
    errors = [np.square(pictures - finest).sum() / (np.square(finest).sum() or 1) for pictures in coarser]
    return list(map(float, np.maximum.accumulate([0, *errors])))


def _pictures(splats: Splats, cameras: list[Camera]) -> Floats:
    """Render the splats exactly from each camera: (cameras, height, width, 4)."""
    scan = build(splats, threads=1)
    return np.array([render(scan, camera, Options(exact=True, threads=1)).rgba for camera in cameras])
