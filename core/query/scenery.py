"""Gather the trees that rays may meet, as `median_hit` takes them."""

import numpy as np

from ..edit.crops import crop_table
from ..lod.deletion_mask import deletion_mask
from ..lod.scan import BoxTest
from ..maths import bvh
from ..maths.points import moved
from ..raster.placement import Placement
from ..raster.view import removal_of
from ..runtime.simd import locate
from ..splats import Array, Doubles
from .median_hit import TARGET, Targets
from .tight_boxes import tight_boxes


class Scenery:
    """The trees of some placements. It keeps alive the tables that its targets point to."""

    def __init__(self) -> None:
        self.roots: list[Array] = []
        self._boxes: list[Doubles] = []
        self._forests: list[tuple[object, ...]] = []
        self._alive: list[object] = []

    def add(self, placement: Placement, number: int, wanted: BoxTest) -> None:
        """Take in those of a placement's forests that have a box that is wanted."""
        placed, look = placement.from_origin
        matrix, crops = np.asarray(placed, float), crop_table(look.crops)
        if not np.linalg.det(matrix):  # a scan that is scaled flat has no inside
            return
        inverse = np.linalg.inv(matrix)[:3]
        for forest in placement.scan.finest(lambda middles, halves: wanted(*_placed(matrix, middles, halves))):
            if not len(forest.roots):
                continue
            mask, boxes = deletion_mask(forest, look.cleaning), tight_boxes(forest)
            removal = removal_of(look, crops, mask)
            self.roots.append(np.c_[np.full_like(forest.roots, len(self._forests)), forest.roots])
            self._forests.append((forest.locations[0], locate(boxes), *removal, look.opacity, number, inverse))
            self._boxes.append(np.hstack(_placed(matrix, *_middles_and_halves(boxes[forest.roots]))))
            self._alive += forest, crops, mask

    def targets(self) -> tuple[Targets, Doubles]:
        """Return the targets, and the point among them that they are measured from."""
        middles, halves = np.hsplit(np.concatenate(self._boxes), 2)
        middle, forests = np.median(middles, axis=0), np.array(self._forests, TARGET)
        forests["inverse"][..., 3] += forests["inverse"][..., :3] @ middle
        middles = middles - middle
        order, halves = bvh.order_of(middles), halves + 1e-5 * (halves + abs(middles))
        tree = bvh.build(np.c_[middles - halves, middles + halves][order])
        return Targets(forests, tree, np.concatenate(self.roots)[order]), middle


def _middles_and_halves(boxes: Array) -> tuple[Doubles, Doubles]:
    low, high = boxes["low"].astype(float), boxes["high"].astype(float)
    return (low + high) / 2, (high - low) / 2


def _placed(matrix: Doubles, middles: Doubles, halves: Doubles) -> tuple[Doubles, Doubles]:
    """Return the boxes along the world's axes that hold some placed boxes."""
    return moved(middles, matrix), halves @ abs(matrix[:3, :3]).T
