"""A shot: all that decides a finished picture, apart from the scans themselves."""

from dataclasses import dataclass, replace

import numpy as np

from ..camera import Camera
from ..options import BLUR_SAMPLES
from ..splats import Doubles, Floats
from .lens import Lens
from .motion import interpolate, inverse
from .projections.base import Projection

_SHUFFLE = 0.7548776662  # its multiples spread evenly, and out of step with the golden angle's


@dataclass(frozen=True, eq=False)
class Moment:
    """Where the camera and everything else is at one time."""

    camera: Projection
    matrices: Doubles  # (N, 4, 4) to the world: of each placement, and then of each holdout
    time: float = 0.0

    def same_as(self, other: "Moment") -> bool:
        """Say whether nothing has moved or zoomed between the two."""
        if type(self.camera) is not type(other.camera) or self.camera.zoomed(other.camera, 1.0) is not self.camera:
            return False
        return np.array_equal(self.camera.view, other.camera.view) and np.array_equal(self.matrices, other.matrices)


@dataclass(frozen=True, eq=False)
class Shot:
    """The motion, lens, holdouts and masks of one picture. Placements are named by their index."""

    moments: tuple[Moment, ...]  # in order, from the shutter's opening to its closing; one for a still
    shutter: tuple[float, ...] = (1.0,)  # how far it is open, in even steps of that time
    lens: Lens | None = None
    samples: int = BLUR_SAMPLES  # the most frames that blur may take
    holdouts: tuple[Floats, ...] = ()  # meshes that cut away the splats behind them, each as (T, 3, 3) corners
    held_out: frozenset[int] = frozenset()  # placements that hide what is behind them and show nothing
    masks: tuple[frozenset[int], ...] = ()  # for each mask, the placements in it

    def __post_init__(self) -> None:
        if self.lens and not isinstance(self.moments[0].camera, Camera):
            raise ValueError("a panorama cannot have depth of field")

    @property
    def size(self) -> tuple[int, int]:
        return self.moments[0].camera.size

    def sample(self, count: int) -> list[Moment]:
        """Return `count` sharp views, of equal weight, whose mean is the picture."""
        moments = [self.moment_at(time) for time in self._sample_times(count)]
        if not self.lens:
            return moments
        pinholes = self.lens.pinholes(count)[np.argsort(np.arange(count) * _SHUFFLE % 1)]
        cameras = map(self.lens.through, (moment.camera for moment in moments), pinholes)
        return [replace(moment, camera=camera) for moment, camera in zip(moments, cameras, strict=True)]

    def _sample_times(self, count: int) -> Doubles:
        """Return times that each stand for an equal share of the light that the shutter lets in."""
        light = np.cumsum([0, *np.maximum(self.shutter, 1e-9)])
        times = np.linspace(self.moments[0].time, self.moments[-1].time, len(light))
        return np.asarray(np.interp((np.arange(count) + 0.5) / count * light[-1], light, times))

    def moment_at(self, time: float) -> Moment:
        """Interpolate between the moments on either side of a time."""
        place = np.interp(time, [moment.time for moment in self.moments], np.arange(len(self.moments)))
        index, part = int(place), float(place % 1)
        if not part:
            return self.moments[index]
        start, end = self.moments[index : index + 2]
        view = inverse(interpolate(inverse(start.camera.view), inverse(end.camera.view), part))
        camera = replace(start.camera.zoomed(end.camera, part), view=view)
        return Moment(camera, interpolate(start.matrices, end.matrices, part), time)
