"""COLMAP's models, packed here by its published layout, beside OpenCV's projections."""

import struct

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from splatlod import read_cameras
from splatlod.formats.cameras import find_photograph, read_photographs

TURN, MOVE = np.array([0.3, -0.5, 0.2]), np.array([0.2, -0.1, 3.0])
ANGLE = np.linalg.norm(TURN)
POSE = [np.cos(ANGLE / 2), *(np.sin(ANGLE / 2) * TURN / ANGLE), *MOVE]
POINTS = np.random.default_rng(0).uniform(-1, 1, (200, 3))
ONE, TWO = (300, 164, 117), (300, 310, 164, 117)  # with one focal length, and with two
# Each model's number and parameters, and OpenCV's coefficients for the same lens.
MODELS = {
    "SIMPLE_PINHOLE": (0, ONE, (), (0, 0, 0, 0)),
    "PINHOLE": (1, TWO, (), (0, 0, 0, 0)),
    "SIMPLE_RADIAL": (2, ONE, (-0.1,), (-0.1, 0, 0, 0)),
    "RADIAL": (3, ONE, (-0.1, 0.03), (-0.1, 0.03, 0, 0)),
    "OPENCV": (4, TWO, k := (-0.1, 0.03, 0.01, -0.02), k),
    "OPENCV_FISHEYE": (5, TWO, k := (0.05, -0.02, 0.004, 0.001), k),
    "FULL_OPENCV": (6, TWO, k := (0.9, 0.1, 0.001, 0.002, 0.003, 1.2, 0.3, 0.01), k),
    "SIMPLE_RADIAL_FISHEYE": (8, ONE, (0.05,), (0.05, 0, 0, 0)),
    "RADIAL_FISHEYE": (9, ONE, (0.05, -0.02), (0.05, -0.02, 0, 0)),
}


def write_text(folder, model, parameters, names=("a.jpg",)):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cameras.txt").write_text(f"# Camera list\n7 {model} 320 240 {' '.join(map(str, parameters))}\n")
    lines = (f"{n} {' '.join(map(str, POSE))} 7 {name}\n1.5 2.5 -1 3.5 4.5 12\n" for n, name in enumerate(names, 1))
    (folder / "images.txt").write_text("# Image list\n" + "".join(lines), "utf-8")


def write_binary(folder, number, parameters):
    (folder / "cameras.bin").write_bytes(struct.pack(f"<QiiQQ{len(parameters)}d", 1, 7, number, 320, 240, *parameters))
    image = struct.pack("<Qi7di", 1, 1, *POSE, 7) + b"a.jpg\0" + struct.pack("<Qddq", 1, 1.5, 2.5, -1)
    (folder / "images.bin").write_bytes(image)


@pytest.mark.parametrize("is_binary", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_each_model_projects_as_opencv_does(tmp_path, model, is_binary):
    number, intrinsics, terms, coefficients = MODELS[model]
    (write_binary if is_binary else write_text)(tmp_path, number if is_binary else model, intrinsics + terms)
    matrix = np.array([[300, 0, 164], [0, intrinsics[-3], 117], [0, 0, 1]], float)
    project = cv2.fisheye.projectPoints if "FISHEYE" in model else cv2.projectPoints
    expected = project(POINTS[:, None], TURN, MOVE, matrix, np.array(coefficients, float))[0][:, 0]
    camera = read_cameras(tmp_path)["a"]
    assert camera.size == (320, 240)
    assert camera.to_pixels(POINTS) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("chosen", ["", "sparse/0", "sparse/0/cameras.txt", "sparse/0/images.txt"])
def test_a_dataset_gives_its_photographs_in_order(tmp_path, chosen):
    write_text(tmp_path / "sparse/0", "PINHOLE", TWO, ["f10.jpg", "left/f 2é.jpg", "f9.jpg"])
    (photograph := tmp_path / "images_4/left/f 2é.jpg").parent.mkdir(parents=True)
    photograph.touch()
    found = read_photographs(tmp_path / chosen)
    assert list(found) == ["f9", "f10", "left_f 2é"]
    assert [find_photograph(image, tmp_path / chosen) for _, image in found.values()] == [None, None, photograph]


@pytest.mark.parametrize(
    ("model", "parameters", "cause"),
    [("FOV", (*TWO, 0.9), "FOV cannot be drawn"), ("PINHOLE", ONE, "4 parameters"), ("PINHOLE", "abcd", "line 2")],
)
def test_a_faulty_lens_is_named(tmp_path, model, parameters, cause):
    write_text(tmp_path, model, parameters)
    with pytest.raises(ValueError, match=f"cameras.txt: .*{cause}"):
        read_cameras(tmp_path)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["cameras.bin", "images.bin"]), st.integers(0, 110), st.binary(max_size=4), st.booleans())
def test_a_damaged_model_gives_a_camera_or_a_message(tmp_path_factory, name, at, damage, is_cut):
    (folder := tmp_path_factory.getbasetemp() / "damaged model").mkdir(exist_ok=True)
    write_binary(folder, 4, TWO + MODELS["OPENCV"][2])
    whole = (folder / name).read_bytes()
    (folder / name).write_bytes(whole[:at] + damage + (b"" if is_cut else whole[at + len(damage) :]))
    try:
        [camera] = read_cameras(folder).values()
    except ValueError as error:
        assert str(folder) in str(error)
    else:
        assert np.isfinite(camera.view).all()
