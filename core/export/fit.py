"""Make a scan small by fitting fewer splats, or fewer harmonics, to pictures of it. Needs Numba."""

import itertools
import math
import tempfile
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..camera import Camera
from ..checks import check_finite, check_splats, check_type, with_origin, with_unit_rotations
from ..fitting.descent import descend
from ..fitting.original import Original
from ..formats.registry import STREAMED
from ..runtime.progress import Progress, no_progress, part_of
from ..splats import Splats
from .reduce import Reduction, check_count
from .writer import format_of, write

_TRIES = 3  # after which any result that meets the goal will do
_BOLDEST = 8  # the most that one try multiplies or divides the count by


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


def fit(
    splats: Splats,
    count: int | None = None,
    *,
    error: float | None = None,
    size: int | None = None,
    degree: int = 4,
    cameras: Iterable[Camera] | Mapping[str, Camera] = (),
    ending: str = ".ply",
    progress: Progress = no_progress,
    **options: Any,
) -> Fitted:
    """Return splats that look like these, with harmonics up to `degree`. The result is the same each time.

    Give the most splats, or the most `error` in levels of 255, or the most `size` in bytes. That is of a file with this
    `ending`, as `write` saves it with these `options`. What the `cameras` see is given the most care.
    """
    cameras = list(cameras.values() if isinstance(cameras, Mapping) else cameras)
    _check(splats, count, error, size, degree, cameras, ending)
    degree = min(degree, format_of(Path(f"scan{ending}")).max_degree, splats.degree)
    if ((count or len(splats)) >= len(splats) and degree == splats.degree and not (error or size)) or not len(splats):
        return Fitted(splats, 0.0)
    original = Original(with_unit_rotations(with_origin(splats)), cameras)
    whole, shown = original.splats.limited_to(degree), original.shown(part_of(progress, 0, 0.03))
    bounds = itertools.pairwise(1 - 0.97 * (0.3 if error or size else 0) ** n for n in itertools.count())

    def merged(count: int) -> Splats:
        progress(0.03)
        return Reduction(whole, shown).to(count, lambda _: progress(0.03)) if count < len(whole) else whole

    def fitted(count: int) -> Splats:
        if count >= len(whole) and degree == splats.degree:
            return splats
        return descend(merged(count), original, part_of(progress, *next(bounds)))

    if error:
        missed = f"no count of splats gives an error of {error:g} levels. The least is {{:.2f}}"
        goal = _Goal(original.error_of, error, -0.5, 0.55, 0.9, missed)
    elif size:
        missed = f"no count of splats gives a file of {size:,} bytes. The least is {{:,.0f}}"
        goal = _Goal(partial(_file_size, ending=ending, **options), size, 1, 1.02, 0.95, missed)
    else:
        return Fitted(result := fitted(count or len(whole)), original.error_of(result))
    guess, _ = _search(merged, goal._replace(limit=goal.limit / goal.by_fitting), -(-len(whole) // 4), len(whole))
    result, measure = _search(fitted, goal, len(guess), len(whole))
    if measure > goal.limit:
        raise ValueError(goal.missed.format(measure))
    return Fitted(result, 0.0 if result is splats else original.error_of(result))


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
    if degree not in range(5):
        raise ValueError(f"degree must be 0 to 4, not {degree}")
    if size and ending == STREAMED:
        raise ValueError("a streamed SOG is many files, so it has no one size. Give a count or an error")
    for camera in cameras:
        check_type(camera, Camera, "each camera")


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


def _file_size(splats: Splats, ending: str, **options: Any) -> float:
    with tempfile.TemporaryDirectory() as folder:
        write(splats, path := Path(folder, f"scan{ending}"), **options)
        return path.stat().st_size
