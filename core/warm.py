"""Compiling the kernels ahead of their first use."""

from collections.abc import Callable

import numpy as np

from .camera import Camera
from .draw.frame import render
from .lod.scan import build
from .splats import Splats


def warm_up(report: Callable[[int, int], object] = lambda done, total: None) -> None:
    """Compile the kernels that build and draw, or load them from disk, and `report(done, total)` on the way."""
    ones = np.ones((1, 4), np.float32)
    report(0, 3)
    scan = build(Splats(ones[:, :3], ones[:, :3], ones, ones[:, 0], ones[:, None, :3]))
    report(1, 3)  # drawing takes twice as long to compile
    render(scan, Camera.look_at((0, 0, 0), (1, 1, 1), (0, 0, 1), size=(1, 1)))
    report(3, 3)
