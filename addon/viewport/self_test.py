"""Draw the self-test's sample off screen by a viewport's steps, and check the picture."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import gpu
import numpy as np
from mathutils import Color, Matrix
from splatlod import Options
from splatlod.worker import Placed, Source, WorkerError
from splatlod.worker.jobs.self_test import COLOUR

from . import frame_requests, points, shaders
from .frame_requests import FrameRequest, ViewState
from .gpu_fill import GpuFill
from .occluders import batches
from .occluders.depth import OccluderDepths
from .overlays import images
from .present import Presentation, ShownFrame
from .viewpoint import Viewpoint

SIDE = 32  # pixels
TOLERANCE = 0.05
# A view from 4 units above the origin. In its depth buffer, which runs from 1 to 9 units, the sample lies at 0.84.
VIEWPOINT = Viewpoint(
    Matrix.Translation((0, 0, -4)),
    Matrix([(2, 0, 0, 0), (0, 2, 0, 0), (0, 0, -1.25, -2.25), (0, 0, -1, 0)]),
    (SIDE, SIDE),
    9.0,
)
BEFORE, BEHIND = 0.75, 0.9


class WrongPicture(Exception):
    """Says what was drawn in place of what."""


def start(sample: Path) -> tuple[dict[str, Callable[[], None]], list[Future[Any]]]:
    """Submit the jobs that draw a file. Return each check by its name, and the jobs that those wait for."""
    state = ViewState((Placed(Source(sample), np.eye(4)),), VIEWPOINT, Options())
    frame = frame_requests.request(state, "self-test", 1.0, None)
    checks: dict[str, Callable[[], None]] = {"Drawing on the processor": partial(_check_frame, frame)}
    if bpy.app.background:  # where there is no graphics card
        return checks, [frame.answer]
    fill = GpuFill("self-test")
    order = fill.request(state)
    checks["Showing it in a viewport"] = lambda: _check_shown(ShownFrame.of(frame))
    checks["Drawing on the graphics card"] = partial(_check_fill, fill, order)
    checks["Shaders for meshes, points and images"] = _compile_others
    return checks, [frame.answer, order.answer]


def _check_frame(frame: FrameRequest) -> None:
    if problems := frame.answer.result().problems:
        raise WorkerError(" ".join(problems))
    packed = int(frame.texels.array[SIDE // 2, SIDE // 2, 0])
    _expect(np.frombuffer(packed.to_bytes(3, "little"), np.uint8) / 255, COLOUR, "The sample")


def _check_fill(fill: GpuFill, order: FrameRequest) -> None:
    fill.receive(order)
    fill.draw(order.state, None)
    _check_shown(ShownFrame(order.state, fill.frame))


def _check_shown(shown: ShownFrame) -> None:
    black = Color((0, 0, 0))
    presentation = Presentation(
        VIEWPOINT, OccluderDepths(), black, 1.0, outline=0, has_depth=True, grid=False, retopology=0, image_layer=None
    )
    colours, depths = (gpu.types.GPUTexture(VIEWPOINT.size, format=kind) for kind in ("RGBA16F", "DEPTH_COMPONENT32F"))
    for wall, wanted, what in (BEHIND, COLOUR, "The sample"), (BEFORE, black[:], "A wall before the sample"):
        target = shaders.target(colours, depth=depths)
        with target.bind(), shaders.state(depth_mask=True):
            target.clear(color=(0, 0, 0, 0), depth=wall)
            shown.draw(shown.state, presentation, shaders.AS_ENCODED)
        middle = shaders.read(colours, np.empty((1, 1, 4), np.float32), (SIDE // 2, SIDE // 2))
        _expect(middle[0, 0, :3], wanted, what)


def _compile_others() -> None:
    for make in batches.shader, points.shader, images.program:
        make()


def _expect(found: np.ndarray, wanted: tuple[float, ...], what: str) -> None:
    if not np.allclose(found, wanted, atol=TOLERANCE):
        raise WrongPicture(f"{what} has the colour {found.astype(float).round(2).tolist()}, not {list(wanted)}.")
