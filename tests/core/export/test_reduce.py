from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod.export.reduce import reduce

from tests.core.edit.raw import apart, cameras_round, pictures
from tests.core.formats.samples import covariances
from tests.core.scenes import cloud, draw, front, joined, make, wall


@pytest.mark.parametrize("size", [(320, 200), (960, 600)])
def test_playbot_is_closer_than_its_own_levels(shared, size):
    full = splatlod.read(shared / "scans/playbot/0_0/meta.json")
    cameras = cameras_round(full, size)
    truth = pictures(full, cameras)
    for level in (2, 3):
        theirs = splatlod.read(shared / f"scans/playbot/{level}_0/meta.json")
        errors = [apart(pictures(splats, cameras), truth) for splats in (reduce(full, len(theirs)), theirs)]
        print(size, len(theirs), errors)
        assert errors[0] < errors[1]


def test_two_splats_become_one_with_their_moments():
    turn = np.array([0.5, -0.1, 0.7, 0.5])
    two = make([(0, 0, 0), (0.3, -0.2, 0.1)], (0.3, 0.1, 0.02), [(1, 0, 0), (0, 0, 1)], [0.1, 0.3], turn)
    one, offset = reduce(two, 1), two.positions[1]
    np.testing.assert_allclose(one.positions[0], 0.75 * offset, atol=1e-6)
    np.testing.assert_allclose(one.sh[0], 0.25 * two.sh[0] + 0.75 * two.sh[1], atol=1e-6)
    np.testing.assert_allclose(covariances(one)[0], covariances(two)[0] + 3 / 16 * np.outer(offset, offset), atol=1e-6)


def test_a_wall_keeps_its_cover_and_does_not_mix_its_colours():
    splats = wall(128)
    splats = replace(splats, sh=np.where(splats.positions[:, None, :1] > 0.13, splats.sh, -splats.sh))
    reduced = reduce(splats, 1000)
    assert draw(reduced, front()).rgba[14:-14, 14:-14, 3].min() > 0.9
    assert np.isclose(abs(reduced.sh), abs(splats.sh[0]), rtol=1e-4).mean() > 0.99


AWKWARD = joined(
    cloud(2, 500), make([(1, 2, 3)] * 200, 0), make([(1e30, 0, 0), (0, 0, 0)], 1e20), make([0] * 3, 1, 0, 0)
)


@pytest.mark.parametrize("count", [1, 2, 100, 499])
@pytest.mark.parametrize("splats", [cloud(1, 500, degree=4), AWKWARD, make([(0, 0, 0)] * 600, 0)])
def test_the_count_is_exact_and_the_source_is_untouched(splats, count):
    before = splats[np.arange(len(splats))]
    reduced = reduce(replace(splats, up="+Z", antialiased=True), count)
    assert (len(reduced), reduced.degree, reduced.up, reduced.antialiased) == (count, splats.degree, "+Z", True)
    for name in ("positions", "scales", "rotations", "opacities", "sh"):
        assert np.isfinite(getattr(reduced, name)).all()
        np.testing.assert_array_equal(getattr(splats, name), getattr(before, name))
