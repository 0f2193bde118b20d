"""Move splats, step by step, until their pictures match a scan's."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, cycle, islice

import numpy as np

from ..camera import Camera
from ..runtime.progress import Progress
from ..runtime.threads import map_ahead
from ..splats import Array, Splats, typical_size
from .adam import Step, adam
from .frame import Renderer, as_target, frustum, grid_of
from .original import IN_VIEW, Original
from .parameters import Parameters

_VIEWS, _MORE_VIEWS = 300, 75  # for any scan, and for each `IN_VIEW` splats that it has
_USES, _GAP = 4, 6  # a view serves so many steps, each on other pixels, with so many new views between them
_SAMPLES = 4  # in a frame, for each splat in it
# How many times smaller the frames are, in turn. The filter makes thin splats bolder in small ones.
_SHRINKS = 1, 1, 2, 1, 1, 4, 1, 1, 1, 7
_WARM_UP, _LAST_RATE = 10, 0.03  # steps, and a share of the first rate
_FILTER = 0.2  # of a typical splat: the size that even a flat one moves by


@dataclass
class _View:
    camera: Camera
    stride: int
    target: Array
    listed: Array | None = None  # the packets that light reached, once that is known


def descend(start: Splats, original: Original, progress: Progress) -> Splats:
    """Return as many splats as `start` has, which look more like the original. The result is always the same."""
    parameters = Parameters(start)
    renderer, moments = Renderer(parameters, start.antialiased), np.zeros((2, *parameters.packets.shape), np.float32)
    count = _VIEWS + _MORE_VIEWS * len(original.splats) // IN_VIEW
    samples = _SAMPLES * len(start) * min(IN_VIEW / len(original.splats), 1)
    frames = islice(zip(original.cameras(), cycle(_SHRINKS)), count)
    views = map_ahead(partial(_view, original, samples), frames)
    unit = np.float32(max(_FILTER * typical_size(start), 1e-20))
    for number, (view, use) in enumerate(_uses(views)):
        progress(done := number / (_USES * count))
        listed = parameters.in_view(frustum(view.camera)) if view.listed is None else view.listed
        renderer.draw(view.camera, grid_of(view.camera, view.stride, use), listed, view.target)
        if view.listed is None:
            view.listed = listed[renderer.fills()[1].any(axis=1)]
        rate = min((number + 1) / _WARM_UP, 1) * (1 - (1 - _LAST_RATE) * done)
        renderer.gradients(partial(adam, Step(np.float32(rate), unit), parameters.packets, *moments))
    return parameters.splats()


def _view(original: Original, samples: float, frame: tuple[Camera, int]) -> _View:
    """Draw the original from a camera, so many times smaller, and choose a stride that gives about so many samples."""
    camera, shrink = frame
    camera = camera.resized((-(-camera.size[0] // shrink), -(-camera.size[1] // shrink)))
    stride = max(round(math.sqrt(math.prod(camera.size) / samples)), 1)
    return _View(camera, stride, as_target(original.picture(camera)))


def _uses(views: Iterable[_View]) -> Iterator[tuple[_View, int]]:
    """Yield each view several times, with how often it has served. Only the latest are held."""
    held: deque[_View | None] = deque(maxlen=(_USES - 1) * _GAP + 1)
    for view in chain(views, [None] * (_USES - 1) * _GAP):
        held.appendleft(view)
        yield from ((old, use) for use, old in enumerate(list(held)[::_GAP]) if old)
