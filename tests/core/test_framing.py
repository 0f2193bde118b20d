import numpy as np
import pytest
import splatlod
from splatlod.framing import frame_scan, main_part
from splatlod.rooms import sight_within

from tests.core.scenes import cloud, joined, make, shell
from tests.core.shapes import ground, hall, heap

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


@pytest.mark.parametrize("unit", [1, 0.01])
def test_a_room_is_seen_from_inside_and_along_its_length(unit):
    eye, target = np.divide(sight_within(unit * (hall((9, 2, 1.4)).positions + np.array([30, 40, 5])), unit), unit)
    assert (abs(eye - (30, 40, 6.4)) < (8, 1.5, 0.5)).all()
    assert abs(target - eye)[0] > 1.5
    assert target[2] == eye[2]


@pytest.mark.parametrize("splats", [joined(ground(), heap(2)), shell(8, 0.5), hall((0.9, 0.6, 0.14)), make((1, 2, 3))])
def test_open_ground_and_hollow_things_are_not_rooms(splats):
    assert sight_within(splats.positions) is None


def test_a_yard_is_seen_from_among_its_towers():
    towers = make(np.random.default_rng(0).uniform((-9, 8, 0), (9, 9, 50), (2000, 3)))
    walls = hall()[hall().positions[:, 2] < 2.7]
    assert sight_within(walls.positions) is None
    assert (abs(sight_within(joined(walls, towers).positions).eye) < (9, 6, 2.8)).all()
