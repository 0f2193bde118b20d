"""Drawing, in a real window."""

import os
import signal
import time
from dataclasses import replace

import numpy as np
import pytest
import splatlod
from PIL import Image

from tests.addon.pictures import EYE, FOV, TARGET, error, expected, over, plant_reference
from tests.addon.window import drop, until


def rendering(blender):
    return blender.get("bpy.app.is_job_running('RENDER')")


def render_result(blender, folder):
    blender.do(f"bpy.data.images['Render Result'].save_render({str(folder / 'f12.png')!r})")
    return np.asarray(Image.open(folder / "f12.png"), float)


def test_a_dropped_scan_appears_moves_hides_and_deletes(screen, ball):
    blender = screen.blender
    blender.do("bpy.ops.ed.undo_push()")
    assert drop(blender, ball) == {"RUNNING_MODAL"}
    screen.shows(expected(ball, size=screen.size))
    blender.do("bpy.ops.transform.translate('EXEC_DEFAULT', True, value=(1, 0, 0.5))")
    screen.shows(moved := expected(ball, [(1, 0, 0.5)], screen.size))
    blender.do("bpy.context.object.hide_set(True)")
    screen.is_black()
    blender.do("objects['ball é'].hide_set(False); objects['ball é'].select_set(True)")
    screen.shows(moved)
    blender.do("bpy.ops.object.delete('EXEC_DEFAULT', True)")
    screen.is_black()
    blender.do("bpy.ops.ed.undo()")
    screen.shows(moved)


def test_plant_matches_the_reference(screen, shared):
    truth, view = plant_reference(shared, tuple(screen.size))
    screen.blender.look(*view)
    screen.blender.import_scan(str(shared / "scans/plant.splat"))
    print("plant, viewport:", screen.shows(truth))


@pytest.mark.parametrize("shading", ["SOLID", "RENDERED"])
def test_meshes_hide_the_scan_and_are_hidden_by_it(screen, ball, shading):
    blender = screen.blender
    blender.do(f"bpy.context.space_data.shading.type = {shading!r}")
    card = blender.add_card((0.9, -0.5, 0), 1.0)
    screen.settles(lambda picture: -picture[..., 2].mean(), -5)
    plain = screen.viewport()
    blender.import_scan(str(ball))
    scan = expected(ball, size=screen.size, limit=np.where(plain[..., 2] > 128, 4.5, np.inf))
    screen.shows(np.dstack([over(scan, plain), np.maximum(scan[..., 3], plain[..., 2])]))
    blender.do(f"objects[{card!r}].data.transform(objects[{card!r}].matrix_world.Translation((0, 9, 0)))")
    blender.do(f"objects[{card!r}].data.update()")
    screen.shows(expected(ball, size=screen.size))


def test_camera_view_and_local_view(screen, ball):
    blender = screen.blender
    blender.import_scan(str(ball))
    blender.aim((0, -8, 0), TARGET, FOV)
    # At this zoom the camera's frame is as tall as the viewport.
    blender.do("view = bpy.context.region_data; view.view_perspective, view.view_camera_zoom = 'CAMERA', 29.2893")
    blender.do("scene.camera.data.show_passepartout = False")
    screen.shows(truth := expected(ball, size=screen.size, eye=(0, -8, 0)))
    blender.add_card((0, -2, 0), 3)
    screen.settles(lambda picture: -error(picture, truth), -50)
    blender.do("bpy.ops.object.select_all(action='INVERT')", "bpy.ops.view3d.localview(frame_selected=False)")
    screen.shows(truth)
    blender.do("bpy.ops.view3d.localview(frame_selected=False)")


def test_blender_answers_while_the_worker_hangs_and_outlives_it(screen, ball):
    blender = screen.blender
    blender.import_scan(str(ball))
    screen.shows(expected(ball, size=screen.size))
    os.kill(pid := blender.worker_pid(), signal.SIGSTOP)
    blender.do("bpy.context.object.location.x = 1")
    assert until(blender.worker_busy)
    assert drop(blender, ball) == {"RUNNING_MODAL"}
    screen.press("Escape")
    assert until(lambda: not blender.get("len(bpy.context.window.modal_operators)"))
    os.kill(pid, signal.SIGKILL)
    screen.shows(expected(ball, [(1, 0, 0)], screen.size))
    assert blender.get("len(objects)") == 3


def test_f12_and_cancelling_it(screen, ball, tmp_path):
    blender = screen.blender
    blender.import_scan(str(ball))
    blender.aim(EYE, TARGET, FOV)
    blender.do("bpy.context.preferences.view.render_display_type = 'NONE'")
    before = blender.snapshot()

    blender.do("scene.cycles.samples, scene.cycles.use_adaptive_sampling = 10**6, False")
    screen.press("96")  # F12; xdotool adds Alt to that name
    assert until(lambda: rendering(blender) and blender.get("scene.render.film_transparent"))
    screen.press("Escape")
    assert until(lambda: not rendering(blender))
    blender.do("scene.cycles.samples, scene.cycles.use_adaptive_sampling = 8, True")
    assert until(lambda: blender.snapshot() == before)

    blender.do("bpy.ops.render.render('INVOKE_DEFAULT')")
    assert until(lambda: not rendering(blender) and blender.snapshot() == before)
    assert error(render_result(blender, tmp_path), expected(ball)) < 0.5


def test_editing_nodes_after_f12_keeps_the_scan_and_saving_leaves_only_the_users_nodes(screen, ball, tmp_path):
    blender = screen.blender
    blender.import_scan(str(ball))
    blender.aim(EYE, TARGET, FOV)
    blender.add_inverting_compositor()
    blender.do(
        "bpy.context.preferences.view.render_display_type, scene.render.compositor_device = 'NONE', 'CPU'",
        "areas = {area.type: area for area in bpy.context.screen.areas}",
        "areas['OUTLINER'].ui_type, areas['PROPERTIES'].ui_type = 'CompositorNodeTree', 'IMAGE_EDITOR'",
    )
    before = blender.snapshot()
    blender.do("bpy.ops.render.render('INVOKE_DEFAULT')")
    assert until(lambda: not rendering(blender) and not blender.get("scene.render.film_transparent"))
    blender.do(
        "next(a for a in bpy.context.screen.areas if a.type == 'IMAGE_EDITOR').spaces[0].image = "
        "bpy.data.images['Render Result']",
        "compositor().nodes['Invert Color'].mute = True",
    )
    assert until(lambda: error(render_result(blender, tmp_path), expected(ball)) < 0.5)
    blender.do("compositor().nodes['Invert Color'].mute = False")
    blender.do(f"bpy.ops.wm.save_as_mainfile(filepath={str(tmp_path / 'shot.blend')!r})")
    assert until(lambda: blender.snapshot() == before)

    for change in ("pass", "objects.remove(objects['ball é'])"):  # a deleted scan leaves no ghost in the next render
        blender.do(change, "bpy.ops.render.render('INVOKE_DEFAULT')")
        assert until(lambda: not rendering(blender))
    assert render_result(blender, tmp_path)[..., :3].min() > 250


def test_the_highest_degree_is_obeyed_and_export_leaves_the_window_usable(screen, ball, tmp_path):
    blender, splats = screen.blender, splatlod.read(ball)
    rest = np.full((len(splats), 3, 3), 0.6, np.float32)
    splatlod.write(replace(splats, sh=np.hstack([splats.sh, rest])), shiny := tmp_path / "shiny.ply")
    blender.import_scan(str(shiny))
    screen.shows(expected(shiny, size=screen.size))
    blender.do("objects['shiny'].data.splat_lod.degree = 0")
    screen.shows(expected(ball, size=screen.size))

    os.kill(pid := blender.worker_pid(), signal.SIGSTOP)
    blender.do("bpy.context.preferences.view.filebrowser_display_type = 'SCREEN'")  # a new window would get no keys
    blender.do(f"bpy.ops.export_scene.gaussian_splat('INVOKE_DEFAULT', filepath={str(tmp_path / 'out.spz')!r})")
    time.sleep(3)
    screen.press("Return")
    assert until(blender.worker_busy)  # Blender answers while the job is under way
    os.kill(pid, signal.SIGCONT)
    assert until((tmp_path / "out.spz").exists)
    assert splatlod.read(tmp_path / "out.spz").sh.shape == (len(splats), 1, 3)
