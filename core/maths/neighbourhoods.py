"""The least or the greatest value round each pixel of an image."""

import numpy as np

from ..splats import Array


def pick_within(image: Array, pick: np.ufunc, reach: int) -> Array:
    """Return a new (H, W) image, in which `pick` has chosen among the pixels up to `reach` rows and columns away."""
    for _ in range(2):  # down, and then across
        picked = image.copy()
        for step in range(1, reach + 1):
            pick(picked[step:], image[:-step], out=picked[step:])
            pick(picked[:-step], image[step:], out=picked[:-step])
        image = picked.T
    return image.copy()
