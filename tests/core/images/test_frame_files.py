import io

import numpy as np
import OpenEXR
import pytest
import splatlod
from PIL import Image
from splatlod import Options, Placement

from tests.core.scenes import front, moved, wall


@pytest.fixture(scope="module")
def frame():
    """A grey wall at a depth of 3, and to its right and behind it another."""
    scan, options = splatlod.build(wall(colours=0.6)), Options(depth=True, median_depth=True, normals=True, masks=True)
    return splatlod.render([scan, Placement(scan, moved(2, 1))], front((120, 60)), options)


PIXELS = 30, [0, 60, 95]  # on nothing, and on each wall


def channels(path):
    return {name: one.pixels for name, one in OpenEXR.File(str(path), separate_channels=True).channels().items()}


def test_eight_bits(frame):
    assert frame.to_uint8()[PIXELS].tolist() == [[0] * 3, [153] * 3, [153] * 3]
    assert frame.to_uint8("#ff8000")[PIXELS][:2].tolist() == [[255, 128, 0], [153] * 3]
    straight, edge = frame.to_uint8(None), abs(frame.rgba[..., 3] - 0.5) < 0.3
    assert abs(straight[edge][:, :3] - 153.0).max() <= 1
    assert abs(straight[..., 3] - 255 * frame.rgba[..., 3]).max() <= 0.501
    assert np.array_equal(frame.to_image((9, 8, 7)), frame.to_uint8((9, 8, 7)))


def test_a_notebook_is_given_the_picture(frame):
    assert np.array_equal(Image.open(io.BytesIO(frame._repr_png_())), frame.to_uint8())
    assert repr(frame) == "<Frame 120x60: rgba, depth, median_depth, normals, placements>"


def test_passes_are_saved_beside_the_picture_in_a_new_folder(frame, tmp_path):
    files = frame.save(tmp_path / "new/a.1.jpg")
    assert sorted(files) == sorted((tmp_path / "new").iterdir())
    assert np.array_equal(channels(tmp_path / "new/a.1.depth.exr")["Z"], frame.depth)
    assert np.array_equal(channels(tmp_path / "new/a.1.median_depth.exr")["Z"], frame.median_depth)
    assert np.array_equal(channels(tmp_path / "new/a.1.normals.exr")["B"], frame.normals[..., 2])
    assert np.asarray(Image.open(tmp_path / "new/a.1.mask.png"))[PIXELS].tolist() == [0, 1, 2]
    assert frame.mask(1)[PIXELS].tolist() == [False, False, True]


def test_depth_in_sixteen_bits(frame, tmp_path):
    for scale, steps in (1000, [0, 3000, 4000]), (20_000, [0, 60_000, 0]):
        frame.save(tmp_path / "a.png", depth_scale=scale)
        assert np.asarray(Image.open(tmp_path / "a.median_depth.png"))[PIXELS].tolist() == steps
    assert np.allclose(np.asarray(Image.open(tmp_path / "a.normals.png"))[30, 60], (127.5, 127.5, 0), atol=0.5)
    with pytest.warns(UserWarning, match="hold only"):
        frame.save(tmp_path / "a.png", depth_scale=1e6)


def test_one_file_holds_it_all(frame, tmp_path):
    frame.save(tmp_path / "a.npz"), frame.save(tmp_path / "a.exr")
    with np.load(tmp_path / "a.npz") as arrays:
        assert len(arrays) == 5
        assert all(np.array_equal(arrays[name], getattr(frame, name)) for name in arrays)
    saved = channels(tmp_path / "a.exr")
    assert saved["G"][PIXELS] == pytest.approx([0, 0.3185, 0.3185], abs=0.002)
    assert np.array_equal(saved["median_depth.Z"], frame.median_depth)
    assert np.array_equal(saved["placements.X"], frame.placements)


@pytest.mark.parametrize(("name", "scale"), [("a.ply", None), ("a.png", 0), ("a.npz", 1000)])
def test_what_cannot_be_saved_leaves_nothing(frame, tmp_path, name, scale):
    with pytest.raises(ValueError, match=r"extension|scale"):
        frame.save(tmp_path / "new" / name, depth_scale=scale)
    assert not any(tmp_path.iterdir())
