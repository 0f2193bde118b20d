import json
import shutil
from dataclasses import replace
from types import SimpleNamespace
from typing import TYPE_CHECKING

import numpy as np
import pytest
import splatlod
from splatlod.maths.transforms import transform

from tests.addon import stage
from tests.addon.exports import in_world
from tests.addon.pictures import EYE, FOV, TARGET
from tests.addon.stage import assign
from tests.core.formats.samples import assert_same, covariances, random_splats
from tests.core.scenes import shell
from tests.links import link

if TYPE_CHECKING:
    import bpy

    from addon.operators import export_scan


SPLATS = random_splats(300, degree=2)


@pytest.fixture
def small(tmp_path):
    splatlod.write(SPLATS, tmp_path / "small.ply")
    return tmp_path / "small.ply"


@pytest.fixture
def shiny(ball, tmp_path):
    """The ball, of needles whose colour changes strongly with the view."""
    splats = splatlod.read(ball)
    varied = random_splats(len(splats), degree=0)
    rest = np.broadcast_to(random_splats(1, degree=2).sh[:, 1:] / 2, (len(splats), 8, 3))
    needles = replace(splats, scales=splats.scales * np.float32([2, 0.5, 0.5]), rotations=varied.rotations)
    splatlod.write(replace(needles, sh=np.hstack([splats.sh, rest])), tmp_path / "shiny.ply")
    return tmp_path / "shiny.ply"


def test_export_then_import_gives_the_same_picture_in_every_format(blender, shiny, tmp_path):
    blender.black_world()
    blender.aim(EYE, TARGET, FOV)
    blender.import_scan(str(shiny), scale=0.6)
    blender.run(lambda: assign(bpy.data.objects["shiny"], location=(0.4, 0, 0.7), rotation_euler=(0.3, 1, 2)))
    blender.run(lambda: bpy.ops.object.transform_apply())
    blender.run(stage.instance_on_points, "shiny", [(-1.5, 0, -1), (0.5, 1, -2)])
    blender.run(lambda: assign(bpy.data.objects["Points"], scale=(-1, 1, 0.7)))
    before = blender.picture(tmp_path)
    # What is drawn is compact, and is rounded anew once turned. SPZ's steps of 1/8 in the harmonics come to 6 levels.
    bounds = {".ply": 0.5, ".glb": 0.5, ".compressed.ply": 2, ".spz": 8, ".sog": 0.5, ".splat": 0.5}
    for ending in list(bounds)[:-1]:
        assert blender.export(str(tmp_path / f"out{ending}")) == [f"Exported 60,000 splats to out{ending}."]
    blender.run(lambda: assign(bpy.data.objects["shiny"].data.splat_lod, degree=0))
    plain = blender.picture(tmp_path)
    blender.export(str(tmp_path / "out.splat"))
    covered = before[..., :3].max(axis=2) > 13
    assert abs(plain - before)[covered, :3].mean() > 10
    for ending, bound in bounds.items():
        blender.run(lambda: bpy.data.batch_remove([obj for obj in bpy.data.objects if obj.type == "MESH"]))
        blender.import_scan(str(tmp_path / f"out{ending}"))
        difference = abs(blender.picture(tmp_path) - (plain if ending == ".splat" else before))[covered, :3].mean()
        print(ending, round(difference, 3))
        assert difference < bound, ending


def test_an_unmoved_scan_keeps_its_full_precision_even_when_packed(blender, tmp_path):
    splats = random_splats(300, degree=4)
    splatlod.write(splats, tmp_path / "fine.ply")
    blender.import_scan(str(tmp_path / "fine.ply"))
    blender.run(lambda: bpy.ops.file.pack_all())
    (tmp_path / "fine.ply").unlink()
    blender.export(str(tmp_path / "out"))
    assert_same(splatlod.read(tmp_path / "out.ply"), splats)


def test_selected_or_all_that_are_visible(blender, small, tmp_path):
    hidden, _, chosen = (blender.import_scan(str(small), degree=1) for _ in range(3))

    @blender.run
    def _():
        bpy.data.objects[hidden].hide_set(True)
        bpy.data.objects[chosen].location.z = 3

    blender.run(lambda: assign(bpy.data.objects[chosen].scale, x=2))
    blender.export(str(tmp_path / "all.ply"))
    blender.export(str(tmp_path / "one.glb"), use_selection=True)
    assert splatlod.read(tmp_path / "all.ply").sh.shape == (600, 4, 3)
    one, wanted = in_world(tmp_path / "one.glb"), transform(in_world(small), np.diag([2, 1, 1, 1]))
    np.testing.assert_allclose(one.positions, np.add(wanted.positions, (0, 0, 3)), atol=1e-5)
    np.testing.assert_allclose(covariances(one), covariances(wanted), atol=1e-6)


def test_what_is_lost_is_reported(blender, small, tmp_path):
    splatlod.write(replace(SPLATS, antialiased=True), tmp_path / "soft.ply")
    blender.import_scan(str(small))
    blender.import_scan(str(tmp_path / "soft.ply"))
    [notes] = blender.export(str(tmp_path / "out.splat"))
    assert "up to degree 0" in notes
    assert "Only some scans were trained antialiased" in notes


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("small.ply", lambda: None, "another name"),
        ("link.ply", lambda: bpy.data.objects["small"].hide_set(True), "another name"),
        ("old.ply", lambda: stage.remove("small"), "nothing to export: no scan is visible"),
        ("old.ply", lambda: assign(bpy.context.object.data.splat_lod.file, filepath="//gone.ply"), "gone.ply"),
        ("out.ksplat", lambda: None, "no format has this ending"),
        ("absent/out.ply", lambda: None, "No such file"),
    ],
)
def test_a_refusal_is_one_message_and_changes_no_file(blender, small, tmp_path, name, change, cause):
    if name == "link.ply":
        link(tmp_path / name, small)
    shutil.copy(small, tmp_path / "old.ply")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    blender.import_scan(str(small), scale=2)
    blender.run(change)
    [message] = blender.export(str(tmp_path / name))
    assert cause in message
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_chunk_of_a_streamed_sog_is_not_replaced(blender, tmp_path):
    splatlod.write(SPLATS, tmp_path / "chunk.sog")
    tree = {"bound": {"min": [0] * 3, "max": [1] * 3}, "lods": {"0": {"file": 0, "offset": 0, "count": 300}}}
    (tmp_path / "lod-meta.json").write_text(json.dumps({"lodLevels": 1, "filenames": ["chunk.sog"], "tree": tree}))
    assert blender.import_scan(str(tmp_path / "lod-meta.json")) == tmp_path.name
    assert "another name" in blender.export(str(tmp_path / "chunk.sog"))[0]


@pytest.mark.parametrize(
    ("name", "listed", "chosen", "result"),
    [
        ("/out/a.ply", ".ply", ".spz", "/out/a.spz"),
        ("/out/a.ply", ".ply", "lod-meta.json", "/out/lod-meta.json"),
        ("/out/lod-meta.json", "lod-meta.json", ".sog", "/out/untitled.sog"),
        ("/out/a", ".glb", ".glb", "/out/a.glb"),
    ],
)
def test_the_name_follows_the_chosen_format(blender, name, listed, chosen, result):
    def checked():
        dialog = SimpleNamespace(filepath=name, _listed=listed, ending=chosen)
        export_scan.EXPORT_SCENE_OT_gaussian_splat.check(dialog, bpy.context)
        return dialog.filepath

    assert blender.run(checked) == result


def test_a_fit_meets_its_goal_and_favours_the_scenes_cameras(blender, tmp_path):
    splatlod.write(shell(1, lambda points: 0.5 + 0.4 * np.sign(np.sin(5 * points)))[:2000], tmp_path / "ball.ply")
    blender.import_scan(str(tmp_path / "ball.ply"))
    blender.run(lambda: assign(bpy.data.objects["ball"], location=(0, 0, 5)))
    blender.aim((0, -2.5, 5), (0, 0, 5), 0.4)
    blender.run(lambda: assign(bpy.context.scene.render, resolution_x=160, resolution_y=160))
    [message] = blender.export(str(tmp_path / "out.ply"), use_fit=True, reduce_to=400, use_cameras=True)
    assert message.startswith("Exported 400 splats to out.ply, with an error of ")
    y = in_world(tmp_path / "out.ply").positions[:, 1]
    assert (y < -0.8).sum() > 1.5 * (y > 0.8).sum()
    blender.export(str(tmp_path / "out.splat"), use_fit=True, goal="SIZE", max_size=0.016)
    assert 15_000 < (tmp_path / "out.splat").stat().st_size <= 16_000
