"""Frames through lenses that distort, beside OpenCV's projections."""

from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod import Camera, Distortion, Options, Placement
from splatlod.offline.stitch import render
from splatlod.raster import frame as pinhole

from tests.core.lenses import LENSES, camera_of, centroids, projected, spread_points
from tests.core.scenes import EXACT, cloud, front, levels_apart, make, shell, wall

ALL = Options(exact=True, depth=True, median_depth=True, normals=True, masks=True)
BARREL, FISHEYE = Distortion((-0.2, 0.05), (0.004, -0.003)), Distortion((0.02,), fisheye=True)
# One is drawn as one face, and the other as many.
CAMERAS = [
    replace(front((120, 90)), distortion=BARREL),
    replace(front((120, 90), 1.2), focal=(40, 40), distortion=FISHEYE),
]


@pytest.mark.parametrize("name", LENSES)
def test_a_splat_lands_where_opencv_projects_it(name):
    camera = camera_of(name)
    points = spread_points(camera)
    expected = projected(name, points)
    assert np.abs(expected - spread_pixels(camera, points)).max() < 1e-3
    frame = render(splatlod.build(make(points, 0.004, opacities=0.8)), camera, EXACT)
    assert np.linalg.norm(centroids(frame.rgba[..., 3], expected) - expected, axis=1).max() < 0.3


def spread_pixels(camera, points):
    pixels = camera.to_pixels(points)
    assert pixels.min(axis=0) == pytest.approx((5, 5), abs=1e-3)
    return pixels


def test_a_fisheye_sees_behind_itself():
    camera = Camera(np.eye(4), (200, 200), (40, 40), (100, 100), distortion=Distortion(fisheye=True))
    angles, turns = np.radians([100, 120, 135]), np.array([0.3, 2.0, 4.0])
    round_axis = np.c_[np.cos(turns), np.sin(turns)]
    points = 2 * np.c_[np.sin(angles)[:, None] * round_axis, np.cos(angles)]
    frame = render(splatlod.build(make(points, 0.01)), camera, ALL)
    expected = 100 + 40 * angles[:, None] * round_axis
    assert np.abs(centroids(frame.rgba[..., 3], expected) - expected).max() < 0.3
    assert frame.depth[tuple(expected.astype(int).T[::-1])] == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize("camera", CAMERAS)
def test_every_pixels_depth_lies_on_one_surface_along_its_ray(camera):
    near = Placement(splatlod.build(wall(z=-0.5)), np.diag([0.3, 0.3, 1, 1]))
    frame = render([near, Placement(splatlod.build(wall(z=0.5)))], camera, ALL)
    starts, steps = camera.pixel_rays()
    shows = np.isfinite(frame.median_depth)
    z = (starts + steps * np.where(shows, frame.median_depth, 0)[..., None])[shows, 2]
    assert set(np.unique(frame.placements)) == {-1, 0, 1}
    assert np.array_equal(frame.placements >= 0, shows)
    assert np.abs(z - (frame.placements[shows] - 0.5)).max() < 0.02
    assert frame.normals[shows] @ (0, 0, -1) == pytest.approx(1, abs=0.01)
    assert np.array_equal(np.isfinite(frame.depth), frame.rgba[..., 3] > 0)


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_limit_hides_what_lies_beyond_it(camera):
    scan = splatlod.build(wall())
    depth = render(scan, camera, ALL).depth
    limit = depth * np.where(np.arange(120) < 60, 0.95, 1.05)
    shown = render(scan, camera, EXACT, limit=limit).rgba[35:55, :, 3]
    assert shown[:, 45:58].max() == 0
    assert shown[:, 62:75].min() > 0.98


@pytest.mark.parametrize("camera", CAMERAS)
def test_layers_add_up_in_the_arrays_that_are_given(camera):
    out, layers = np.ones((90, 120, 4), np.float32), np.ones((3, 90, 120, 6), np.float32)
    frame = render(splatlod.build(cloud(1)), camera, Options(layers=True, depth=True), out=out, out_layers=layers)
    assert frame.rgba is out and frame.layers is layers
    assert layers[..., :4].sum(axis=0) == pytest.approx(out, abs=1e-4)
    solid = out[..., 3] > 0.5
    mean = (layers[..., 3] * layers[..., 4]).sum(axis=0)[solid] / out[solid, 3]
    assert mean == pytest.approx(frame.depth[solid], rel=0.01)


def test_the_slightest_distortion_gives_the_pinholes_picture():
    scan, camera = splatlod.build(cloud(2, size=0.1)), front((120, 90))
    slight = replace(camera, distortion=Distortion((1e-9,)))
    assert levels_apart(render(scan, slight, EXACT).rgba, render(scan, camera, EXACT).rgba).mean() < 1


def test_pixels_that_no_ray_reaches_are_empty():
    camera = replace(front((120, 90), 0.1), focal=(80, 80), distortion=Distortion((-0.3,)))
    frame = render(splatlod.build(shell(2, 0.5)), camera, EXACT)
    has_ray = np.isfinite(camera.pixel_rays()[1][..., 0])
    assert not has_ray[0, 0] and has_ray[0, 60]
    assert np.array_equal(frame.rgba[..., 3] > 0, has_ray)


def test_faces_that_see_nothing_do_not_reset_the_splats_chosen():
    assert render(splatlod.build(make((0, 0, 0), 0.01)), CAMERAS[1], Options(budget=100)).chosen == 1


def test_the_rasteriser_never_drops_a_distortion():
    with pytest.raises(ValueError, match="only pinholes"):
        pinhole.render(splatlod.build(cloud(1)), CAMERAS[0])
