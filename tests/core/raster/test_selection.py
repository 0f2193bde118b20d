"""Which splats stand for a scan, by size."""

import numpy as np
import pytest
import splatlod
from splatlod import Options
from splatlod.raster.cpu import tiles

from tests.core.scenes import cloud, draw, front, joined, levels_apart, oblique, wall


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


@pytest.mark.parametrize("rule", ["classic", "antialiased", "threejs"])
def test_a_thin_plate_of_many_layers_stays_opaque(rule):
    plate, camera = joined(*(wall(150, z=z) for z in np.linspace(0, 0.03, 6))), front((40, 40), ortho_height=1.8)
    assert draw(plate, camera, Options(rule=rule)).rgba[..., 3].min() > 0.97


def test_many_cores_get_many_tiles_and_the_same_picture(dust, monkeypatch):
    few = splatlod.render(dust, oblique((640, 360)))
    monkeypatch.setattr("splatlod.raster.frame.CORES", 16)
    many = splatlod.render(dust, oblique((640, 360)))
    assert len(tiles._areas((640, 360), 16)) >= 80
    assert levels_apart(few.rgba, many.rgba).max() < 2.5
