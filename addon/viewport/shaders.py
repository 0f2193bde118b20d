"""Make shaders that Blender can compile for OpenGL, Metal and Vulkan, and the textures and buffers that they use."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, ParamSpec, TypeVar, cast

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from numpy.typing import ArrayLike
from splatlod.splats import Bytes, Floats

from .failures import ShaderError, compiled

P = ParamSpec("P")
T = TypeVar("T")
# How a frame buffer's values stand to sRGB-encoded colour: by this power, by sRGB's own curve, or as they are.
OVERLAY_GAMMA, SRGB_CURVE, AS_ENCODED = 2.2, 0.0, 1.0
SCREEN = "void main() { screen = corner; gl_Position = vec4(corner, 0.0, 1.0); }"  # the vertex stage for `draw_square`

_cached: list[Any] = []
_refused: dict[tuple[str, str], str] = {}  # the compiler's log for each pair of stages that it has failed on


def cached(make: Callable[P, T]) -> Callable[P, T]:
    """Cache what a function makes on the graphics card, until `release`."""
    _cached.append(cache(make))
    return cast(Callable[P, T], _cached[-1])


def release() -> None:
    _refused.clear()
    for make in _cached:
        make.cache_clear()


def writes_depth() -> bool:
    """Say whether a shader can set its fragments' depth. Before Blender 4.5, Metal gives it no `gl_FragDepth`."""
    return hasattr(gpu.types.GPUShaderCreateInfo, "depth_write") or gpu.platform.backend_type_get() != "METAL"


def create(
    vertex: str,
    fragment: str,
    *,
    inputs: Mapping[str, Any] = {"corner": "VEC2"},
    passed: Mapping[str, Any] = {"screen": "VEC2"},
    constants: Mapping[str, Any] = {},
    params: str = "",
    samplers: Sequence[str] = (),
    results: Sequence[str] = ("result",),
    unsigned: Collection[str] = (),
) -> gpu.types.GPUShader:
    """Compile a shader. By default its input is a square's corner, and it passes on what SCREEN does.

    The mappings are from names to types. `params` declares the vec4 and mat4 fields of a uniform block of that name.
    The samplers and results that are named in `unsigned` hold integers. Raises ShaderError.
    """
    if (vertex, fragment) in _refused:  # or each redraw would compile it again
        raise ShaderError(_refused[vertex, fragment])
    interface, info = gpu.types.GPUStageInterfaceInfo("splat_lod"), gpu.types.GPUShaderCreateInfo()
    for slot, (name, kind) in enumerate(inputs.items()):
        info.vertex_in(slot, kind, name)
    for name, kind in passed.items():
        interface.smooth(kind, name)
    for name, kind in constants.items():
        info.push_constant(kind, name)
    for slot, name in enumerate(samplers):
        info.sampler(slot, "UINT_2D" if name in unsigned else "FLOAT_2D", name)
    for slot, name in enumerate(results):
        info.fragment_out(slot, "UVEC4" if name in unsigned else "VEC4", name)
    if params:
        info.typedef_source(f"struct Params {{ {params} }};")
        info.uniform_buf(0, "Params", "params")
    if "gl_FragDepth" in fragment:
        if hasattr(info, "depth_write"):
            info.depth_write("ANY")
        else:  # earlier Blenders declare the depth unchanged, and NVIDIA's driver then ignores what is written
            info.define("depth_unchanged", "depth_any")
    info.vertex_out(interface)
    info.vertex_source(vertex)
    info.fragment_source(fragment)
    try:
        return compiled(info)
    except ShaderError as error:
        _refused[vertex, fragment] = error.log
        raise


def uniform_block(*fields: ArrayLike) -> gpu.types.GPUUniformBuf:
    """Make the uniform block `params` from its fields' values, in order. The caller keeps it until it has drawn."""
    return gpu.types.GPUUniformBuf(np.concatenate([np.ravel(field, "F") for field in fields], dtype=np.float32))


def buffer(values: Floats | Bytes) -> gpu.types.Buffer:
    """Return a GPU buffer that shares an array's memory."""
    return gpu.types.Buffer("UBYTE" if values.dtype == np.uint8 else "FLOAT", values.size, values.ravel())


def texture(values: Floats, kind: Any) -> gpu.types.GPUTexture:
    return gpu.types.GPUTexture(values.shape[1::-1], format=kind, data=buffer(values))


def target(*colours: gpu.types.GPUTexture, depth: gpu.types.GPUTexture | None = None) -> Any:
    """Make a frame buffer of these textures. Do not keep it: it belongs to one graphics context, and they to all."""
    return gpu.types.GPUFrameBuffer(color_slots=colours, depth_slot=depth)


def read(source: gpu.types.GPUTexture, out: Floats, corner: tuple[int, int] = (0, 0)) -> Floats:
    """Read a rectangle of a texture back into `out` (H, W, channels). This waits for all that the card has to do."""
    height, width, channels = out.shape
    bound = target(source)
    with bound.bind():
        bound.read_color(*corner, width, height, channels, 0, "FLOAT", data=buffer(out))
    return out


@contextmanager
def drawing(shader: gpu.types.GPUShader, *colours: gpu.types.GPUTexture, blend: str) -> Iterator[None]:
    """Clear some textures, and bind a shader to draw into them with no depth."""
    into = target(*colours)
    with into.bind(), state(blend=blend, depth_test="NONE", depth_mask=False):
        into.clear(color=(0, 0, 0, 0))
        shader.bind()
        yield


@cached
def constant_texture(value: float) -> gpu.types.GPUTexture:
    """Return a texture of one pixel, to stand in for one that is absent."""
    return texture(np.full((1, 1), value, np.float32), "R32F")


def draw_square(shader: gpu.types.GPUShader, **samplers: gpu.types.GPUTexture) -> None:
    """Draw a square from -1 to 1 with the bound shader, which reads these textures."""
    for name, sampler in samplers.items():
        shader.uniform_sampler(name, sampler)
    _square(shader).draw(shader)


@cached
def _square(shader: gpu.types.GPUShader) -> gpu.types.GPUBatch:
    return batch_for_shader(shader, "TRI_STRIP", {"corner": [(x, y) for x in (-1, 1) for y in (-1, 1)]})


@contextmanager
def state(**settings: object) -> Iterator[None]:
    """Set `gpu.state` for a while, by the names of its setters."""
    before = {name: getattr(gpu.state, f"{name}_get")() for name in settings}
    try:
        _set(settings)
        yield
    finally:
        _set(before)


def _set(settings: dict[str, object]) -> None:
    for name, value in settings.items():
        getattr(gpu.state, f"{name}_set")(value)
