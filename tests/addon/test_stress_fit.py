"""A fitted export loses nothing when it fails, and is not misled by cameras that cannot be used."""

from typing import TYPE_CHECKING
from unittest.mock import patch

import pytest

from tests.addon import stage
from tests.addon.datasets import add_scan
from tests.addon.mishaps import kill_worker_while, on_linux, small_disk
from tests.addon.stage import assign
from tests.core.scenes import cloud

if TYPE_CHECKING:
    import bpy

    from addon.operators import export_scan

FIT = {"use_fit": True, "reduce_to": 200}


@pytest.fixture
def target(blender, tmp_path):
    """An old file, alone in its folder, and a scan to export over it."""
    add_scan(blender, tmp_path, cloud(0, 500))
    (path := tmp_path / "out/scan.ply").parent.mkdir()
    path.write_text("old")
    return path


@on_linux
def test_a_fit_that_is_killed_keeps_the_old_file(blender, target):
    blender.run(kill_worker_while, "Fitting")
    [message] = blender.export(str(target), **FIT)
    assert "stopped unexpectedly" in message and "Traceback" not in message
    assert (list(target.parent.iterdir()), target.read_bytes()) == ([target], b"old")
    assert blender.export(str(target))[0].startswith("Exported 500 splats")


@on_linux
@pytest.mark.parametrize("goal", [FIT, {"use_fit": True, "goal": "SIZE", "max_size": 0.01}], ids=["count", "size"])
def test_a_fit_to_a_full_disk_keeps_the_old_file(blender, target, goal):
    with small_disk(blender.worker_pid()):
        assert "File too large. Nothing was exported" in blender.export(str(target), **goal)[0]
    assert (list(target.parent.iterdir()), target.read_bytes()) == ([target], b"old")


def test_a_camera_that_is_scaled_to_nothing_is_named(blender, target):
    blender.run(lambda: assign(bpy.context.scene.camera, scale=(0, 0, 0)))
    [message] = blender.export(str(target), **FIT, use_cameras=True)
    assert 'the camera "Camera" cannot be used' in message
    assert "scale of zero" in message
    assert target.read_bytes() == b"old"


def test_a_camera_that_blender_does_not_evaluate_is_left_out(blender, target):
    @blender.run
    def eyes():
        for x in 5, 6:
            bpy.context.collection.objects.link(other := bpy.context.scene.camera.copy())
            assign(other, location=(x, 0, 0), hide_viewport=x == 6)
        stage.remove("Camera")
        with patch.object(export_scan.EXPORT_SCENE_OT_gaussian_splat, "start", return_value={"FINISHED"}) as start:
            stage.export(str(target), **FIT, use_cameras=True)
        return [float(camera.pose[0, 3]) for camera in start.call_args.args[1].fit.cameras]

    assert eyes == pytest.approx([5])
