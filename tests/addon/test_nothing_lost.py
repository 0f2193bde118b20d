"""Scans and their edits, through the things that Blender does to data without asking."""

import shutil
import sys
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pytest
import splatlod

from tests.addon import stage
from tests.addon.exports import act, exported
from tests.addon.pictures import colour_in, reopen, shoot
from tests.addon.stage import assign
from tests.core.formats.samples import GltfFile
from tests.core.scenes import joined, make

if TYPE_CHECKING:
    import bpy

COUNT = 1500


def ball(seed=0, colour=0.5, floaters=0):
    random = np.random.default_rng(seed)
    points = random.normal(size=(COUNT, 3))
    points = np.vstack([points / np.linalg.norm(points, axis=1, keepdims=True), random.uniform(4, 9, (floaters, 3))])
    return make(points, 0.1, colour)


def write(path, splats):
    """A meta.json is written with its images beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    splatlod.write(splats, target := path.with_suffix(".sog") if path.suffix == ".json" else path)
    if target != path:
        with zipfile.ZipFile(target) as archive:
            archive.extractall(path.parent)
    return str(path)


@pytest.mark.parametrize("from_disk", [True, False])
def test_a_file_that_is_packed_again_shows_its_new_contents(blender, tmp_path, from_disk):
    shoot(blender, "CYCLES", path := write(tmp_path / "a.ply", ball(colour=(1, 0, 0))))
    blender.run(lambda: bpy.ops.file.pack_all())
    for channel in 1, 2:
        exported(blender, tmp_path)
        data = Path(
            write(Path(path) if from_disk else tmp_path / "b.ply", ball(colour=np.eye(3)[channel]))
        ).read_bytes()

        @blender.run
        def _(data=data):
            file = bpy.context.object.data.splat_lod.file
            file.unpack(method="REMOVE")
            file.pack(**({} if from_disk else {"data": data, "data_len": len(data)}))

        colour = colour_in(blender.picture(tmp_path)) if channel == 1 else exported(blender, tmp_path).sh[0, 0]
        assert colour.argmax() == channel


def cleaned_sequence(blender, folder, pattern):
    """Three files, each with other floaters, which are erased. The second is the one that is imported."""
    paths = [write(folder / pattern.format(number), ball(number, 0.2 * number, 3 * number)) for number in (1, 2, 3)]
    blender.import_scan(paths[1])
    blender.run(lambda: bpy.ops.object.gaussian_splat_find_sequence())
    for frame in 1, 2, 3:
        blender.run(stage.set_frame, frame)
        blender.run(lambda: bpy.ops.object.gaussian_splat_remove_floaters())


def assert_plays(blender, folder):
    for frame in 1, 2, 3:
        blender.run(stage.set_frame, frame)
        splats = exported(blender, folder)
        assert (len(splats), 0.5 + 0.2821 * splats.sh[0, 0, 0]) == (COUNT, pytest.approx(0.2 * frame, abs=0.02))


def test_erasures_outlast_unticking_play(blender, tmp_path):
    cleaned_sequence(blender, tmp_path, "take_{}.ply")
    blender.run(lambda: assign(bpy.context.object.data.splat_edit, use_sequence=False))
    assert len(exported(blender, tmp_path)) == COUNT
    blender.run(lambda: bpy.ops.object.gaussian_splat_keep_erasures())
    blender.run(lambda: assign(bpy.context.object.data.splat_edit, use_sequence=True))
    assert_plays(blender, tmp_path)


@pytest.mark.parametrize("pattern", ["take_{}.ply", "take_{}/scan.ply", "take_{}/meta.json"])
def test_a_packed_sequence_needs_none_of_its_files_and_unpacks_whole(blender, tmp_path, pattern):
    cleaned_sequence(blender, tmp_path / "source", pattern)
    blender.run(lambda: bpy.ops.file.pack_all())
    reopen(blender, tmp_path)
    shutil.rmtree(tmp_path / "source")
    assert_plays(blender, tmp_path)
    blender.run(lambda: bpy.ops.file.unpack_all(method="WRITE_LOCAL"))
    reopen(blender, tmp_path)
    assert_plays(blender, tmp_path)


def test_a_sequence_that_is_packed_again_shows_its_new_files(blender, tmp_path):
    for colour in 0.2, 0.8:
        paths = [write(tmp_path / f"take_{number}.ply", ball(number, colour)) for number in (1, 2)]
        if colour == 0.2:
            blender.import_scan(paths[0])
            blender.run(lambda: bpy.ops.object.gaussian_splat_find_sequence())
        else:
            blender.run(lambda: bpy.context.object.data.splat_lod.file.unpack(method="REMOVE"))
        blender.run(lambda: bpy.context.object.data.splat_lod.file.pack())
        reopen(blender, tmp_path)
        blender.run(stage.set_frame, 2)
        assert 0.5 + 0.2821 * exported(blender, tmp_path).sh[0, 0, 0] == pytest.approx(colour, abs=0.02)


@pytest.mark.parametrize("method", ["WRITE_LOCAL", "USE_ORIGINAL", "REMOVE"])
def test_scans_whose_files_have_one_name_unpack_to_two_files(blender, tmp_path, method):
    for number in 1, 2:
        blender.import_scan(write(tmp_path / f"run{number}" / "point_cloud.ply", ball(floaters=number)))
    blender.run(lambda: bpy.ops.file.pack_all())
    reopen(blender, tmp_path)
    blender.run(lambda: bpy.ops.file.unpack_all(method=method))
    assert len(exported(blender, tmp_path)) == 2 * COUNT + 3


def override(blender, folder):
    """Link a cropped and cleaned scan from a library, and override it whole."""
    blender.import_scan(write(folder / "a.ply", ball(floaters=5)))
    library = str(folder / "library.blend")

    @blender.run
    def _():
        scan, asset = bpy.context.object, bpy.data.collections.new("Asset")
        bpy.ops.object.gaussian_splat_remove_floaters()
        bpy.ops.object.gaussian_splat_add_crop(mode="REMOVE")
        assign(bpy.context.object, location=(1, 0, 0), scale=(0.5, 2, 2))
        bpy.context.scene.collection.children.link(asset)
        for one in scan, bpy.context.object:
            asset.objects.link(one)
        bpy.ops.wm.save_as_mainfile(filepath=library)

    blender.reset()

    @blender.run
    def _():
        bpy.context.view_layer.objects.active = stage.link_collection(library, "Asset", overridden=True).objects["a"]


@pytest.mark.parametrize(
    "change",
    [
        lambda: assign(bpy.context.object.children[0], location=(5, 0, 0)),
        lambda: assign(bpy.context.object.data.splat_edit.crops[0], mode="KEEP"),
        lambda: assign(bpy.context.object.data.splat_edit, exposure=1),
        lambda: bpy.ops.object.gaussian_splat_remove_crop(index=0),
        lambda: bpy.ops.object.gaussian_splat_restore_all(),
        lambda: (bpy.ops.object.gaussian_splat_restore_all(), bpy.ops.object.gaussian_splat_remove_floaters(gap=50)),
        lambda: (bpy.ops.object.gaussian_splat_add_crop(), assign(bpy.context.object, scale=(2, 0.3, 2))),
    ],
    ids=["move crop", "crop mode", "grade", "remove crop", "restore", "erase", "add crop"],
)
def test_an_edit_in_a_library_override_is_saved(blender, tmp_path, change):
    override(blender, tmp_path)

    def state():
        splats = exported(blender, tmp_path)
        return len(splats), splats.sh[0, 0, 0]

    linked = state()
    blender.run(change)
    changed = state()
    reopen(blender, tmp_path)
    assert linked != changed == state()


def test_a_crop_under_one_mesh_of_a_gltf_cuts_another_where_it_stands(blender, tmp_path):
    file = GltfFile()
    file.document["nodes"] = [
        {"name": name, "mesh": file.mesh(file.primitive(ball())), "translation": [x, 0, 0]}
        for name, x in zip("AB", (-2, 2), strict=True)
    ]
    (tmp_path / "a.gltf").write_bytes(file.text())
    blender.import_scan(str(tmp_path / "a.gltf"))
    act(blender, "A", lambda: bpy.ops.object.gaussian_splat_add_crop())
    blender.run(lambda: assign(bpy.data.objects["B"].data.splat_edit.crops.add(), object=bpy.context.object))
    assert exported(blender, tmp_path).positions[:, 0].max() < 0


def join_all():
    bpy.ops.object.select_by_type(type="MESH")
    return bpy.ops.object.join()


@pytest.mark.parametrize("other", ["scan", "cube", "graded copy", "copy"])
def test_join_in_a_script_is_declined_unless_it_keeps_everything(blender, tmp_path, other):
    blender.import_scan(write(tmp_path / "a.ply", ball()))
    if other == "scan":
        blender.import_scan(write(tmp_path / "b.ply", ball(1)))
    else:
        blender.run(lambda: bpy.ops.mesh.primitive_cube_add() if other == "cube" else bpy.ops.object.duplicate())
    if other == "graded copy":
        blender.run(lambda: assign(bpy.context.object.data.splat_edit, exposure=1))
    assert blender.run(lambda: join_all()) == {"FINISHED" if other == "copy" else "CANCELLED"}
    reopen(blender, tmp_path)
    assert len(exported(blender, tmp_path)) == COUNT * (1 if other == "cube" else 2)


def test_join_is_declined_where_it_would_take_a_crops_parent_away(blender, tmp_path):
    blender.import_scan(write(tmp_path / "a.ply", ball()))
    blender.run(lambda: bpy.ops.object.gaussian_splat_add_crop())
    act(blender, "a", lambda: bpy.ops.object.duplicate(linked=True))
    assert blender.run(lambda: join_all()) == {"CANCELLED"}


def test_realized_instances_keep_their_own_scan_and_its_edits(blender, tmp_path):
    blender.import_scan(write(tmp_path / "a.ply", ball()))

    @blender.run
    def _():
        bpy.ops.object.duplicate()
        bpy.context.object.data.splat_edit.exposure = -2

    blender.run(stage.instance_on_points, "a.001", [(5, 0, 0), (9, 0, 1)])
    blender.run(lambda: [bpy.data.objects[name].hide_set(True) for name in ("a", "a.001")])
    instanced = exported(blender, tmp_path)
    blender.run(stage.realize_instances)
    for _ in "now", "reopened":
        realized = exported(blender, tmp_path)
        np.testing.assert_allclose(realized.positions, instanced.positions, atol=1e-4)
        np.testing.assert_array_equal(realized.sh, instanced.sh)
        reopen(blender, tmp_path)
    assert len(realized) == 2 * COUNT


def test_realized_instances_that_are_applied_outlast_their_scans_object(blender, tmp_path):
    blender.import_scan(write(tmp_path / "a.ply", ball()))
    blender.run(stage.instance_on_points, "a", [(5, 0, 0), (9, 0, 1)])

    @blender.run
    def _():
        stage.realize_instances()
        [host] = (obj for obj in bpy.data.objects if obj.modifiers)
        bpy.context.view_layer.objects.active = host
        bpy.ops.object.modifier_apply(modifier=host.modifiers[0].name)
        bpy.data.objects.remove(bpy.data.objects["a"])

    reopen(blender, tmp_path)
    assert len(exported(blender, tmp_path)) == 2 * COUNT


def test_a_scan_that_was_saved_with_no_tag_can_be_realized(blender, tmp_path):
    blender.import_scan(write(tmp_path / "a.ply", ball()))
    blender.run(lambda: (found := bpy.context.object.data.attributes).remove(found["splat_lod_tag"]))
    blender.run(stage.instance_on_points, "a", [(5, 0, 0)])
    blender.run(stage.realize_instances)
    reopen(blender, tmp_path)
    assert len(exported(blender, tmp_path)) == 2 * COUNT


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_worker_lets_go_of_a_closed_files_scans(blender, tmp_path):
    blender.import_scan(write(tmp_path / "a.ply", joined(*[ball()] * 20)))

    def is_mapped():
        return ".splatlod-scan" in Path(f"/proc/{blender.worker_pid()}/maps").read_text()

    assert is_mapped()
    blender.reset()
    assert not is_mapped()


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a\\b.ply", "backslash"), (("x" * 200 + "/") * 6 + "a.ply", "longer than"), ("caf\udce9.ply", "UTF-8")],
    ids=["backslash", "long", "latin-1"],
)
def test_a_path_that_blender_cannot_store_gets_a_message(blender, tmp_path, name, cause):
    told = blender.import_scan(write(tmp_path / name, ball()))
    assert cause in told
    assert "Traceback" not in told


def test_an_export_to_an_impossible_name_gets_a_message(blender, tmp_path):
    blender.import_scan(write(tmp_path / "a.ply", ball()))
    assert "Nothing was exported" in blender.export(str(tmp_path / ("x" * 300 + ".ply")))[0]
