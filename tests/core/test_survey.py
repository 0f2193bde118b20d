"""Scans far from zero keep their detail and their place, through reading, drawing, editing and writing."""

import json
from dataclasses import replace

import numpy as np
import pytest
import splatlod
from PIL import Image
from splatlod import Camera, Look, Placement
from splatlod.cli import main
from splatlod.coordinates import Georeference, translation
from splatlod.edit.ground import levelling
from splatlod.edit.transform import bake
from splatlod.lod import out_of_core
from splatlod.look import Crop
from splatlod.maths.transforms import with_up

from tests.core.formats.samples import GltfFile, ply_columns, ply_file
from tests.core.scenes import EXACT, levels_apart
from tests.core.survey import (
    BOARD,
    PLACE,
    assert_within_a_millimetre,
    on_map,
    scanners_comments,
    write_doubles,
    write_scanned,
)

TRUTH = BOARD.positions + PLACE


@pytest.fixture
def far(tmp_path):
    return write_doubles(tmp_path / "far.ply", PLACE)


def convert(source, name, *options):
    target = source.parent / name
    assert main(["convert", str(source), str(target), *map(str, options)]) == 0
    return target


def above(place):
    return Camera.look_at(np.add(place, (0.1, -0.3, 1)), place, (0, 1, 0), size=(96, 64))


@pytest.mark.parametrize("encoding", ["binary_little_endian", "binary_big_endian", "ascii"])
def test_doubles_are_read_whole(tmp_path, encoding):
    path = write_doubles(tmp_path / "a.ply", PLACE, encoding)
    if encoding == "ascii":  # whose header may say float, however many digits there are
        path.write_bytes(path.read_bytes().replace(b"float64", b"float"))
    splats = splatlod.read(path)
    np.testing.assert_allclose(splats.positions + np.array(splats.origin), TRUTH, atol=1e-6, rtol=0)


def test_doubles_near_zero_get_no_origin(tmp_path):
    assert splatlod.read(write_doubles(tmp_path / "a.ply", (900, 0, 0))).origin == (0, 0, 0)


@pytest.mark.parametrize("cell", [512, 1 << 21])
def test_cameras_crops_and_rays_are_in_the_files_coordinates(far, monkeypatch, cell):
    monkeypatch.setattr(out_of_core, "LARGEST_CELL", cell)
    monkeypatch.setattr("splatlod.lod.cache_file.SMALLEST", 1)

    def seen(scan, place):
        scene = [Placement(scan, look=Look(crops=(Crop.around("sphere", place, 0.205),)))]
        hits, box = splatlod.raycast(scene, np.add(place, (0.01, 0.01, 1)), (0, 0, -1)), splatlod.bounds(scene)
        return splatlod.render(scene, above(place), EXACT).rgba, hits.distances, box.low - place

    picture, distances, low = seen(splatlod.build(BOARD), (0, 0, 0))
    assert len(distances)
    for _ in ("built", "from the cache"):
        found = seen(splatlod.load(far), PLACE)
        assert levels_apart(found[0], picture).mean() < 0.1
        np.testing.assert_allclose(found[1], distances, atol=1e-5)
        np.testing.assert_allclose(found[2], low, atol=1e-5)


def test_the_command_frames_it_as_it_does_near_zero(far, tmp_path):
    for path in far, write_doubles(tmp_path / "near.ply", (0, 0, 0)):
        assert main(["render", str(path), "-o", str(path.with_suffix(".png")), "--size", "96x64"]) == 0
    first, second = (np.asarray(Image.open(tmp_path / name), float) for name in ("far.png", "near.png"))
    assert abs(first - second).mean() < 0.1 < first.mean()


@pytest.mark.parametrize("name", ["a.ply", "a.compressed.ply", "a.sog", "lod-meta.json", "a.glb"])
@pytest.mark.parametrize("scanned", [False, True])
def test_converting_there_and_back_keeps_the_place(far, name, scanned, capsys):
    source = write_scanned(far, PLACE) if scanned else far
    for path in (there := convert(source, name)), convert(there, "back.ply"):
        splats = with_up(splatlod.read(path), "+Z" if scanned else "-Y")
        assert_within_a_millimetre(on_map(splats), TRUTH)
        assert splats.georeference.crs == ("EPSG:32632" if scanned else "")
    assert not capsys.readouterr().err


def test_a_scanners_ply_keeps_its_header_and_its_axes(tmp_path):
    path = convert(write_scanned(tmp_path / "in.ply", PLACE), "out.ply")
    assert all(line.encode() in path.read_bytes() for line in scanners_comments(PLACE))
    np.testing.assert_array_equal(splatlod.read(path).positions, BOARD.positions)


@pytest.mark.parametrize("name", ["a.spz", "a.splat"])
def test_a_format_with_no_room_for_the_place_keeps_the_detail_and_says_what_it_lacks(tmp_path, name, capsys):
    splats = splatlod.read(convert(write_scanned(tmp_path / "in.ply", PLACE), name))
    assert_within_a_millimetre(with_up(splats, "+Z").positions, BOARD.positions)
    told = capsys.readouterr().err
    assert all(word in told for word in ("612345.678", "5012345.678", "EPSG:32632"))


@pytest.mark.parametrize(
    "comments",
    [["offsetx=1.5", "offsety = 2", "OffsetZ: 3e0", "EPSG:2056"], ["offset 1.5 2 3", "crs EPSG:2056"]],
)
def test_other_spellings_of_a_georeference(tmp_path, comments):
    (tmp_path / "a.ply").write_bytes(ply_file(ply_columns(BOARD), before=[f"comment {text}" for text in comments]))
    assert splatlod.read(tmp_path / "a.ply").georeference == Georeference((1.5, 2, 3), "EPSG:2056")


@pytest.mark.parametrize("cesium", [False, True])
def test_a_gltf_on_the_globe_is_converted_whole(tmp_path, cesium):
    file, (x, y, z) = GltfFile(), (4e6, 4.9e6, -6e5)
    file.mesh(file.primitive(BOARD))
    file.document["nodes"] = [{"children": [1, 2]}, {"mesh": 0}, {"mesh": 0, "translation": [1, 0, 0]}]
    if cesium:
        file.document["extensions"] = {"CESIUM_RTC": {"center": [x, -z, y]}}
    else:
        file.document["nodes"][0]["translation"] = [x, y, z]
    (tmp_path / "a.gltf").write_bytes(file.text())
    found = on_map(with_up(splatlod.read(convert(tmp_path / "a.gltf", "a.ply")), "+Y"))
    assert_within_a_millimetre(found, np.vstack([BOARD.positions + np.array([x + dx, y, z]) for dx in (0, 1)]))


def test_edits_on_the_command_line_are_in_the_files_coordinates(far):
    low, high = PLACE - (0.1, 1, 1), PLACE + 1
    kept = on_map(splatlod.read(convert(far, "a.ply", "--keep-box", *low, *high)))
    assert_within_a_millimetre(kept, TRUTH[TRUTH[:, 0] > low[0]])
    assert abs(on_map(splatlod.read(convert(far, "b.ply", "--reduce", 100))) - PLACE).max() < 0.5
    assert (levelling(splatlod.read(far), np.eye(4)) @ (*PLACE, 1))[2] == pytest.approx(0, abs=1e-4)


def test_info_gives_every_digit(far, capsys):
    assert main(["info", str(far)]) == main(["info", str(write_scanned(far, PLACE))]) == 0
    told = capsys.readouterr().out
    assert all(line in told for line in ("5012345.368 to 5012345.988", "612345.678 5012345.678 301.5", "EPSG:32632"))


def test_scans_that_are_too_far_apart_are_not_joined():
    with pytest.raises(ValueError, match="too far"):
        bake([(BOARD, np.eye(4)), (replace(BOARD, origin=tuple(PLACE)), np.eye(4))])


def test_a_glb_says_where_it_is_in_the_way_of_any_gltf(far):
    data = convert(write_scanned(far, PLACE), "a.glb").read_bytes()
    document = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])
    assert document["nodes"][0]["translation"] == [PLACE[0], PLACE[2], -PLACE[1]]


def test_far_floats_can_be_moved_to_zero():
    moved_back = bake([(replace(BOARD, positions=BOARD.positions + np.float32(20_000)), translation((-20_000,) * 3))])
    assert not any(moved_back.origin)
    np.testing.assert_allclose(moved_back.positions, BOARD.positions, atol=2e-3)


def test_positions_given_as_doubles_keep_their_detail(tmp_path):
    splatlod.write(replace(BOARD, positions=BOARD.positions + PLACE), tmp_path / "a.ply", keep_axes=True)
    assert_within_a_millimetre(on_map(splatlod.read(tmp_path / "a.ply")), BOARD.positions + PLACE)
