"""One viewport's drawing: show its latest frame, and ask for the next."""

import math
import time
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any

import bpy
from splatlod.worker import Cancelled, Drawn, Pick, Picked, WorkerError

from .. import session
from ..data import preferences, render_settings
from ..sync.change_log import changes
from . import frame_requests, points, present, shaders, shading
from .device_choice import DeviceChoice
from .dynamic_resolution import DynamicResolution
from .frame_requests import FrameRequest, ViewState
from .occluders.depth import OccluderDepths
from .overlays import cursor_and_guides, in_front
from .present import ShownFrame
from .scene_sync import SceneSync
from .viewpoint import Viewpoint, clip_end_of

SETTLE_SECONDS = 0.1  # a view that has been still for this long has stopped
STREAM_SECONDS = 0.3  # between frames while parts of a scan arrive, which leaves the worker time to decode them


@dataclass(frozen=True)
class FrameKey:
    """What tells one wanted frame from another."""

    state: ViewState
    coarseness: float
    version: object  # of the occluders, if they limit the frame; otherwise it stays right as they move
    gain: object
    on_gpu: bool


class View:
    """The scans of one viewport.

    At most one frame is under way, so a slow worker skips views rather than fall behind.
    """

    def __init__(self, slot: int) -> None:
        self.slot = slot  # names this view's shared memory
        self.sync = SceneSync()
        self.state: ViewState | None = None  # as it is now
        self.drawn: Drawn | None = None  # of the frame on the screen
        self.scene_colour: Any = None  # Blender's frame buffer for what the view transform applies to
        self.gain: object = None  # what the gain that the worker holds for this view was traced for, if it is lit
        self.failure = ""  # why the last drawing broke off, if it did
        self._resolution = DynamicResolution()
        self._depths = OccluderDepths()
        self._points = points.PointDisplay()
        self._moved_at = self._edited_at = self._received_at = 0.0
        self._origins: Any = None  # the dots of the selected objects
        self._origins_at = -1.0  # the `changed_at` that they are for
        self._asked: FrameKey | None = None
        self._pending: FrameRequest | None = None
        self._shown: ShownFrame | None = None
        self._failed = self._is_x_ray = False
        self._problems: tuple[str, ...] = ()  # why any scans are not drawn
        self._lost_points: tuple[str, ...] = ()  # likewise for scans that are displayed as points
        self._device = DeviceChoice(slot)

    @property
    def messages(self) -> tuple[str, ...]:
        return self._problems + self._lost_points + self._device.messages

    @property
    def is_final(self) -> bool:
        """Whether the frame on the screen is at rest and at full quality."""
        return not (self._pending or self._is_moving or self._scene_is_changing or (self.drawn and self.drawn.pending))

    @property
    def _is_moving(self) -> bool:
        return time.monotonic() < self._moved_at + SETTLE_SECONDS

    @property
    def _scene_is_changing(self) -> bool:
        return time.monotonic() < self.sync.changed_at + SETTLE_SECONDS

    def depth_at(self, x: int, y: int) -> float | None:
        """Return the depth of the scans that this pixel of the region shows, counting from its bottom left."""
        depth = min(self._splat_depth_at(x, y), self._point_at(x, y).depth)
        return depth if depth < math.inf else None

    def mesh_depth_at(self, x: int, y: int) -> float:
        """Return the depth of the meshes at such a pixel. With X-ray, they count as before everything."""
        return -math.inf if self._is_x_ray else self._depths.depth_at(x, y)

    def pick(self, x: int, y: int) -> Future[Picked | None]:
        """Ask for the very splat or point at a pixel. Its `placement` counts in `sync.owners`."""
        viewpoint = self.state.viewpoint
        depth, point = self._point_at(x, y)
        if depth >= self._splat_depth_at(x, y):
            _, height = viewpoint.size
            return session.worker().submit(Pick(self.sync.splats, viewpoint.camera(), (x + 0.5, height - y - 0.5)))
        answer: Future[Picked | None] = Future()
        answer.set_result(replace(point, placement=len(self.sync.splats) + point.placement))
        return answer

    def _splat_depth_at(self, x: int, y: int) -> float:
        if not self._shown:
            return math.inf
        width, height = self._shown.state.viewpoint.size
        return self._shown.depth_at((x + 0.5) / width, 1 - (y + 0.5) / height)

    def _point_at(self, x: int, y: int) -> points.Hit:
        return self._points.hit(self.sync.points, self.state.viewpoint, (x, y)) if self.state else points.MISS

    def draw(self, context: bpy.types.Context) -> float | None:
        """Draw the scans, and return the seconds after which to draw again if nothing else happens."""
        if self._pending and self._pending.answer.done():
            self._receive(self._pending)
        still_changing = self._scene_is_changing or self.sync.is_behind
        self.sync.update(context, interactive=still_changing and shading.keeps_depth(context.space_data))
        state = self._read_state(context)
        self._is_x_ray = not shading.is_opaque(context.space_data)
        moving, changing = self._is_moving, still_changing or self._scene_is_changing
        self._draw_points(state.viewpoint, 2 * context.preferences.system.pixel_size)
        if not state.placements:
            self.drawn, self._shown, self._asked, self._problems = None, None, None, ()
            self._device.stop()
            return None
        self._depths.update(*self.sync.occluders.depth_batches(), state.viewpoint, self.sync.planes)
        if not (self._pending or session.paused):
            self._refresh(state, moving=moving, changing=changing)
        self._use_gpu(state)
        if self._shown:
            self._show(self._shown, context, state, interactive=moving or changing)
        if self._pending or session.paused:
            return None
        if moving or changing or self._asked.on_gpu != self._prefers_gpu(state):
            return SETTLE_SECONDS
        return STREAM_SECONDS if self.drawn and self.drawn.pending else None

    def _draw_points(self, viewpoint: Viewpoint, size: float) -> None:
        if not self.sync.points:
            self._points, self._lost_points = points.PointDisplay(), ()
        elif not session.paused:
            problems = self._points.draw(self.sync.points, viewpoint.to_clip, size, shaders.OVERLAY_GAMMA)
            self._lost_points = tuple(problems)

    def _read_state(self, context: bpy.types.Context) -> ViewState:
        """Read what the next frame depends on, and note the time if that has changed."""
        region, view = context.region, context.region_data
        size = region.width, region.height
        viewpoint = Viewpoint(view.view_matrix.copy(), view.window_matrix.copy(), size, clip_end_of(context))
        options = frame_requests.options_of(context.scene, wait=False)
        state = ViewState(self.sync.splats, viewpoint, options, changes.files)
        if state != self.state:
            if self.state and not state.has_splats_of(self.state):
                self._edited_at = time.monotonic()
            self.state, self._moved_at = state, time.monotonic()
        return state

    def _prefers_gpu(self, state: ViewState) -> bool:
        edited = time.monotonic() < self._edited_at + SETTLE_SECONDS
        return not self.gain and self._device.prefers_gpu(state, edited=edited)

    def _refresh(self, state: ViewState, *, moving: bool, changing: bool) -> None:
        """Ask for a new frame if the last is out of date: a coarse one while the view moves, and a full one at rest."""
        asked, surfaces = self._asked, self._depths.opaque
        on_gpu = self._prefers_gpu(state)
        version = self.sync.occluders.version if surfaces and not on_gpu else None
        if moving or (changing and not (asked and asked.version is version)):
            version = None
        key = FrameKey(state, self._resolution.coarseness if moving and not on_gpu else 1.0, version, self.gain, on_gpu)
        streams = self.drawn and self.drawn.pending and time.monotonic() >= self._received_at + STREAM_SECONDS
        if not asked or (asked.state != state if moving else asked != key) or streams:
            self._asked, limit = key, surfaces if version else None
            lit_as = self.slot if self.gain else None
            try:
                if on_gpu:
                    self._pending = self._device.request(state)
                else:
                    self._pending = frame_requests.request(state, str(self.slot), key.coarseness, limit, lit_as)
                session.watch(self._pending.answer)
            except WorkerError as error:  # there is no room for the frame
                self._problems = (str(error),)

    def _receive(self, request: FrameRequest) -> None:
        """Take in an answered request: show its frame, or note why there is none."""
        self._pending, self._received_at = None, time.monotonic()
        try:
            if request.texels:
                self._shown = ShownFrame.of(request)
                self._device.stop()
            elif not self._device.receive(request):
                self._asked = None
                return
        except Cancelled:
            self._asked = None
        except WorkerError as error:
            if self._failed:
                self.drawn, self._shown, self._problems = None, None, (str(error),)
                self._device.stop()
            else:
                self._asked, self._failed = None, True  # one more try, with a new worker
        else:
            self.drawn = request.answer.result()
            self._problems, self._failed = self.drawn.problems, False
            if self._asked and request.texels:
                self._resolution.update(self._asked.coarseness, self.drawn.seconds, preferences.get().frame_time / 1000)

    def _use_gpu(self, state: ViewState) -> None:
        """Have the graphics card draw its splats from this view, or else try it against a final frame."""
        if self._device.is_drawing:
            self._shown = self._device.draw(state, self._depths.opaque, timed=self.is_final) or self._shown
            if self.is_final and self.drawn.seconds != self._device.seconds:
                self.drawn = replace(self.drawn, seconds=self._device.seconds)
        elif self.is_final and self._shown and self._shown.state == state and not (self.gain or session.paused):
            self._device.try_gpu(self._shown, self.drawn.seconds, self._depths.opaque)

    def _show(self, shown: ShownFrame, context: Any, state: ViewState, *, interactive: bool) -> None:
        """Present a frame, and draw again the overlays that it covers."""
        objects = self.sync.overlay_objects
        presentation = shading.presentation(context, state.viewpoint, self._depths, objects.references.values())
        if presentation.grid and not interactive:  # reading it back waits for the graphics card
            presentation = replace(presentation, buffered=present.buffered_depth(state.viewpoint.size))
        if objects.in_front and context.space_data.overlay.show_overlays:
            presentation = replace(presentation, in_front=in_front.mask(objects.in_front.values(), state.viewpoint))
        if render_settings.of(context.scene).use_view_transform and self.scene_colour:
            shown.draw(state, presentation, shaders.SRGB_CURVE, dimming=True)
            with self.scene_colour.bind():
                shown.draw(state, presentation, shaders.SRGB_CURVE)
        else:
            shown.draw(state, presentation)
        if self._origins_at != self.sync.changed_at and context.space_data.overlay.show_overlays:
            self._origins = cursor_and_guides.origin_dots(self.sync.selected, context)
            self._origins_at = self.sync.changed_at
        cursor_and_guides.draw(context, state.viewpoint, objects, self._origins)
