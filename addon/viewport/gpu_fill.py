"""Draw the splats on the graphics card, in the last order that the worker has found, from wherever the view is now."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from splatlod import Camera
from splatlod.camera import FARTHEST
from splatlod.raster.gpu import glsl
from splatlod.raster.gpu.buffer_layout import WIDTH
from splatlod.splats import Doubles
from splatlod.worker import Order, Ordered

from .. import session
from . import shaders
from .frame_requests import FrameRequest, ViewState
from .occluders.depth import Depth

Texture = gpu.types.GPUTexture


class Unavailable(Exception):
    """Says why the processor must draw instead."""


class Programs(NamedTuple):
    copy: gpu.types.GPUShader  # puts new splats in their lines
    blend: gpu.types.GPUShader
    finish: gpu.types.GPUShader  # packs the sums as a frame
    quads: gpu.types.GPUBatch  # for `blend`


@shaders.cached
def programs() -> Programs:
    constants = {"band": "VEC2", "first": "INT"}
    copy = shaders.create(
        glsl.COPY_VERTEX, glsl.COPY_FRAGMENT, constants=constants, samplers=["fresh"], unsigned=["result"]
    )
    blend = shaders.create(
        glsl.VERTEX,
        glsl.FRAGMENT,
        inputs={"corner": "VEC3"},
        passed={"place": "VEC4", "colour": "VEC4", "most": "FLOAT"},
        params=glsl.PARAMS,
        samplers=("splats", "order", "views", "surfaces"),
        results=("colours", "depths"),
        unsigned=["splats"],
    )
    corners = [(x, y, quad) for quad in range(glsl.QUADS) for x in (-1, 1) for y in (-1, 1)]
    triangles = [(at, at + 1, at + 2) for first in range(0, len(corners), 4) for at in (first, first + 1)]
    quads = batch_for_shader(blend, "TRIS", {"corner": corners}, indices=triangles)
    return Programs(copy, blend, shaders.create(shaders.SCREEN, glsl.FINISH, samplers=("blended", "weighted")), quads)


class GpuFill:
    """One viewport's splats on the card, and their order. Any failure of the card raises Unavailable."""

    def __init__(self, memory: str) -> None:
        """`memory` names its shared arrays."""
        self._memory = memory
        self.ordered: Ordered | None = None  # the last answer
        self._state: ViewState | None = None  # that it was for
        self._textures: dict[str, Texture] = {}  # that `blend` reads, by name
        self._targets: list[Texture] = []  # the sums of colours and of depths, and the frame

    @property
    def frame(self) -> Texture:
        """What was last drawn, in texels as the worker would give them."""
        return self._targets[-1]

    def request(self, state: ViewState, *, background: bool = False) -> FrameRequest:
        """Submit the job for a new order."""
        worker, held = session.worker(), self.ordered and self.ordered.version
        job = Order(state.placements, state.viewpoint.camera(), state.options, worker.folder / self._memory, held)
        return FrameRequest(state, worker.submit(job, background=background))

    def receive(self, request: FrameRequest) -> None:
        """Send the card a new order, and the splats of it that it lacks. Raises what the job did."""
        if isinstance(ordered := request.answer.result(), str):
            raise Unavailable(ordered)
        with failing():
            if not ordered.first_line:
                self._textures["splats"] = Texture(ordered.size, format="RGBA32UI")
            if ordered.fresh:
                _copy(shaders.texture(ordered.fresh.array, "RGBA32F"), self._textures["splats"], ordered.first_line)
                ordered.fresh.release()
            self._textures["order"] = shaders.texture(ordered.order.array, "RG32F")
            self._textures["views"] = shaders.texture(ordered.views, "RGBA32F")
        self.ordered, self._state = ordered, request.state

    def draw(self, now: ViewState, surfaces: Depth | None, share: float = 1.0) -> None:
        """Draw the nearest share of the splats into `frame`, without waiting for the card."""
        size = now.viewpoint.size
        with failing():
            if not self._targets or (self._targets[0].width, self._targets[0].height) != size:
                self._targets = [Texture(size, format=kind) for kind in ("RGBA16", "RG32F", "RG32F")]
            blended, weighted, frame = self._targets
            _, blend, finish, quads = programs()
            count = math.ceil(share * self.ordered.drawn)
            params = self._params(now, count)
            limit = surfaces.texture if surfaces else shaders.constant_texture(np.inf)
            with shaders.drawing(blend, blended, weighted, blend="ALPHA_PREMULT"):
                blend.uniform_block("params", params)
                for name, texture in (*self._textures.items(), ("surfaces", limit)):
                    blend.uniform_sampler(name, texture)
                if count:
                    quads.draw_instanced(blend, instance_count=math.ceil(count / glsl.QUADS))
            with shaders.drawing(finish, frame, blend="NONE"):
                shaders.draw_square(finish, blended=blended, weighted=weighted)

    def timed(self, now: ViewState, surfaces: Depth | None, share: float = 1.0) -> float:
        """Draw as `draw` does, wait for the card, and return the seconds that it took."""
        times = []
        for part in 0, share:  # an empty frame first, so that Blender's own drawing does not count
            self.draw(now, surfaces, part)
            with failing():
                shaders.read(self.frame, np.empty((1, 1, 2), np.float32))
            times.append(time.perf_counter())
        return times[1] - times[0]

    def _params(self, now: ViewState, count: int) -> gpu.types.GPUUniformBuf:
        then, camera = self._state.viewpoint.camera(), now.viewpoint.camera()
        motion = _to_pixels(camera) @ now.motion_since(self._state) @ np.linalg.inv(_to_pixels(then))
        near, far = np.clip([camera.near, camera.far], -FARTHEST, FARTHEST)
        lens = (near, far, 0, 1) if camera.orthographic else (near, far, 1, near)
        counts = count, self.ordered.size[0] // WIDTH, 0, 0
        return shaders.uniform_block(motion, (*camera.size, *camera.centre), lens, counts)


def _to_pixels(camera: Camera) -> Doubles:
    """Return the matrix from the world to a camera's space, with x and y times the focal length."""
    return np.diag([*camera.focal, 1, 1]) @ camera.view


def _copy(fresh: Texture, splats: Texture, first_line: int) -> None:
    shader, into = programs().copy, shaders.target(splats)
    with into.bind(), shaders.state(blend="NONE", depth_test="NONE", depth_mask=False):
        shader.bind()
        shader.uniform_float("band", [2 * line / splats.height - 1 for line in (first_line, first_line + fresh.height)])
        shader.uniform_int("first", first_line)
        shaders.draw_square(shader, fresh=fresh)


@contextmanager
def failing() -> Iterator[None]:
    """Turn any failure of the card into Unavailable."""
    try:
        yield
    except Exception as error:  # Blender raises nothing narrower for a shader that does not compile
        raise Unavailable(f"the graphics card failed ({error})") from error
