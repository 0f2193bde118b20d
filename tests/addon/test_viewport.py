"""Drawing, in a real window."""

from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pytest
import splatlod

from tests.addon import stage
from tests.addon.exports import in_world
from tests.addon.pictures import (
    EYE,
    FOV,
    TARGET,
    UPRIGHT,
    error,
    expected,
    lit,
    plant_reference,
    previewed,
)
from tests.addon.stage import assign
from tests.addon.window import drop, until

if TYPE_CHECKING:
    import bpy

    from addon.data import preferences
    from addon.viewport import callbacks, view


def test_a_dropped_scan_appears_moves_hides_and_deletes(screen, ball):
    blender = screen.blender
    blender.run(lambda: bpy.ops.ed.undo_push())
    assert drop(blender, ball) == {"RUNNING_MODAL"}
    screen.shows(expected(ball, size=screen.size))
    blender.run(lambda: bpy.ops.transform.translate("EXEC_DEFAULT", True, value=(1, 0, 0.5)))
    screen.shows(moved := expected(ball, [(1, 0, 0.5)], screen.size))
    blender.run(lambda: bpy.context.object.hide_set(True))
    screen.is_black()

    @blender.run
    def _():
        bpy.data.objects["ball é"].hide_set(False)
        bpy.data.objects["ball é"].select_set(True)

    screen.shows(moved)
    blender.run(lambda: bpy.ops.object.delete("EXEC_DEFAULT", True))
    screen.is_black()
    blender.run(lambda: bpy.ops.ed.undo())
    screen.shows(moved)


def test_plant_matches_the_reference(screen, shared):
    truth, pose = plant_reference(shared, tuple(screen.size))
    screen.blender.look(*pose)
    screen.blender.import_scan(str(shared / "scans/plant.splat"))
    print("plant, viewport:", screen.shows(truth))


def test_camera_view_and_local_view(screen, ball):
    blender = screen.blender
    blender.import_scan(str(ball))
    blender.aim((0, -8, 0), TARGET, FOV)
    # At this zoom the camera's frame is as tall as the viewport.
    blender.run(lambda: assign(bpy.context.region_data, view_perspective="CAMERA", view_camera_zoom=29.2893))
    blender.run(lambda: assign(bpy.context.scene.camera.data, show_passepartout=False))
    screen.shows(truth := expected(ball, size=screen.size, eye=(0, -8, 0)))
    blender.add_card((0, -2, 0), 3)
    screen.hides(truth)

    @blender.run
    def _():
        bpy.ops.object.select_all(action="INVERT")
        bpy.ops.view3d.localview(frame_selected=False)

    screen.shows(truth)
    blender.run(lambda: bpy.ops.view3d.localview(frame_selected=False))


def test_only_a_clip_end_that_is_pulled_in_cuts_a_distant_scan(screen, ball):
    screen.blender.import_scan(str(ball), scale=400)
    screen.blender.run(lambda: assign(bpy.context.object.location, y=1995))
    screen.shows(expected(ball, size=screen.size))
    screen.blender.run(lambda: assign(bpy.context.space_data, clip_end=90))
    try:
        screen.is_black()
    finally:
        screen.blender.run(lambda: assign(bpy.context.space_data, clip_end=1000))


def test_a_moving_view_is_coarser_but_no_darker_and_a_still_one_is_left_alone(screen, ball):
    blender = screen.blender
    blender.import_scan(str(ball))
    blender.run(lambda: assign(preferences.get(), frame_time=1))
    try:
        screen.shows(truth := expected(ball, size=screen.size))

        @blender.run
        def _():
            view.SETTLE_SECONDS = 1e9
            bpy.context.object.location.x = 1e-4

        assert until(lambda: blender.run(lambda: stage.first_view()._shown.texels.width) < screen.size[0])
        blender.redraw()
        covered = truth[..., 3] > 250
        assert screen.viewport()[covered].mean() == pytest.approx(truth[covered][:, :3].mean(), rel=0.02)
    finally:

        @blender.run
        def _():
            view.SETTLE_SECONDS = 0.1
            preferences.get().frame_time = 33

    blender.redraw()
    assert until(lambda: blender.run(lambda: stage.first_view()._shown.texels.width) == screen.size[0])
    assert until(lambda: blender.redraws_in(1.5) == 0 and not blender.worker_busy())


def test_orthographic_quad_view_at_another_interface_scale(screen, ball):
    blender = screen.blender
    blender.import_scan(str(ball))

    @blender.run
    def _():
        bpy.context.preferences.view.ui_scale = 1.3
        bpy.ops.screen.region_quadview()

    try:
        assert until(lambda: blender.run(lambda: sum(bool(quarter.drawn) for quarter in callbacks.every())) == 4)
        assert [each_shows(screen, ball, quarter) for quarter in range(4)] == [True, True, True, False]
    finally:

        @blender.run
        def _():
            bpy.context.preferences.view.ui_scale = 1
            bpy.ops.screen.region_quadview()


def each_shows(screen, ball, number):
    """Checks one of the window's regions, and returns whether it is orthographic."""
    screen.at_rest()
    (x, y, *size), to_view, projection = screen.blender.run(stage.region, number)
    camera = splatlod.Camera.from_matrices(to_view, projection, size)
    truth = previewed(ball, camera)
    assert until(lambda: error(screen.whole()[::-1][y : y + size[1], x : x + size[0]][::-1], truth) < 2)
    return camera.orthographic


def shows_points(screen, points):
    """Wait until the viewport shows a square of 2 by 2 pixels at each point, and nothing else."""
    wanted = np.zeros(screen.size[::-1], bool)
    x, y = np.rint(screen.pixels_of(points)).astype(int).T
    for left, up in product((0, 1), repeat=2):
        wanted[y - up, x - left] = True
    screen.settles(lambda picture: (lit(picture) != wanted)[50:-50, 50:-50].sum() / wanted.sum(), 0.02)


def test_display_as_points_or_bounds(screen, ball):
    screen.blender.import_scan(str(ball))
    truth = expected(ball, size=screen.size)
    screen.blender.run(lambda: assign(bpy.context.object.splat_lod, display="WIRE"))
    points = in_world(ball).positions
    shows_points(screen, points)
    assert not lit(screen.viewport())[50:-50, 50:-50][truth[50:-50, 50:-50, 3] == 0].any()

    @screen.blender.run
    def _():
        bpy.ops.object.gaussian_splat_add_crop(shape="CUBE")
        bpy.context.object.location.x = 1

    screen.blender.redraw()
    to_crop = np.linalg.inv(screen.blender.run(stage.matrix_of, "ball é crop"))
    shows_points(screen, points[(abs(points @ to_crop[:3, :3].T + to_crop[:3, 3]) < 1).all(axis=1)])
    middle = screen.size[0] // 2
    assert not lit(screen.viewport())[50:-50, 50 : middle - 30].any()
    screen.blender.run(lambda: assign(bpy.data.objects["ball é"].splat_lod, display="BOUNDS"))
    screen.settles(lambda picture: lit(picture)[truth[..., 3] > 250].mean(), 0.02)


def test_the_view_transform_is_used_only_if_the_scene_asks(screen, ball):
    blender = screen.blender
    blender.import_scan(str(ball))

    @blender.run
    def _():
        bpy.context.space_data.shading.type = "RENDERED"
        bpy.context.scene.view_settings.exposure = -1

    screen.shows(truth := expected(ball, size=screen.size))
    blender.run(lambda: assign(bpy.context.scene.splat_lod_render, use_view_transform=True))
    light = ((truth / 255 + 0.055) / 1.055) ** 2.4
    darker = 255 * (1.055 * (light / 2) ** (1 / 2.4) - 0.055)
    screen.settles(lambda picture: error(picture, darker, truth[..., 3] > 250), 2)


def test_the_budget_and_levels_are_obeyed(screen, ball):
    blender = screen.blender
    blender.import_scan(str(ball))
    blender.run(lambda: assign(bpy.context.scene.splat_lod, use_budget=True, budget=1000))
    placements = [splatlod.Placement(splatlod.load(ball), UPRIGHT)]
    camera = splatlod.Camera.look_at(EYE, TARGET, (0, 0, 1), FOV, screen.size)
    budgeted = splatlod.render(placements, camera, splatlod.Options(budget=1000))
    assert until(
        lambda: 500 < (blender.run(lambda: stage.first_view().drawn and stage.first_view().drawn.chosen) or 0) <= 1000
    )
    screen.shows(255 * budgeted.rgba.clip(0, 1))
    assert blender.run(lambda: stage.first_view().drawn.chosen) == pytest.approx(budgeted.chosen, rel=0.01)

    @blender.run
    def _():
        bpy.context.object.splat_lod.coarsest_level = 0
        bpy.context.scene.splat_lod.show_levels = True

    screen.settles(lambda picture: picture[50:-50, 50:-50, 1:].max() - picture[..., 0].max(), -100)  # all red
    screen.shows(255 * splatlod.render(placements, camera, splatlod.Options(exact=True, show_levels=True)).rgba)
    assert blender.run(lambda: stage.first_view().drawn.chosen) == 20_000
