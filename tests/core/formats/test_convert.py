import numpy as np
import pytest
import splatlod
from splatlod.cli import main

from tests.core.formats.samples import GltfFile, ply_columns, ply_file, random_splats

SPLATS = random_splats(degree=2)


@pytest.fixture
def source(saved, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return saved("in.ply", ply_file(ply_columns(SPLATS)))


@pytest.mark.parametrize(
    ("options", "axes", "signs"),
    [([], [0, 1, 2], [1, -1, -1]), (["--up", "z"], [0, 2, 1], [1, 1, -1]), (["--keep-axes"], [0, 1, 2], [1, 1, 1])],
)
def test_the_scan_is_turned_to_the_up_axis_of_the_target(source, options, axes, signs):
    assert main(["convert", "in.ply", "out.GLB", *options]) == 0
    np.testing.assert_allclose(splatlod.read("out.GLB").positions, SPLATS.positions[:, axes] * signs, atol=1e-6)


def test_the_degree_and_the_spz_version_can_be_chosen(source):
    assert main(["convert", "in.ply", "out.spz", "--degree", "1", "--spz-version", "4"]) == 0
    assert source.with_name("out.spz").read_bytes()[:5] == b"NGSP\x04"
    assert splatlod.read("out.spz").degree == 1


def test_a_gltf_node_is_baked(source, saved):
    file = GltfFile()
    file.document["nodes"] = [{"mesh": file.mesh(file.primitive(SPLATS)), "translation": [0, 9, 0]}]
    assert main(["convert", str(saved("in.gltf", file.text())), "out.ply"]) == 0
    np.testing.assert_allclose(splatlod.read("out.ply").positions[:, 1], -9 - SPLATS.positions[:, 1], atol=1e-5)


def test_dropped_rows_and_bands_are_reported(source, capsys):
    columns = ply_columns(SPLATS)
    columns["x"][:3] = np.nan
    source.write_bytes(ply_file(columns))
    assert main(["convert", "in.ply", "out.splat"]) == 0
    out, err = capsys.readouterr()
    assert "37 splats, degree 0" in out
    assert "3 rows that are not finite were left out" in err
    assert "were dropped" in err


@pytest.mark.parametrize(
    ("target", "cause"), [("./in.ply", "the source itself"), ("out.obj", "Use one of"), ("gone/out.ply", "out.ply")]
)
def test_a_bad_target_gives_one_message_and_changes_nothing(source, capsys, target, cause):
    before = source.read_bytes()
    assert main(["convert", "in.ply", target]) == 1
    [message] = capsys.readouterr().err.splitlines()
    assert cause in message
    assert [file.read_bytes() for file in source.parent.iterdir()] == [before]
