import json
import math

import numpy as np
import pytest
from splatlod import Camera, read_cameras

CAMERA = Camera.look_at((1, 2, 3), (0, 0.5, 0), (0, 0, 1), math.radians(50), (60, 40))
POSE, FOCAL = np.linalg.inv(CAMERA.view), CAMERA.focal[0]
OPENGL = (POSE * (1, -1, -1, 1)).tolist()
PLAIN = {"eye": [1, 2, 3], "target": [0, 0.5, 0], "fov": 50}
INRIA = {"id": 0, "width": 60, "height": 40, "fx": FOCAL, "fy": FOCAL}
INRIA |= {"position": POSE[:3, 3].tolist(), "rotation": POSE[:3, :3].tolist()}


def read(folder, listed, encoding="utf-8"):
    (folder / "cameras.json").write_text(json.dumps(listed), encoding)
    return read_cameras(folder / "cameras.json", size=(60, 40))


@pytest.mark.parametrize(
    ("listed", "name"),
    [
        ([PLAIN], "0001"),
        ([{**PLAIN, "fov": "50", "size": [60.0, 40.0], "up": None, "name": "../a:b"}], "a_b"),
        ([{**INRIA, "img_name": "IMG_1.JPG"}], "IMG_1"),
        (
            {"camera_angle_x": 2 * math.atan(30 / FOCAL), "frames": [{"transform_matrix": OPENGL, "rotation": 0.1}]},
            "0001",
        ),
        ({"fl_x": FOCAL, "w": 60, "frames": [{"transform_matrix": OPENGL[:3], "file_path": "./test/r_0"}]}, "test_r_0"),
        (
            {
                "fl_x": 1,
                "camera_model": "opencv ",
                "frames": [{"transform_matrix": OPENGL, "fl_x": FOCAL, "file_path": "images/a.png"}],
            },
            "a",
        ),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_each_kind_of_list_gives_the_same_camera(tmp_path, listed, name, encoding):
    camera = read(tmp_path, listed, encoding)[name]
    assert camera.view == pytest.approx(CAMERA.view)
    assert (*camera.size, *camera.focal, *camera.centre) == pytest.approx((60, 40, FOCAL, FOCAL, 30, 20))


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        ([], "list of cameras"),
        ([PLAIN, {"eye": [1, 2]}], 'camera 2: "eye" must be 3 numbers'),
        ([{"target": [1, 2, 3]}], '"eye" is missing'),
        ([{**PLAIN, "targt": [0, 0, 0]}], '"targt" is not one of'),
        ([{**PLAIN, "fov": "wide"}], '"fov" must be a number'),
        ([{**INRIA, "rotation": [[1, 1, 0]] * 3}], "right angles"),
        ({"camera_model": "FISHEYE624", "frames": [{"transform_matrix": OPENGL}]}, "FISHEYE624 cannot be drawn"),
        ({"camera_angle_x": 0, "frames": [{"transform_matrix": OPENGL}]}, "focal length"),
    ],
)
def test_a_faulty_list_names_its_fault(tmp_path, listed, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, listed)


@pytest.mark.parametrize("applied", [np.eye(4), np.eye(4)[[1, 0, 2, 3]] * (1, 1, -1, 1)])
def test_nerfstudios_poses_follow_its_record_of_how_it_moved_them(tmp_path, applied):
    moved = np.array([[1, 0, 0, 0.1], [0, 0, -1, 0.2], [0, 1, 0, -0.3], [0, 0, 0, 1]])
    pose = np.array(OPENGL)
    pose[:3, 3] /= 0.25
    record = {"transform": (moved @ applied)[:3].tolist(), "scale": 0.25}
    (tmp_path / "dataparser_transforms.json").write_text(json.dumps(record))
    frames = [{"transform_matrix": (np.linalg.inv(moved) @ pose).tolist()}]
    [camera] = read(tmp_path, {"fl_x": FOCAL, "applied_transform": applied[:3].tolist(), "frames": frames}).values()
    np.testing.assert_allclose(camera.view, CAMERA.view, atol=1e-9)


@pytest.mark.parametrize(("scale", "applied", "cause"), [(0, 1, "moves the cameras"), (1, 0, "applied_transform")])
def test_a_scale_of_zero_in_nerfstudios_files_is_named(tmp_path, scale, applied, cause):
    (tmp_path / "dataparser_transforms.json").write_text(json.dumps({"transform": np.eye(4).tolist(), "scale": scale}))
    with pytest.raises(ValueError, match=f"{cause} flattens space, as a scale of zero"):
        read(tmp_path, {"fl_x": FOCAL, "applied_scale": applied, "frames": [{"transform_matrix": OPENGL}]})


def test_nerfstudios_exported_cameras_need_a_field_of_view(tmp_path):
    with pytest.raises(ValueError, match=r"no lens.*--fov"):
        read(tmp_path, [{"file_path": "images/a.jpg", "transform": OPENGL[:3]}])
    camera = read_cameras(tmp_path / "cameras.json", size=(60, 40), fov=50)["a"]
    np.testing.assert_allclose(camera.view, CAMERA.view, atol=1e-9)
    assert camera.focal == pytest.approx(CAMERA.focal)


def test_a_principal_point_in_the_cameras_of_3dgs(tmp_path):
    assert read(tmp_path, [{**INRIA, "cx": 20, "cy": 25}])["0001"].centre == (20, 25)
