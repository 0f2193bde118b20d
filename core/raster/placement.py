"""A scan in the world."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from ..checks import affine, check_type
from ..coordinates import ZERO, translation
from ..lod.bent_forest import bent_forest
from ..lod.deletion_mask import deletion_mask
from ..lod.scan import Scan, build, metadata_of
from ..look import UNCLEANED, Look
from ..splats import Splats

_IDENTITY = (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)


@dataclass(frozen=True, eq=False, repr=False)
class Placement:
    """A scan with its place in the world, and its look.

    `matrix` is any affine 4x4, from stored to world coordinates. Placements of one scan share its memory.
    """

    scan: Scan
    matrix: ArrayLike = _IDENTITY
    look: Look = Look()  # noqa: RUF009 (it is frozen)

    def __post_init__(self) -> None:
        if isinstance(self.scan, Splats):
            raise ValueError("scan must be a Scan. Make one from splats with `build`")
        check_type(self.scan, Scan, "scan")
        check_type(self.look, Look, "look")
        if self.matrix is not _IDENTITY:
            affine(self.matrix, "a placement's matrix")

    def __repr__(self) -> str:
        matrix = "" if self.matrix is _IDENTITY else f", matrix={np.asarray(self.matrix, float).round(4).tolist()}"
        edits = [field.name for field in fields(Look) if getattr(self.look, field.name) != field.default]
        return f"<Placement of {self.scan!r}{matrix}{', with its own ' * bool(edits)}{', '.join(edits)}>"

    @property
    def from_origin(self) -> tuple[ArrayLike, Look]:
        """Its matrix and look for the scan's trees, whose positions are measured from the scan's origin."""
        origin = self.scan.origin
        if origin == ZERO:
            return self.matrix, self.look
        return np.asarray(self.matrix) @ translation(origin), self.look.measured_from(origin)


Part = Placement | Scan | Splats
SceneLike = Part | Iterable[Part]


def placements_of(scene: SceneLike) -> Sequence[Placement]:
    """Return a scene's placements, with any bend made part of their scans.

    A bare scan is left in its file's coordinates. So are splats, which are built anew for each call.
    """
    parts = scene if isinstance(scene, Iterable) and not isinstance(scene, str) else [scene]
    placements = [part if isinstance(part, Placement) else _placed(part) for part in parts]
    for scan in {placement.scan for placement in placements}:
        scan.bent.age()
    return [_bent(placement) for placement in placements]


def _placed(part: object) -> Placement:
    if not isinstance(part, Scan | Splats):
        advice = " Open a file with `load`." * isinstance(part, str | PathLike)
        raise ValueError(
            f"scene must be a Scan, a Placement, Splats or a list of them, not a {type(part).__name__}.{advice}"
        )
    return Placement(part if isinstance(part, Scan) else build(part))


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
