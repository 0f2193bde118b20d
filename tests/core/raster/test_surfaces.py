"""Median depth, normals and masks, against shapes whose true surfaces are known."""

from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod import Camera, Options, Placement

from tests.core.scenes import cloud, front, make, moved, oblique, wall
from tests.core.shapes import ball, covered, degrees_apart, discs, normals_of, to_cube, to_ring

ALL = Options(depth=True, median_depth=True, normals=True, masks=True)
EITHER = pytest.mark.parametrize("options", [ALL, replace(ALL, exact=True)], ids=["merged", "exact"])


def points_of(frame, camera):
    origins, directions = camera.pixel_rays()
    seen = np.isfinite(frame.median_depth)
    return (origins + directions * np.where(seen, frame.median_depth, 0)[..., None])[seen], seen


@EITHER
def test_median_depth_invents_no_surface_between_two_walls(options):
    near, far = splatlod.build(wall(40)), splatlod.build(wall(300))
    frame = splatlod.render([Placement(far, moved(0, 1)), Placement(near, moved(1, 0))], front((200, 150)), options)
    assert (abs(frame.depth - 3.5) < 0.4).sum() > 100
    assert np.array_equal(np.isfinite(frame.median_depth), frame.rgba[..., 3] >= 0.5)
    for number, depth in (0, 4), (1, 3), (-1, np.inf):
        assert (frame.placements == number).sum() > 2000
        assert np.allclose(frame.median_depth[frame.placements == number], depth, atol=1e-3)


@EITHER
@pytest.mark.parametrize("lens", [{}, {"ortho_height": 3}, {"shift": (0.1, -0.1)}], ids=str)
@pytest.mark.parametrize("stretch", [(1, 1, 1), (-1.3, 0.6, 1)], ids=str)
def test_an_ellipsoid_has_its_true_surface_and_normals(options, lens, stretch):
    camera = oblique((210, 157), **lens)
    frame = splatlod.render([Placement(splatlod.build(ball()), np.diag([*stretch, 1]))], camera, options)
    points, seen = points_of(frame, camera)
    radii = np.linalg.norm(points / stretch, axis=1)
    off = abs(radii - 1) * radii / np.linalg.norm(points / np.square(stretch), axis=1)  # in the world
    assert np.median(off) < 0.002
    assert off.max() < 2 * 0.02  # the outline is blurred by the splats' deviation, which is about a pixel
    errors = degrees_apart(frame.normals[seen], points / np.square(stretch))
    assert errors.mean() < 2.5
    assert np.percentile(errors, 95) < 5
    assert np.allclose(np.linalg.norm(frame.normals[seen], axis=1), 1, atol=1e-5)
    assert not frame.normals[~seen].any()


@pytest.mark.parametrize("distance", [to_ring, to_cube])
def test_shapes_with_edges_and_hidden_parts_have_their_true_surfaces(distance):
    """Along the cube's edges, the true normal turns by 9 degrees within two deviations of one splat."""
    camera = oblique((640, 480))
    frame = splatlod.render(covered(distance), camera, ALL)
    points, seen = points_of(frame, camera)
    assert abs(distance(points)).max() < 2 * 0.012  # two deviations of a splat
    assert np.percentile(degrees_apart(frame.normals[seen], normals_of(distance, points)), 95) < 5


@pytest.mark.parametrize("scale", [1e-4, 1, 1e5])
def test_a_floor_of_large_splats_is_flat_at_a_low_angle(scale):
    x, y = np.meshgrid(*2 * [np.linspace(-4, 4, 17)])
    floor = discs(scale * np.c_[x.ravel(), y.ravel(), 0 * x.ravel()], (0, 0, 1), 0.4 * scale, thickness=0)
    camera = Camera.look_at((0, -5 * scale, scale), (0, 0, 0), (0, 0, 1), size=(160, 120), near=0.01 * scale)
    frame = splatlod.render(splatlod.build(floor), camera, ALL)
    points, seen = points_of(frame, camera)
    assert seen.mean() > 0.4
    assert abs(points[:, 2]).max() < 1e-3 * scale
    assert degrees_apart(frame.normals[seen], (0, 0, 1)).max() < 0.1


def test_a_tile_of_more_sprites_than_a_half_can_number():
    fog = make(np.random.default_rng(0).uniform((-1, -1, -1), (0, 1, -0.5), (80_000, 3)), 1e-3, opacities=0.006)
    scene = [Placement(splatlod.build(splats)) for splats in (wall(z=-1.5)[:3000], fog, wall(z=1))]
    frame = splatlod.render(scene, front((256, 256), shift=(-0.25, 0.25), ortho_height=4.4), replace(ALL, pixels=0))
    assert frame.drawn > 1 << 16
    for number, depth in (0, 1.5), (2, 4):
        assert (frame.placements == number).sum() > 2000
        assert np.allclose(frame.median_depth[frame.placements == number], depth, atol=1e-3)


def test_the_passes_change_no_colour_and_do_not_depend_on_threads():
    scan = splatlod.build(cloud(3, 5000, degree=1))
    one, four = (splatlod.render(scan, oblique(), replace(ALL, threads=threads)) for threads in (1, 4))
    plain = splatlod.render(scan, oblique())
    assert np.array_equal(one.rgba, plain.rgba)
    assert plain.median_depth is plain.normals is plain.placements is None
    for name in "median_depth", "normals", "placements":
        assert np.array_equal(getattr(one, name), getattr(four, name))


def test_points_needles_and_flattened_scans_give_numbers():
    splats = cloud(4)
    splats.scales[::3], splats.scales[1::3, :2] = 0, 0
    scan = splatlod.build(splats)
    frame = splatlod.render([Placement(scan), Placement(scan, np.diag([1, 1, 0, 1]))], oblique(), ALL)
    assert np.isfinite(frame.normals).all()
    assert np.array_equal(abs(frame.median_depth - 4) < 3, frame.rgba[..., 3] >= 0.5)


def test_a_limit_hides_the_surface_beyond_it():
    limit = np.tile(np.where(np.arange(64) < 32, 2, 5), (64, 1))
    frame = splatlod.render(splatlod.build(wall()), front(), Options(median_depth=True), limit=limit)
    assert np.allclose(frame.median_depth[32, [28, 36]], (np.inf, 3))
    assert frame.normals is None
