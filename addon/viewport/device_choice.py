"""Choose between the processor and the graphics card for one viewport, and survive a card that fails."""

from contextlib import suppress

import gpu
import numpy as np
from splatlod.worker import WorkerError

from .. import session
from ..data import preferences
from . import shaders
from .frame_requests import FrameRequest, ViewState
from .gpu_fill import GpuFill, Texture, Unavailable, failing
from .occluders.depth import Depth
from .present import ShownFrame

SHARES = 1 / 256, 1 / 16, 1  # of the splats that a trial draws in turn, so that a slow card is given up early
MOST_ERROR = 3  # levels of 255 between the two devices' pictures, on average


class DeviceChoice:
    """Follows the Device preference.

    Under Automatic, the processor draws until the card has drawn one of its final frames sooner, and the same.
    """

    def __init__(self, slot: int) -> None:
        self.seconds = 0.0  # that the card took when it was last timed
        self._slot = slot
        self._fill: GpuFill | None = None  # while the card is in use
        self._drawn_for: object = None
        self._timed_for: object = None
        self._refusal: tuple[object, str] | None = None  # a case that the card cannot draw, and why
        self._trial: tuple[GpuFill, FrameRequest] | None = None  # under way
        self._tried: object = None  # the case of the last trial
        self._processor_seconds = 0.0  # in that trial
        self._gpu_won = False

    @property
    def messages(self) -> tuple[str, ...]:
        if self._refusal and preferences.get().device == "GPU":
            return (f"The processor is drawing in the GPU's place: {self._refusal[1]}",)
        return ()

    @property
    def is_drawing(self) -> bool:
        """Whether the card has splats to draw."""
        return bool(self._fill and self._fill.ordered)

    def prefers_gpu(self, state: ViewState, *, edited: bool) -> bool:
        """Whether the next frame is the card's. While scans are `edited`, a small frame comes sooner than an order."""
        device = preferences.get().device
        if self._refusal and (device == "CPU" or self._refusal[0] != _case(state)):
            self._refusal = None
        if state.options.show_levels:
            self._refusal = _case(state), "it cannot show levels"
        return not self._refusal and (device == "GPU" or (device == "AUTO" and self._gpu_won and not edited))

    def request(self, state: ViewState) -> FrameRequest:
        """Ask the worker for the card's next order."""
        self._fill = self._fill or GpuFill(f"gpu-{self._slot}")
        return self._fill.request(state)

    def receive(self, request: FrameRequest) -> bool:
        """Take in that order, and return whether the card can draw it. Raises what the job did."""
        try:
            if self._fill:
                self._fill.receive(request)
        except Unavailable as reason:
            self._refuse(request.state, reason)
        return self.is_drawing

    def draw(self, state: ViewState, surfaces: Depth | None, *, timed: bool) -> ShownFrame | None:
        """Return the card's frame of this view, or None if it fails. A `timed` frame waits for it, but only once."""
        key = state, self._fill.ordered.version, surfaces and surfaces.version
        try:
            if timed and key != self._timed_for:
                self.seconds, self._timed_for = self._fill.timed(state, surfaces), key
                if self._gpu_won and self.seconds > _allowed(self._processor_seconds):
                    self._gpu_won = False
            elif key != self._drawn_for:
                self._fill.draw(state, surfaces)
        except Unavailable as reason:
            self._refuse(state, reason)
            return None
        self._drawn_for = key
        return ShownFrame(state, self._fill.frame)

    def stop(self) -> None:
        """Free what the card holds."""
        self._fill = self._drawn_for = self._timed_for = None

    def try_gpu(self, shown: ShownFrame, seconds: float, surfaces: Depth | None) -> None:
        """Take the next step of any trial that is due, against a final frame that took the processor so long.

        One is due for other scans than in the last, and for a view that takes twice as long.
        """
        state = shown.state
        if preferences.get().device != "AUTO" or self._refusal or self._gpu_won or is_emulated():
            return
        if self._trial and self._trial[1].answer.done():
            (fill, request), self._trial = self._trial, None
            if request.state == state:
                self._tried, self._processor_seconds = _case(state), seconds
                with suppress(Unavailable, WorkerError):
                    fill.receive(request)
                    self._gpu_won = _wins(fill, shown, _allowed(seconds), surfaces)
                self._fill = fill if self._gpu_won else None
        if not (self._trial or (self._tried == _case(state) and seconds < 2 * self._processor_seconds)):
            fill = GpuFill(f"trial-{self._slot}")
            self._trial = fill, fill.request(state, background=True)  # its kernels may have to be compiled
            session.watch(self._trial[1].answer)

    def _refuse(self, state: ViewState, reason: Unavailable) -> None:
        self._refusal = _case(state), str(reason)
        self.stop()


def is_emulated() -> bool:
    """Whether the processor itself stands in for a graphics card, which is never the faster way."""
    return bool(gpu.platform.device_type_get() == "SOFTWARE")


def _case(state: ViewState) -> object:
    """Return what a trial's result, or a refusal, holds for."""
    return {placed.source for placed in state.placements}, state.options.show_levels, state.files


def _allowed(processor_seconds: float) -> float:
    """Return the longest that the card may take. The processor keeps a moving view to the frame time in any case."""
    return float(min(processor_seconds, preferences.get().frame_time / 1000))


def _wins(fill: GpuFill, shown: ShownFrame, seconds: float, surfaces: Depth | None) -> bool:
    """Whether the card draws the processor's picture within this time."""
    fill.draw(shown.state, surfaces, SHARES[0])  # a driver compiles a shader when it first draws with it
    if any(fill.timed(shown.state, surfaces, share) > seconds for share in SHARES):
        return False
    with failing():
        ours, theirs = _levels(fill.frame), _levels(shown.texels)
    covered = (ours | theirs).any(axis=2)
    return bool(covered.any() and np.abs(ours - theirs)[covered].mean() < MOST_ERROR)


def _levels(frame: Texture) -> np.ndarray:
    """Return the red, green, blue and alpha of a sample of a frame's pixels."""
    texels = shaders.read(frame, np.empty((frame.height, frame.width, 2), np.float32))[::4, ::4]
    colour = np.nan_to_num(texels[..., 0], nan=0, posinf=0, neginf=0).astype(int)
    return np.stack([colour, colour >> 8, colour >> 16, texels.view(np.int32)[..., 1]], axis=2) & 255
