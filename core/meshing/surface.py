"""Find the surface of a scene, as finely as its grid allows."""

from dataclasses import replace

import numpy as np

from ..edit.grid import cell_keys
from ..runtime.progress import Progress, part_of
from ..splats import Array, Floats, Mask
from .depth_maps import depth_maps
from .fusion import BLOCK, fuse
from .marching_cubes import marching_cubes
from .triangles import pieces_of, smoothed, vertex_normals, volumes_of, without_unused
from .views import Views

_DENSER = 2.5  # times each splat's opacity. A soft surface's depth is then its outer layer's, from whichever side
# The surface is found so many voxels out from the scan's, where a leaf has an inside too. Then it is drawn back in.
_OUT, _BACK = 0.5, 0.45
_SMOOTHING = 4  # rounds
_CRUMB = 300  # faces. A piece with fewer is left out, unless the whole mesh is small too
_BLUR = 0.05  # a piece with under this share of the faces, and of the usual splats to a face, is left out too


def surface(views: Views, closed: bool, progress: Progress) -> tuple[Floats, Array]:
    """Return vertices in the grid, and triangles. A closed surface is not drawn back in, which leaves it thicker."""
    denser = [replace(item, look=replace(item.look, opacity=_DENSER * item.look.opacity)) for item in views.placements]
    maps = depth_maps(denser, views.cameras, part_of(progress, 0, 0.45))
    field = fuse(maps, views.shape, part_of(progress, 0.45, 0.95))
    del maps
    vertices, triangles = marching_cubes(field, _OUT, closed)
    if not len(triangles):
        raise ValueError("the scan is too faint to have a surface")
    pieces = pieces_of(triangles)
    kept = _worth_keeping(pieces, vertices[triangles[:, 0]], views.points)
    if closed:  # the others are the walls of hollows
        kept &= volumes_of(vertices, triangles, pieces) > 0
    vertices, triangles = without_unused(vertices, triangles[kept[pieces]])
    vertices = smoothed(vertices, triangles, _SMOOTHING)
    return vertices if closed else vertices - np.float32(_BACK) * vertex_normals(vertices, triangles), triangles


def _worth_keeping(pieces: Array, places: Floats, points: Floats) -> Mask:
    """Say which pieces are neither crumbs nor the blurs of a few large splats, given each face's piece and place."""
    cells, counts = np.unique(cell_keys(points, BLOCK), return_counts=True)
    keys = cell_keys(places, BLOCK)
    rows = cells.searchsorted(keys).clip(max=len(cells) - 1)
    faces, splats = np.bincount(pieces), np.bincount(pieces, counts[rows] * (cells[rows] == keys))
    is_blur = (faces < _BLUR * faces.sum()) & (splats / faces < _BLUR * splats.sum() / faces.sum())
    return np.asarray((faces == faces.max()) | (faces >= min(_CRUMB, faces.max() / 100)) & ~is_blur)
