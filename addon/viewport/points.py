"""Scans that are displayed as points."""

from concurrent.futures import Future
from typing import Any

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix
from splatlod.splats import Floats
from splatlod.worker import Placed, Sample

from .. import session
from . import changes, shaders

COUNT, MOST = 200_000, 2_000_000  # points of one scan, and of all that differ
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

Cloud = tuple[Sample, int]  # with the count of changes to files


@shaders.kept
def shader() -> gpu.types.GPUShader:
    inputs, constants = {"position": "VEC3", "colour": "VEC3"}, {"to_clip": "MAT4", "size": "FLOAT", "gamma": "FLOAT"}
    return shaders.create(VERTEX, FRAGMENT, inputs=inputs, passed={"tint": "VEC3"}, constants=constants)


class Clouds:
    """One viewport's. No more are asked for until the last have come, and meanwhile those before them are drawn."""

    def __init__(self) -> None:
        self._asked: dict[Cloud, Future[tuple[Floats, Floats]]] = {}
        self._arrived: dict[Cloud, gpu.types.GPUBatch | str] = {}  # or why it cannot
        self._tried = changes.restructured

    def ask(self, placements: tuple[Placed, ...]) -> list[Future[Any]]:
        if all(answer.done() for answer in self._asked.values()):
            self._arrived = {cloud: self._arrived.get(cloud) or _batch(answer) for cloud, answer in self._asked.items()}
            if self._tried != changes.restructured:  # what failed is tried again
                self._arrived = {cloud: one for cloud, one in self._arrived.items() if not isinstance(one, str)}
                self._tried = changes.restructured
            kept, self._asked = self._asked, {}
            for cloud in dict.fromkeys(_clouds(placements)):
                answer = kept[cloud] if cloud in self._arrived else session.watch(session.worker().submit(cloud[0]))
                self._asked[cloud] = answer
        return list(self._asked.values())

    def draw(self, placements: tuple[Placed, ...], to_clip: Matrix, size: float, gamma: float) -> set[str]:
        """Draws those that have arrived, and returns why any cannot."""
        self.ask(placements)
        problems, earlier = set(), {sample.source: one for (sample, _), one in self._arrived.items()}
        with shaders.state(blend="NONE", depth_test="LESS_EQUAL", depth_mask=True):
            for placed, cloud in zip(placements, _clouds(placements), strict=True):
                batch = self._arrived.get(cloud) or earlier.get(placed.source)
                if isinstance(batch, str):
                    problems.add(batch)
                elif batch:
                    draw_dots(batch, Matrix((np.array(to_clip) @ placed.matrix).tolist()), size, gamma)
        return problems - {NOTHING}


def _clouds(placements: tuple[Placed, ...]) -> list[Cloud]:
    kinds = len({(placed.source, placed.look) for placed in placements})
    return [(Sample(placed.source, min(COUNT, MOST // kinds + 1), placed.look), changes.files) for placed in placements]


def _batch(answer: Future[tuple[Floats, Floats]]) -> gpu.types.GPUBatch | str:
    if error := answer.exception():
        return str(error)
    return dots(*answer.result()) if len(answer.result()[0]) else NOTHING


def dots(positions: Any, colours: Any) -> gpu.types.GPUBatch:
    return batch_for_shader(shader(), "POINTS", {"position": positions, "colour": colours})


def draw_dots(batch: gpu.types.GPUBatch, to_clip: Matrix, size: float, gamma: float) -> None:
    shader().bind()
    shader().uniform_float("to_clip", to_clip)
    shader().uniform_float("size", size)
    shader().uniform_float("gamma", gamma)
    gpu.state.program_point_size_set(True)
    batch.draw(shader())
    gpu.state.program_point_size_set(False)
