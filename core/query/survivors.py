"""Where the splats are that a look leaves of a scan."""

from collections.abc import Iterable

import numpy as np

from ..edit.regions import spared_by
from ..lod.deletion_mask import deletion_mask, held_by
from ..lod.forest import Forest
from ..look import Look
from ..splats import Array, Floats


def rows_left(forest: Forest, look: Look, region: str | None = None) -> Array:
    """Return the rows of the original splats that crops and cleaning leave, in a region or anywhere."""
    first, mask = len(forest.tables.nodes), deletion_mask(forest, look.cleaning)
    left = np.ones(len(forest.originals), np.bool_) if region is None else held_by(forest, region)
    if look.crops:
        left = left & held_by(forest, spared_by(look.crops))
    return first + np.flatnonzero(left if mask is None else left & (mask[first : first + len(left), 0] == 0))


def positions_left(forests: Iterable[Forest], look: Look, region: str | None = None, most: int = 1 << 62) -> Floats:
    """Return the positions of up to `most` of those splats, evenly from all the forests."""
    found = [(forest, rows_left(forest, look, region)) for forest in forests]
    step = -(-sum(len(rows) for _, rows in found) // most) or 1
    parts = [forest.tables.splats["centre"][rows[::step]] for forest, rows in found]
    return np.concatenate([np.empty((0, 3), np.float32), *parts])
