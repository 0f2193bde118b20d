"""Ask the worker for a viewport's frame."""

from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from splatlod import Options
from splatlod.splats import Doubles
from splatlod.worker import Draw, Placed, SharedArray

from .. import session
from ..data import display_settings, preferences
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

    def has_splats_of(self, other: "ViewState") -> bool:
        """Whether the other's splats will do for this one, once they are moved as a whole."""
        if len(self.placements) == len(other.placements) == 1:
            (ours,), (theirs,) = self.placements, other.placements
            return ours.source == theirs.source and ours.look == theirs.look
        return self.placements == other.placements

    def motion_since(self, before: "ViewState") -> Doubles:
        """Return the matrix by which the scans have moved in the world. It is known only for a lone scan."""
        if len(self.placements) == len(before.placements) == 1:
            stands, stood = self.placements[0].matrix, before.placements[0].matrix
            if stands.tobytes() != stood.tobytes():
                return stands @ np.linalg.pinv(stood)
        return np.eye(4)


@dataclass(frozen=True)
class FrameRequest:
    """A frame that the worker has been asked for, and where it will arrive."""

    state: ViewState
    answer: Future[Any]
    texels: SharedArray | None = None  # none if the graphics card is to draw it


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
    texels = worker.share(f"frame-{memory}", (*camera.size[::-1], 2))
    if surfaces:
        limit = worker.share(f"frame-{memory}", camera.size[::-1])
        surfaces.read(limit.array)
    answer = worker.submit(Draw(state.placements, camera, options, texels, limit, lit_as))
    return FrameRequest(state, answer, texels)
