"""Bake a look into splats."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..look import AS_CAPTURED, Look
from ..runtime.threads import in_chunks
from ..splats import SH_DC, Floats, Mask, Splats
from .centres import Centres
from .cleaning import erase, sizes_of
from .crops import spared
from .membership import held

_BLOCK = 16384  # splats


def kept(splats: Splats, look: Look) -> Mask:
    """Return which splats the look's crops and cleaning leave."""
    mask, look = np.zeros(len(splats), np.bool_), look.measured_from(splats.origin)
    erase(look.cleaning.erasures, partial(held, centres=Centres.of(splats)), mask)

    def work(start: int, stop: int) -> None:
        block = splats[start:stop]
        passes = look.cleaning.passes(block.opacities, sizes_of(block.scales))
        mask[start:stop] = passes & ~mask[start:stop] & spared(look.crops, block.positions)

    in_chunks(work, len(splats), _BLOCK)
    return mask


def without_hidden(splats: Splats, look: Look) -> Splats:
    """Return the splats without those, and the harmonics, that the look leaves out. Any bend is baked."""
    limited = splats.limited_to(look.degree)
    if look.bend:
        from .bending import bent  # needs Numba

        limited = bent(without_hidden(limited, Look(cleaning=look.cleaning)), look.bend)
        look = Look(crops=look.crops)
    return limited[kept(limited, look)] if look.hides_splats else limited


def apply(splats: Splats, look: Look) -> Splats:
    """Return splats that look by themselves as these do with the look. Its `levels` play no part."""
    splats = without_hidden(splats, look)
    if look.opacity != 1:
        splats = replace(splats, opacities=splats.opacities * np.float32(look.opacity))
    return splats if look.colour == AS_CAPTURED else replace(splats, sh=_graded(splats.sh, np.array(look.colour)))


def _graded(sh: Floats, colour: Floats) -> Floats:
    """Apply a colour matrix (3, 4) to harmonics. Its offset changes only the DC."""
    graded = np.empty(sh.shape, np.float32)
    matrix = colour[:, :3].T.astype(np.float32)
    shift = (colour @ (0.5, 0.5, 0.5, 1) - 0.5) / SH_DC

    def work(start: int, stop: int) -> None:
        np.matmul(sh[start:stop].reshape(-1, 3), matrix, out=graded[start:stop].reshape(-1, 3))
        graded[start:stop, 0] += shift.astype(np.float32)

    in_chunks(work, len(sh), 1024)
    return graded
