"""Leave out faint, oversized and erased splats."""

from collections.abc import Callable, Sequence

import numpy as np

from ..look import Cleaning as Cleaning
from ..look import Erasure
from ..splats import Floats, Mask


def erase(erasures: Sequence[Erasure], held: Callable[[str], Mask], erased: Mask) -> None:
    """Bring `erased` up to date with further erasures. `held` says which splats lie in a region."""
    for erasure in erasures:
        if erasure.restores:
            erased &= ~held(erasure.region)
        else:
            erased |= held(erasure.region)


def sizes_of(scales: Floats) -> Floats:
    """Return the length of each splat's three deviations, which `Cleaning.largest_size` limits."""
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", scales, scales)))
