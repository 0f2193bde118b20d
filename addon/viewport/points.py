"""Draw the scans that are displayed as points, and find the point under the mouse."""

import math
from concurrent.futures import Future
from typing import Any, NamedTuple

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix
from splatlod.splats import Floats
from splatlod.worker import Picked, Placed, Sample

from .. import session
from ..sync.change_log import changes
from . import shaders
from .viewpoint import Viewpoint

COUNT, MOST = 200_000, 2_000_000  # points of one scan, and of all that differ
REACH = 5  # pixels from the mouse to a point that it hits
NOTHING = "All of it is cropped away."
VERTEX = """void main() {
    gl_Position = to_clip * vec4(position, 1.0);
    gl_PointSize = size;
    tint = pow(colour, vec3(gamma));
}"""
FRAGMENT = """void main() {
    if (distance(gl_PointCoord, vec2(0.5)) > 0.5 && size > 2.0) {
        discard;
    }
    result = vec4(tint, 1.0);
}"""


class SampleKey(NamedTuple):
    """A job, and the count of changes to files at which it was asked for."""

    job: Sample
    files: int


class Hit(NamedTuple):
    """The foremost point at a pixel."""

    depth: float
    picked: Picked | None


MISS = Hit(math.inf, None)


class PointBatch(NamedTuple):
    """A scan's sampled points, on the processor for picking and on the graphics card."""

    positions: Floats
    batch: gpu.types.GPUBatch


@shaders.cached
def shader() -> gpu.types.GPUShader:
    inputs, constants = {"position": "VEC3", "colour": "VEC3"}, {"to_clip": "MAT4", "size": "FLOAT", "gamma": "FLOAT"}
    return shaders.create(VERTEX, FRAGMENT, inputs=inputs, passed={"tint": "VEC3"}, constants=constants)


class PointDisplay:
    """The points of one viewport's scans.

    No more are asked for until the last have come, and meanwhile those before them are drawn.
    """

    def __init__(self) -> None:
        self._asked: dict[SampleKey, Future[tuple[Floats, Floats]]] = {}
        self._arrived: dict[SampleKey, PointBatch | str] = {}  # or why it cannot
        self._tried = changes.restructured

    def ask(self, placements: tuple[Placed, ...]) -> list[Future[Any]]:
        """Take in the samples that have come, ask for those that these placements lack, and return all their jobs."""
        if all(answer.done() for answer in self._asked.values()):
            self._arrived = {key: self._arrived.get(key) or _dots_of(answer) for key, answer in self._asked.items()}
            if self._tried != changes.restructured:  # what failed is tried again
                self._arrived = {key: drawn for key, drawn in self._arrived.items() if not isinstance(drawn, str)}
                self._tried = changes.restructured
            kept, self._asked = self._asked, {}
            for key in dict.fromkeys(_sample_keys(placements)):
                answer = kept[key] if key in self._arrived else session.watch(session.worker().submit(key.job))
                self._asked[key] = answer
        return list(self._asked.values())

    def draw(self, placements: tuple[Placed, ...], to_clip: Matrix, size: float, gamma: float) -> set[str]:
        """Draw the samples that have arrived, and return why any cannot."""
        self.ask(placements)
        shown = self._shown(placements)
        with shaders.state(blend="NONE", depth_test="LESS_EQUAL", depth_mask=True):
            for placed, drawn in zip(placements, shown, strict=True):
                if isinstance(drawn, PointBatch):
                    draw_dots(drawn.batch, Matrix((np.array(to_clip) @ placed.matrix).tolist()), size, gamma)
        return {drawn for drawn in shown if isinstance(drawn, str)} - {NOTHING}

    def hit(self, placements: tuple[Placed, ...], viewpoint: Viewpoint, pixel: tuple[int, int]) -> Hit:
        """Find the foremost point at a pixel, counting from the bottom left."""
        hits = [MISS]
        step = len(placements) * COUNT // MOST + 1  # or a scatter of copies would hold up a click for seconds
        for number, (placed, drawn) in enumerate(zip(placements, self._shown(placements), strict=True)):
            if not isinstance(drawn, PointBatch):
                continue
            if len(points := _near(pixel, drawn.positions[::step], placed.matrix, viewpoint)):
                depths = -(points @ np.array(viewpoint.view)[2])
                hits.append(Hit(float(depths.min()), Picked(number, points[depths.argmin(), :3])))
        return min(hits, key=lambda hit: hit.depth)

    def _shown(self, placements: tuple[Placed, ...]) -> list[PointBatch | str | None]:
        """Return what to draw for each placement: its sample, an earlier one of its source, or why there is none."""
        earlier = {key.job.source: drawn for key, drawn in self._arrived.items()}
        return [self._arrived.get(key) or earlier.get(key.job.source) for key in _sample_keys(placements)]


def _near(pixel: tuple[int, int], positions: Floats, matrix: Any, viewpoint: Viewpoint) -> Any:
    """Return the points within reach of a pixel, in the world and with a fourth coordinate of 1."""
    world = matrix[:, :3] @ positions.T + matrix[:, 3:]
    clip, half = np.array(viewpoint.to_clip) @ world, np.divide(viewpoint.size, 2)[:, None]
    misses = half * clip[:2] + (half - np.c_[list(pixel)]) * clip[3]
    return world[:, ((abs(misses) < REACH * clip[3]).all(axis=0)) & (abs(clip[2]) < clip[3])].T


def _sample_keys(placements: tuple[Placed, ...]) -> list[SampleKey]:
    kinds = len({(placed.source, placed.look) for placed in placements})
    count = min(COUNT, MOST // max(kinds, 1) + 1)
    return [SampleKey(Sample(placed.source, count, placed.look), changes.files) for placed in placements]


def _dots_of(answer: Future[tuple[Floats, Floats]]) -> PointBatch | str:
    if error := answer.exception():
        return str(error)
    positions, colours = answer.result()
    return PointBatch(positions, dots(positions, colours)) if len(positions) else NOTHING


def dots(positions: Any, colours: Any) -> gpu.types.GPUBatch:
    """Make a batch of coloured points."""
    return batch_for_shader(shader(), "POINTS", {"position": positions, "colour": colours})


def draw_dots(batch: gpu.types.GPUBatch, to_clip: Matrix, size: float, gamma: float) -> None:
    shader().bind()
    shader().uniform_float("to_clip", to_clip)
    shader().uniform_float("size", size)
    shader().uniform_float("gamma", gamma)
    gpu.state.program_point_size_set(True)
    batch.draw(shader())
    gpu.state.program_point_size_set(False)
