import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod import Options, Placement
from splatlod.offline import deep_image, passes
from splatlod.offline.accumulate import accumulate
from splatlod.offline.holdouts import rasterise
from splatlod.offline.lens import Lens
from splatlod.offline.motion import interpolate
from splatlod.offline.projections.mappings import CubemapFace, Equirectangular, Equisolid
from splatlod.offline.projections.panorama import Panorama
from splatlod.offline.projections.planar import PlanarCamera
from splatlod.offline.projections.spherical_stereo import SphericalStereo
from splatlod.offline.samples import groups_of, samples_needed
from splatlod.offline.shot import Moment, Shot

from tests.core.scenes import EXACT, cloud, front, joined, levels_apart, make, oblique, wall

STILL = np.eye(4)[None]


def placed(*parts):
    return [Placement(splatlod.build(part)) for part in parts]


def moved(x=0.0, z=0.0, turn=0.0):
    matrix = np.eye(4)
    matrix[[0, 2], 3], matrix[:2, :2] = (x, z), [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]
    return matrix


def sliding(distance, **rest):
    return Shot(
        (Moment(PlanarCamera.of(front()), STILL), Moment(PlanarCamera.of(front()), moved(distance)[None], 1.0)), **rest
    )


def test_a_still_shot_is_the_frame():
    scene = placed(cloud(0))
    deep = accumulate(scene, Shot((Moment(PlanarCamera.of(oblique()), STILL),)))
    assert levels_apart(passes.flatten(deep), splatlod.render(scene, oblique(), EXACT).rgba).max() < 0.01


def test_motion_blur_is_the_mean_of_many_frames_and_keeps_its_surfaces_apart():
    [placement] = scene = placed(joined(wall(24, z=1, colours=0.2), make((0, 0, -1), 0.05, 1.0)))
    deep = accumulate(scene, sliding(0.3))
    steps = [replace(placement, matrix=moved(x)) for x in np.linspace(0, 0.3, 200)]
    frames = [splatlod.render([step], front(), EXACT).rgba for step in steps]
    assert levels_apart(passes.flatten(deep), np.mean(frames, axis=0)).max() < 2
    alpha, depth, deviation = deep.layers[:, 32, 37, 3:].T
    assert set(depth[alpha > 0].round(3)) == {2, 4}
    assert deviation.max() < 1e-3


def test_a_blur_does_not_depend_on_the_threads():
    scene, shot = placed(cloud(1)), replace(sliding(0.1), lens=Lens(0.05, 2))
    one, three = (accumulate(scene, shot, Options(exact=True, layers=True, threads=count)).layers for count in (1, 3))
    assert (one == three).all()


def test_a_blur_takes_as_many_samples_as_it_needs():
    scene = placed(wall(8))
    counts = [samples_needed(scene, sliding(distance, samples=40)) for distance in (0, 0.03, 0.5, 5)]
    assert counts == [1, 4, pytest.approx(0.5 / 3 * front().focal[0], abs=1), 40]
    assert samples_needed(scene, Shot((Moment(PlanarCamera.of(front()), STILL),), lens=Lens(0.5, 3))) == 1


def test_a_lens_spreads_a_point_over_its_circle_of_confusion():
    scene, camera = placed(make((0, 0, 0), 0.03)), PlanarCamera.of(front())
    variances = []
    for lens in (None, Lens(0.2, 1.5)):
        alpha = passes.flatten(accumulate(scene, Shot((Moment(camera, STILL),), lens=lens)))[..., 3].sum(axis=0)
        variances.append(np.average((np.arange(64) - 31.5) ** 2, weights=alpha))
    radius = 0.2 * camera.focal[0] * (1 / 1.5 - 1 / 3)
    assert variances[1] - variances[0] == pytest.approx(radius**2 / 4, rel=0.05)


def test_what_turns_keeps_its_size_and_its_mirroring():
    shape = np.diag([-2.0, 1, 3, 1])
    assert interpolate(shape, moved(4, turn=2) @ shape, 0.25) == pytest.approx(moved(1, turn=0.5) @ shape)
    assert np.isfinite(interpolate(np.diag([0.0, 0, 0, 1]), moved(turn=np.pi), 0.5)).all()


def test_a_panorama_has_no_seams_and_gives_distances():
    points = np.random.default_rng(0).normal(size=(30_000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    deep = accumulate(
        placed(make(5 * points, 0.1, 0.5 + 0.4 * points)), Shot((Moment(Panorama(np.eye(4), (256, 128)), STILL),))
    )
    across, up = np.meshgrid(np.linspace(-np.pi, np.pi, 513)[1::2], np.linspace(np.pi, -np.pi, 257)[1::2] / 2)
    rays = np.dstack([np.cos(up) * np.sin(across), -np.sin(up), np.cos(up) * np.cos(across)])
    apart = levels_apart(passes.unpremultiply(passes.flatten(deep)), 0.5 + 0.4 * rays)
    assert apart.mean() < 2
    assert apart.max() < 8
    assert passes.pass_planes(deep)[deep_image.DEPTH_PASS] == pytest.approx(5, rel=0.03)


@pytest.mark.parametrize("stereo", [None, SphericalStereo(0.1, 4.0, (0.5, 1.2))])
@pytest.mark.parametrize("mapping", [Equirectangular(), Equisolid((36, 36), 3.5, 10.5), CubemapFace()])
def test_a_panorama_draws_a_splat_where_its_ray_points(mapping, stereo):
    camera, pixel = Panorama(np.eye(4), (128, 128), mapping, stereo=stereo), np.array([[90.5, 45.5]])
    starts, steps = camera.camera_rays(*pixel.T)
    assert camera.locate(starts + 2 * steps, pixel + 6) == pytest.approx(pixel, abs=0.1)
    alpha = passes.flatten(accumulate(placed(make(starts + 2 * steps, 0.05)), Shot((Moment(camera, STILL),))))[..., 3]
    assert (np.indices(alpha.shape) * alpha).sum(axis=(1, 2)) / alpha.sum() == pytest.approx((45, 90), abs=0.3)


def test_a_rolling_shutter_sees_each_row_at_its_own_time():
    scene = placed(make([(0, -0.9, 0), (0, 0.9, 0)], 0.03))
    alpha = passes.flatten(accumulate(scene, sliding(0.8, rolling=0.0)))[..., 3]
    for half in np.split(np.dstack([alpha, *np.indices(alpha.shape)]), 2):
        row, column = np.average(half[..., 1:].reshape(-1, 2), axis=0, weights=half[..., 0].ravel())
        assert column - 31.5 == pytest.approx((row + 1) / 64 * 0.8 / 3 * front().focal[0], abs=0.3)


@pytest.mark.parametrize("lens", [{}, {"ortho_height": 3}])
def test_a_holdout_has_its_area_and_depth(lens):
    camera, corners = front(**lens), np.float32([[(-1, -1, 0), (1, -1, 0), (0, 1, 0)]])
    coverage, depth = rasterise([corners], STILL, camera)
    assert coverage.sum() == pytest.approx(2 * (camera.focal[0] / (1 if lens else 3)) ** 2, rel=0.01)
    assert depth[coverage > 0] == pytest.approx(3)
    assert np.isinf(depth[coverage == 0]).all()


def test_a_holdout_may_reach_behind_the_camera():
    coverage, depth = rasterise([np.float32([[(-900, 1, -50), (900, 1, -50), (0, 1, 5000)]])], STILL, front())
    assert (coverage[:31].max(), coverage[33:].min()) == (0, 1)
    assert depth[50, 10] == pytest.approx(front().focal[1] / 18.5)


def test_masks_share_out_the_alpha():
    scene = placed(*(cloud(seed, 150) for seed in range(5)))
    moment = Moment(PlanarCamera.of(oblique()), np.repeat(STILL, 5, axis=0))
    planes = passes.pass_planes(accumulate(scene, Shot((moment,), masks=tuple(frozenset([i]) for i in range(5)))))
    masks = [planes[deep_image.mask_pass(number)] for number in range(5)]
    assert levels_apart(sum(masks), planes[deep_image.ALPHA_PASS]).max() < 0.1
    assert min(mask.max() for mask in masks) > 0.9


def test_a_zoom_alone_is_motion():
    still, again, zoomed = (Moment(PlanarCamera.of(front().resized(size)), STILL) for size in ((8, 8), (8, 8), (9, 9)))
    assert still.same_as(again)
    assert not still.same_as(zoomed)


def test_describing_a_shot_and_its_images_needs_no_compiler():
    modules = "splatlod.worker.jobs.render, splatlod.offline.projections.panorama, splatlod.offline.projections.planar"
    program = f"import sys, {modules}; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def shots():
    still, turned = Moment(PlanarCamera.of(front((160, 122))), STILL), moved(0.5, 0.2, 0.1)[None]
    panned = Moment(replace(still.camera, view=moved(0.4, -0.3) @ still.camera.view), STILL, 1.0)
    flat = Moment(PlanarCamera.of(front((161, 120), ortho_height=3)), STILL)
    return {
        "near focus": Shot((still,), lens=Lens(0.15, 2, blades=5)),
        "far focus": Shot((still,), lens=Lens(0.15, 4)),
        "scan moves": Shot((still, replace(still, matrices=turned, time=1.0))),
        "camera moves": Shot((still, panned), lens=Lens(0.05, 2)),
        "orthographic": Shot((flat, replace(flat, matrices=turned, time=1.0))),
    }


@pytest.mark.parametrize("shot", shots().values(), ids=shots())
def test_a_wide_blur_is_near_the_mean_of_256_frames(shot):
    [placement] = scene = placed(joined(wall(24, z=1), cloud(0, 60)))
    frames = [
        splatlod.render([replace(placement, matrix=moment.matrices[0])], moment.camera, EXACT).rgba
        for moment, _ in shot.sample(256)
    ]
    truth = np.mean(frames, axis=0)
    deep = accumulate(scene, replace(shot, masks=(frozenset([0]),)))
    assert len(groups_of(scene, shot)) == 8 < samples_needed(scene, shot)
    assert levels_apart(deep.rgba, truth)[truth[..., 3] > 0.05].mean() < 1.5
    assert levels_apart(deep.layers[..., :4].sum(axis=0), deep.rgba).max() < 0.01
    assert levels_apart(deep.mattes[..., deep_image.FIRST_MASK], deep.rgba[..., 3]).max() < 2.5
    assert np.isfinite(deep.layers).all()


@pytest.mark.parametrize(("twigs", "frames"), [(0, 8), (400, 64)])
def test_every_sample_is_drawn_only_where_warps_would_guess_too_much(twigs, frames, monkeypatch):
    drawn, near = [], make(np.random.default_rng(0).uniform((-0.4, -0.4, -2), (0.4, 0.4, -1.9), (twigs + 1, 3)), 0.006)
    monkeypatch.setattr(
        "splatlod.offline.accumulate.render", lambda *a, **k: drawn.append(a) or splatlod.render(*a, **k)
    )
    shot = Shot((Moment(PlanarCamera.of(front((200, 200))), STILL),), lens=Lens(0.1, 6))
    accumulate(placed(joined(wall(48), near)), shot, EXACT)
    assert len(drawn) == frames


def test_a_scan_that_lies_far_out_has_the_same_blur():
    far = Placement(splatlod.build(replace(cloud(0), origin=(5e6, 0.0, 0.0))))
    shot = sliding(0.6)
    back = replace(shot, moments=tuple(replace(one, matrices=one.matrices @ moved(-5e6)) for one in shot.moments))
    assert levels_apart(accumulate([far], back).rgba, accumulate(placed(cloud(0)), shot).rgba).mean() < 0.1


def test_thousands_of_samples_are_grouped():
    shot = Shot((Moment(PlanarCamera.of(front((400, 400))), STILL),), lens=Lens(2, 1), samples=10_000)
    counts = [len(group.moments) for group in groups_of(placed(cloud(0)), shot)]
    assert (sum(counts), max(counts)) == (10_000, 5)


def test_warps_leave_no_steps_between_the_frames_of_a_streak():
    alpha = accumulate(placed(make((-0.5, 0, 0), 0.02)), sliding(1.2)).rgba[..., 3].sum(axis=0)
    assert alpha[24:44].min() > 0.7 * alpha[24:44].max() > 0


def test_scans_that_move_apart_have_every_sample_drawn():
    scene, camera = placed(wall(8), cloud(0, 60)), PlanarCamera.of(front())
    shot = Shot((Moment(camera, np.array([moved(), moved()])), Moment(camera, np.array([moved(), moved(1)]), 1.0)))
    assert len(groups_of(scene, shot)) == samples_needed(scene, shot) > 16


def test_a_sharp_shot_without_layers_has_the_same_picture():
    scene, shot = placed(cloud(0)), sliding(0)
    deep, flat = accumulate(scene, shot), accumulate(scene, shot, EXACT)
    assert (len(deep.layers), len(flat.layers)) == (3, 0)
    assert np.array_equal(deep.rgba, flat.rgba)
