"""Jobs from the command line."""

import shutil
from typing import TYPE_CHECKING

import numpy as np
import pytest

from tests.addon import sets
from tests.addon.pictures import EYE, FOV, TARGET, error, expected, frames, save, shoot
from tests.addon.stage import assign

if TYPE_CHECKING:
    import bpy


# Mesa then finds no driver, as on a machine without OpenGL.
NO_GL = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "__EGL_VENDOR_LIBRARY_FILENAMES": "none", "LIBGL_DRIVERS_PATH": "none"}


@pytest.fixture
def scan(blender, ball):
    return shoot(blender, "CYCLES", ball)


def test_animation_from_the_command_line(installed, blender, scan, ball, tmp_path):
    @blender.run
    def _():
        scene = bpy.context.scene
        scene.frame_end = 3
        scan = bpy.context.object
        for frame in (1, 2, 3):
            scan.location.x = frame / 2
            scan.keyframe_insert("location", frame=frame)
        for frame in (1, 3):
            scan.hide_render = frame == 3
            scan.keyframe_insert("hide_render", frame=frame)
        second = scene.camera.copy()
        second.location.y = -7
        scene.collection.objects.link(second)
        for frame, camera in ((1, scene.camera), (2, second)):
            scene.timeline_markers.new("", frame=frame).camera = camera

    assert installed.run(save(blender, tmp_path), "-o", tmp_path / "frame", "-a").returncode == 0
    first, second, third = frames(tmp_path)
    assert error(first, expected(ball, [(0.5, 0, 0)])) < 0.5
    assert error(second, expected(ball, [(1, 0, 0)], eye=(0, -7, 0))) < 0.5
    assert third[..., :3].max() == 0


def test_a_frame_depends_only_on_the_file_and_its_number(installed, blender, ball, tmp_path, monkeypatch):
    scan = shoot(blender, "CYCLES", ball, (96, 64))
    chrome = blender.run(sets.add_sphere, (1.4, -1, 0), 0.4, Metallic=1, Roughness=0)
    blender.run(sets.move, scan, "location", [(0, 0, 0), (0.4, 0, 0)])
    blender.run(sets.move, chrome, "location", [(1.4, -1, 0), (1.4, -1, 0.3)])
    blender.run(sets.add_floor, -0.9)

    @blender.run
    def _():
        scene = bpy.context.scene
        bpy.context.object.is_shadow_catcher = scene.render.use_motion_blur = scene.render.use_persistent_data = True
        scene.camera.data.dof.use_dof = True
        scene.camera.data.dof.aperture_fstop = 0.3
        scene.frame_start = 0
        scene.frame_end = 2

    blend = save(blender, tmp_path)
    monkeypatch.setattr(installed, "environment", installed.environment | NO_GL)
    assert installed.run(blend, "-o", tmp_path / "all/frame", "-t", 3, "-a").returncode == 0
    assert installed.run(blend, "-o", tmp_path / "one/frame", "-t", 1, "-f", 1).returncode == 0
    (before, among_all, _), [alone] = frames(tmp_path / "all"), frames(tmp_path / "one")
    assert (among_all == alone).all()
    assert np.abs(before - alone).max() > 50


def test_a_video_has_the_scan_in_every_frame(installed, blender, scan, ball, tmp_path):
    blender.run(sets.move, scan, "location", [(0, 0, 0), (1, 0, 0)])
    blender.run(sets.use_format, "FFMPEG")

    @blender.run
    def _():
        scene = bpy.context.scene
        scene.frame_end = 2
        scene.render.ffmpeg.format = "MKV"
        scene.render.ffmpeg.codec = "FFV1"

    assert installed.run(save(blender, tmp_path), "-o", tmp_path / "video.mkv", "-a").returncode == 0
    blender.reset()
    blender.black_world()

    @blender.run
    def _():
        editor = bpy.context.scene.sequence_editor_create()
        strips = editor.strips if bpy.app.version >= (5, 0) else editor.sequences
        strips.new_movie("", str(tmp_path / "video.mkv"), 1, 1)

    for frame in (1, 2):
        blender.run(lambda frame=frame: assign(bpy.context.scene, frame_current=frame))
        assert error(blender.picture(tmp_path), expected(ball, [(frame / 2, 0, 0)])) < 3


def test_packed_scan_renders_without_its_file_and_a_missing_one_fails_the_job(installed, blender, ball, tmp_path):
    blender.black_world()
    blender.aim(EYE, TARGET, FOV)
    copy = shutil.copy(ball, tmp_path)
    blender.import_scan(copy)
    blend = save(blender, tmp_path)
    blender.run(lambda: bpy.ops.file.pack_all())
    (tmp_path / ball.name).unlink()
    assert error(blender.picture(tmp_path), expected(ball)) < 0.5

    job = installed.run(blend, "-o", tmp_path / "frame", "-f", 1)
    assert (job.returncode, frames(tmp_path)) == (1, [])
    assert ball.name in job.stderr
