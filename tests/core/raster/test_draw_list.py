import numpy as np
import pytest
import splatlod
from splatlod import Options, Placement
from splatlod.raster.cpu.tile_pixels import make_images
from splatlod.raster.cpu.tiles import draw
from splatlod.raster.frame import select_cut
from splatlod.raster.gpu import draw_list
from splatlod.raster.gpu.draw_list import sorted_slabs

from tests.core.scenes import cloud, front, levels_apart, make, oblique


@pytest.fixture(scope="module")
def scan():
    return splatlod.build(cloud(2, 20_000, size=0.003))


def test_every_splat_in_view_is_listed_once_near_to_far(scan):
    moved = np.eye(4)
    moved[:3, 3] = 0.3, 0, 0.2
    camera = oblique((700, 500), fov_y=0.4)
    cut = select_cut([Placement(scan), Placement(scan, moved)], camera, Options(exact=True))
    listed = np.concatenate(sorted_slabs(cut.views, camera.size))
    tables = scan.forests[0].tables
    seen = np.array([tables.splats["centre"] @ m[:3, :3].T + m[:3, 3] for m in (camera.view, camera.view @ moved)])
    assert np.diff(seen[listed[:, 1], listed[:, 0], 2]).min() > -1e-5
    times = np.zeros(seen.shape[:2], int)
    np.add.at(times, (listed[:, 1], listed[:, 0]), 1)
    inside = (np.abs(seen[..., :2] / seen[..., 2:] * camera.focal) < camera.centre).all(axis=2)
    inside[:, : len(tables.nodes)] = False
    assert times.max() == times[inside].min() == 1
    assert len(listed) < 0.9 * 2 * scan.count


@pytest.mark.parametrize("budget", [500, 5000])
def test_the_list_is_what_the_budget_chose(scan, budget):
    camera = front((900, 900), distance=6)
    cut = select_cut([Placement(scan)], camera, Options(budget=budget))
    assert len(np.concatenate(sorted_slabs(cut.views, camera.size))) == cut.chosen


@pytest.mark.parametrize("lens", [{}, {"near": -9, "ortho_height": 3}], ids=["perspective", "depths of either sign"])
def test_slabs_lose_and_repeat_nothing_on_any_number_of_threads(scan, monkeypatch, lens):
    monkeypatch.setattr(draw_list, "_LEAST_SLAB", 1)
    camera = front((900, 900), distance=0.1 if lens else 6, **lens)
    cut = select_cut([Placement(scan)], camera, Options(exact=True))
    slabs, shared = (sorted_slabs(cut.views, camera.size, threads) for threads in (1, 5))
    assert len(slabs) > 16
    assert np.array_equal(np.concatenate(slabs), np.concatenate(shared))
    monkeypatch.setattr(draw_list, "_SLABS", 1)
    (whole,) = sorted_slabs(cut.views, camera.size)
    assert sorted(whole[:, 0]) == sorted(np.concatenate(slabs)[:, 0])
    assert len(whole) == scan.count


def test_thinning_leaves_rough_ground_at_a_low_angle_as_it_is():
    random = np.random.default_rng(0)
    ground = make(random.uniform((-3, -0.04, 2), (3, 0.04, 20), (300_000, 3)), 0.02, random.random((300_000, 3)))
    camera = splatlod.Camera.look_at((0, -0.6, 0), (0, -0.5, 1), (0, -1, 0), size=(800, 500))
    placements, pictures = [Placement(splatlod.build(ground))], []
    for margin in 0, 1:
        cut, images = (
            select_cut(placements, camera, Options(), margin),
            make_images(camera.size, Options(), *[None] * 3),
        )
        draw(cut.views, images, 1 / 128, None)
        pictures.append(images.rgba)
    assert (levels_apart(*pictures).max(axis=2) > 8).mean() < 0.001
