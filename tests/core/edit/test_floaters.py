import numpy as np
import pytest
import splatlod
from splatlod.edit.centres import Centres
from splatlod.edit.floaters import find_floaters
from splatlod.edit.membership import held
from splatlod.maths.transforms import transform

from tests.core.edit.raw import apart, cameras_round, pictures, salted
from tests.core.scenes import joined, make, wall


@pytest.mark.parametrize("name", ["plant.splat", "playbot/0_0/meta.json"])
def test_floaters_go_and_the_scan_stays(shared, name):
    splats = splatlod.read(shared / "scans" / name)
    raw, cameras = salted(splats, len(splats) // 100), cameras_round(splats, (480, 300))
    mask, region = find_floaters(raw)
    change = apart(pictures(splats[~mask[: len(splats)]], cameras), pictures(splats, cameras))
    print(f"{name}: {mask[len(splats) :].mean():.1%} of the floaters, {change:.2f} levels")
    assert mask[len(splats) :].mean() >= 0.95
    assert change < 1
    np.testing.assert_array_equal(held(region, Centres.of(raw)), mask)


def test_a_sparse_sky_and_a_speck_on_it_stay_but_a_blob_goes():
    sky = transform(wall(12, z=1), np.diag([40, 40, 40, 1]))
    raw = joined(wall(), sky, make(sky.positions[70] + (1, 1, 0), 0.01), make([(0, 0, 0.5), (1e9, 0, 0)], 0.4))
    assert np.flatnonzero(find_floaters(raw).mask).tolist() == [len(raw) - 2, len(raw) - 1]


@pytest.mark.parametrize("splats", [wall(overlap=0.001), wall(2), make([(1, 2, 3)] * 500, 0), wall()[:0]])
def test_mere_points_and_tiny_scans_are_not_floaters(splats):
    assert not find_floaters(splats).mask.any()
