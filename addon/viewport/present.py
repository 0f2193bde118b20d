"""Present a frame: reproject it to the present view, and blend it into Blender's picture."""

from dataclasses import dataclass, field
from typing import Any

import bpy
import gpu
import numpy as np
from mathutils import Color
from splatlod.splats import Doubles, Floats

from . import shaders
from .frame_requests import FrameRequest, ViewState
from .occluders.depth import OccluderDepths
from .overlays.images import ImageLayer
from .present_glsl import PARAMS, fragment
from .shaders import OVERLAY_GAMMA
from .viewpoint import Viewpoint

SOLID = 0.4  # the alpha from which a pixel can be clicked
LOOKS = 5  # at the frame's depth, for each pixel of a view that has moved
GUESSES = np.array([0.5, 0.15, 0.85, 0.02])  # quantiles of depth to try, in turn, while a look finds nothing
GRID_WIDTH = 2.0  # pixels from the middle of a line of the grid to its edge, at most
GRID_BIAS = 6e-4  # how far Blender moves the grid in clip space, at most


@dataclass(frozen=True)
class Presentation:
    """All about a viewport's picture that a frame must be blended with."""

    viewpoint: Viewpoint
    depths: OccluderDepths
    backdrop: Color
    opacity: float
    outline: int  # the width of a selected mesh's
    has_depth: bool  # the depth buffer can be trusted, and what is in it hides scans
    grid: bool  # is in it
    retopology: float  # how much nearer that overlay puts a mesh there
    image_layer: ImageLayer | None
    buffered: gpu.types.GPUTexture | None = None  # a copy of that. Without it, all under the floor counts as grid
    in_front: tuple[gpu.types.GPUTexture, tuple[int, int]] | None = None  # from `in_front.mask`


@shaders.cached
def program() -> gpu.types.GPUShader:
    samplers = "frame", "opaque", "transparent", "buffered", "in_front", "images", "images_depth"
    return shaders.create(shaders.SCREEN, fragment(shaders.writes_depth()), params=PARAMS, samplers=samplers)


@dataclass(frozen=True)
class ShownFrame:
    """A finished frame, as a texture on the graphics card."""

    state: ViewState
    texels: gpu.types.GPUTexture  # as `splatlod.raster.gpu.frame_texture` has them
    guesses: Floats = field(default_factory=lambda: np.ones(4, np.float32))

    @classmethod
    def of(cls, request: FrameRequest) -> "ShownFrame":
        """Upload the frame that the processor has drawn. Raises what the job did."""
        request.answer.result()
        texels = request.texels.array
        down, across = (side // 24 + 1 for side in texels.shape[:2])
        return cls(request.state, shaders.texture(texels, "RG32F"), _guesses(texels[::down, ::across, 1]))

    def depth_at(self, u: float, v: float) -> float:
        """Return the depth at a place in the frame. It is infinite where little or nothing shows."""
        size = np.array([self.texels.width, self.texels.height])
        x, y = np.clip(size * (u, v), 0, size - 1).astype(int).tolist()
        depth = shaders.read(self.texels, np.empty((1, 1, 2), np.float32), (x, y))[0, 0, 1]
        return float(depth) if (depth.view(np.int32) & 255) > 255 * SOLID else np.inf

    def draw(
        self, now: ViewState, presentation: Presentation, gamma: float = OVERLAY_GAMMA, *, dimming: bool = False
    ) -> None:
        """Blend the frame into the bound frame buffer, as it would look from the view `now`.

        `gamma` is that frame buffer's. `dimming` only takes away what the scan covers.
        """
        shader = program()
        viewpoint, projection = presentation.viewpoint, np.array(presentation.viewpoint.projection)
        to_frame = _to_frame(self.state, now)
        starts, directions = _rays(projection)
        bias = GRID_BIAS / abs(projection[2, 3]) if projection[3, 2] else 0.0
        in_front, corner = presentation.in_front or (shaders.constant_texture(0), (0, 0))
        buffered, card_tests = presentation.buffered, presentation.has_depth and shaders.writes_depth()
        if presentation.has_depth and not (card_tests or buffered):
            buffered = buffered_depth(viewpoint.size)
        params = shaders.uniform_block(
            to_frame @ starts,
            to_frame @ directions,
            self.guesses,
            (0 if now == self.state else LOOKS, presentation.outline, bias, presentation.retopology),
            projection[2:, 2:].ravel(),
            _floor(viewpoint) if presentation.grid else np.zeros(4),
            (*corner, *viewpoint.size),
            (*presentation.backdrop[:], 0),
            (presentation.opacity, gamma, dimming, presentation.has_depth),
        )
        shader.bind()
        shader.uniform_block("params", params)
        shader.uniform_sampler("frame", self.texels)
        for name, depth in ("opaque", presentation.depths.opaque), ("transparent", presentation.depths.transparent):
            shader.uniform_sampler(name, depth.texture if depth else shaders.constant_texture(np.inf))
        shader.uniform_sampler("buffered", buffered or shaders.constant_texture(0))
        shader.uniform_sampler("in_front", in_front)
        front = presentation.image_layer or ImageLayer(shaders.constant_texture(0), shaders.constant_texture(np.inf))
        shader.uniform_sampler("images", front.colour)
        shader.uniform_sampler("images_depth", front.depth)
        blend = "MULTIPLY" if dimming else "ALPHA_PREMULT"
        with shaders.state(blend=blend, depth_test="LESS_EQUAL" if card_tests else "NONE", depth_mask=False):
            shaders.draw_square(shader)


def _guesses(depths: Floats) -> Floats:
    """Return four depths that are common in a frame, for reprojection to start from."""
    finite = np.sort(depths[depths < 1e30])
    return finite[(GUESSES * len(finite)).astype(int)] if len(finite) else np.ones(4, np.float32)


def _to_frame(then: ViewState, now: ViewState) -> Doubles:
    """Return the matrix from the present view's space to a frame's (u w, v w, depth, w).

    A lone scan takes its frame along when it moves.
    """
    seen = np.array(then.viewpoint.view) @ then.motion_since(now) @ np.linalg.inv(np.array(now.viewpoint.view))
    x, y, _, w = np.array(then.viewpoint.projection) @ seen
    return np.array([(w + x) / 2, (w - y) / 2, -seen[2], w])


def _rays(projection: Doubles) -> tuple[Doubles, Doubles]:
    """Return the matrices from a pixel's (x, y, 0, 1) to where its ray starts, and to its step for a unit of depth."""
    across, starts, directions = np.zeros((3, 4, 4))
    across[[0, 1], [0, 1]] = 1 / projection.diagonal()[:2]
    across[:2, 3] = (projection[:2, 2] - projection[:2, 3]) / projection.diagonal()[:2]
    starts[3, 3], directions[2, 3] = 1, -1
    return (starts, directions + across) if projection[3, 2] else (starts + across, directions)


def _floor(viewpoint: Viewpoint) -> tuple[float, ...]:
    """Return the floor's z as a function of a pixel's (x, y, 1), and how far from that a line of the grid may be."""
    x, y, z, w = np.linalg.inv(np.array(viewpoint.projection) @ np.array(viewpoint.view))[2]
    if abs(z) < 1e-9 * (abs(x) + abs(y)):  # seen edge on
        return 0.0, 0.0, 0.0, 0.0
    width = GRID_WIDTH * bpy.context.preferences.system.pixel_size
    return -x / z, -y / z, -w / z, 2 * width * (abs(x) / viewpoint.size[0] + abs(y) / viewpoint.size[1]) / abs(z) + 1e-6


def buffered_depth(size: tuple[int, int]) -> gpu.types.GPUTexture:
    """Copy the bound frame buffer's depth into a texture."""
    depth = np.empty(size[::-1], np.float32)
    target: Any = gpu.state.active_framebuffer_get()
    target.read_depth(0, 0, *size, data=shaders.buffer(depth))
    return shaders.texture(depth, "R32F")
