import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import OpenEXR
import pytest
import splatlod
from PIL import Image
from splatlod.cli import main

from tests.core.formats.samples import ply_columns, ply_file, random_splats
from tests.core.scenes import cloud, joined, make


@pytest.fixture
def scan(tmp_path, monkeypatch):
    """Far from the origin, with a floater. Its top, towards -Y, is red."""
    body = cloud(0, 2000, size=0.01)
    splats = joined(body, make([(0, -1.3, 0)] * 40, 0.1, (1, 0, 0)), make((900, 0, 0)))
    monkeypatch.chdir(tmp_path)
    splatlod.write(replace(splats, positions=splats.positions + np.float32(50)), "scan.ply")
    return "scan.ply"


def test_info(scan, capsys):
    assert main(["info", scan]) == 0
    assert "splats  2,041\ndegree  0\nup      -Y\n" in capsys.readouterr().out


def test_render_frames_the_scan_upright(scan):
    assert main(["render", scan, "--size", "160x120", "--background", "none"]) == 0
    picture = np.asarray(Image.open("scan.png"))
    rows, columns = np.nonzero(picture[..., 3] > 128)
    assert 0 < rows.min() < 20
    assert 100 < rows.max() < 119
    assert abs(columns.mean() - 80) < 8
    assert np.nonzero((picture > (240, -1, -1, 240)).all(axis=2) & (picture[..., 1] < 10))[0].mean() < 30


def test_render_counts_the_rows_that_it_leaves_out(tmp_path, capsys):
    columns = ply_columns(random_splats())
    columns["y"][5] = np.inf
    (tmp_path / "holes.ply").write_bytes(ply_file(columns))
    assert main(["render", str(tmp_path / "holes.ply"), "-o", str(tmp_path / "out.png"), "--size", "16x16"]) == 0
    assert capsys.readouterr().err == "splatlod: holes.ply: 1 row that is not finite was left out.\n"


def test_render_from_a_given_camera(scan):
    camera = ["--eye=50,48.7,47", "--target=50,48.7,50"]
    assert main(["render", scan, "-o", "out.png", "--size", "64x64", "--background", "white", *camera]) == 0
    picture = np.asarray(Image.open("out.png"))
    assert np.allclose(picture[31, 32], (255, 0, 0), atol=30)
    assert (picture[0, 0] == 255).all()


def test_render_writes_colour_and_depth_for_a_list_of_cameras(scan, capsys, monkeypatch):
    listed = [{"eye": [50, 48.7, 50 - far], "target": [50, 48.7, 50], "name": f"at {far}.0"} for far in (3, 5)]
    Path("cameras.json").write_text(json.dumps(listed))
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert main(["render", scan, "--cameras", "cameras.json", "--size", "64x48"]) == 0
    assert "2/2" in capsys.readouterr().err
    for far in (3, 5):
        assert np.allclose(np.asarray(Image.open(f"scan_views/at {far}.0.png"))[23, 32], (255, 0, 0), atol=30)
        depth = OpenEXR.File(f"scan_views/at {far}.0.depth.exr").channels()["Z"].pixels
        assert (depth[23, 32], depth[0, 0]) == (pytest.approx(far, abs=0.05), np.inf)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["info", "missing.ply"], "missing.ply"),
        (["render", "scan.ply", "--target=0,0,0"], "--eye"),
        (["render", "scan.ply", "--cameras", "scan.ply"], "not JSON"),
        (["render", "scan.ply", "--fov", "0"], "field of view"),
        (["render", "scan.ply", "-o", "scan.ply"], "extension"),
        (["render", "scan.ply", "-o", "scan.jpg", "--background", "none"], "JPEG"),
    ],
)
def test_a_failure_is_one_line(scan, capsys, arguments, cause):
    assert main(arguments) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert len(splatlod.read(scan)) == 2041


def test_chosen_views_are_drawn_again_from_their_poses_with_every_pass(scan):
    passes = ["--median-depth", "--normals", "--masks", "--depth-scale", "1000"]
    assert main(["render", scan, "--views", "3", "--size", "64x48", "-o", "a/b", "--poses", "a/sparse", *passes]) == 0
    assert main(["render", scan, "--cameras", "a/sparse", "-o", "again", *passes]) == 0
    names = [f"000{n}{part}.png" for n in (1, 2, 3) for part in (".mask", ".median_depth", ".normals", "")]
    assert sorted(path.name for path in Path("again").iterdir()) == names
    for name in names:
        first, again = (np.asarray(Image.open(f"{folder}/{name}"), float) for folder in ("a/b", "again"))
        assert first.std() > 0
        assert (abs(first - again) <= 2).mean() > 0.99


@pytest.mark.parametrize("poses", ["a/transforms.json", "elsewhere/transforms.json"])
def test_nerfstudios_poses_lead_to_their_images(scan, poses):
    assert main(["render", scan, "--views", "2", "--size", "8x8", "-o", "a/images", "--poses", poses]) == 0
    named = [Path(poses).parent / frame["file_path"] for frame in json.loads(Path(poses).read_text())["frames"]]
    assert [path.resolve() for path in named] == sorted(Path("a/images").resolve().iterdir())
    assert list(splatlod.read_cameras(poses)) == ["0001", "0002"]


def test_poses_are_not_written_over_the_cameras_that_are_read(scan, capsys):
    Path("mine.json").write_text(text := json.dumps([{"eye": [0, 0, 0]}]))
    assert main(["render", scan, "--size", "8x8", "--cameras", "mine.json", "--poses", "./mine.json"]) == 1
    assert "is the source itself" in capsys.readouterr().err
    assert Path("mine.json").read_text() == text


def test_a_list_of_cameras_keeps_its_lenses(scan):
    lens = splatlod.Distortion.from_opencv([-0.3, 0, 0, 0])
    camera = replace(splatlod.Camera.look_at((50, 50, 47), (50, 50, 50), "-Y", size=(64, 48)), distortion=lens)
    splatlod.write_cameras({"a": camera}, "transforms.json")
    assert main(["render", scan, "--cameras", "transforms.json", "--normals", "--format", "npz"]) == 0
    frame = splatlod.render(splatlod.load(scan), camera, splatlod.Options(normals=True))
    with np.load("scan_views/a.npz") as saved:
        assert np.isclose(saved["normals"], frame.normals, atol=0.01).mean() > 0.99


def test_up_stands_the_framed_scan_on_its_head(scan):
    assert main(["render", scan, "--size", "160x120", "--up", "+Y", "-o", "new/a.png"]) == 0
    picture = np.asarray(Image.open("new/a.png"))
    assert np.nonzero((picture[..., 0] > 240) & (picture[..., 1] < 10))[0].mean() > 80


def test_a_depth_scale_that_loses_most_depths_is_noted(scan, capsys):
    assert main(["render", scan, "--size", "32x32", "--depth-scale", "1e6"]) == 0
    assert capsys.readouterr().err.startswith("splatlod: most depths are written as 0")
