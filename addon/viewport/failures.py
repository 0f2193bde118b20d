"""Put a failure to draw into words. Blender gives a shader compiler's only to its console, which few users see."""

import os
import re
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

import gpu
from splatlod.worker import WorkerError


class ShaderError(RuntimeError):
    """A shader did not compile. `log` is all that the compiler said."""

    def __init__(self, log: str) -> None:
        self.log = re.sub(r"\x1b\[[\d;]*m", "", log).strip()  # without its colours
        errors = re.findall(r"(?i)\berror\b[^:|\n]{0,8}: *(.+)", self.log) or [self.log.rpartition("\n")[2]]
        super().__init__(f"The graphics driver refused a shader: {errors[0].strip().rstrip('.')}.")


def describe(error: Exception) -> str:
    """Return a line that says what went wrong, and after it any details for a report."""
    if isinstance(error, WorkerError):
        return str(error)
    if isinstance(cause := error if isinstance(error, ShaderError) else error.__cause__, ShaderError):
        return f"{cause}\n{cause.log}"
    return f"{type(error).__name__}: {error}\n{''.join(traceback.format_tb(error.__traceback__, -3))}".rstrip()


def compiled(info: gpu.types.GPUShaderCreateInfo) -> gpu.types.GPUShader:
    """Compile a shader, or raise ShaderError."""
    with suppress(Exception):  # Blender raises nothing narrower
        return gpu.shader.create_from_info(info)
    with tempfile.TemporaryFile() as log:
        try:
            with _console_in(log):
                return gpu.shader.create_from_info(info)
        except Exception as error:
            log.seek(0)
            raise ShaderError(log.read().decode(errors="replace").strip() or str(error)) from error


@contextmanager
def _console_in(file: IO[bytes]) -> Iterator[None]:
    """Send to a file what Blender's own code prints."""
    with ExitStack() as undo:
        for stream in 1, 2:
            undo.callback(os.close, console := os.dup(stream))
            undo.callback(os.dup2, console, stream)
            os.dup2(file.fileno(), stream)
        yield
