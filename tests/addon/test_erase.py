"""Editing with the mouse, in a real window."""

import time
from typing import TYPE_CHECKING

import numpy as np
import pytest
import splatlod

from tests.addon.exports import act, exported, in_world
from tests.addon.pictures import EYE, FOV, TARGET, expected
from tests.addon.stage import assign
from tests.addon.window import until

if TYPE_CHECKING:
    import bpy


@pytest.fixture
def scan(screen, ball):
    screen.blender.import_scan(str(ball))
    screen.blender.run(lambda: bpy.ops.ed.undo_push())
    screen.shows(expected(ball, size=screen.size))
    return screen.blender


def pixels_of(splats, screen):
    """From the middle of the viewport, with y down."""
    camera = splatlod.Camera.look_at(EYE, TARGET, (0, 0, 1), FOV, screen.size)
    seen = splats.positions @ camera.view[:3, :3].T + camera.view[:3, 3]
    return (seen[:, :2] / seen[:, 2:] * camera.focal).T


def stroke(screen, shape, points, restores=False):
    before = screen.blender.run(lambda: len(bpy.data.objects["ball é"].data.splat_edit.erasures))
    act(screen.blender, "ball é", lambda: bpy.ops.object.gaussian_splat_tool(name=f"splat_lod.erase_{shape.lower()}"))
    screen.drag(np.add(points, np.divide(screen.size, 2)), "ctrl" if restores else None)
    assert until(
        lambda: screen.blender.run(lambda: len(bpy.data.objects["ball é"].data.splat_edit.erasures)) == before + 1
    )


def test_box_lasso_and_brush_erase_restore_and_undo(scan, screen, ball, tmp_path):
    scan.run(lambda: assign(bpy.context.space_data.shading, show_xray=True, xray_alpha=0.9999))  # for every depth

    def check(gone):
        x, y = pixels_of(exported(scan, tmp_path), screen)
        assert not gone(x, y, -12).any()
        assert len(x) >= (~gone(*pixels_of(in_world(ball), screen), 12)).sum()
        screen.shows(expected(tmp_path / "out.ply", size=screen.size))

    def box(x, y, slack):
        return (x > 20 - slack) & (y < -30 + slack)

    def lasso(x, y, slack):
        return (x < slack) & (y > -slack) & (y - x < 150 + 1.5 * slack)

    stroke(screen, "BOX", [(20, -30), (200, -200)])
    check(box)
    stroke(screen, "LASSO", [(0, 0), (-150, 0), (0, 150)])
    check(lambda x, y, slack: box(x, y, slack) | lasso(x, y, slack))
    stroke(screen, "BRUSH", [(60, -190), (60, 0)], restores=True)
    check(lambda x, y, slack: box(x, y, slack) & (abs(x - 60) > 25 - slack) | lasso(x, y, slack))

    @scan.run
    def _():
        bpy.ops.ed.undo()
        bpy.ops.ed.undo()

    check(box)
    scan.run(lambda: bpy.ops.wm.tool_set_by_id(name="builtin.select_box"))


def test_a_crop_is_live_while_it_is_dragged_and_a_proxy_hides_nothing(scan, screen, ball, tmp_path):
    act(scan, "ball é", lambda: bpy.ops.object.gaussian_splat_proxy(resolution=24))
    screen.shows(expected(ball, size=screen.size), 3)

    @scan.run
    def _():
        bpy.data.objects.remove(bpy.data.objects["ball é proxy"])
        bpy.data.objects["ball é"].data.splat_edit.exposure = 1

    act(scan, "ball é", lambda: bpy.ops.object.gaussian_splat_add_crop())
    middle = np.divide(screen.size, 2)
    screen.point_at(*middle)
    screen.xdotool("key", "g", "sleep", 0.3, "key", "x", "key", "1")
    assert until(lambda: scan.run(lambda: bpy.data.objects["ball é crop"].location.x) > 0.9)
    assert len(exported(scan, tmp_path)) < 12_000
    screen.shows(expected(tmp_path / "out.ply", size=screen.size))
    screen.xdotool("key", "Escape")
    assert until(lambda: abs(scan.run(lambda: bpy.data.objects["ball é crop"].location.x)) < 0.1)


def test_two_clicks_and_a_distance_set_the_scale(scan, screen, ball):
    scan.run(lambda: bpy.ops.object.gaussian_splat_measure("INVOKE_DEFAULT"))
    focal = screen.size[1] / 2 / np.tan(FOV / 2)
    for x in (-0.6, 0.6):  # on the ball, where it is 0.8 nearer than its middle
        screen.click(screen.size[0] / 2 + focal * x / 4.2, screen.size[1] / 2)
        time.sleep(0.5)
    assert until(lambda: not scan.modal_operators())
    screen.xdotool("sleep", 1, "key", "--delay", 400, "2", "period", "4", "Return", "Return")
    assert until(lambda: scan.run(lambda: bpy.context.object.scale.x) > 1.1)
    assert scan.run(lambda: bpy.context.object.scale[:]) == pytest.approx([2] * 3, rel=0.03)
