"""Whatever befalls it, Blender goes on, no file is lost or left over, and no wrong frame is written."""

import os
import shutil
import signal
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pytest
import splatlod

from tests.addon import sets, stage
from tests.addon.mishaps import kill_worker_while, on_linux, small_disk
from tests.addon.pictures import EYE, FOV, TARGET, error, expected, frames, save, shoot, written
from tests.addon.stage import assign
from tests.addon.window import drop, halted, until
from tests.core.scenes import joined, make

if TYPE_CHECKING:
    import bpy

    import addon
    from addon import session
    from addon.render import cancel


pytestmark = on_linux


def slow_down():
    """Make the scans of a frame take minutes."""
    scene = bpy.context.scene
    assign(scene.camera.data.dof, use_dof=True, aperture_fstop=0.02)
    scene.splat_lod_render.blur_samples = 10_000
    scene.render.resolution_percentage = 200


def render_unseen(path, frames):
    """Set up an animation that opens no window."""
    bpy.context.preferences.view.render_display_type = "NONE"
    bpy.context.scene.frame_end = frames
    bpy.context.scene.render.filepath = str(path)


def leave_no_room():
    import resource

    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))


def kill_both():
    kill_worker_while("Blur", blender_too=True)


def drawing_blur(blender):
    return blender.run(lambda: session.progress()).startswith("Blur")


def idle(blender):
    return not (blender.worker_busy() or blender.modal_operators())


def test_a_killed_job_leaves_no_frame_and_the_next_clears_up_after_it(installed, blender, ball, tmp_path, monkeypatch):
    shoot(blender, "CYCLES", ball)
    quick = shutil.copy(save(blender, tmp_path), tmp_path / "quick.blend")
    blender.run(slow_down)
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setitem(installed.environment, "TMPDIR", str(temporary))
    job = installed.run(save(blender, tmp_path), kill_both, "-o", tmp_path / "frame", "-f", 1)
    assert (job.returncode, frames(tmp_path)) == (-signal.SIGKILL, [])
    assert list(temporary.glob("*splatlod*"))
    assert installed.run(quick, "-o", tmp_path / "frame", "-f", 1).returncode == 0
    assert not list(temporary.glob("*splatlod*"))


def test_names_in_any_script(installed, blender, ball, tmp_path, monkeypatch):
    (folder := tmp_path / "扫描 мой [1] 50% 🌿").mkdir()
    shoot(blender, "CYCLES", shutil.copy(ball, folder / "كرة 'a'.ply"))
    blender.run(sets.use_format, "OPEN_EXR_MULTILAYER")
    blender.run(lambda: bpy.ops.scene.gaussian_splat_add_passes())
    for name in ("TMPDIR", "SPLATLOD_CACHE"):
        monkeypatch.setitem(installed.environment, name, str(folder))
    monkeypatch.setitem(installed.environment, "LC_ALL", "C")
    job = installed.run(save(blender, folder), "-o", "//出力/frame", "-f", 1, "-F", "PNG", "-f", 2)
    assert job.returncode == 0, job.stderr
    (folder / "出力/frame0001.exr").unlink()
    assert [error(frame, expected(ball)) < 0.5 for frame in frames(folder / "出力")] == [True]


@pytest.mark.parametrize(("size", "cause"), [((240, 160), "temporary folder"), ((65536, 65536), "GB of memory")])
def test_a_job_with_no_room_for_its_frame_says_so(installed, blender, ball, tmp_path, monkeypatch, size, cause):
    shoot(blender, "CYCLES", ball, size)
    monkeypatch.setitem(installed.environment, "TMPDIR", str(tmp_path))
    job = installed.run(save(blender, tmp_path), leave_no_room, "-o", tmp_path / "frame", "-f", 1)
    assert (job.returncode, list(tmp_path.iterdir())) == (1, [tmp_path / "shot.blend"])
    assert cause in job.stderr
    assert "Traceback" not in job.stderr


def test_an_export_to_a_full_disk_keeps_the_old_file(blender, ball, tmp_path):
    blender.import_scan(str(ball))
    (target := tmp_path / "out.ply").write_text("old")
    with small_disk(blender.worker_pid()):
        assert "Nothing was exported" in blender.export(str(target))[0]
    assert (list(tmp_path.iterdir()), target.read_text()) == ([target], "old")


def test_a_frame_is_right_after_the_temporary_folder_is_emptied(blender, ball, tmp_path):
    shoot(blender, "CYCLES", ball)
    blender.picture(tmp_path)
    shutil.rmtree(blender.run(lambda: str(session.worker().folder)))
    blender.run(lambda: assign(bpy.context.object.location, x=1))
    assert error(blender.picture(tmp_path), expected(ball, [(1, 0, 0)])) < 0.5


@pytest.mark.parametrize("where", ["object", "file", "file, brought back"])
def test_five_kilometres_from_the_origin(blender, ball, tmp_path, where):
    far, splats = np.array([3000.0, 4000.0, 0.0]), splatlod.read(ball)
    moved = replace(splats, positions=splats.positions + np.float32([3000, 0, 4000]))
    splatlod.write(splats if where == "object" else moved, path := tmp_path / "far.ply")
    shoot(blender, "CYCLES", path)
    location = (far * {"object": 1, "file": 0}.get(where, -1)).tolist()
    blender.run(lambda: assign(bpy.context.object, location=location))
    if where == "file, brought back":
        blender.run(lambda: bpy.ops.object.transform_apply())
    else:
        blender.aim((far + EYE).tolist(), (far + TARGET).tolist(), FOV)
    assert error(blender.picture(tmp_path), expected(ball)) < 0.5


@pytest.mark.parametrize("engine", ["CYCLES", "WORKBENCH"])
def test_a_frame_of_one_pixel(blender, ball, tmp_path, engine):
    shoot(blender, engine, ball, (4, 4))
    blender.run(lambda: assign(bpy.context.scene.render, resolution_percentage=25))
    assert blender.picture(tmp_path)[0, 0, :3] == pytest.approx(expected(ball, size=(1, 1))[0, 0, :3], abs=1.5)


def test_the_camera_inside_splats(blender, tmp_path):
    round_eye = make(np.add(EYE, [(0, 0, 0), (0, 0.011, 0), (0, -0.5, 0), (0.1, 0.3, 0)]), 2.0, (0.9, 0.4, 0.1), 0.5)
    shoot(blender, "CYCLES", path := written(round_eye, tmp_path))
    assert error(blender.picture(tmp_path), expected(path)) < 0.5


def test_the_sky_of_a_scan_shows_beyond_the_factorys_clip_end(blender, tmp_path):
    sky = joined(make((0, 0, 0), 0.3, (1, 0, 0)), make((0, 1500, 0), 300, (0.2, 0.5, 1)))
    shoot(blender, "CYCLES", path := written(sky, tmp_path))
    assert error(blender.picture(tmp_path), expected(path)) < 0.5


def test_another_file_is_loaded_in_the_middle_of_an_import_and_an_export(screen, ball, tmp_path):
    blender = screen.blender
    other = save(blender, tmp_path)
    blender.import_scan(str(ball))
    screen.at_rest()
    with halted(blender):
        assert drop(blender, shutil.copy(ball, tmp_path / "new.ply")) == {"RUNNING_MODAL"}
        blender.run(stage.start_export, str(tmp_path / "out.spz"))
        blender.run(lambda: bpy.app.timers.register(lambda: bpy.ops.wm.open_mainfile(filepath=str(other)) and None))
        assert until(lambda: blender.run(lambda: len(bpy.data.objects)) == 2)
    assert until(lambda: idle(blender))
    assert blender.run(lambda: len(bpy.data.objects)) == 2
    assert len(splatlod.read(tmp_path / "out.spz")) == 20_000


@pytest.mark.parametrize("end", ["Escape", "kill"])
def test_an_export_that_is_stopped_keeps_the_old_file(screen, ball, tmp_path, end):
    blender = screen.blender
    blender.import_scan(str(ball))
    screen.at_rest()
    (target := tmp_path / "out.ply").write_text("old")
    with halted(blender):
        blender.run(stage.start_export, str(target))
        if end == "kill":
            os.kill(blender.worker_pid(), signal.SIGTERM)
        else:
            screen.press(end)
            assert until(lambda: blender.run(lambda: bpy.context.window.modal_operators[0]._escaped))
    assert until(lambda: idle(blender))
    assert (list(tmp_path.iterdir()), target.read_text()) == ([target], "old")


def test_navigating_during_f12_does_not_reach_the_frame(screen, ball, tmp_path):
    blender = screen.blender
    shoot(blender, "CYCLES", ball)
    screen.at_rest()
    with halted(blender):
        blender.run(render_unseen, tmp_path / "frame", 2)
        blender.run(lambda: bpy.ops.render.render("INVOKE_DEFAULT", animation=True))
        assert until(blender.worker_busy)
        blender.look((4, -3, 0), TARGET, FOV)
    turns = iter(range(10**6))
    assert until(lambda: blender.look((4, -3, next(turns) / 10), TARGET, FOV) or not blender.is_rendering())
    assert [error(frame, expected(ball)) < 0.5 for frame in frames(tmp_path)] == [True, True]


@pytest.mark.parametrize("end", ["Escape", "kill", "disable"])
def test_a_windows_render_stops_in_the_middle_of_its_scans_and_leaves_no_frame(screen, ball, tmp_path, end):
    blender = screen.blender
    shoot(blender, "CYCLES", ball)
    blender.run(render_unseen, tmp_path / "frame", 1)
    blender.run(slow_down)
    blender.run(lambda: assign(bpy.context.scene.cycles, samples=1))
    before = blender.snapshot()
    blender.run(lambda: bpy.ops.render.render("INVOKE_DEFAULT", animation=True))
    assert until(lambda: drawing_blur(blender))

    @blender.run
    def _():
        [bpy.app.driver_namespace["job"]] = cancel._awaited

    if end == "kill":
        os.kill(blender.worker_pid(), signal.SIGKILL)
    elif end == "disable":
        blender.run(lambda: addon.unregister())
    else:
        screen.press(end)
    assert until(lambda: not blender.is_rendering() and blender.snapshot() == before)
    if end == "disable":
        blender.run(lambda: addon.register())
    assert blender.run(lambda: bpy.app.driver_namespace["job"].exception() is not None)
    assert not list(tmp_path.iterdir())
