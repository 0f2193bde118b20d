import numpy as np
import pytest
from splatlod.edit.ground import levelling, scaling
from splatlod.edit.sky import below_sky
from splatlod.maths.quaternions import rotation_matrices
from splatlod.maths.transforms import transform

from tests.core.edit.raw import salted
from tests.core.scenes import joined, make, wall

ON_EDGE = np.array([[1, 0, 0, 0], [0, 0, 1, 1], [0, 1, 0, 1], [0, 0, 0, 1.0]])
CORNER = joined(wall(), transform(wall(), ON_EDGE))  # a floor, and a wall as large


@pytest.mark.parametrize("wxyz", [(1, 0, 0, 0), (0.96, 0.2, -0.1, 0.17), (0.6, 0.2, 0.1, 0.77)])
def test_the_floor_and_not_the_wall_is_the_ground(wxyz):
    placed = np.eye(4)
    placed[:3] = np.c_[7 * rotation_matrices(np.array([wxyz]) / np.linalg.norm(wxyz))[0], (3, -2, 9)]
    raw = salted(CORNER, 300)
    level = transform(CORNER, levelling(raw, placed) @ placed).positions[:, 2] / 7
    np.testing.assert_allclose(level, CORNER.positions[:, 2], atol=2e-3)


def test_a_site_on_its_side_stands_on_its_floor_and_not_on_a_board_that_faces_up():
    random = np.random.default_rng(0)
    floor, things = random.uniform(-1, 1, (1500, 3)) * (1, 1, 0), random.uniform((-1, -1, 0.1), 1, (8200, 3))
    board = random.uniform((-0.2, -1.1, 0.2), (0.2, -1.1, 0.6), (300, 3))
    placed = ON_EDGE @ np.diag([1, 1, -1, 1])
    level = levelling(make(np.vstack([floor, things, board]), 0.01), placed) @ placed
    np.testing.assert_allclose(level[2], (0, 0, 1, 0), atol=0.01)


def test_a_scan_without_ground_is_refused():
    with pytest.raises(ValueError, match="no flat ground"):
        levelling(make(np.random.default_rng(0).normal(size=(5000, 3)), 0.01), np.eye(4))


def test_a_slim_thing_is_not_laid_on_its_side():
    shell = np.random.default_rng(0).normal(size=(20_000, 3))
    upright = make(shell / np.linalg.norm(shell, axis=1, keepdims=True) * (0.4, 0.1, 1), 0.01)
    with pytest.raises(ValueError, match="no flat ground"):
        levelling(upright, np.eye(4))


def test_true_scale():
    np.testing.assert_allclose(scaling((1, 0, 0), (1, 3, 4), 10, about=(1, 1, 0)) @ (2, 1, 1, 1), (3, 1, 2, 1))
    with pytest.raises(ValueError, match="apart"):
        scaling((1, 0, 0), (1, 0, 0), 1)


@pytest.mark.parametrize("depth", [1, 0.5])
def test_a_statue_is_not_laid_on_the_side_of_its_plinth(depth):
    random = np.random.default_rng(0)
    sides = random.uniform(-1, 1, (6000, 3))
    sides[:3000, 0], sides[3000:, 1] = np.sign(sides[:3000, 0]), np.sign(sides[3000:, 1])
    figure = random.normal(size=(1500, 3)) * (0.2, 0.2, 0.5) + (0, 0, 2)
    with pytest.raises(ValueError, match="no flat ground"):
        levelling(make(np.vstack([sides * (1, depth, 1), figure]), 0.02), np.eye(4))


def test_a_sky_does_not_hide_the_ground():
    sky = np.random.default_rng(0).normal(size=(9000, 3))
    scan = joined(CORNER, make(200 * sky / np.linalg.norm(sky, axis=1, keepdims=True), 5))
    np.testing.assert_allclose(levelling(scan, np.eye(4)), np.eye(4), atol=2e-3)


@pytest.mark.parametrize("dome", [0, 3000])
def test_the_ground_round_a_dense_thing_is_not_taken_for_sky(dome):
    random = np.random.default_rng(0)
    ground, thing = random.uniform(-8, 8, (4000, 3)) * (1, 1, 0), random.normal(size=(8000, 3)) * 0.1 + (0, 0, 1.5)
    sky = random.normal(size=(dome, 3))
    sky[:, 2] = abs(sky[:, 2])
    points = np.vstack([ground, thing, 200 * sky / np.linalg.norm(sky, axis=1, keepdims=True)])
    assert below_sky(points.astype(np.float32)).tolist() == [True] * 12_000 + [False] * dome
