"""Make a scan small by fitting fewer splats, or fewer harmonics, to pictures of it. Needs Numba."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..camera import Camera
from ..checks import check_degree, check_finite, check_splats, check_type, with_origin, with_unit_rotations
from ..fitting.descent import descend
from ..fitting.original import Original
from ..formats.registry import STREAMED
from ..runtime.atomic_files import private_temp_folder
from ..runtime.progress import Progress, no_progress, part_of
from ..splats import Splats
from .reduce import Reduction, check_count
from .writer import format_of, write

_TRIES = 3  # after which any result that meets the goal will do
_BOLDEST = 8  # the most that one try multiplies or divides the count by
_MEASURING, _TRYING = 0.03, 0.7  # shares of the progress: of it all, and for each try of what is left


class Fitted(NamedTuple):
    """Fitted splats, and how far their colours are from the scan's: in levels of 255, on average."""

    splats: Splats
    error: float


class _Goal(NamedTuple):
    """A limit on a measure of the result."""

    measure: Callable[[Splats], float]
    limit: float
    power: float  # of the count, that the measure about follows
    by_fitting: float  # what fitting about multiplies it by
    near: float  # the share of the limit from which a result is near enough
    missed: str  # what to say if no count meets it, given the least measure


class _Reducer:
    """Makes any count of splats of one degree that look like a scan. Each fit takes `share` of the progress left."""

    def __init__(self, original: Original, degree: int, progress: Progress, share: float) -> None:
        self._original, self._whole = original, original.splats.limited_to(degree)
        self._progress, self._share, self._done = progress, share, _MEASURING
        self._shown = original.shown(part_of(progress, 0, _MEASURING))

    def merged(self, count: int) -> Splats:
        """Return so many splats, by merging alone."""
        self._progress(self._done)
        if count >= len(self._whole):
            return self._whole
        return Reduction(self._whole, self._shown).to(count, part_of(self._progress, self._done, self._done))

    def fitted(self, count: int) -> Splats:
        """Return so many splats, merged and then fitted; or the original's own, if nothing need be left out."""
        if count >= len(self._whole) and self._whole.degree == self._original.splats.degree:
            return self._original.splats
        start, before = self.merged(count), self._done
        self._done += self._share * (1 - before)
        return descend(start, self._original, part_of(self._progress, before, self._done))

    def meeting(self, goal: _Goal) -> Splats:
        """Return fitted splats that just meet a goal. Merges are quick, and so they give the first guess."""
        most = len(self._whole)
        guess, _ = _search(self.merged, goal._replace(limit=goal.limit / goal.by_fitting), -(-most // 4), most)
        result, measure = _search(self.fitted, goal, len(guess), most)
        if measure > goal.limit:
            raise ValueError(goal.missed.format(measure))
        return result


def fit(
    splats: Splats,
    count: int | None = None,
    *,
    error: float | None = None,
    size: int | None = None,
    degree: int = 4,
    cameras: Iterable[Camera] | Mapping[str, Camera] = (),
    ending: str = ".ply",
    spz_version: int = 3,
    keep_axes: bool = False,
    progress: Progress = no_progress,
) -> Fitted:
    """Return splats that look like these, with harmonics up to `degree`. The result is the same each time.

    Give the most splats, or the most `error` in levels of 255, or the most `size` in bytes. That is of a file with this
    `ending`, as `write` saves it with `spz_version` and `keep_axes`. What the `cameras` see is given the most care.
    """
    cameras = list(cameras.values() if isinstance(cameras, Mapping) else cameras)
    _check(splats, count, error, size, degree, cameras, ending)
    degree = min(degree, format_of(Path(f"scan{ending}")).max_degree, splats.degree)
    count = count or len(splats)
    if not len(splats) or (count >= len(splats) and degree == splats.degree and not (error or size)):
        return Fitted(splats, 0.0)
    original = Original(with_unit_rotations(with_origin(splats)), cameras)
    goal = _error_goal(error, original) if error else _size_goal(size, ending, spz_version, keep_axes) if size else None
    reducer = _Reducer(original, degree, progress, _TRYING if goal else 1)
    result = reducer.meeting(goal) if goal else reducer.fitted(count)
    return Fitted(splats, 0.0) if result is original.splats else Fitted(result, original.error_of(result))


def _check(splats: Splats, count: Any, error: Any, size: Any, degree: Any, cameras: list[Any], ending: str) -> None:
    check_splats(splats)
    check_finite(splats)
    if sum(goal is not None for goal in (count, error, size)) > 1:
        raise ValueError("give only one of a count, an error and a file size")
    if count is not None:
        check_count(count)
    for name, limit in (("error", error), ("file size", size)):
        if limit is not None and not 0 < limit < math.inf:
            raise ValueError(f"the {name} must be more than zero, not {limit}")
    check_degree(degree)
    if size and ending == STREAMED:
        raise ValueError("a streamed SOG is many files, so it has no one size. Give a count or an error")
    for camera in cameras:
        check_type(camera, Camera, "each camera")


def _error_goal(error: float, original: Original) -> _Goal:
    missed = f"no count of splats gives an error of {error:g} levels. The least is {{:.2f}}"
    return _Goal(original.error_of, error, power=-0.5, by_fitting=0.55, near=0.9, missed=missed)


def _size_goal(size: int, ending: str, spz_version: int, keep_axes: bool) -> _Goal:
    def file_size(splats: Splats) -> float:
        with private_temp_folder() as folder:
            write(splats, path := folder / f"scan{ending}", spz_version=spz_version, keep_axes=keep_axes)
            return path.stat().st_size

    missed = f"no count of splats gives a file of {size:,.0f} bytes. The least is {{:,.0f}}"
    return _Goal(file_size, size, power=1, by_fitting=1.02, near=0.95, missed=missed)


def _search(make: Callable[[int], Splats], goal: _Goal, count: int, most: int) -> tuple[Splats, float]:
    """Try counts, from this one, until what is made just meets a goal, or nothing can. Returns it, and its measure."""
    best: tuple[Splats, float] | None = None
    for tries in itertools.count(1):
        made = (splats := make(count)), goal.measure(splats)
        if made[1] <= goal.limit and (best is None or made[1] >= best[1]):
            best = made
        factor = ((1 + goal.near) / 2 * goal.limit / max(made[1], 1e-9)) ** (1 / goal.power)
        wanted = count * min(max(factor, 1 / _BOLDEST), _BOLDEST)
        last, count = count, min(math.ceil(wanted) if factor > 1 else max(int(wanted), 1), most)
        if count == last or (best and (best[1] >= goal.near * goal.limit or tries >= _TRIES)):
            break
    return best or made
