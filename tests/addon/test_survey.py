"""Scans that lie 5,000 km out arrive near zero, beside each other, and are exported to where they were."""

from typing import TYPE_CHECKING

import numpy as np
import pytest
import splatlod
from splatlod.maths.transforms import with_up

from tests.addon import stage
from tests.addon.exports import exported
from tests.addon.pictures import error, fresh, lit, save
from tests.addon.stage import assign
from tests.core.formats.samples import GltfFile
from tests.core.survey import BOARD, PLACE, assert_within_a_millimetre, on_map, write_doubles, write_scanned

if TYPE_CHECKING:
    import bpy


def write_glb(path, place):
    splatlod.write(splatlod.read(write_scanned(path, place)), path.with_suffix(".glb"))
    return path.with_suffix(".glb")


def export(blender, path, up="+Z", **options):
    [message] = blender.export(str(path), **options)
    assert message.startswith("Exported"), message
    return with_up(splatlod.read(path), up)


def crop_and_render(blender, folder, path, **options):
    """Keep the board's right half, and photograph it from above."""
    fresh(blender)
    blender.black_world()
    blender.import_scan(str(path), **options)
    middle = exported(blender, folder, use_site=False).positions.mean(axis=0).astype(float)
    assert abs(middle).max() < 1
    blender.run(lambda: bpy.ops.object.gaussian_splat_add_crop())
    place = np.add(middle, (1, 0, 0)).tolist()
    blender.run(lambda: assign(bpy.context.object, location=place, scale=(1, 1, 1)))
    blender.aim(np.add(middle, (0, -0.4, 1)).tolist(), middle.tolist(), 0.7)
    return blender.picture(folder)


@pytest.mark.parametrize(("write", "up"), [(write_doubles, "+Z"), (write_scanned, "FILE"), (write_glb, "FILE")])
def test_import_a_crop_f12_and_export(blender, tmp_path, write, up):
    near = crop_and_render(blender, tmp_path, write_doubles(tmp_path / "near.ply", (0, 0, 0)), up="+Z")
    far = crop_and_render(blender, tmp_path, write(tmp_path / "far.ply", PLACE), up=up)
    assert lit(near[..., :3]).mean() > 0.05
    assert error(far, near, lit(near[..., :3])) < 0.5
    path = save(blender, tmp_path)
    blender.run(lambda: bpy.ops.wm.open_mainfile(filepath=str(path)))
    for name in "out.ply", "out.glb":
        splats = export(blender, tmp_path / name)
        assert_within_a_millimetre(on_map(splats), (BOARD.positions + PLACE)[BOARD.positions[:, 0] > 0])
        assert splats.georeference.crs == ("" if write is write_doubles else "EPSG:32632")
    assert splatlod.read(tmp_path / "out.ply").up == "+Z"


def test_a_file_that_names_no_up_axis_comes_back_in_its_own(blender, tmp_path):
    blender.import_scan(str(write_doubles(tmp_path / "far.ply", PLACE)))
    export(blender, tmp_path / "out.ply")
    assert_within_a_millimetre(on_map(splatlod.read(tmp_path / "out.ply")), BOARD.positions + PLACE)


def test_later_scans_of_the_site_land_beside_the_first(blender, tmp_path):
    steps = np.array([(0, 0, 0), (123.456, -7.5, 2.25), (-900.125, 40, 0)])
    for step, write in zip(steps, (write_scanned, write_doubles, write_glb), strict=True):
        path = write(tmp_path / f"{write.__name__}.ply", PLACE + step)
        blender.import_scan(str(path), up="+Z" if write is write_doubles else "FILE")
    local = np.vstack([BOARD.positions + step for step in steps])
    assert_within_a_millimetre(exported(blender, tmp_path, use_site=False).positions, local)
    assert_within_a_millimetre(on_map(export(blender, tmp_path / "out.ply")), local + PLACE)
    assert blender.run(lambda: bpy.context.scene.splat_lod_site.offset) == "612345.678 5012345.678 301.5"


@pytest.mark.parametrize(("place", "epsg"), [(PLACE, 32633), (PLACE + 3e5, 32632)])
def test_a_scan_of_another_site_keeps_its_own_coordinates(blender, tmp_path, place, epsg):
    blender.import_scan(str(write_scanned(tmp_path / "a.ply", PLACE)))
    path = str(write_scanned(tmp_path / "b.ply", place, epsg))
    assert (
        "not placed beside" in blender.run(lambda: stage.reports(bpy.ops.import_scene.gaussian_splat, filepath=path))[0]
    )
    assert "different survey coordinates" in blender.export(str(tmp_path / "out.ply"))[0]
    alone = export(blender, tmp_path / "out.ply", use_selection=True)
    assert alone.georeference == (tuple(place), f"EPSG:{epsg}")


def test_an_ordinary_scan_is_not_sent_to_the_site_of_one_that_was_deleted(blender, tmp_path):
    blender.run(stage.remove, blender.import_scan(str(write_scanned(tmp_path / "a.ply", PLACE))))
    blender.import_scan(str(write_doubles(tmp_path / "b.ply", (0, 0, 0))))
    assert_within_a_millimetre(on_map(export(blender, tmp_path / "out.ply", "-Y")), BOARD.positions)


def test_a_gltf_whose_far_node_is_below_a_turned_one(blender, tmp_path):
    file = GltfFile()
    file.mesh(file.primitive(BOARD))
    turned = {"children": [1], "rotation": [-(0.5**0.5), 0, 0, 0.5**0.5]}  # from z up, as in 3D Tiles
    file.document["nodes"] = [turned, {"mesh": 0, "translation": PLACE.tolist()}]
    (tmp_path / "a.gltf").write_bytes(file.text())
    blender.import_scan(str(tmp_path / "a.gltf"))
    assert_within_a_millimetre(on_map(export(blender, tmp_path / "out.glb")), BOARD.positions + PLACE)


def test_far_floats_arrive_near_zero_too(blender, tmp_path):
    far = splatlod.read(write_doubles(tmp_path / "a.ply", (20_000, 0, 0))).measured_from((0, 0, 0))
    splatlod.write(far, tmp_path / "a.splat")
    blender.import_scan(str(tmp_path / "a.splat"))
    assert abs(exported(blender, tmp_path, use_site=False).positions).max() < 1
    assert_within_a_millimetre(on_map(export(blender, tmp_path / "out.ply", "-Y")), far.positions)


def test_the_files_of_a_far_sequence_share_one_origin(blender, tmp_path):
    for number in 1, 2:
        write_doubles(tmp_path / f"take_{number}.ply", PLACE + 7 * number)
    blender.import_scan(str(tmp_path / "take_1.ply"), up="+Z")
    blender.run(lambda: bpy.ops.object.gaussian_splat_find_sequence())
    blender.run(stage.set_frame, 2)
    assert_within_a_millimetre(on_map(export(blender, tmp_path / "out.ply")), BOARD.positions + PLACE + 14)


def test_a_sequence_and_a_reloaded_file_may_have_other_offsets(blender, tmp_path):
    for number in 1, 2:
        write_scanned(tmp_path / f"take_{number}.ply", PLACE + 7 * number)
    blender.import_scan(str(tmp_path / "take_1.ply"))
    blender.run(lambda: bpy.ops.object.gaussian_splat_find_sequence())
    blender.run(stage.set_frame, 2)
    assert_within_a_millimetre(on_map(export(blender, tmp_path / "out.ply")), BOARD.positions + PLACE + 14)
    write_scanned(tmp_path / "take_2.ply", PLACE - 30)
    blender.run(lambda: bpy.ops.object.gaussian_splat_reload())
    assert_within_a_millimetre(on_map(export(blender, tmp_path / "out.ply")), BOARD.positions + PLACE - 30)


@pytest.mark.parametrize(
    ("write", "places", "scale"),
    [
        (write_scanned, [PLACE, PLACE + 100], 0.3048),
        (write_doubles, [(10_050, 0, 0), (9_950, 0, 0)], 1),
        (write_doubles, [(9_950, 0, 0), (10_050, 0, 0)], 1),
    ],
    ids=["in feet", "far then near", "near then far"],
)
def test_two_tiles_keep_their_places(blender, tmp_path, write, places, scale):
    for number, place in enumerate(places):
        blender.import_scan(str(write(tmp_path / f"{number}.ply", place)), up="+Z", scale=scale)
    wanted = np.vstack([BOARD.positions + np.array(place, float) for place in places])
    assert_within_a_millimetre(on_map(export(blender, tmp_path / "out.ply")), wanted)


def test_a_scan_lands_beside_one_that_was_appended(blender, tmp_path):
    blender.import_scan(str(write_scanned(tmp_path / "a.ply", PLACE)))
    library = str(save(blender, tmp_path))
    blender.reset()
    blender.run(lambda: bpy.ops.wm.append(directory=f"{library}/Object", filename="a"))
    blender.import_scan(str(write_scanned(tmp_path / "b.ply", PLACE + 100)))
    assert blender.run(lambda: tuple(bpy.context.object.location)) == pytest.approx((100, 100, 100))
