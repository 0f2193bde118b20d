import os
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod.cli import main
from splatlod.formats.common import blocks
from splatlod.maths.transforms import transform, with_up
from splatlod.splats import SH_DC

from tests.core.formats.samples import GltfFile, assert_same, ply_columns, ply_file, random_splats
from tests.core.scenes import joined, make, wall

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


def test_a_name_that_the_output_cannot_spell_is_no_failure(source):
    command = [sys.executable, "-c", "import splatlod.cli; exit(splatlod.cli.main())", "convert", "in.ply", "扫描.ply"]
    assert b"Wrote" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})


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


def test_a_scan_passes_through_in_blocks_and_is_counted_afterwards(source, monkeypatch, capsys):
    splats = random_splats(100_000, degree=2)
    columns = ply_columns(splats)
    columns["x"][-1] = np.nan
    source.write_bytes(ply_file(columns))
    monkeypatch.setattr(blocks, "BLOCK", 256)
    monkeypatch.setattr(blocks, "_SPARE_BYTES", 0)
    tracemalloc.start()
    status = main(["convert", "in.ply", "out.ply", "--least-opacity", "0.5"])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert status == 0
    assert peak < source.stat().st_size / 3
    wanted = splats[:-1][splats.opacities[:-1] >= 0.5]
    assert_same(splatlod.read("out.ply"), wanted)
    out, err = capsys.readouterr()
    assert f"{len(wanted):,} splats" in out
    assert "1 row that is not finite" in err


def test_damage_that_is_met_while_writing_names_the_source_and_leaves_no_file(source, written, monkeypatch, capsys):
    source.write_bytes(written("a.spz", random_splats(5000))[:-8] + bytes(8))
    before = set(source.parent.iterdir())
    monkeypatch.setattr(blocks, "BLOCK", 256)
    assert main(["convert", "in.ply", "out.ply"]) == 1
    assert "in.ply: the file is damaged" in capsys.readouterr().err
    assert set(source.parent.iterdir()) == before


@pytest.mark.parametrize(
    ("target", "cause"), [("./in.ply", "the source itself"), ("out.obj", "Use one of"), ("in.ply/out.ply", "in.ply")]
)
def test_a_bad_target_gives_one_message_and_changes_nothing(source, capsys, target, cause):
    before = source.read_bytes()
    assert main(["convert", "in.ply", target]) == 1
    [message] = capsys.readouterr().err.splitlines()
    assert cause in message
    assert [file.read_bytes() for file in source.parent.iterdir()] == [before]


def test_a_raw_scan_is_cleaned_cropped_graded_levelled_scaled_and_reduced(source):
    tilt = np.array([[0.96, 0.28, 0, 0], [-0.28, 0.96, 0, 2], [0, 0, 1, 0], [0, 0, 0, 1]])
    floor = with_up(replace(wall(colours=0.5), up="+Z"), "-Y")
    extras = make([(0, -0.6, 0), (0.5, 0, 0.5), (-0.5, 0, 0.5)], [[0.01], [0.01], [3]], 1, [1, 0.05, 1])
    splatlod.write(transform(joined(floor, extras), tilt), "raw.ply")
    clean = "--remove-floaters --least-opacity 0.1 --largest-size 1 --exposure -1"
    crop = "--keep-box -5 -5 0 5 5 5 --remove-sphere 0 2 0 0.3 --level --true-scale 0 0 0 0 0 1 2.5"
    assert main(["convert", "raw.ply", "out.ply", *clean.split(), *crop.split()]) == 0
    out = splatlod.read("out.ply")
    assert len(out) == np.sum((floor.positions[:, 2] >= 0) & (np.linalg.norm(floor.positions, axis=1) > 0.3))
    assert abs(out.positions[:, 1]).max() < 1e-4
    assert np.ptp(out.positions[:, 0]) == pytest.approx(5, abs=1e-3)
    np.testing.assert_allclose(0.5 + SH_DC * out.sh, 0.5 * 0.5 ** (1 / 2.2), atol=1e-5)
    assert main(["convert", "out.ply", "few.spz", "--reduce", "321"]) == 0
    assert len(splatlod.read("few.spz")) == 321


@pytest.mark.parametrize(
    "edit", ["--keep-sphere 99 99 99 1", "--reduce 0", "--saturation -1", "--keep-box 0 0 0 nan 1 1", "--level"]
)
def test_a_bad_edit_gives_one_message_and_no_file(source, capsys, edit):
    assert main(["convert", "in.ply", "out.ply", *edit.split()]) == 1
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert not source.with_name("out.ply").exists()
