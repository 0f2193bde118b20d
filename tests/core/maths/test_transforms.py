from dataclasses import replace

import numpy as np
import pytest
import splatlod
from hypothesis import given, settings
from hypothesis import strategies as st
from splatlod.maths.harmonics import basis, spread_directions
from splatlod.maths.transforms import transform

from tests.core.formats.samples import assert_same, covariances, random_splats

seeded = settings(derandomize=True, deadline=None, max_examples=25)
factors = st.floats(0.1, 10) | st.floats(-10, -0.1)


def affine(seed, stretches):
    random, matrix = np.random.default_rng(seed), np.eye(4)
    turn = np.linalg.qr(random.normal(size=(3, 3)))[0]
    matrix[:3] = np.column_stack([turn * np.linalg.det(turn) * stretches, random.normal(size=3)])
    return matrix


def test_the_harmonics_are_orthonormal_and_have_the_signs_of_the_formats():
    values = basis(spread_directions(20_000), 4)
    np.testing.assert_allclose(values.T @ values * 4 * np.pi / len(values), np.eye(25), atol=1e-3)
    known = {
        1: -0.209401,
        2: 0.418802,
        3: -0.139601,
        4: 0.133781,
        8: -0.055742,
        9: -0.015482,
        23: 0.20348,
        24: -0.031018,
    }
    np.testing.assert_allclose(basis(np.array([[2, 3, 6]]) / 7, 4)[0, list(known)], list(known.values()), atol=1e-6)


@seeded
@given(seed=st.integers(0, 999), stretches=st.tuples(factors, factors, factors | st.just(0)) | st.tuples(factors))
def test_centres_and_covariances_follow_any_affine_matrix(seed, stretches):
    splats, matrix = random_splats(seed=seed), affine(seed, stretches)
    splats.scales[0], splats.scales[1, 2] = 0, 0
    moved, linear = transform(splats, matrix), matrix[:3, :3]
    np.testing.assert_allclose(moved.positions, splats.positions @ linear.T + matrix[:3, 3], atol=1e-5)
    wanted = linear @ covariances(splats) @ linear.T
    np.testing.assert_allclose(covariances(moved), wanted, atol=1e-5 * wanted.max())
    np.testing.assert_allclose(np.linalg.norm(moved.rotations, axis=1), 1, atol=1e-6)


@seeded
@given(seed=st.integers(0, 999), factor=factors, degree=st.integers(0, 4))
def test_colour_turns_with_the_scan_and_turns_back(seed, factor, degree):
    splats, matrix = random_splats(degree=degree, seed=seed), affine(seed, factor)
    moved, directions = transform(splats, matrix), spread_directions(17)
    turned = directions @ matrix[:3, :3].T / abs(factor)
    np.testing.assert_allclose(basis(turned, degree) @ moved.sh, basis(directions, degree) @ splats.sh, atol=1e-5)
    assert_same(transform(moved, np.linalg.inv(matrix)), splats)


@pytest.mark.parametrize("seed", range(3))
def test_turning_scan_and_camera_together_changes_no_pixel(seed):
    def picture(splats, matrix):
        eye, target, up = (matrix @ np.array([[1, -8, 2, 1], [1, 0, 2, 1], [0, 0, 1, 0]]).T)[:3].T
        camera = splatlod.Camera.look_at(eye, target, up, fov_y=0.87, size=(96, 64))
        return splatlod.render(splatlod.build(splats), camera, splatlod.Options(exact=True)).rgba

    splats, matrix = random_splats(200, degree=3, seed=seed), affine(seed, 2)
    splats = replace(splats, scales=splats.scales * 4)
    before = picture(splats, np.eye(4))
    assert before[..., 3].mean() > 0.1
    assert np.abs(picture(transform(splats, matrix), matrix) - before).mean() < 0.2 / 255


@pytest.mark.parametrize("matrix", [np.eye(3), np.full((4, 4), np.nan)])
def test_a_bad_matrix_is_refused(matrix):
    with pytest.raises(ValueError, match="4x4 and finite"):
        transform(random_splats(), matrix)
