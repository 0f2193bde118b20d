"""How the buffers of the GPU fill lie in textures. Blender's own process imports this, so it needs no Numba.

`splats` has a `float_row` for each splat, and each forest starts a line. `order` has a texel for each splat that is
drawn, far to near: its row in its forest, and the number of its view. `views` has a GPU_VIEW for each view.
"""

import numpy as np
from numpy.typing import NDArray

from ...splats import Floats

WIDTH = 8192  # texels in a line of every texture
TEXEL = 16  # bytes, in `splats` and `views`

# Each line here is whole texels, of four floats. A field that has the name of one in VIEW is a copy of that.
GPU_VIEW = np.dtype(
    [
        *[("origin", "f4", 3), ("first_line", "f4")],
        *[(name, "f4") for name in ("node_count", "degree", "least_divisor", "opacity")],
        ("matrix", "f4", (3, 4)),
        *[("ray_direction", "f4", 3), ("perspective", "f4")],
        *[("centre", "f4", 2), ("near", "f4"), ("far", "f4")],
        *[(name, "f4") for name in ("dilation", "blur", "merged_gain", "cutoff")],
        *[("slopes", "f4", (2, 2)), ("centres", "f4", (2, 2)), ("colour", "f4", (3, 4))],
        *[(name, "f4") for name in ("least_alpha", "most_alpha", "forest", "splat_texels")],
        *[("most_opacity", "f4"), ("padding", "f4", 3)],
    ]
)


def view_texels(views: NDArray[np.void], first_lines: list[int]) -> Floats:
    """Return the texture of some GPU_VIEWs, given the line at which each forest starts in that of the splats."""
    views = views.copy()
    views["first_line"] = np.take(first_lines, views["forest"].astype(int))
    floats = views.view(np.float32)
    return np.pad(floats, (0, 4 * WIDTH - len(floats) % (4 * WIDTH))).reshape(-1, WIDTH, 4)
