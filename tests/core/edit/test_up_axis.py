from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod import guess_up
from splatlod.cli import main
from splatlod.maths.transforms import transform
from splatlod.splats import sample_by_place

from tests.core.formats.samples import covariances, ply_columns, ply_file, spz_file
from tests.core.formats.test_spz import ROW, frame_record
from tests.core.scenes import cloud, joined, make, shell, wall
from tests.core.shapes import ground, hall, heap, park, stored, trees


@pytest.mark.parametrize(
    ("shape", "true", "usual"),
    [(heap, "-Y", "+Y"), (heap, "+Y", "-Y"), (park, "+Z", "-Y"), (park, "+Z", "+Y")],
)
def test_a_scan_is_righted_unless_its_file_states_its_axis(shape, true, usual):
    splats = stored(shape(), true, usual)
    assert guess_up(splats) == guess_up(splatlod.build(splats).sample_splats()) == true
    stated = replace(splats, up_stated=True)
    assert guess_up(stated) == guess_up(splatlod.build(stated).sample_splats()) == usual


@pytest.mark.parametrize("up", ["-Y", "+Y"])
@pytest.mark.parametrize("shape", [heap, park, hall, ground, lambda: shell(1, 0.5), lambda: cloud(0, 3000)])
def test_an_upright_scan_is_left_alone(shape, up):
    assert guess_up(stored(shape(), up, up)) == up


def test_firm_ground_outweighs_every_other_sign():
    assert guess_up(stored(trees(), "+Y", "+Y")) == "-Y"
    pale = make(ground(2).positions, 0.09, 0.95)
    assert guess_up(stored(joined(pale, trees(12_000)), "+Y", "+Y")) == "+Y"


def test_a_picture_that_faces_z_is_not_laid_flat():
    frame = make(np.random.default_rng(0).uniform((-1, -1, 0.1), (1, 1, 0.2), (500, 3)), 0.015)
    assert guess_up(joined(wall(), frame)) == "-Y"


def test_a_far_background_does_not_turn_a_scan_over():
    random = np.random.default_rng(0)
    thing = make(random.normal(size=(6000, 3)) * 0.3, 0.02)
    hills = make(random.normal(size=(4000, 3)) * (6, 6, 1) + (0, 0, 2), 0.5)
    assert guess_up(stored(joined(thing, hills), "+Y", "+Y")) == "+Y"


@pytest.mark.parametrize("splats", [make([]), make((1, 2, 3)), make(np.zeros((2000, 3)), 0, opacities=0)])
def test_a_scan_with_no_shape_keeps_its_axis(splats):
    assert guess_up(splats) == "-Y"


@pytest.mark.parametrize(("origin", "up"), [((512_000, 5_400_000, 300), "+Z"), ((512_000, -300, 5_400_000), "-Y")])
def test_map_coordinates_have_z_up(origin, up):
    assert guess_up(replace(cloud(0), origin=origin)) == up


@pytest.mark.parametrize("name", ["a.ply", "a.compressed.ply", "a.sog", "lod-meta.json"])
@pytest.mark.parametrize("stated", [False, True])
def test_a_file_states_its_axis_only_if_that_was_known(tmp_path, name, stated):
    splatlod.write(replace(cloud(0), up_stated=stated), tmp_path / name)
    assert splatlod.read(tmp_path / name).up_stated == splatlod.load(tmp_path / name).up_stated == stated


def test_the_cache_remembers_that_an_axis_was_stated(tmp_path):
    splatlod.write(replace(cloud(0, 21_000), up_stated=True), path := tmp_path / "a.ply")
    assert [splatlod.load(path).up_stated for _ in range(2)] == [True, True]


def test_gltf_and_a_record_in_spz_state_the_axis(tmp_path):
    splatlod.write(cloud(0), tmp_path / "a.glb")
    (tmp_path / "plain.spz").write_bytes(spz_file(ROW))
    (tmp_path / "record.spz").write_bytes(spz_file(ROW + frame_record(4), flags=2))
    stated = [splatlod.read(tmp_path / name).up_stated for name in ("a.glb", "plain.spz", "record.spz")]
    assert stated == [True, False, True]


def test_the_command_guesses_when_it_is_asked(tmp_path, capsys):
    (source := tmp_path / "in.ply").write_bytes(ply_file(ply_columns(park())))
    target = tmp_path / "out.ply"
    assert main(["convert", str(source), str(target), "--up=guess"]) == 0
    assert "Up axis: +Z" in capsys.readouterr().out
    np.testing.assert_allclose(-splatlod.read(target).positions[:, 1], park().positions[:, 2], atol=1e-5)


def test_a_site_with_tall_buildings_is_stood_on_its_ground():
    buildings = make(np.random.default_rng(0).uniform((-8, -8, 0.5), (8, 8, 13), (8000, 3)), 0.2)
    assert guess_up(transform(joined(ground(), buildings), np.diag([1.5, 1, 1, 1]))) == "+Z"


def test_a_built_scan_is_judged_by_the_same_splats_as_its_file():
    splats = cloud(0, 30_000)
    wanted, found = splats[sample_by_place(splats.positions, 500)], splatlod.build(splats).sample_splats(500)
    found = found[sample_by_place(found.positions, 500)]
    np.testing.assert_array_equal(found.positions, wanted.positions)
    np.testing.assert_allclose(covariances(found), covariances(wanted), atol=1e-4)
    np.testing.assert_allclose(found.sh, wanted.sh, atol=0.01)
