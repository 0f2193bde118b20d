"""Make a mesh of a scene: a coloured one, or a proxy."""

from collections.abc import Sequence

import numpy as np

from ..checks import check_flag, up_direction
from ..coordinates import UNREFERENCED
from ..raster.placement import Placement, SceneLike, placements_of
from ..runtime.progress import Progress, no_progress, part_of
from ..splats import Array, Axis, Doubles
from .colouring import colours_at
from .decimation import decimate
from .mesh import LEAST_FACES, Mesh, check_settings
from .surface import surface
from .triangles import vertex_normals
from .views import views_of


def make_mesh(
    scene: SceneLike,
    faces: int | None = None,
    *,
    closed: bool = False,
    resolution: int | None = None,
    up: Axis | None = None,
    progress: Progress = no_progress,
) -> Mesh:
    """Return a mesh of what can be seen of a scan, or of several placements, decimated to so many faces.

    A `closed` mesh is manifold and has no border. `resolution` voxels span the scene's longest side. By default, that
    and `faces` suit an object, a room or a site. `up` is the scene's, which by default is the first scan's.
    """
    check_settings(faces, resolution)
    check_flag(closed, "closed")
    if not (placements := placements_of(scene)):
        raise ValueError("the scene has no scans")
    first = placements[0]
    up_direction(up := up or first.scan.up)
    views = views_of(placements, up, resolution)
    vertices, triangles = surface(views, closed, part_of(progress, 0, 0.55))
    colours = colours_at(views, vertices, vertex_normals(vertices, triangles), part_of(progress, 0.55, 0.9))
    vertices, triangles, colours = decimate(
        vertices, triangles, colours, faces or views.faces, part_of(progress, 0.9, 1)
    )
    normals = views.turned_to_world(vertex_normals(vertices, triangles))
    georeference = first.scan.georeference if np.array_equal(first.matrix, np.eye(4)) else UNREFERENCED
    return Mesh(views.in_world(vertices), triangles, normals, colours, up, georeference)


def make_proxy(placements: Sequence[Placement], resolution: int, progress: Progress) -> tuple[Doubles, Array]:
    """Return the vertices and triangles of a mesh with about so many faces along its longest side, where z is up."""
    views = views_of(placements, "+Z", 2 * resolution)  # on a grid as coarse as its faces, it would stand off the scan
    vertices, triangles = surface(views, False, part_of(progress, 0, 0.9))
    faces = max(len(triangles) // 4, LEAST_FACES)
    vertices, triangles, _ = decimate(vertices, triangles, np.zeros_like(vertices), faces, part_of(progress, 0.9, 1))
    return views.in_world(vertices), triangles
