from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import splatlod
from splatlod.cli import main
from splatlod.formats.gltf.container import split_glb

from tests.core import meshes
from tests.core.scenes import joined, make
from tests.core.shapes import ball, stored

QUICKLY = ["--resolution", "32"]


@pytest.fixture(autouse=True)
def _beside_a_scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    splatlod.write(stored(two_balls(), "-Y"), "balls.ply")


def two_balls():
    """A grey one at zero, and an orange one over it."""
    return joined(ball(3000), make(ball(3000).positions / 2 + (0, 0, 2), 0.02, (0.9, 0.5, 0.1)))


def read_glb(path):
    """The node, and each array of its mesh by name."""
    document, data = split_glb(memoryview(Path(path).read_bytes()))
    [primitive] = document["meshes"][0]["primitives"]
    arrays = {}
    for name, number in {**primitive["attributes"], "triangles": primitive["indices"]}.items():
        view = document["bufferViews"][document["accessors"][number]["bufferView"]]
        kind = "<u4" if name == "triangles" else "<f4"
        arrays[name] = np.frombuffer(data, kind, view["byteLength"] // 4, view["byteOffset"]).reshape(-1, 3)
    return document["nodes"][0], arrays


def test_the_file_is_upright_closed_and_in_linear_colours(capsys):
    assert main(["mesh", "balls.ply", "out/balls.glb", "--faces", "800", "--closed", *QUICKLY]) == 0
    assert "800 faces" in capsys.readouterr().out
    _, arrays = read_glb("out/balls.glb")
    assert meshes.is_closed_manifold(arrays["triangles"])
    top = arrays["POSITION"][:, 1].argmax()
    np.testing.assert_allclose(arrays["POSITION"][top], (0, 2.55, 0), atol=0.15)
    np.testing.assert_allclose(arrays["COLOR_0"][top], (0.787, 0.214, 0.01), atol=0.02)
    assert arrays["NORMAL"][top, 1] > 0.9


def test_a_crop_and_an_up_axis_are_in_the_files_coordinates():
    assert main(["mesh", "balls.ply", "top.glb", "--keep-sphere", "0,-2,0", "0.8", "--up", "+Y", *QUICKLY]) == 0
    np.testing.assert_allclose(np.linalg.norm(read_glb("top.glb")[1]["POSITION"] - (0, -2, 0), axis=1), 0.5, atol=0.06)


def test_a_survey_keeps_its_place_and_its_precision():
    splatlod.write(replace(ball(3000), up="+Z", origin=(5e5, 4e6, 100)), "far.ply")
    assert main(["mesh", "far.ply", "far.glb", *QUICKLY]) == 0
    node, arrays = read_glb("far.glb")
    radii = np.linalg.norm(arrays["POSITION"] + np.subtract(node["translation"], (5e5, 100, -4e6)), axis=1)
    np.testing.assert_allclose(radii, 1, atol=0.04)


def test_too_few_faces_for_the_pieces_are_reported(capsys):
    splatlod.write(make(np.indices((4, 4, 4)).reshape(3, -1).T, 0.08), "dots.ply")
    assert main(["mesh", "dots.ply", "dots.glb", "--faces", "100", "--resolution", "48"]) == 0
    assert "too many pieces and holes for 100 faces" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("balls.ply out.stl", "end its name with .glb"),
        ("balls.ply out.glb --faces 0", "faces must be"),
        ("none.ply out.glb", "none.ply"),
        ("scan.glb scan.glb", "the source itself"),
        ("balls.ply out.glb --keep-sphere 9,9,9 1", "cropped away"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(arguments, message, capsys):
    splatlod.write(ball(100), "scan.glb")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(["mesh", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
