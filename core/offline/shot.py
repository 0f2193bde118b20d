"""A shot: all that decides a finished picture, apart from the scans themselves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import TYPE_CHECKING

import numpy as np

from ..look import Bend
from ..options import BLUR_SAMPLES
from ..splats import Doubles, Floats
from .lens import Lens
from .motion import bend_between, interpolate, inverse
from .projections.base import Projection

if TYPE_CHECKING:  # Blender's process imports this module, and must not load Numba
    from ..raster.placement import Placement

_SHUFFLE = 0.7548776662  # its multiples spread evenly, and out of step with the golden angle's


@dataclass(frozen=True, eq=False)
class Moment:
    """Where the camera and everything else is at one time."""

    camera: Projection
    matrices: Doubles  # (N, 4, 4) to the world: of each placement, and then of each holdout
    time: float = 0.0
    bends: tuple[Bend | None, ...] = ()  # of each placement. With none, the placements keep their own

    def placed(self, placements: Sequence["Placement"]) -> list["Placement"]:
        """Return the placements as they are at this moment."""
        pairs = zip(placements, self.matrices, strict=False)  # the holdouts' matrices come last
        moved = [replace(placement, matrix=matrix) for placement, matrix in pairs]
        for number, bend in enumerate(self.bends):
            moved[number] = replace(moved[number], look=replace(moved[number].look, bend=bend))
        return moved

    def same_as(self, other: "Moment") -> bool:
        """Say whether nothing has moved, bent or zoomed between the two."""
        if type(self.camera) is not type(other.camera) or self.camera.zoomed(other.camera, 1.0) is not self.camera:
            return False
        if self.bends != other.bends:
            return False
        return np.array_equal(self.camera.view, other.camera.view) and np.array_equal(self.matrices, other.matrices)


@dataclass(frozen=True, eq=False)
class Shot:
    """The motion, lens, holdouts and masks of one picture. Placements are named by their index."""

    moments: tuple[Moment, ...]  # in order, from the shutter's opening to its closing; one for a still
    shutter: tuple[float, ...] = (1.0,)  # how far it is open, in even steps of that time
    lens: Lens | None = None
    samples: int = BLUR_SAMPLES  # the most that blur may take
    holdouts: tuple[Floats, ...] = ()  # meshes that cut away the splats behind them, each as (T, 3, 3) corners
    held_out: frozenset[int] = frozenset()  # placements that hide what is behind them and show nothing
    masks: tuple[frozenset[int], ...] = ()  # for each mask, the placements in it
    rolling: float = 1.0  # the part of the shutter's time for which each row is exposed, from the top row first

    @property
    def size(self) -> tuple[int, int]:
        return self.moments[0].camera.size

    def sample(self, count: int) -> list[tuple[Moment, Doubles]]:
        """Return `count` sharp views whose mean is the picture, each with the weight of every row in that mean."""
        parts, weights = self._exposures(count)
        opens, closes = self.moments[0].time, self.moments[-1].time
        moments = [self.moment_at(time) for time in opens + parts * (closes - opens)]
        if lens := self.lens:
            pinholes = lens.pinholes(count)[np.argsort(np.arange(count) * _SHUFFLE % 1)]
            pairs = zip(moments, pinholes, strict=True)
            moments = [replace(moment, camera=moment.camera.through(pinhole, lens.focus)) for moment, pinhole in pairs]
        return list(zip(moments, weights, strict=True))

    def _exposures(self, count: int) -> tuple[Doubles, Doubles]:
        """Return `count` parts of the shutter's time, and the (count, H) weights of the rows at each."""
        height = self.size[1]
        if self.rolling == 1 or count == 1:
            return self._even_in_light(count), np.full((count, height), 1 / count)
        opened = np.arange(1, height + 1)[:, None] / height * (1 - self.rolling)
        places = (opened + self.rolling * self._even_in_light(count)) * (count - 1)
        weights = [(1 - np.abs(places - at)).clip(0).mean(axis=1) for at in range(count)]
        return np.linspace(0, 1, count), np.array(weights)

    def _even_in_light(self, count: int) -> Doubles:
        """Return parts of an exposure that each stand for an equal share of the light that the shutter lets in."""
        light = np.cumsum([0, *np.maximum(self.shutter, 1e-9)])
        return np.asarray(np.interp((np.arange(count) + 0.5) / count * light[-1], light, np.linspace(0, 1, len(light))))

    @property
    def middle(self) -> Moment:
        return self.moment_at((self.moments[0].time + self.moments[-1].time) / 2)

    def moment_at(self, time: float) -> Moment:
        """Interpolate between the moments on either side of a time."""
        place = np.interp(time, [moment.time for moment in self.moments], np.arange(len(self.moments)))
        index, part = int(place), float(place % 1)
        if not part:
            return self.moments[index]
        start, end = self.moments[index : index + 2]
        view = inverse(interpolate(inverse(start.camera.view), inverse(end.camera.view), part))
        camera = replace(start.camera.zoomed(end.camera, part), view=view)
        bends = tuple(bend_between(first, last, part) for first, last in zip_longest(start.bends, end.bends))
        return Moment(camera, interpolate(start.matrices, end.matrices, part), time, bends)


@dataclass(frozen=True, eq=False)
class SurfacePasses:
    """What Blender's own passes of a shot depend on."""

    indices: tuple[int, ...] = (0,)  # the Pass Index of each placement
    digits: range = range(0)  # of `Shot.masks`, those that are the binary digits of the placements' numbers
    mist: tuple[float, float, float] = (0.0, 1.0, 1.0)  # its start, its depth, and the power that it rises by
    neighbours: tuple[Moment, ...] = ()  # the frames before and after, if anything moves
