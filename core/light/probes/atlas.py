"""Draw the probes' views, and pack them as `layout` describes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...camera import Camera
from ...look import Crop
from ...offline.passes import cover_in_light
from ...offline.projections.planar import PlanarCamera
from ...offline.surfaces import depths_of
from ...options import Options
from ...raster.frame import render
from ...raster.placement import Placement
from ...splats import Doubles, Floats
from ..lighting import Lighting
from . import layout, views
from .views import View

_SKY_SIDE = 64  # pixels
_PIXELS_PER_POINT = 100  # of a view, for each point that its light is traced at
_BEHIND = 1e4  # times the eye's distance from a mirror: the size of the crop that takes away what is behind it


def draw(
    lighting: Lighting, camera: Camera, allocate: Callable[[tuple[int, ...]], Floats], report: Callable[[], object]
) -> layout.Atlas:
    """Draw the probes for a camera, into the (2, H, W, 4) images that `allocate` gives. `report` follows each view."""
    camera, instances, roles = views.in_perspective(camera), lighting.light.surroundings.instances, lighting.light.roles
    cubes, flats, skies = views.cubes(instances, camera), views.flats(instances, camera), lighting.skies()
    spheres = np.reshape([(*views.eye_of(cube.views[0].camera), cube.reach) for cube in cubes], (-1, 4))
    eye = spheres[0, :3] if cubes else views.eye_of(camera)
    sky = views.cube(eye, 0.01, _SKY_SIDE if skies else 2, max(camera.focal))
    listed = [*sky, *(view for cube in cubes for view in cube.views), *flats]

    seen = {kind: tuple(number for number, role in enumerate(roles) if kind in role.rays) for kind in layout.SEEING}
    sets = list(dict.fromkeys(seen.values()))
    corners, (width, height) = _shelved([view.camera.size for view in listed] * len(sets))
    images = allocate((2, height, width, 4))[:, ::-1]
    table = np.empty((len(corners), layout.TEXELS, 4), np.float32)
    for row, (left, top) in enumerate(corners):
        shown, view, is_sky = sets[row // len(listed)], listed[row % len(listed)], row % len(listed) < len(sky)
        source = skies if is_sky else dict(enumerate(lighting.placements))
        tile = images[:, top : top + view.camera.size[1], left : left + view.camera.size[0]]
        _draw_view(lighting, {number: source[number] for number in shown if number in source}, view, tile)
        table[row] = _row(view.camera, (left, top), (width, height))
        report()
    first_rows = {kind: len(listed) * sets.index(shown) for kind, shown in seen.items()}
    eyes = np.reshape([views.eye_of(view.camera) for view in flats], (-1, 3))
    return layout.Atlas(table, spheres, eyes, first_rows, bool(skies))


def _draw_view(lighting: Lighting, placements: dict[int, Placement], view: View, tile: Floats) -> None:
    shown = [_before(view, placement) for placement in placements.values()]
    options = Options(exact=view.exact, reduction=view.reduction, layers=True, threads=lighting.threads)
    frame = render(shown, view.camera, options)
    assert frame.layers is not None
    light = lighting.light_of(frame.rgba)
    if shown and lighting.light.changes_scans:
        points = math.prod(view.camera.size) // _PIXELS_PER_POINT + 1
        light *= lighting.gain(list(placements), PlanarCamera.of(view.camera), frame.layers, points)
    alpha = frame.rgba[..., 3].clip(0, 1)  # a scan was trained to blend by this in its encoding
    cover = cover_in_light(alpha)
    tile[0, ..., :3], tile[0, ..., 3] = light * (alpha**2.2 / np.maximum(cover, 1e-6))[..., None], cover
    tile[1] = np.nan_to_num(depths_of(frame.layers, lighting.threads), nan=layout.NO_DEPTH)[..., None]


def _before(view: View, placement: Placement) -> Placement:
    """Return a placement without the splats that lie behind a view's mirror."""
    if view.mirror is None:
        return placement
    normal, eye = view.mirror[:3], views.eye_of(view.camera)
    height = view.mirror @ (*eye, 1)  # the mirrored eye is behind it
    box, half = np.eye(4), _BEHIND * abs(height)
    box[:3, :3], box[:3, 3] = half * np.linalg.svd(normal[None])[2].T, eye - (height + half) * normal
    crop = Crop.placed("box", np.linalg.pinv(np.asarray(placement.matrix, float)) @ box, keeps=False)
    return replace(placement, look=placement.look.with_crops(crop))


def _shelved(sizes: Sequence[tuple[int, int]]) -> tuple[list[tuple[int, int]], tuple[int, int]]:
    """Lay rectangles in rows, the tallest first. Return the top left corner of each, and the size of it all."""
    width = max(math.isqrt(sum(map(math.prod, sizes))), *(size[0] for size in sizes))
    corners, left, top, bottom = [(0, 0)] * len(sizes), 0, 0, 0
    for number in sorted(range(len(sizes)), key=lambda number: -sizes[number][1]):
        if left + sizes[number][0] > width:
            left, top = 0, bottom
        corners[number] = left, top
        left, bottom = left + sizes[number][0], max(bottom, top + sizes[number][1])
    return corners, (width, bottom)


def _row(camera: Camera, corner: tuple[int, int], size: tuple[int, int]) -> Doubles:
    """Return a view's row of the table."""
    right, down, forward = camera.view[:3, :3]
    (x, y), (width, height) = np.add(corner, camera.centre), size
    row = np.empty((layout.TEXELS, 4))
    row[layout.EYE, :3], row[layout.FORWARD, :3] = views.eye_of(camera), forward
    row[layout.ACROSS, :3] = (camera.focal[0] * right + x * forward) / width
    row[layout.UP, :3] = forward - (camera.focal[1] * down + y * forward) / height
    middle, half = (corner + np.divide(camera.size, 2)) / size, (np.divide(camera.size, 2) - 0.5) / size
    row[:, 3] = middle[0], 1 - middle[1], *half
    return row
