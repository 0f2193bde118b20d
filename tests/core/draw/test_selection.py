"""Which splats stand for a scan: by size, and under a budget."""

import numpy as np
import pytest
import splatlod
from splatlod import Options, Placement

from tests.core.scenes import EXACT, cloud, draw, front, levels_apart, oblique, wall


@pytest.fixture(scope="module")
def dust():
    return splatlod.build(cloud(0, 40_000, size=0.002))


def test_zero_pixels_draws_every_splat(dust):
    frames = (splatlod.render(dust, front(distance=6), Options(rule="threejs", pixels=pixels)) for pixels in (0, 2.5))
    every, merged = frames
    assert every.drawn >= dust.count
    assert merged.drawn < dust.count / 5
    assert np.allclose(merged.rgba.mean(axis=(0, 1)), every.rgba.mean(axis=(0, 1)), rtol=0.1)


def test_a_far_scan_is_one_splat(dust):
    assert splatlod.render(dust, front((64, 64), 300, shift=(0.25, 0.25))).drawn == 1


@pytest.mark.parametrize("rule", ["classic", "antialiased", "threejs"])
@pytest.mark.parametrize("side", [40, 64, 96, 150])
def test_a_flat_wall_has_no_seams(rule, side):
    camera = front((side, side), ortho_height=1.8)
    merged, every = (draw(wall(200), camera, Options(rule=rule, pixels=pixels)) for pixels in (2.5, 0))
    assert merged.drawn < every.drawn / 3
    assert merged.rgba[..., 3].min() > every.rgba[..., 3].min() - 0.1
    assert merged.rgba[..., 3].mean() > every.rgba[..., 3].mean() - 0.03


@pytest.mark.parametrize("pixels", [2.5, 8, 30])
def test_tiles_leave_no_seams(dust, pixels):
    """A frame that is wider on both sides has its tiles' edges elsewhere."""
    narrow, wide = (splatlod.render(dust, oblique((width, 200)), Options(pixels=pixels)).rgba for width in (330, 550))
    assert levels_apart(narrow, wide[:, 110:-110]).max() < 2.5


@pytest.mark.parametrize("camera", [front((300, 300)), front((300, 300), 0.2), front((300, 300), ortho_height=3)])
@pytest.mark.parametrize("budget", [1, 30, 1000, 5000])
def test_a_budget_is_used_and_never_exceeded(dust, camera, budget):
    frame = splatlod.render(dust, camera, Options(budget=budget))
    assert 0.8 * budget - 30 <= frame.chosen <= budget


@pytest.mark.parametrize("budget", [30, 1000, 5000])
def test_the_splats_drawn_are_those_that_the_budget_chose(dust, budget):
    in_one_tile = front((256, 256), 12, shift=(0.25, 0.25))
    frame = splatlod.render(dust, in_one_tile, Options(rule="threejs", budget=budget))
    assert frame.chosen - 1 <= frame.drawn <= frame.chosen


def test_a_larger_budget_gives_a_better_picture(dust):
    frames = [splatlod.render(dust, oblique(), Options(budget=n, pixels=0)).rgba for n in (300, 3000, 30_000, 10**6)]
    errors = [levels_apart(frame, splatlod.render(dust, oblique(), EXACT).rgba).mean() for frame in frames]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 0.1


def moved(x, z):
    matrix = np.eye(4)
    matrix[[0, 2], 3] = x, z
    return matrix


def test_placements_share_a_budget_and_those_out_of_view_take_none(dust):
    options = Options(budget=2000)
    alone = splatlod.render(dust, front(), options)
    unseen = [Placement(dust, moved(0, -9)), Placement(dust), Placement(dust, moved(50, 0))]
    assert np.array_equal(splatlod.render(unseen, front(), options).rgba, alone.rgba)
    assert splatlod.render([Placement(dust, moved(0, z)) for z in range(9)], front(), options).chosen <= 2000


def test_more_placements_than_the_budget_is_reported(dust):
    assert splatlod.render([Placement(dust)] * 5, front(), Options(budget=2)).chosen == 5
