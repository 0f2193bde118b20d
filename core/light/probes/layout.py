"""How probes lie in the images that a shader reads. The worker writes by these names, and the add-on reads by them.

A probe has one view, or the six of a cube. All views lie in one atlas, and each has a row in a table.
"""

from typing import NamedTuple

from ...splats import Doubles, Floats
from ..surroundings import Rays

# The texels of a view's row. Divided by its dot product with FORWARD, an offset from the EYE has the atlas's
# coordinates as its dot products with ACROSS and UP. Their alphas are the middle and half the size of the view there.
EYE, ACROSS, UP, FORWARD = range(4)
TEXELS = 4
FACES = 6  # of a cube: along +X, -X, +Y, -Y, +Z and -Z
NO_DEPTH = 1e7  # where a view shows nothing
SEEING = Rays.DIFFUSE, Rays.GLOSSY, Rays.TRANSMISSION  # the kinds of ray that take a colour


class Atlas(NamedTuple):
    """What finds the views in the atlas's two images, which have their bottom row first.

    The first holds the scans' light, not premultiplied, and their alpha. The second has their planar depth in red.
    The rows of the table are the sky's cube, each other cube, and each flat probe; and then the same again for any
    kinds of ray that see other scans.
    """

    table: Floats  # (views, TEXELS, 4)
    cubes: Doubles  # (N, 4), the eye and the reach of each cube but the sky's
    flats: Doubles  # (M, 3), the eye of each probe with one view
    first_rows: dict[Rays, int]  # for each of SEEING
    has_sky: bool
