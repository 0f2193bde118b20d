"""Every splat, against the plain painter."""

from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod import Camera, Look, Options, Placement

from tests.core.scenes import cloud, draw, front, joined, levels_apart, make, oblique, paint, wall

RULES = "classic", "antialiased", "threejs"


def assert_same_picture(placed, camera, rule="classic", **limit):
    truth = paint(placed, camera, rule, **limit)[..., :4]
    apart = levels_apart(draw(placed, camera, Options(rule=rule, exact=True), **limit).rgba, truth)
    assert truth[..., 3].max() > 0.3
    assert apart[truth[..., 3] > 0].mean() < 0.25
    # Rounding puts the odd pixel on the other side of three.js's hard edge.
    assert (np.percentile(apart, 99.5) if rule == "threejs" else apart.max()) < 2.5


def affine(linear, offset=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, offset
    return matrix


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("degree", range(4))
def test_rules_and_harmonics(rule, degree):
    assert_same_picture(cloud(degree, 300, degree), oblique(), rule)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    "camera",
    [
        oblique(ortho_height=2.5),
        oblique(ortho_height=2.5, near=-5, shift=(-0.2, 0.1)),
        oblique(shift=(0.3, -0.15)),
        oblique(near=3.0, far=3.8),
        oblique(fov_y=0.05),
        oblique().resized((61, 139)),
        Camera.look_at((0.1, 0, 0), (1, 0.2, 1), (0, -1, 0), fov_y=2.0, size=(135, 70)),
        Camera.look_at((0, 0, 0), (1, 0, 1), (0, -1, 0), size=(70, 70), ortho_height=2, near=-9),
    ],
    ids=["ortho", "ortho shifted", "shifted", "clipped", "long", "oblong pixels", "inside", "ortho inside"],
)
def test_cameras(camera, rule):
    assert_same_picture(cloud(5, 400, 1), camera, rule)


@pytest.mark.parametrize("size", [(1, 1), (3, 5), (257, 2), (2, 259), (261, 131)])
def test_frames_of_any_size(size):
    assert_same_picture(cloud(6, 150, size=0.15), oblique((64, 64)).resized(size))


@pytest.mark.parametrize("seed", range(4))
def test_placements_under_any_matrix_share_one_depth_order(seed):
    random = np.random.default_rng(seed)
    sheared = affine(random.normal(0, 0.6, (3, 3)), random.normal(0, 0.3, 3))
    mirrored = affine(np.diag([-1.5, 0.4, 1]), (0.2, 0, 0))
    placed = [(cloud(seed, 150, 3), sheared), (cloud(seed + 9, 150, 1), mirrored), (cloud(seed + 19, 150), np.eye(4))]
    assert_same_picture(placed, oblique(), RULES[seed % 3])


def test_a_flattened_placement_is_drawn_and_one_scaled_to_nothing_is_not():
    assert_same_picture([(cloud(1, 200), affine(np.diag([1, 1, 0])))], oblique())
    assert not draw([(cloud(1), affine(np.zeros((3, 3))))], oblique()).rgba.any()


def test_a_scan_far_from_the_origin_loses_nothing():
    away, camera = affine(np.eye(3), (5e5, -4e6, 300)), oblique()
    moved = replace(camera, view=camera.view @ np.linalg.inv(away))
    assert levels_apart(draw([(cloud(2), away)], moved).rgba, draw(cloud(2), camera).rgba).mean() < 0.01


def test_each_scan_is_drawn_as_it_was_trained():
    small = cloud(3, size=0.01)
    for antialiased, rule in ((False, "classic"), (True, "antialiased")):
        frame = draw(replace(small, antialiased=antialiased), oblique())
        assert np.array_equal(frame.rgba, draw(small, oblique(), Options(rule=rule, exact=True)).rgba)
    assert levels_apart(frame.rgba, draw(small, oblique()).rgba).mean() > 2


def test_a_long_thin_splat_keeps_its_width():
    needle = make((0, 0, 0), (20, 0.02, 0.02), rotations=(np.cos(0.3), 0, 0, np.sin(0.3)))
    assert levels_apart(draw(needle, front((140, 140))).rgba, paint(needle, front((140, 140)))[..., :4]).max() < 2.5


def test_surfaces_hide_what_lies_beyond_them():
    limit = np.random.default_rng(0).uniform(2.5, 4.5, (90, 150)).astype(np.float32)
    limit[:, :50], limit[:, 100:] = np.inf, 1.0
    assert_same_picture(cloud(4), oblique(), limit=limit)


def test_a_splat_on_a_surface_shows():
    on, before = (np.full((64, 64), depth, np.float32) for depth in (3, 2.999))
    assert draw(make((0, 0, 0)), front(), limit=on).rgba.any()
    assert not draw(make((0, 0, 0)), front(), limit=before).rgba.any()


def test_depth_is_the_mean_of_what_shows():
    truth, frame = paint(cloud(7), oblique()), draw(cloud(7), oblique(), Options(exact=True, depth=True))
    covered = truth[..., 3] > 0.5
    assert np.allclose(frame.depth[covered], truth[covered, 4] / truth[covered, 3], atol=0.02)
    assert np.array_equal(np.isinf(frame.depth), frame.rgba[..., 3] == 0)
    assert np.isinf(frame.depth).any()


def test_layers_add_up_to_the_frame():
    frame = draw(cloud(8), oblique(), Options(exact=True, layers=True, depth=True))
    alpha, depth = frame.layers[..., 3], frame.layers[..., 4]
    covered = frame.rgba[..., 3] > 0.01
    assert np.allclose(frame.layers[..., :4].sum(axis=0), frame.rgba, atol=1e-4)
    assert np.allclose(
        (alpha * depth).sum(axis=0)[covered], (frame.depth[covered] * alpha.sum(axis=0)[covered]), atol=1e-3
    )
    assert (np.diff(depth, axis=0) >= 0).all()


def test_layers_part_at_the_gaps():
    sheets = [wall(12, z, opacities=0.1) for z in (0, 0.02, 1, 2, 2.01)]
    layers = draw(joined(*sheets), front(), Options(exact=True, layers=True)).layers[:, 32, 32]
    assert np.allclose(layers[:, 4], (3.01, 4, 5.005), atol=0.003)
    assert np.allclose(layers[:, 5], (0.01, 0, 0.005), atol=0.002)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("size", [0.01, 0.1, 0.5])
def test_a_frame_that_is_not_exact_has_nearly_the_same_colours_and_depths(rule, size):
    """It is blended in half precision, on a processor that has that."""
    scan, camera = cloud(3, size=size), oblique((203, 150))
    exact, quick = (draw(scan, camera, Options(rule, is_exact, pixels=0, depth=True)) for is_exact in (True, False))
    covered, apart = exact.rgba[..., 3] > 0.05, levels_apart(exact.rgba, quick.rgba)
    assert apart[covered].mean() < 0.35
    assert np.percentile(apart, 99.5) < 2.5
    assert np.percentile(abs(exact.depth[covered] - quick.depth[covered]), 99) < 0.02


@pytest.mark.parametrize("colour", [0, 1e9])
def test_the_darkest_and_the_brightest_grades_stay_finite(colour):
    placement = Placement(splatlod.build(cloud(0, 3000)), look=Look(opacity=0.1, colour=((0, 0, 0, colour),) * 3))
    rgba = splatlod.render([placement], oblique()).rgba
    assert np.isfinite(rgba).all()
    assert rgba[..., :3].max() > 1e4 if colour else rgba[..., :3].max() < 1 / 255
