"""The scan that fitted splats are to look like, and the views in which the two are compared."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import cycle, islice

import numpy as np

from ..camera import Camera
from ..coordinates import ZERO, translation
from ..edit.up_axis import guess_up
from ..lod.scan import Scan, build
from ..options import Options
from ..raster.frame import render
from ..runtime.progress import Progress
from ..splats import Floats, Mask, Splats
from ..viewpoints import Viewpoints
from .frame import Renderer, frustum, grid_of
from .parameters import Parameters

IN_VIEW = 500_000  # splats, about, that one view of a larger scan has
_FULL_HD = 1920, 1080
_FILLS_FULL_HD = 100_000  # splats. Fewer are seen in smaller frames, where they are as many pixels wide
_DEPTH = 1.0  # of a view of a room or a site, in widths. Without an end, each would cost more as the scan grows
_LEAST_VIEWS, _SPLATS_FOR_A_VIEW = 32, 16_000  # that measure how much splats show
_STRIDE = 4  # pixels between the samples of those
_TEST_VIEWS, _COVERED = 8, 0.05  # the error is taken over so many views, where the scan's alpha is above this
_FOR_SHOWN, _FOR_FITTING, _FOR_ERRORS = range(3)  # seeds

_Test = tuple[Camera, Mask, Floats]  # a view, the pixels that the scan covers in it, and their colours


class Original:
    """A scan, with the user's cameras if there are any. The splats that are compared with it share its origin."""

    def __init__(self, splats: Splats, cameras: Sequence[Camera] = ()) -> None:
        self.splats = splats
        self._scan = _built(splats if splats.up_stated else replace(splats, up=guess_up(splats)))
        self._viewpoints = Viewpoints(self._scan)
        self._given = [_as_pinhole(camera, splats) for camera in cameras]
        self._size = _scaled(_FULL_HD, math.sqrt(len(splats) / _FILLS_FULL_HD))

    def cameras(self, seed: int = _FOR_FITTING) -> Iterator[Camera]:
        """Yield views without end. Every other one is the user's; the rest keep up what those miss."""
        chosen, given = self._chosen(seed, _DEPTH), self._shuffled(seed)
        while True:
            yield next(chosen)
            yield from islice(given, 1)

    def picture(self, camera: Camera) -> Floats:
        """Return a picture of the scan that is all but exact, drawn on one thread."""
        return render(self._scan, camera, Options(pixels=1.0, threads=1)).rgba

    def shown(self, progress: Progress) -> Floats:
        """Return how many pixels each splat fills in many views together, up to a common factor."""
        parameters = Parameters(self.splats.limited_to(0))
        renderer, fills = Renderer(parameters, self.splats.antialiased), parameters.for_each_lane()
        count = max(len(self.splats) // _SPLATS_FOR_A_VIEW, _LEAST_VIEWS) * (2 if self._given else 1)
        for number, camera in enumerate(islice(self.cameras(_FOR_SHOWN), count)):
            progress(number / count)
            listed, grid = parameters.in_view(frustum(camera)), grid_of(camera, _STRIDE, number)
            renderer.draw(camera, grid, listed)
            fills[listed] += renderer.fills()[0] / np.float32(grid.width * grid.height)
        return parameters.in_order(fills.ravel())

    def error_of(self, splats: Splats) -> float:
        """Return how far the splats' colours are from the scan's: in levels of 255, on average over what it covers."""
        scan, total, count = _built(splats), 0.0, 0
        for camera, covered, colours in self._tests:
            total += float(abs(_exact(scan, camera)[covered, :3].clip(0, 1) - colours).sum(dtype=float))
            count += colours.size
        return 255 * total / max(count, 1)

    @cached_property
    def _tests(self) -> list[_Test]:
        """The views that measure the error: the user's, unless those miss the scan."""
        given = islice(self._shuffled(_FOR_ERRORS), min(len(self._given), _TEST_VIEWS))
        return self._tests_from(given) or self._tests_from(islice(self._chosen(_FOR_ERRORS, math.inf), _TEST_VIEWS))

    def _tests_from(self, cameras: Iterator[Camera]) -> list[_Test]:
        """Return a test for each camera that sees the scan."""
        tests = []
        for camera in cameras:
            rgba = _exact(self._scan, camera)
            if (covered := rgba[..., 3] > _COVERED).any():
                tests.append((camera, covered, rgba[covered, :3].clip(0, 1)))
        return tests

    def _chosen(self, seed: int, depth: float) -> Iterator[Camera]:
        if self._viewpoints.kind == "object":
            return self._zoomed(self._viewpoints.cameras(self._size, seed), seed)
        return self._viewpoints.nearby(self._size, seed, depth)

    def _zoomed(self, cameras: Iterator[Camera], seed: int) -> Iterator[Camera]:
        """Yield views of an object. Of a large one, most are zoomed in on a part that has about `IN_VIEW` splats."""
        random, parts = np.random.default_rng(seed), len(self.splats) / IN_VIEW
        for camera in cameras:
            if random.random() * parts > 1:
                place = camera.to_pixels(self.splats.positions[random.integers(len(self.splats))])
                larger = camera.resized((int(camera.size[0] * parts**0.5), int(camera.size[1] * parts**0.5)))
                corner = np.clip(np.nan_to_num(place), 0, camera.size) * parts**0.5 - np.divide(camera.size, 2)
                camera = replace(larger, size=camera.size, centre=tuple((larger.centre - corner).tolist()))
            yield camera

    def _shuffled(self, seed: int) -> Iterator[Camera]:
        return cycle(self._given[i] for i in np.random.default_rng(seed).permutation(len(self._given)))


def _built(splats: Splats) -> Scan:
    return build(replace(splats, origin=ZERO))


def _exact(scan: Scan, camera: Camera) -> Floats:
    return render(scan, camera, Options(exact=True)).rgba


def _as_pinhole(camera: Camera, splats: Splats) -> Camera:
    """Return a camera without its distortion, measured from the splats' origin, and of no more pixels than Full HD."""
    size = _scaled(camera.size, math.sqrt(math.prod(_FULL_HD) / math.prod(camera.size)))
    return replace(camera, distortion=None).moved(translation(np.negative(splats.origin))).resized(size)


def _scaled(size: tuple[int, int], factor: float) -> tuple[int, int]:
    """Return a size times a factor, but no larger than it was."""
    return math.ceil(size[0] * min(factor, 1)), math.ceil(size[1] * min(factor, 1))
