"""One viewport's latest frame, and the next one."""

import math
from concurrent.futures import Future
from dataclasses import dataclass
from typing import cast

import bpy
import numpy as np
from mathutils import Matrix
from splatlod import Camera, Options
from splatlod.worker import Draw, Drawn, Placed, SharedArray, WorkerError

from .. import describe, session
from . import changes, occluders
from .overlay import Overlay, backdrop

MOVING_SECONDS = 1 / 30  # a changing view is drawn smaller to fit this
MOST_REDUCTION = 4.0


@dataclass(frozen=True)
class Sight:
    """All that a frame depends on."""

    content: tuple[object, ...]
    view: Matrix
    projection: Matrix
    size: tuple[int, int]


@dataclass(frozen=True)
class Request:
    sight: Sight
    reduction: float
    pixels: SharedArray
    answer: Future[Drawn]


class View:
    """At most one frame is under way, so a slow worker skips views rather than fall behind."""

    def __init__(self, slot: int) -> None:
        self.slot = slot  # names this view's shared memory
        self.problems: tuple[str, ...] = ()
        self._state: tuple[object, ...] = ()
        self._content: tuple[object, ...] = ()
        self._placements: tuple[Placed, ...] = ()
        self._occluders: list[occluders.Occluder] = []
        self._pending: Request | None = None
        self._shown: Request | None = None
        self._overlay: Overlay | None = None
        self._moving_reduction = 1.0
        self._failed = False

    def draw(self, context: bpy.types.Context) -> None:
        space = cast(bpy.types.SpaceView3D, context.space_data)
        if self._pending and self._pending.answer.done():
            self._receive(self._pending)
        if not self._pending:
            self._follow_scene(context.view_layer, space)
            self._refresh(context.region, context.region_data)
        if self._overlay:
            self._overlay.draw(context.region_data, backdrop(space.shading, context.scene.world))

    def _receive(self, request: Request) -> None:
        self._pending, self._shown = None, request
        try:
            drawn = request.answer.result()
        except WorkerError as error:
            if self._failed:
                self._overlay, self.problems = None, (str(error),)
            else:
                self._shown, self._failed = None, True  # one more try, with a new worker
            return
        self._failed = False
        self._overlay = Overlay(request.pixels.array, request.sight.projection @ request.sight.view)
        self.problems = drawn.problems
        fitting = request.reduction * math.sqrt(drawn.seconds / MOVING_SECONDS)
        self._moving_reduction = min(max(fitting, 1.0), MOST_REDUCTION)

    def _refresh(self, region: bpy.types.Region, view: bpy.types.RegionView3D) -> None:
        sight = Sight(self._content, view.view_matrix.copy(), view.window_matrix.copy(), (region.width, region.height))
        if not self._placements:
            self._shown, self._overlay, self.problems = None, None, ()
        elif not self._shown or self._shown.sight != sight:
            self._request(sight, self._moving_reduction)
        elif self._shown.reduction > 1:
            self._request(sight, 1.0)

    def _follow_scene(self, layer: bpy.types.ViewLayer, space: bpy.types.SpaceView3D) -> None:
        filters = bool(space.local_view), space.use_local_collections, space.show_object_viewport_mesh
        state = changes.revision, layer.as_pointer(), *filters
        if state == self._state:
            return

        def shown(instance: describe.Instance) -> bool:
            return (instance.parent or instance.object).original.visible_get(viewport=space)

        depsgraph = layer.depsgraph
        self._state, self._placements = state, describe.placements(depsgraph, shown)
        self._occluders = occluders.gather(describe.mesh_instances(depsgraph, shown)) if self._placements else []
        # Most changes, such as selecting or moving a light, leave this as it was.
        self._content = *((placed.source, placed.matrix.tobytes()) for placed in self._placements), *self._occluders

    def _request(self, sight: Sight, reduction: float) -> None:
        worker = session.worker()
        width, height = (math.ceil(side / reduction) for side in sight.size)
        camera = Camera.from_matrices(np.array(sight.view), np.array(sight.projection), (width, height))
        pixels, limit = worker.share(f"view-{self.slot}", (height, width, 4)), None
        if self._occluders:
            limit = worker.share(f"limit-{self.slot}", (height, width))
            occluders.draw_depth(self._occluders, sight.view, sight.projection, limit.array)
        answer = worker.submit(Draw(self._placements, camera, Options(reduction=reduction), pixels, limit))
        self._pending = Request(sight, reduction, pixels, session.watch(answer))
