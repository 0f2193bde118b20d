"""The jobs of the self-test. Each tries one part of the worker, and answers with a line for the report."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import splatlod

from ...splats import SH_DC, Array, Splats
from ..loaded_scans import LoadedScans
from ..protocol import Report
from .base import Job

COLOUR = 0.9, 0.5, 0.1  # of the sample, which is an opaque ball at the origin


class DescribeCompiler(Job[str]):
    """Say what the kernels are compiled by, and for."""

    def run(self, scans: LoadedScans, report: Report) -> str:
        import llvmlite.binding
        import numba

        from ...runtime.simd import LANES

        return f"Numba {numba.__version__}, {llvmlite.binding.get_host_cpu_name()}, {LANES} lanes"


@dataclass(frozen=True)
class WriteSample(Job[str]):
    """Write a small scan in the format of a path, and read it back."""

    path: Path

    def run(self, scans: LoadedScans, report: Report) -> str:
        halves: Array = np.full((4, 4), 0.5, np.float32)
        sh = np.full((4, 1, 3), (np.array(COLOUR) - 0.5) / SH_DC, np.float32)
        splatlod.write(Splats(0 * halves[:, :3], halves[:, :3], halves, np.full(4, 0.9, np.float32), sh), self.path)
        np.testing.assert_allclose(splatlod.read(self.path).sh, sh, atol=0.05)
        return ""


@dataclass(frozen=True)
class WriteExr(Job[str]):
    """Write a picture with OpenEXR, as a multilayer render does, and read it back."""

    path: Path

    def run(self, scans: LoadedScans, report: Report) -> str:
        from ...images import exr

        picture = np.full((2, 2, 3), COLOUR, np.float32)
        exr.write(self.path, dict(zip("RGB", np.moveaxis(picture, 2, 0), strict=True)))
        np.testing.assert_array_equal(exr.read_colour(self.path), picture)
        return ""
