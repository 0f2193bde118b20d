"""Compiling the kernels ahead of their first use."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import event

from .camera import Camera
from .lod.scan import build
from .options import Options
from .query.rays import raycast
from .raster.frame import render
from .raster.gpu.frame_texture import to_texels
from .runtime import jit
from .splats import Splats


class _Progress(event.Listener):  # type: ignore[misc]
    """Reports how many of the declared functions Numba has compiled."""

    def __init__(self, report: Callable[[int, int], object]) -> None:
        self._report, self._left = report, set(jit.FUNCTIONS)

    def on_start(self, compiling: Any) -> None:
        if compiling.data["dispatcher"] in self._left:
            self._report(len(jit.FUNCTIONS) - len(self._left), len(jit.FUNCTIONS))

    def on_end(self, compiling: Any) -> None:
        self._left.discard(compiling.data["dispatcher"])


def warm_up(report: Callable[[int, int], object] = lambda done, total: None, surfaces: bool = False) -> None:
    """Ready the kernels that build, draw and pick. `report(done, total)` follows any compiling that they need.

    With `surfaces`, the kernel that draws is the one for median depth, normals and masks.
    """
    ones = np.ones((1, 4), np.float32)
    with event.install_listener("numba:compile", _Progress(report)):
        scan = build(Splats(ones[:, :3], ones[:, :3], ones, ones[:, 0], ones[:, None, :3]))
        render(
            scan,
            Camera.look_at((0, 0, 0), (1, 1, 1), (0, 0, 1), size=(1, 1)),
            Options(budget=None if surfaces else 1, threads=1, normals=surfaces),
        )
        to_texels(ones, ones[:, 0], np.empty(2, np.float32))
        raycast(scan, (0, 0, 0), (1, 1, 1))
