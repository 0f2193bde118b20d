"""Puts a frame into Blender's picture, as the present view would see it."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Color
from numpy.typing import NDArray

from . import shaders
from .frames import Eye, Frame, Sight
from .overlay_source import FRAGMENT, GIVEN, VERTEX

Matrix = NDArray[np.float64]

LOOKS = 5  # at the frame's depth, for each pixel of a view that has moved
GUESSES = np.array([0.5, 0.15, 0.85, 0.02])  # quantiles of depth to try, in turn, while a look finds nothing
GRID_WIDTH = 2.0  # pixels from the middle of a line of the grid to its edge, at most
GRID_BIAS = 6e-4  # how far Blender moves the grid in clip space, at most
OVERLAY_GAMMA, SRGB_CURVE, AS_ENCODED = 2.2, 0.0, 1.0


@dataclass(frozen=True)
class Setting:
    """What a frame is put into."""

    eye: Eye
    surfaces: gpu.types.GPUTexture | None  # from `occluders.Depth`
    backdrop: Color
    opacity: float
    outline: int  # the width of a selected mesh's
    has_depth: bool  # the depth buffer can be trusted
    grid: bool  # is in it
    buffered: gpu.types.GPUTexture | None = None  # a copy of that. Without it, all under the floor counts as grid


@cache
def program() -> tuple[gpu.types.GPUShader, gpu.types.GPUBatch, gpu.types.GPUTexture, gpu.types.GPUTexture]:
    """The shader, the whole screen, and textures that stand in for absent ones: infinity and zero."""
    samplers = "colours", "depths", "surfaces", "buffered"
    shader = shaders.create(
        VERTEX, FRAGMENT, inputs={"corner": "VEC2"}, passed={"screen": "VEC2"}, given=GIVEN, samplers=samplers
    )
    screen = batch_for_shader(shader, "TRI_STRIP", {"corner": [(x, y) for x in (-1, 1) for y in (-1, 1)]})
    far, near = (shaders.texture(np.full((1, 1), value, np.float32), "R32F") for value in (np.inf, 0))
    return shader, screen, far, near


@dataclass(frozen=True)
class Overlay:
    sight: Sight
    colours: gpu.types.GPUTexture
    depths: gpu.types.GPUTexture
    guesses: NDArray[np.float32]

    @classmethod
    def of(cls, frame: Frame) -> "Overlay":
        depth = frame.depth.array
        some = depth[:: len(depth) // 24 + 1, :: depth.shape[1] // 24 + 1]
        some = np.sort(some[some < np.inf])
        textures = shaders.texture(frame.rgba.array, "RGBA16F"), shaders.texture(depth, "R32F")
        return cls(frame.sight, *textures, some[(GUESSES * len(some)).astype(int)] if len(some) else np.ones(4))

    def draw(self, now: Sight, setting: Setting, gamma: float = OVERLAY_GAMMA, *, dimming: bool = False) -> None:
        """`gamma` is that of the bound frame buffer. `dimming` only takes away what the scan covers."""
        shader, screen, far, near = program()
        eye, projection = setting.eye, np.array(setting.eye.projection)
        to_frame = _to_frame(self.sight, now)
        starts, directions = _rays(projection)
        bias = GRID_BIAS / abs(projection[2, 3]) if projection[3, 2] else 0.0
        given = shaders.block(
            to_frame @ starts,
            to_frame @ directions,
            self.guesses,
            (LOOKS * (now != self.sight), setting.outline, bias, 0),
            projection[2:, 2:].ravel(),
            _floor(eye) if setting.grid else np.zeros(4),
            (*setting.backdrop[:], 0),
            (setting.opacity, gamma, dimming, 0),
        )
        shader.bind()
        shader.uniform_block("given", given)
        shader.uniform_sampler("colours", self.colours)
        shader.uniform_sampler("depths", self.depths)
        shader.uniform_sampler("surfaces", setting.surfaces or far)
        shader.uniform_sampler("buffered", setting.buffered or near)
        blend, test = "MULTIPLY" if dimming else "ALPHA_PREMULT", "LESS_EQUAL" if setting.has_depth else "NONE"
        with shaders.state(blend=blend, depth_test=test, depth_mask=False):
            screen.draw(shader)


def _to_frame(then: Sight, now: Sight) -> Matrix:
    """From the present view's space to a frame's (u w, v w, depth, w). A lone scan takes its frame along."""
    back = np.linalg.inv(np.array(now.eye.view))
    if len(then.placements) == len(now.placements) == 1 and then.placements != now.placements:
        back = then.placements[0].matrix @ np.linalg.pinv(now.placements[0].matrix) @ back
    seen = np.array(then.eye.view) @ back
    x, y, _, w = np.array(then.eye.projection) @ seen
    return np.array([(w + x) / 2, (w - y) / 2, -seen[2], w])


def _rays(projection: Matrix) -> tuple[Matrix, Matrix]:
    """From a pixel's (x, y, 0, 1) to where its ray starts, and to the ray's step for a unit of depth."""
    across, starts, directions = np.zeros((3, 4, 4))
    across[[0, 1], [0, 1]] = 1 / projection.diagonal()[:2]
    across[:2, 3] = (projection[:2, 2] - projection[:2, 3]) / projection.diagonal()[:2]
    starts[3, 3], directions[2, 3] = 1, -1
    return (starts, directions + across) if projection[3, 2] else (starts + across, directions)


def _floor(eye: Eye) -> tuple[float, ...]:
    """The floor's z as a function of a pixel's (x, y, 1), and how far from that a line of the grid may be."""
    x, y, z, w = np.linalg.inv(np.array(eye.projection) @ np.array(eye.view))[2]
    if abs(z) < 1e-9 * (abs(x) + abs(y)):  # seen edge on
        return 0.0, 0.0, 0.0, 0.0
    width = GRID_WIDTH * bpy.context.preferences.system.pixel_size
    return -x / z, -y / z, -w / z, 2 * width * (abs(x) / eye.size[0] + abs(y) / eye.size[1]) / abs(z) + 1e-6


def buffered_depth(size: tuple[int, int]) -> gpu.types.GPUTexture:
    depth = np.empty(size[::-1], np.float32)
    target: Any = gpu.state.active_framebuffer_get()
    target.read_depth(0, 0, *size, data=shaders.buffer(depth))
    return shaders.texture(depth, "R32F")
