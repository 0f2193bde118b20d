from dataclasses import replace

import numpy as np
import pytest
from splatlod import read_cameras, write_cameras

from tests.core.lenses import LENSES, camera_of, projected, spread_points
from tests.core.scenes import front

HELD = {
    "cameras.json": {"pinhole"},
    "transforms.json": LENSES.keys() - {"rational", "thin prism"},
    "model": LENSES.keys() - {"thin prism"},
}


@pytest.mark.parametrize("file", HELD)
@pytest.mark.parametrize("lens", LENSES)
def test_a_lens_comes_back_whole_or_is_refused(tmp_path, lens, file):
    cameras = {"a b.jpg": camera_of(lens), "c": camera_of(lens, (640, 480))}
    if lens not in HELD[file]:
        with pytest.raises(ValueError, match=r"camera of a b\.jpg cannot be written"):
            write_cameras(cameras, tmp_path / file)
        assert not list(tmp_path.iterdir())
        return
    write_cameras(cameras, tmp_path / file)
    (tmp_path / "dataparser_transforms.json").write_text(f'{{"transform": {np.eye(4).tolist()}, "scale": 2}}')
    found, points = read_cameras(tmp_path / file, scan=tmp_path / "scan.ply"), spread_points(camera_of(lens))
    assert found["a b"].to_pixels(points) == pytest.approx(projected(lens, points), abs=1e-6)
    assert found["c"].to_pixels(points) == pytest.approx(projected(lens, points, (640, 480)), abs=1e-6)


@pytest.mark.parametrize(
    ("cameras", "cause"),
    [
        ([], "no cameras"),
        ([front(ortho_height=2)], "orthographic"),
        ([replace(front(), view=front().view @ np.diag([-1, 1, 1, 1]))], "mirrored"),
        ([camera_of("pinhole"), camera_of("wide fisheye")], "fisheyes and other lenses"),
    ],
)
def test_what_a_format_cannot_hold_is_named(tmp_path, cameras, cause):
    with pytest.raises(ValueError, match=cause):
        write_cameras(cameras, tmp_path / "transforms.json")


def test_a_model_is_replaced_only_if_it_is_ours(tmp_path):
    write_cameras([front()], tmp_path)
    write_cameras([front(), front()], tmp_path)
    (tmp_path / "points3D.txt").write_text("1 0 0 0 0 0 0 0")
    with pytest.raises(ValueError, match="points would be lost"):
        write_cameras([front()], tmp_path)
    assert list(read_cameras(tmp_path)) == ["0001", "0002"]
