"""Ask the worker for a viewport's frame."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import bpy
import gpu
from splatlod import Options
from splatlod.worker import Draw, DrawOnGpu, Placed, SharedArray

from .. import session
from ..data import display_settings, preferences
from . import gpu_splats
from .dynamic_resolution import coarsened
from .occluders.depth import Depth
from .viewpoint import Viewpoint


@dataclass(frozen=True)
class ViewState:
    """All that a frame depends on, but for the occluders that hide it."""

    placements: tuple[Placed, ...]
    viewpoint: Viewpoint
    options: Options
    files: int = 0  # changes when a file does
    on_gpu: bool = False


@dataclass(frozen=True)
class FrameRequest:
    """A frame that the worker has been asked for, and where it will arrive."""

    state: ViewState
    size: tuple[int, int]
    answer: Future[Any]
    texels: SharedArray | None = None  # from the processor's fill
    # For the graphics card's:
    surfaces: gpu.types.GPUTexture | None = None
    held: dict[str, gpu_splats.SplatTexture] = field(default_factory=dict)  # the worker is told not to send these


def options_of(scene: bpy.types.Scene, *, wait: bool) -> Options:
    """Return the renderer's options for a scene's viewports."""
    settings = display_settings.of(scene)
    return Options(
        budget=settings.budget if settings.use_budget else None,
        by_distance=settings.by_distance,
        show_levels=settings.show_levels,
        wait=wait,
        threads=preferences.threads(),
    )


def request(
    state: ViewState, memory: str, coarseness: float, surfaces: Depth | None, lit_as: int | None = None
) -> FrameRequest:
    """Submit the job for a frame.

    `memory` names the shared arrays to draw into. Only a frame at full size can be limited by the depth of `surfaces`.
    `lit_as` is the viewport whose gain it takes.
    """
    worker, options = session.worker(), coarsened(state.options, coarseness)
    camera, limit = state.viewpoint.camera(options.reduction), None
    if state.on_gpu:
        held = dict(gpu_splats.resident())
        names = {name: frozenset(splats.starts) for name, splats in held.items()}
        answer: Future[Any] = worker.submit(DrawOnGpu(state.placements, camera, options, worker.folder / memory, names))
        return FrameRequest(state, camera.size, answer, surfaces=surfaces and surfaces.texture, held=held)
    texels = worker.share(f"frame-{memory}", (*camera.size[::-1], 2))
    if surfaces:
        limit = worker.share(f"frame-{memory}", camera.size[::-1])
        surfaces.read(limit.array)
    answer = worker.submit(Draw(state.placements, camera, options, texels, limit, lit_as))
    return FrameRequest(state, camera.size, answer, texels)
