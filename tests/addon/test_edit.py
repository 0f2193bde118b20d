"""Edits, in renders and in export."""

import contextlib
import shutil
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pytest
import splatlod
from PIL import Image
from splatlod.maths.quaternions import rotation_matrices
from splatlod.maths.transforms import transform, with_up

from tests import manual
from tests.addon import stage
from tests.addon.exports import act, exported, in_world
from tests.addon.pictures import EYE, FOV, TARGET, error, expected
from tests.addon.stage import assign
from tests.core.edit.raw import salted
from tests.core.scenes import joined, make, wall
from tests.peers.install import SPLAT_TRANSFORM
from tools import ROOT

if TYPE_CHECKING:
    import bpy


@pytest.fixture
def studio(blender):
    blender.black_world()
    blender.aim(EYE, TARGET, FOV)
    blender.run(lambda: assign(bpy.context.scene.cycles, samples=1))
    return blender


def test_the_manuals_script_runs_as_written(blender, tmp_path):
    manual.write_files(tmp_path)
    [script] = manual.blocks(ROOT / "docs/editing.md", "python")

    @blender.run
    def _():
        with contextlib.chdir(tmp_path):
            exec(script, {})

    assert 0 < len(splatlod.read(tmp_path / "asset.spz")) < len(splatlod.read(tmp_path / "raw.ply"))


@pytest.mark.parametrize("page", ["selecting.md", "animating.md"])
def test_the_other_pages_scripts_change_the_scan(blender, tmp_path, page):
    manual.write_files(tmp_path)
    [script] = manual.blocks(ROOT / "docs" / page, "python")

    @blender.run
    def _():
        with contextlib.chdir(tmp_path):
            exec(script, {})

    assert abs(np.ptp(exported(blender, tmp_path).positions[:, 2]) - 0.3) > 0.1  # which is the file's height


def test_from_a_raw_scan_to_a_clean_asset(studio, shared, tmp_path, node):
    good = splatlod.read(shared / "scans/playbot/3_0/meta.json")
    tilt = np.eye(4)
    tilt[:3] = np.c_[3 * rotation_matrices(np.array([[0.96, 0.2, 0, 0.196]]))[0], (0.5, -2, 1)]
    splatlod.write(transform(salted(good, 300), tilt), tmp_path / "raw.ply")
    studio.import_scan(str(tmp_path / "raw.ply"))
    act(studio, "raw", lambda: bpy.ops.object.gaussian_splat_remove_floaters())
    act(studio, "raw", lambda: bpy.ops.object.gaussian_splat_level())
    placed = np.array(studio.run(stage.matrix_of, "raw")) @ tilt
    first, second = placed[:3, 3].tolist(), (placed @ (1, 0, 0, 1))[:3].tolist()
    act(studio, "raw", lambda: bpy.ops.object.gaussian_splat_true_scale(first=first, second=second, distance=1))
    placed = np.array(studio.run(stage.matrix_of, "raw")) @ tilt
    np.testing.assert_allclose(placed[2], (0, -1, 0, 0), atol=0.03)  # as the good scan stands
    middle = placed[:3, 3]
    studio.aim((middle + (1, -2.2, 1.3)).tolist(), (middle + (0, 0, 0.35)).tolist(), FOV)  # noqa: RUF005
    studio.run(lambda: assign(bpy.data.objects["raw"].data.splat_edit, least_opacity=0.05))
    floating = ~(abs((exported(studio, tmp_path).positions - middle) @ placed[:3, :3]) < 1.1).all(axis=1)
    assert floating.sum() < 15
    act(studio, "raw", lambda: bpy.ops.object.gaussian_splat_add_crop(shape="SPHERE"))
    location = middle.tolist()
    studio.run(lambda: assign(bpy.data.objects["raw crop"], location=location, scale=(0.8, 0.8, 3)))
    ungraded = studio.picture(tmp_path)
    studio.run(
        lambda: assign(bpy.data.objects["raw"].data.splat_edit, exposure=0.5, saturation=0.7, tint=(1, 0.9, 0.7))
    )
    before = studio.picture(tmp_path)
    covered = before[..., :3].max(axis=2) > 13
    assert error(ungraded, before, covered) > 4
    for name in ("asset.spz", "asset.sog"):
        assert studio.export(str(tmp_path / name))[0].startswith("Exported")
    studio.run(lambda: stage.remove("raw"))
    for name in ("asset.spz", "asset.sog"):
        again = studio.import_scan(str(tmp_path / name))
        print(name, difference := error(studio.picture(tmp_path), before, covered))
        assert difference < 3
        studio.run(stage.remove, again)
        node(SPLAT_TRANSFORM, "--quiet", "--overwrite", tmp_path / name, tmp_path / "theirs.ply")
        assert len(splatlod.read(tmp_path / "theirs.ply")) == len(ours := in_world(tmp_path / name)) > 10_000
        assert np.linalg.norm((ours.positions - middle)[:, :2], axis=1).max() < 0.801


def test_keyframed_crops_and_grades_render_and_export_alike_after_reopening(studio, ball, tmp_path):
    studio.import_scan(str(ball))
    act(studio, "ball é", lambda: bpy.ops.object.gaussian_splat_add_crop(mode="REMOVE"))

    @studio.run
    def _():
        scene = bpy.context.scene
        crop, edits = bpy.data.objects["ball é crop"], bpy.data.objects["ball é"].data.splat_edit
        crop.scale = (2, 2, 2)
        crop.hide_render = True
        crop.hide_viewport = True
        for frame, x, exposure in ((1, 9, 0), (5, 2.3, -2.2)):
            crop.location = (x, 0, 0)
            edits.exposure = exposure
            crop.keyframe_insert("location", frame=frame)
            edits.keyframe_insert("exposure", frame=frame)
        bpy.data.objects["ball é"].modifiers.new("Remakes the mesh", "ARRAY").count = 1
        scene.frame_set(1)
        scene.frame_start = scene.frame_end = 5
        scene.render.filepath = str(tmp_path / "frame#")
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "keyed.blend"))
        bpy.ops.wm.revert_mainfile()
        bpy.ops.render.render(animation=True)

    assert len(exported(studio, tmp_path)) == 20_000
    studio.run(lambda: bpy.context.scene.frame_set(5))
    splats, whole = exported(studio, tmp_path), in_world(ball)
    np.testing.assert_allclose(splats.positions, whole.positions[whole.positions[:, 0] < 0.3], atol=1e-6)
    assert splats.sh.mean() == pytest.approx(-0.25 / 0.2821, abs=0.1)  # half the grey
    assert error(np.asarray(Image.open(tmp_path / "frame5.png"), float), expected(tmp_path / "out.ply")) < 1


def test_a_child_crops_every_instance_and_any_other_crops_the_world(blender, ball, tmp_path):
    blender.import_scan(str(ball))
    act(blender, "ball é", lambda: bpy.ops.object.gaussian_splat_add_crop())

    @blender.run
    def _():
        bpy.data.objects["ball é crop"].location.z += bpy.data.objects["ball é crop"].scale.z

    half = len(exported(blender, tmp_path))
    assert 9000 < half < 11_000
    blender.run(stage.instance_on_points, "ball é", [(0, 0, -5), (0, 0, 7)])
    blender.run(lambda: assign(bpy.data.objects["ball é"].rotation_euler, y=2))
    assert len(exported(blender, tmp_path)) == 3 * half
    blender.run(lambda: assign(bpy.data.objects["ball é crop"], parent=None, location=(0, 0, 7), scale=(2, 2, 2)))
    assert len(exported(blender, tmp_path)) == 20_000
    blender.run(lambda: assign(bpy.data.objects["ball é crop"].location, x=99))
    assert "leave no splats" in blender.export(str(tmp_path / "out.ply"))[0]
    blender.run(lambda: bpy.ops.object.delete())
    assert len(exported(blender, tmp_path)) == 60_000
    act(blender, "ball é", lambda: bpy.ops.object.gaussian_splat_add_crop())
    for index in range(2):
        act(blender, "ball é", lambda index=index: bpy.ops.object.gaussian_splat_remove_crop(index=index))
    assert not blender.run(lambda: [obj.name for obj in bpy.context.scene.objects if obj.type == "EMPTY"])


def test_erasures_outlast_the_cache_and_the_files_place_but_not_its_contents(blender, ball, tmp_path):
    splats = splatlod.read(ball)
    raw = joined(splats, make([(3, 0, 0), (0, -4, 0)], 0.05))
    splatlod.write(raw, tmp_path / "raw.ply")
    blender.import_scan(str(tmp_path / "raw.ply"))
    act(blender, "raw", lambda: bpy.ops.object.gaussian_splat_remove_floaters())

    @blender.run
    def _():
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "clean.blend"))
        bpy.ops.wm.revert_mainfile()

    shutil.copy(tmp_path / "raw.ply", tmp_path / "moved.ply")
    blender.run(lambda: assign(bpy.data.objects["raw"].data.splat_lod.file, filepath="//moved.ply"))
    assert len(exported(blender, tmp_path)) == len(splats)
    splatlod.write(raw[::-1], tmp_path / "moved.ply")
    assert "moved.ply has changed" in blender.export(str(tmp_path / "out.ply"))[0]
    act(blender, "raw", lambda: bpy.ops.object.gaussian_splat_keep_erasures())
    assert len(exported(blender, tmp_path)) == len(splats)
    act(blender, "raw", lambda: bpy.ops.object.gaussian_splat_restore_all())
    assert len(exported(blender, tmp_path)) == len(raw)


def test_export_reduces_and_streams(blender, ball, tmp_path):
    blender.import_scan(str(ball))
    assert blender.export(str(tmp_path / "web"), ending="lod-meta.json", reduce_to=9000)[0].startswith("Exported 9,000")
    streamed = in_world(tmp_path / "web/lod-meta.json")
    assert len(streamed) == 9000
    np.testing.assert_allclose(np.linalg.norm(streamed.positions, axis=1), 1, atol=0.02)


def test_a_proxy_lies_on_the_scan_and_follows_it(blender, ball, tmp_path):
    floor = with_up(replace(transform(wall(z=-1), np.diag([2, 2, 1, 1])), up="+Z"), "-Y")
    splatlod.write(joined(splatlod.read(ball), floor), tmp_path / "set.ply")
    blender.import_scan(str(tmp_path / "set.ply"), scale=2)
    act(blender, "set", lambda: bpy.ops.object.gaussian_splat_proxy(resolution=48))
    had_to_be_mended = blender.run(lambda: bpy.data.objects["set proxy"].data.validate())
    assert not had_to_be_mended
    blender.run(lambda: assign(bpy.data.objects["set"].location, z=2))
    places = np.random.default_rng(0).uniform(-3.5, 3.5, (200, 2))
    places = places[abs(np.linalg.norm(places, axis=1) - 2) > 0.4]

    def heights_at(points):
        depsgraph = bpy.context.evaluated_depsgraph_get()
        rays = [bpy.context.scene.ray_cast(depsgraph, (x, y, 9), (0, 0, -1)) for x, y in points]
        return [point.z if hit else -99 for hit, point, *_ in rays]

    heights = np.array(blender.run(heights_at, places.tolist()))
    squared = 4 - np.square(places).sum(axis=1)
    errors = heights - np.where(squared > 0, 2 + np.sqrt(abs(squared)), 0)
    print("proxy, in spacings:", abs(errors).mean() * 6, abs(errors).max() * 6)
    assert abs(errors).max() < 8 / 48
    assert blender.run(lambda: bpy.data.objects["set proxy"].hide_render)


def test_a_sequence_shows_each_frames_file_in_any_order(studio, ball, tmp_path):
    splats = splatlod.read(ball)[:3000]
    for number in (8, 9, 10):
        splatlod.write(
            transform(splats[: 300 * number], np.diag([number / 9] * 3 + [1])), tmp_path / f"take{number}.ply"
        )
    studio.import_scan(str(tmp_path / "take9.ply"))
    act(studio, "take9", lambda: bpy.ops.object.gaussian_splat_find_sequence())
    for change, shown in (
        ({"start_frame": 3}, {4: 9, 9: 10, 1: 8}),
        ({"loop": True}, {6: 8, 2: 10}),
        ({"offset": 1}, {3: 9}),
    ):
        studio.run(lambda change=change: assign(bpy.data.objects["take9"].data.splat_edit, **change))
        for frame, number in shown.items():
            studio.run(stage.set_frame, frame)
            assert len(exported(studio, tmp_path)) == 300 * number

    @studio.run
    def _():
        scene = bpy.context.scene
        scene.frame_start = 2
        scene.frame_end = 5
        scene.render.filepath = str(tmp_path / "frame#")

    studio.run(lambda: bpy.ops.render.render(animation=True))  # which reads ahead
    for frame, number in {2: 8, 3: 9, 4: 10, 5: 8}.items():
        picture = np.asarray(Image.open(tmp_path / f"frame{frame}.png"), float)
        assert error(picture, expected(tmp_path / f"take{number}.ply")) < 1
    studio.run(lambda: bpy.context.scene.frame_set(4))
    assert "another name" in studio.export(str(tmp_path / "take8.ply"))[0]
    (tmp_path / "take10.ply").unlink()
    assert "take10.ply" in studio.export(str(tmp_path / "out.ply"))[0]


def test_a_render_fails_rather_than_show_what_was_erased(blender, installed, ball, tmp_path):
    raw = joined(splatlod.read(ball), make((3, 0, 0), 0.05))
    splatlod.write(raw, tmp_path / "raw.ply")
    blender.import_scan(str(tmp_path / "raw.ply"))
    act(blender, "raw", lambda: bpy.ops.object.gaussian_splat_remove_floaters())
    blender.run(lambda: bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "clean.blend")))
    splatlod.write(raw[::-1], tmp_path / "raw.ply")
    run = installed.run(tmp_path / "clean.blend", "-o", tmp_path / "frame", "-f", 1)
    assert run.returncode == 1
    assert "raw.ply has changed" in run.stderr
    assert not list(tmp_path.glob("frame*"))


def test_a_ball_comes_to_rest_on_a_proxy(blender, tmp_path):
    splatlod.write(with_up(replace(wall(), up="+Z"), "-Y"), tmp_path / "floor.ply")
    blender.import_scan(str(tmp_path / "floor.ply"), scale=3)
    act(blender, "floor", lambda: bpy.ops.object.gaussian_splat_proxy(resolution=24))

    @blender.run
    def _():
        bpy.context.view_layer.objects.active = proxy = bpy.data.objects["floor proxy"]
        bpy.ops.rigidbody.object_add(type="PASSIVE")
        proxy.rigid_body.collision_shape = "MESH"
        bpy.ops.mesh.primitive_uv_sphere_add(radius=0.5, location=(0, 0, 1))
        bpy.ops.rigidbody.object_add()
        for frame in range(1, 30):
            bpy.context.scene.frame_set(frame)

    assert blender.run(lambda: bpy.data.objects["Sphere"].matrix_world.translation.z) == pytest.approx(0.5, abs=0.1)


def test_a_crops_keyframes_stay_with_it_when_another_is_removed(blender, ball, tmp_path):
    blender.import_scan(str(ball))
    for _ in range(2):
        act(blender, "ball é", lambda: bpy.ops.object.gaussian_splat_add_crop(mode="REMOVE"))

    @blender.run
    def _():
        crop = bpy.data.objects["ball é"].data.splat_edit.crops[1]
        crop.object.scale = (1, 1, 0.5)
        for frame in (1, 2):
            crop.enabled = frame == 2
            crop.keyframe_insert("enabled", frame=frame)

    act(blender, "ball é", lambda: bpy.ops.object.gaussian_splat_remove_crop(index=0))
    for frame, share in ((1, 1), (2, 0.5)):
        blender.run(stage.set_frame, frame)
        assert len(exported(blender, tmp_path)) == pytest.approx(20_000 * share, rel=0.03)
