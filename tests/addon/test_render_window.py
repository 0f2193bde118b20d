"""Renders in a window, where handlers run on the render's thread and the compositor runs again after it."""

import shutil
import time
from typing import TYPE_CHECKING

import numpy as np
import pytest
import splatlod
from PIL import Image

from tests.addon import sets, stage
from tests.addon.pictures import (
    AHEAD,
    BEHIND,
    EYE,
    FOV,
    TARGET,
    colour_in,
    error,
    expected,
    frames,
    over,
    previewed,
    shoot,
)
from tests.addon.stage import assign
from tests.addon.window import Screen, open_window, until

if TYPE_CHECKING:
    import bpy


SIDE = np.s_[:, :150]  # what the chrome ball leaves clear


def settings(blender):
    """The scans' hidden images are kept, for when an editor opens."""
    return blender.snapshot() | {"data": None}


def render_result(blender, folder):
    blender.run(lambda: bpy.data.images["Render Result"].save_render(str(folder / "f12.png")))
    return np.asarray(Image.open(folder / "f12.png"), float)


def result(blender, folder):
    time.sleep(0.5)  # for any compositing that is still to begin
    assert until(lambda: not blender.run(lambda: bpy.app.is_job_running("COMPOSITE")))
    return render_result(blender, folder)


def switch_editor(old, new):
    """Give the window's area of one type another."""
    next(area for area in bpy.context.screen.areas if area.type == old).ui_type = new


def show_render_result():
    area = next(area for area in bpy.context.screen.areas if area.type == "IMAGE_EDITOR")
    area.spaces[0].image = bpy.data.images["Render Result"]


def test_the_merge_is_among_the_users_nodes_only_while_an_editor_needs_it(screen, ball, tmp_path):
    blender = screen.blender
    shoot(blender, "CYCLES", ball)
    blender.run(sets.add_sphere, (2, 0, 0), 0.4, Metallic=1)
    blender.run(sets.add_floor, -3, 1)
    blender.run(stage.add_inverting_compositor)

    @blender.run
    def _():
        bpy.context.object.is_shadow_catcher = stage.compositor().nodes["Invert Color"].mute = True
        bpy.context.preferences.view.render_display_type = "NONE"
        bpy.context.scene.render.compositor_device = "CPU"

    before = settings(blender)
    blender.run(lambda: bpy.ops.render.render("INVOKE_DEFAULT"))
    assert until(lambda: not blender.is_rendering() and settings(blender) == before)
    assert error(result(blender, tmp_path)[SIDE], expected(ball)[SIDE]) < 0.5

    @blender.run
    def _():
        switch_editor("OUTLINER", "CompositorNodeTree")
        switch_editor("PROPERTIES", "IMAGE_EDITOR")
        show_render_result()

    assert until(lambda: settings(blender)["nodes"] != before["nodes"])
    blender.run(lambda: assign(stage.compositor().nodes["Invert Color"], mute=False))
    assert until(lambda: result(blender, tmp_path)[0, 0, 0] == 255)
    blender.run(lambda: assign(stage.compositor().nodes["Invert Color"], mute=True))
    assert until(lambda: error(result(blender, tmp_path)[SIDE], expected(ball)[SIDE]) < 0.5)

    for area, kind in (("NODE_EDITOR", "OUTLINER"), ("IMAGE_EDITOR", "PROPERTIES")):
        blender.run(switch_editor, area, kind)
        assert error(result(blender, tmp_path)[SIDE], expected(ball)[SIDE]) < 0.5
    assert until(lambda: settings(blender) == before)


def test_an_animation_in_a_window_has_the_scans_light_in_every_frame(screen, room, tmp_path):
    blender = screen.blender
    scan = shoot(blender, "CYCLES", room)
    blender.run(stage.share_light, True)
    blender.run(sets.add_sphere, (0, 0, 0), 1, **sets.CHROME)
    blender.run(sets.move, scan, "rotation_euler", [(-np.pi / 2, 0, -np.pi), (-np.pi / 2, 0, np.pi)])
    blender.run(lambda: assign(bpy.context.scene, frame_end=2))
    blender.run(lambda: assign(bpy.context.scene.render, filepath=str(tmp_path / "frame"), use_lock_interface=True))
    blender.run(lambda: assign(bpy.context.preferences.view, render_display_type="NONE"))
    before = blender.snapshot()
    blender.run(lambda: bpy.ops.render.render("INVOKE_DEFAULT", animation=True))
    assert until(lambda: not blender.is_rendering() and blender.snapshot() == before)
    assert np.array([colour_in(frame) for frame in frames(tmp_path)]) == pytest.approx(
        np.array([BEHIND, AHEAD]), abs=0.03
    )


def test_a_frame_that_lacks_its_scan_is_magenta(screen, ball, tmp_path):
    blender = screen.blender
    shoot(blender, "CYCLES", lost := shutil.copy(ball, tmp_path))
    blender.add_card((0, -1.5, 0), 1)
    (tmp_path / lost).unlink()

    @blender.run
    def _():
        bpy.context.preferences.view.render_display_type = "NONE"
        bpy.ops.render.render("INVOKE_DEFAULT")

    assert until(lambda: not blender.is_rendering())
    assert (result(blender, tmp_path) == (255, 0, 255, 255)).all()


def test_viewport_renders_have_the_scan(screen, ball, tmp_path):
    blender = screen.blender
    blender.add_card((0.9, -0.5, 0), 1.0)
    blender.import_scan(str(ball))
    blender.aim(EYE, TARGET, FOV)

    @blender.run
    def _():
        scene = bpy.context.scene
        bpy.context.region_data.view_perspective = "CAMERA"
        bpy.context.preferences.view.render_display_type = "NONE"
        for frame, x in ((2, -1), (1, 0)):
            scene.frame_current = frame
            bpy.context.object.location.x = x
            bpy.context.object.keyframe_insert("location")
        scene.frame_end = 2
        scene.render.resolution_x = 480
        scene.render.resolution_y = 320
        scene.render.filepath = str(tmp_path / "blast")
        scene.render.resolution_percentage = 50

    before = blender.snapshot()
    blender.run(lambda: bpy.ops.render.gaussian_splat_viewport("INVOKE_DEFAULT", animation=True))
    assert until(lambda: not blender.modal_operators())
    first, second = (np.asarray(Image.open(tmp_path / f"blast000{frame}.png"), float) for frame in (1, 2))
    card = np.where((second[..., 2] > 128) & (np.arange(240) > 125), 4.5, np.inf)
    scan = expected(ball, limit=card)
    assert error(first, np.dstack([over(scan, second * (card < 5)[..., None]), scan[..., 3]])) < 2
    assert (
        error(second, previewed(ball, splatlod.Camera.look_at((1, -5, 0), (1, 0, 0), (0, 0, 1), FOV, (240, 160)))) < 0.5
    )
    assert blender.snapshot() == before
    blender.run(lambda: bpy.ops.render.gaussian_splat_viewport())
    still = np.reshape(blender.run(lambda: bpy.data.images["Viewport Render"].pixels[:]), (160, 240, 4))[::-1]
    assert np.abs(255 * still[..., :3] - first[..., :3]).max() < 1.5


def test_f12_and_cancelling_it(screen, ball, tmp_path):
    blender = screen.blender
    blender.import_scan(str(ball))
    blender.aim(EYE, TARGET, FOV)
    blender.run(lambda: assign(bpy.context.preferences.view, render_display_type="NONE"))
    before = blender.snapshot()

    blender.run(lambda: assign(bpy.context.scene.cycles, samples=10**6, use_adaptive_sampling=False))
    screen.press("F12")
    assert until(lambda: blender.is_rendering() and blender.run(lambda: bpy.context.scene.render.film_transparent))
    screen.press("Escape")
    assert until(lambda: not blender.is_rendering())
    blender.run(lambda: assign(bpy.context.scene.cycles, samples=8, use_adaptive_sampling=True))
    assert until(lambda: blender.snapshot() == before)

    blender.run(lambda: bpy.ops.render.render("INVOKE_DEFAULT"))
    assert until(lambda: not blender.is_rendering() and blender.snapshot() == before)
    assert error(render_result(blender, tmp_path), expected(ball)) < 0.5


def test_editing_nodes_after_f12_keeps_the_scan_and_saving_leaves_only_the_users_nodes(screen, ball, tmp_path):
    blender = screen.blender
    blender.import_scan(str(ball))
    blender.aim(EYE, TARGET, FOV)
    blender.run(stage.add_inverting_compositor)

    @blender.run
    def _():
        bpy.context.preferences.view.render_display_type = "NONE"
        bpy.context.scene.render.compositor_device = "CPU"
        switch_editor("OUTLINER", "CompositorNodeTree")
        switch_editor("PROPERTIES", "IMAGE_EDITOR")

    before = blender.snapshot()
    blender.run(lambda: bpy.ops.render.render("INVOKE_DEFAULT"))
    assert until(
        lambda: not blender.is_rendering() and not blender.run(lambda: bpy.context.scene.render.film_transparent)
    )

    @blender.run
    def _():
        show_render_result()
        stage.compositor().nodes["Invert Color"].mute = True

    assert until(lambda: error(render_result(blender, tmp_path), expected(ball)) < 0.5)
    blender.run(lambda: assign(stage.compositor().nodes["Invert Color"], mute=False))
    blender.run(lambda: bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend")))
    assert until(lambda: blender.snapshot() == before)

    for deleted in (False, True):  # a deleted scan leaves no ghost in the next render
        if deleted:
            blender.run(stage.remove, "ball é")
        blender.run(lambda: bpy.ops.render.render("INVOKE_DEFAULT"))
        assert until(lambda: not blender.is_rendering())
    assert render_result(blender, tmp_path)[..., :3].min() > 250


def test_f12_looks_through_the_viewports_local_camera(screen, ball, tmp_path):
    blender = screen.blender
    blender.import_scan(str(ball))
    blender.aim(EYE, TARGET, FOV)

    @blender.run
    def _():
        bpy.context.preferences.view.render_display_type = "NONE"
        bpy.context.scene.collection.objects.link(local := bpy.context.scene.camera.copy())
        local.location.y = -8
        assign(stage.viewport()["area"].spaces.active, use_local_camera=True, camera=local)
        bpy.app.handlers.render_complete.append(lambda *_: bpy.app.driver_namespace.update(rendered=True))

    screen.point_at(100, 100)
    screen.press("F12")
    assert until(lambda: blender.run(lambda: bpy.app.driver_namespace.pop("rendered", False)))
    assert until(lambda: not blender.is_rendering())
    blender.run(lambda: assign(stage.viewport()["area"].spaces.active, use_local_camera=False))
    assert error(render_result(blender, tmp_path), expected(ball, eye=(0, -8, 0))) < 0.5


def test_rendering_one_view_layer_again_keeps_the_others_scans(screen, ball, tmp_path):
    blender = screen.blender
    shoot(blender, "CYCLES", ball)
    blender.run(stage.add_inverting_compositor)

    @blender.run
    def _():
        bpy.context.preferences.view.render_display_type = "NONE"
        stage.compositor().nodes["Invert Color"].mute = True
        bpy.context.scene.view_layers.new("Second").use_pass_cryptomatte_object = True
        bpy.ops.render.render()
        bpy.ops.render.render(layer="Second")

    assert error(result(blender, tmp_path), expected(ball)) < 0.5


def test_a_render_that_cannot_be_set_up_says_so_in_its_frame(screen, ball, tmp_path):
    blender = screen.blender
    shoot(blender, "CYCLES", ball)
    before = blender.snapshot()

    @blender.run
    def _():
        from addon.render import memory_check

        bpy.context.preferences.view.render_display_type = "NONE"
        usual, memory_check.WORKER_BYTES = memory_check.WORKER_BYTES, 10**12
        bpy.app.handlers.render_complete.append(lambda *_: assign(memory_check, WORKER_BYTES=usual))
        bpy.ops.render.render("INVOKE_DEFAULT")

    assert until(lambda: not blender.is_rendering() and blender.snapshot() == before)
    assert (result(blender, tmp_path) == (255, 0, 255, 255)).all(axis=2).mean() > 0.2


def test_f12_in_a_window_of_its_own_leaves_the_top_bar(installed, ball, tmp_path):
    with open_window(installed, tmp_path) as opened:
        screen = Screen(*opened)
        blender = screen.blender
        shoot(blender, "CYCLES", ball, size=(48, 32))
        blender.run(lambda: assign(bpy.context.preferences.view, render_display_type="WINDOW"))
        menus = np.s_[4:22, 30:250]
        assert until(lambda: screen.whole()[menus].std() > 20)
        before = blender.snapshot()
        screen.press("F12")
        assert until(lambda: blender.run(lambda: len(bpy.context.window_manager.windows)) == 2)
        assert until(lambda: not blender.is_rendering() and blender.snapshot() == before)
        blender.redraw()
        assert until(lambda: screen.whole()[menus].std() > 20), screen.save("top bar.png")
