"""How the buffers of the GPU fill lie in textures. Blender's own process imports this, so it needs no Numba.

`splats` has the bytes of each splat's row as `lod.layout` has them, and then those of its harmonics, which take one
texel for each degree. `order` has a texel for each splat that is drawn, near to far: its place in `splats`, and twice
the number of its view, plus 1 if it is merged. `views` has a GPU_VIEW for each view.
"""

import numpy as np

WIDTH = 2048  # splats in a line of `splats` or `order`, and texels in a line of `views`
MOST_SPLATS = 1 << 24  # in `splats` or `order`, so that a float holds each one's number exactly
TEXEL = 16  # bytes, in `splats` and `views`
SPLAT_TEXELS = 2  # before the harmonics

# Each line here is whole texels, of four floats. A field that has the name of one in VIEW is a copy of that.
GPU_VIEW = np.dtype(
    [
        *[("origin", "f4", 3), ("degree", "f4")],
        *[("matrix", "f4", (3, 4)), ("colour", "f4", (3, 4))],
        *[("ray_direction", "f4", 3), ("perspective", "f4")],
        *[(name, "f4") for name in ("dilation", "blur", "merged_gain", "cutoff")],
        *[(name, "f4") for name in ("opacity", "most_opacity", "least_alpha", "most_alpha")],
        *[("reach", "f4", 2), ("padding", "f4", 2)],  # the last two numbers of the rule
    ]
)
