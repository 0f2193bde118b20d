"""Bake a bend into splats. Needs Numba."""

import numpy as np

from ..look import Bend
from ..maths.transforms import stretch
from ..runtime.memory import check_free
from ..runtime.threads import in_chunks
from ..splats import SH_DC, Splats, blank_for, row_bytes
from .bend_field import OPACITY, SIZE, TINT, field_of, harmonic_turns, values_at

_BLOCK = 4096  # splats
GONE = 1 / 510  # a splat that a bend fades to less would not change a pixel


def bent(splats: Splats, bend: Bend) -> Splats:
    """Return the splats where a bend takes them, with their shapes and harmonics turned. Those that fade away go."""
    check_free(len(splats) * row_bytes(splats.degree))
    field, turns, (result, _) = field_of(bend), harmonic_turns(bend, splats.degree), blank_for([splats])
    faded = np.empty(len(splats), np.bool_)

    def work(start: int, stop: int) -> None:
        source, target = splats[start:stop], result[start:stop]
        values, slopes, nearest = values_at(field, source.positions)
        target.positions[:], target.opacities[:] = values[:, :3], source.opacities * values[:, OPACITY].clip(max=1)
        stretch(source, slopes * values[:, SIZE, None, None], target)
        tints, faded[start:stop] = values[:, TINT:OPACITY], values[:, [SIZE, OPACITY]].min(axis=1) < GONE
        target.sh[:] = turns[nearest] @ source.sh * tints[:, None]
        target.sh[:, 0] += (tints - 1) * (0.5 / SH_DC)

    in_chunks(work, len(splats), _BLOCK)
    return result[~faded] if faded.any() else result
