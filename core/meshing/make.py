"""Make a mesh of a scene."""

from numbers import Integral

import numpy as np

from ..checks import check_flag, up_direction
from ..coordinates import UNREFERENCED
from ..raster.placement import SceneLike, placements_of
from ..runtime.progress import Progress, no_progress, part_of
from ..splats import Array, Axis, Floats
from .colouring import add_colours, mean_colours
from .decimation import decimate
from .depth_maps import depth_maps
from .fusion import fuse
from .marching_cubes import marching_cubes
from .mesh import FACES, LEAST_FACES, LEAST_RESOLUTION, MOST_RESOLUTION, Mesh
from .triangles import pieces_of, smoothed, vertex_normals, volumes_of, without_unused
from .views import views_of

import os
# The surface is found so many voxels out from the scan's, where a leaf has an inside too. Then it is drawn back in.
_OFFSET, _BACK = float(os.environ.get("OFFSET",0.7)), float(os.environ.get("BACK",0.5))
_SMOOTHING = 3  # rounds
_CRUMB = 300  # faces before decimating: the least in a piece, unless that is over a hundredth of the largest


def make_mesh(
    scene: SceneLike,
    faces: int = FACES,
    *,
    closed: bool = False,
    resolution: int | None = None,
    up: Axis | None = None,
    progress: Progress = no_progress,
) -> Mesh:
    """Return a mesh of what can be seen of a scan, or of several placements, with up to so many faces.

    A `closed` mesh is manifold and has no border. `resolution` voxels span the scene's longest side: by default 320 for
    an object, and 640 for a room or a site. `up` is that of the scene, which by default is the first scan's.
    """
    check_settings(faces, resolution)
    check_flag(closed, "closed")
    if not (placements := placements_of(scene)):
        raise ValueError("the scene has no scans")
    first = placements[0].scan
    up_direction(up := up or first.up)
    views = views_of(placements, up, resolution)
    maps = depth_maps(views.placements, views.cameras, part_of(progress, 0, 0.5))
    vertices, triangles = marching_cubes(fuse(maps, views.shape, part_of(progress, 0.5, 0.75)), _OFFSET, closed)
    if not len(triangles):
        raise ValueError("the scan is too faint to have a surface")
    vertices, triangles = _without_crumbs(vertices, triangles, closed)
    vertices = smoothed(vertices, triangles, _SMOOTHING)
    normals, sums = vertex_normals(vertices, triangles), np.zeros((len(vertices), 4), np.float32)
    drawn_in = vertices - np.float32(_BACK) * normals
    add_colours(maps, drawn_in, normals, sums, part_of(progress, 0.8, 0.85))
    del maps
    vertices, triangles, colours = decimate(
        vertices if closed else drawn_in, triangles, mean_colours(sums), faces, part_of(progress, 0.85, 1)
    )
    turn = views.to_world[:3, :3]
    normals = vertex_normals(vertices, triangles) @ (turn / np.linalg.norm(turn[0])).T.astype(np.float32)
    is_stored = np.array_equal(placements[0].matrix, np.eye(4))
    place = first.georeference if is_stored else UNREFERENCED
    return Mesh(vertices @ turn.T + views.to_world[:3, 3], triangles, normals, colours, up, place)


def check_settings(faces: int, resolution: int | None) -> None:
    """Refuse a count of faces or a resolution that is out of range."""
    if not isinstance(faces, Integral) or faces < LEAST_FACES:
        raise ValueError(f"faces must be a whole number from {LEAST_FACES} up, not {faces!r}")
    if resolution is not None and not (isinstance(resolution, Integral) and LEAST_RESOLUTION <= resolution <= MOST_RESOLUTION):
        raise ValueError(f"resolution must be a whole number from {LEAST_RESOLUTION} to {MOST_RESOLUTION}, not {resolution!r}")


def _without_crumbs(vertices: Floats, triangles: Array, closed: bool) -> tuple[Floats, Array]:
    """Leave out the smallest pieces, and in a closed mesh the walls of hollows."""
    pieces = pieces_of(triangles)
    sizes = np.bincount(pieces)
    kept = sizes >= min(_CRUMB, sizes.max() / 100)
    if closed:
        kept &= volumes_of(vertices, triangles, pieces) > 0
    return without_unused(vertices, triangles[kept[pieces]])
