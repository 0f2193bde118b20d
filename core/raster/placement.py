"""A scan in the world."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..checks import affine, check_type
from ..coordinates import ZERO, translation
from ..lod.bent_forest import bent_forest
from ..lod.deletion_mask import deletion_mask
from ..lod.scan import Scan, metadata_of
from ..look import UNCLEANED, Look

_IDENTITY = (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)


@dataclass(frozen=True, eq=False)
class Placement:
    """A scan with its place in the world, and its look.

    `matrix` is any affine 4x4, from stored to world coordinates. Placements of one scan share its memory.
    """

    scan: Scan
    matrix: ArrayLike = _IDENTITY
    look: Look = Look()  # noqa: RUF009 (it is frozen)

    def __post_init__(self) -> None:
        check_type(self.scan, Scan, "scan")
        check_type(self.look, Look, "look")
        if self.matrix is not _IDENTITY:
            affine(self.matrix, "a placement's matrix")

    @property
    def from_origin(self) -> tuple[ArrayLike, Look]:
        """Its matrix and look for the scan's trees, whose positions are measured from the scan's origin."""
        origin = self.scan.origin
        if origin == ZERO:
            return self.matrix, self.look
        return np.asarray(self.matrix) @ translation(origin), self.look.measured_from(origin)


SceneLike = Scan | Sequence[Placement]  # one scan as it is stored, or any number of placements


def placements_of(scene: SceneLike) -> Sequence[Placement]:
    """Return a scene's placements, with any bend made part of their scans.

    A bare scan has one, which leaves it in its file's coordinates.
    """
    scene = [Placement(scene)] if isinstance(scene, Scan) else scene
    placements = list(scene) if isinstance(scene, Iterable) else [scene]
    if not all(isinstance(item, Placement) for item in placements):
        raise ValueError("scene must be one scan, from `build` or `load`, or a list of `Placement`s")
    for scan in {placement.scan for placement in placements}:
        scan.bent.age()
    return [_bent(placement) for placement in placements]


def _bent(placement: Placement) -> Placement:
    """Return a placement that looks the same, and has no bend in its look."""
    scan, look = placement.scan, placement.look
    if not (bend := look.bend):
        return placement

    def bent() -> Scan:
        forests = [bent_forest(forest, bend, deletion_mask(forest, look.cleaning)) for forest in scan.finest()]
        made = Scan(forests, metadata_of(scan), scan.stamps)
        made.typical_leaf = scan.leaf_size(0)  # those that the cleaning has emptied now have no size
        return made

    unbent = replace(look, bend=None, cleaning=UNCLEANED)
    return Placement(scan.bent.get((bend, look.cleaning), bent), placement.matrix, unbent)
