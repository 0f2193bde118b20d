"""Shaders that Blender can compile for OpenGL, Metal and Vulkan, and the state that they draw in."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gpu


def create(
    vertex: str, fragment: str, *, passed: tuple[Any, str], constants: dict[str, Any], sampler: str | None = None
) -> gpu.types.GPUShader:
    """The vertex stage takes `position` and hands on `passed`, a type and a name. The fragment stage sets `result`."""
    interface = gpu.types.GPUStageInterfaceInfo("splat_lod")
    interface.smooth(*passed)
    info = gpu.types.GPUShaderCreateInfo()
    for name, kind in constants.items():
        info.push_constant(kind, name)
    if sampler:
        info.sampler(0, "FLOAT_2D", sampler)
    info.vertex_in(0, "VEC3", "position")
    info.vertex_out(interface)
    info.fragment_out(0, "VEC4", "result")
    info.vertex_source(vertex)
    info.fragment_source(fragment)
    return gpu.shader.create_from_info(info)


@contextmanager
def state(**settings: object) -> Iterator[None]:
    """Sets `gpu.state` for a while, by the names of its setters."""
    before = {name: getattr(gpu.state, f"{name}_get")() for name in settings}
    try:
        _set(settings)
        yield
    finally:
        _set(before)


def _set(settings: dict[str, object]) -> None:
    for name, value in settings.items():
        getattr(gpu.state, f"{name}_set")(value)
