from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod import Look, Options, Placement
from splatlod.edit import looks
from splatlod.edit.lattice import points_round
from splatlod.look import Bend, Cleaning, Crop
from splatlod.maths.quaternions import rotation_matrices
from splatlod.maths.transforms import transform

from tests.core.scenes import EXACT, cloud, levels_apart, make, oblique

POINTS = points_round(cloud(0, 3000).positions)


def twisted(points):
    turned = (points[:, 0] + 1j * points[:, 2]) * np.exp(1.2j * points[:, 1])
    return np.c_[turned.real, points[:, 1], turned.imag]


def covariances(splats):
    axes = rotation_matrices(splats.rotations) * splats.scales[:, None]
    return axes @ axes.swapaxes(1, 2)


def drawn(scan, look, options=EXACT):
    return splatlod.render([Placement(scan, look=look)], oblique(), options).rgba


@pytest.mark.parametrize("seed", range(4))
def test_points_that_move_by_a_matrix_do_what_it_does_even_far_beyond_them(seed):
    matrix = np.eye(4)
    matrix[:3] = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 4)))[0] * (1, 1.3, 0.8) @ np.eye(3, 4) + 0.1
    splats = cloud(seed, degree=4)
    splats = replace(splats, positions=splats.positions * np.float32(3**seed))
    bent, wanted = (
        looks.apply(splats, Look(bend=Bend.of(POINTS, POINTS @ matrix[:3, :3].T + matrix[:3, 3]))),
        transform(splats, matrix),
    )
    np.testing.assert_allclose(bent.positions, wanted.positions, atol=1e-4)
    np.testing.assert_allclose(covariances(bent), covariances(wanted), atol=1e-4)
    np.testing.assert_allclose(bent.sh, wanted.sh, atol=1e-3)


def test_a_splats_shape_and_harmonics_turn_with_a_twist():
    splats = replace(cloud(1, 200, degree=2), positions=np.float32([(0, y, 0) for y in np.linspace(-0.9, 0.9, 200)]))
    bent = looks.apply(splats, Look(bend=Bend.of(POINTS, twisted(POINTS))))
    for row in range(0, 200, 20):
        angle, matrix = 1.2 * splats.positions[row, 1], np.eye(4)
        matrix[[0, 0, 2, 2], [0, 2, 0, 2]] = np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)
        wanted = transform(splats[row : row + 1], matrix)
        assert np.linalg.norm(covariances(bent)[row] - covariances(wanted)) < 0.15 * np.linalg.norm(covariances(wanted))
        assert np.linalg.norm(bent.sh[row] - wanted.sh) < 0.2 * np.linalg.norm(wanted.sh[0, 1:])


@pytest.mark.parametrize("degree", range(4))
def test_a_bent_scan_is_drawn_as_its_baked_splats_are(degree):
    splats, fades = cloud(2, 20_000, degree, size=0.01), (POINTS[:, 0] + 0.7).clip(0, 1)
    bend = Bend.of(POINTS, twisted(POINTS), 1 + fades, np.c_[fades, 1 + 0 * fades, 2 - fades], fades)
    look = Look(crops=[Crop.around("sphere", (0, 0, 0), 1.2)], cleaning=Cleaning(0.2), bend=bend)
    scan, baked = splatlod.build(splats), splatlod.build(looks.apply(splats, look))
    wanted = drawn(baked, Look())
    assert levels_apart(drawn(scan, Look()), wanted).mean() > 10
    assert levels_apart(drawn(scan, look), wanted).mean() < 0.2
    merged = [levels_apart(drawn(*placed, Options()), wanted).mean() for placed in ((scan, look), (baked, Look()))]
    assert merged[0] < merged[1] + 0.5


def test_rays_and_bounds_meet_the_bent_scan():
    lifted = Bend.of(POINTS, POINTS + np.array([0, 5, 0]))
    scene = [Placement(splatlod.build(make((0, 0, 0), 0.1)), look=Look(bend=lifted))]
    assert splatlod.raycast(scene, (0, 5, -3), (0, 0, 1)).peaks == pytest.approx([3], abs=1e-3)
    assert splatlod.bounds(scene).centre == pytest.approx((0, 5, 0), abs=1e-3)


@pytest.mark.parametrize(
    "rest", [[(0, 0, 0)], [(0, 0, 0), (1, 0, 0)], [(1, 1, 1)] * 20], ids=["one", "two", "all alike"]
)
def test_few_points_still_carry_the_scan(rest):
    splats = cloud(1)
    bent = looks.apply(splats, Look(bend=Bend.of(rest, np.add(rest, 2))))
    np.testing.assert_allclose(bent.positions, splats.positions + 2, atol=1e-4)


def test_a_scan_that_is_squashed_to_a_point_is_still_drawn():
    look = Look(bend=Bend.of(POINTS, 0 * POINTS))
    assert np.isfinite(drawn(splatlod.build(cloud(1, degree=2)), look)).all()
    assert all(np.isfinite(array).all() for array in looks.apply(cloud(1, degree=2), look).arrays)


@pytest.mark.parametrize("moved", [POINTS[1:], POINTS * np.nan])
def test_impossible_points_are_refused(moved):
    with pytest.raises(ValueError, match="bend"):
        Bend.of(POINTS, moved)
