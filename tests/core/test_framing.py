import numpy as np
import pytest
import splatlod
from splatlod.framing import frame_scan, main_part

from tests.core.scenes import cloud, joined, make

THING = cloud(0, count=2000)


def sky(count, radius, dome=False):
    directions = np.random.default_rng(0).normal(size=(count, 3))
    directions[:, 1] = -abs(directions[:, 1]) if dome else directions[:, 1]
    return make(radius * directions / np.linalg.norm(directions, axis=1, keepdims=True), radius / 20)


@pytest.mark.parametrize(
    ("count", "radius", "dome"),
    [(100, 240, False), (400, 240, False), (6000, 12, False), (700, 30, True), (1500, 240, True)],
)
def test_a_scan_is_framed_inside_its_sky(count, radius, dome):
    found, wanted = (
        frame_scan(splatlod.build(splats), (64, 48)) for splats in (joined(THING, sky(count, radius, dome)), THING)
    )
    np.testing.assert_allclose(found.view, wanted.view, atol=0.2)


def test_the_walls_of_a_room_are_no_sky():
    assert abs(main_part(splatlod.build(joined(THING, sky(3000, 3))))).max() > 2.9
