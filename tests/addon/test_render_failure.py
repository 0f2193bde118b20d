"""Frames that cannot be given their scans."""

import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pytest

from tests.addon import sets, stage
from tests.addon.pictures import error, expected, frames, save, shoot
from tests.addon.stage import assign

if TYPE_CHECKING:
    import bpy


@pytest.fixture
def lost(ball, tmp_path):
    """A copy of a scan's file, for the test to delete."""
    return tmp_path / shutil.copy(ball, tmp_path)


@pytest.mark.parametrize("engine", ["CYCLES", "EEVEE", "WORKBENCH"])
def test_a_script_catches_a_failed_frame_and_goes_on(blender, ball, lost, tmp_path, engine):
    shoot(blender, engine, lost)
    lost.unlink()
    blender.run(lambda: assign(bpy.context.scene.render, filepath=str(tmp_path / "frame")))
    before = blender.snapshot()
    assert ball.name in blender.run(stage.render_frame, str(tmp_path / "frame"))
    assert not frames(tmp_path)
    assert blender.snapshot() == before
    shutil.copy(ball, lost)
    assert not blender.run(stage.render_frame, str(tmp_path / "frame"))
    assert error(frames(tmp_path)[0], expected(ball)) < 0.5


def test_a_job_whose_script_meets_a_failed_frame_fails_and_keeps_its_log(installed, blender, lost, tmp_path):
    shoot(blender, "CYCLES", lost)
    blend, log = save(blender, tmp_path), tmp_path / "log"
    lost.unlink()
    script = f"import bpy\nwith open({str(log)!r}, 'w') as log:\n  log.write('began')\n  bpy.ops.render.render()"
    assert installed.run(blend, "--python-expr", script).returncode == 1
    assert log.read_text() == "began"


def test_a_video_keeps_the_frames_before_one_that_fails(installed, blender, lost, tmp_path):
    scan = shoot(blender, "CYCLES", lost, (64, 48))
    blender.run(sets.use_format, "FFMPEG")

    @blender.run
    def _():
        scene = bpy.context.scene
        scene.frame_end, scene.render.ffmpeg.format = 6, "MPEG4"
        for frame in (1, 4):
            bpy.data.objects[scan].hide_render = frame == 1
            bpy.data.objects[scan].keyframe_insert("hide_render", frame=frame)

    blend, video = save(blender, tmp_path), tmp_path / "video.mp4"
    lost.unlink()
    assert installed.run(blend, "-o", video, "-a").returncode == 1
    assert blender.run(lambda: bpy.data.movieclips.load(str(video)).frame_duration) == 3


def test_a_worker_that_fails_leaves_no_frame_and_no_placeholder(installed, blender, ball, tmp_path):
    shoot(blender, "CYCLES", ball)
    blender.run(lambda: assign(bpy.context.scene.render, use_placeholder=True, use_overwrite=False))

    def break_worker():
        sys.executable = str(Path(sys.executable).with_name("quarantined"))

    job = installed.run(save(blender, tmp_path), break_worker, "-o", tmp_path / "frame", "-a")
    assert (job.returncode, list(tmp_path.glob("frame*"))) == (1, [])
    assert "could not be started" in job.stderr


def test_a_machine_without_the_add_on_burns_a_notice_into_its_frames(installed, blender, ball, tmp_path):
    shoot(blender, "CYCLES", ball, (640, 400))
    blender.run(lambda: assign(bpy.context.scene.render, stamp_note_text="Mine", stamp_background=(0, 1, 0, 1)))
    before, blend = blender.snapshot(), save(blender, tmp_path)
    assert blender.snapshot() == before
    installed.run("--factory-startup", blend, "-o", tmp_path / "frame", "-f", 1)
    assert (np.abs(frames(tmp_path)[0][..., :3] - (255, 0, 255)).max(axis=2) < 30).mean() > 0.2
    blender.run(lambda: bpy.ops.wm.open_mainfile(filepath=str(blend)))
    assert blender.snapshot() == before
    assert blender.run(lambda: bpy.context.scene.render.stamp_background[:]) == (0, 1, 0, 1)


@pytest.mark.parametrize("is_copied", [False, True])
def test_a_hidden_scan_needs_the_add_on_only_if_it_is_copied(installed, blender, ball, tmp_path, is_copied):
    scan = shoot(blender, "CYCLES", ball)
    blender.run(lambda: assign(bpy.data.objects[scan], hide_render=True))
    blender.run(lambda: bpy.ops.object.text_add(location=(0, -9, 0)))
    if is_copied:
        blender.run(stage.instance_on_points, scan, [(0, 0, 0)])
    installed.run("--factory-startup", save(blender, tmp_path), "-o", tmp_path / "frame", "-f", 1)
    assert frames(tmp_path)[0][..., :3].any() == is_copied
