"""Real clicks and keys, on a ball of splats that fills the middle of the viewport."""

from typing import TYPE_CHECKING
from unittest.mock import Mock

import numpy as np
import pytest

from tests.addon.pictures import expected
from tests.addon.stage import assign
from tests.addon.window import until

if TYPE_CHECKING:
    import bpy

    from addon import windows


@pytest.fixture
def middle(screen, ball):
    """A pixel that shows the ball."""
    screen.blender.import_scan(str(ball))

    @screen.blender.run
    def _():
        bpy.context.object.name = "ball"
        bpy.ops.object.select_all(action="DESELECT")

    @screen.blender.run
    def _():
        bpy.context.space_data.overlay.show_overlays = True
        bpy.ops.ed.undo_push()

    screen.shows(expected(ball, size=screen.size), 5)
    return screen.size[0] // 2 + 40, screen.size[1] // 2 - 30


def selected():
    return sorted(obj.name for obj in bpy.context.selected_objects)


def view_rotation():
    return bpy.context.region_data.view_matrix.to_quaternion()[:]


def selects(screen, *names):
    assert until(lambda: screen.blender.run(selected) == list(names)), screen.blender.run(selected)


def test_a_click_selects_what_is_seen(screen, middle):
    blender = screen.blender

    @blender.run
    def _():
        other = bpy.data.objects["ball"].copy()
        other.name = "other"
        other.location = (1.6, 2, 0)

    blender.run(lambda: bpy.context.scene.collection.objects.link(bpy.data.objects["other"]))
    blender.add_card((0, 1.5, 0), 1.5)  # behind the ball
    blender.add_card((-0.6, -1.5, -0.4), 0.3)
    blender.run(lambda: bpy.ops.object.empty_add(radius=0.1, location=(0, -1.5, -0.5)))
    screen.at_rest()
    for name, point in ("ball", (0.3, -1, 0.2)), ("other", (2, 1.2, 0.3)), ("Plane.001", (-0.6, -1.5, -0.4)):
        screen.click(*screen.pixels_of(point))
        selects(screen, name)
        assert blender.run(lambda: bpy.context.object.name) == name
        screen.at_rest()
    screen.click(*screen.pixels_of((0.05, -1.5, -0.5)))
    selects(screen, "Empty")
    screen.click(*middle, holding="shift")
    selects(screen, "Empty", "ball")
    screen.click(middle[0] - 30, middle[1], holding="shift")
    selects(screen, "Empty")
    screen.press("ctrl+z")
    selects(screen, "Empty", "ball")
    screen.click(120, 150)
    selects(screen)


def test_the_cursor_lands_on_the_scan(screen, middle):
    screen.click(*middle, button=3, holding="shift")
    assert until(lambda: abs(screen.blender.run(lambda: bpy.context.scene.cursor.location.length) - 1) < 0.05)
    assert screen.pixels_of(screen.blender.run(lambda: bpy.context.scene.cursor.location[:])) == pytest.approx(
        middle, abs=2
    )
    assert screen.blender.run(lambda: bpy.context.scene.cursor.location.y) < 0


def test_points_are_clicked_like_splats(screen, middle):
    blender = screen.blender

    @blender.run
    def _():
        dots = bpy.data.objects["ball"].copy()
        dots.name = "dots"
        dots.location = (0.9, -1, 0)
        dots.scale = [0.4] * 3

    @blender.run
    def _():
        bpy.context.scene.collection.objects.link(bpy.data.objects["dots"])
        bpy.data.objects["dots"].display_type = "WIRE"

    @blender.run
    def _():
        dots = bpy.data.objects["dots"].copy()
        dots.location = (-0.3, 1.5, 0)
        bpy.context.scene.collection.objects.link(dots)

    screen.at_rest()
    for name, point in ("dots", (0.7, -1.35, 0)), ("ball", (-0.3, 1.1, 0)), ("dots", (1.2, -1.2, 0)):
        screen.click(*screen.pixels_of(point))
        selects(screen, name)
        screen.at_rest()
    screen.click(*screen.pixels_of(point := (0.9, -1.4, 0)), button=3, holding="shift")
    assert until(lambda: blender.run(lambda: bpy.context.scene.cursor.location[:]) == pytest.approx(point, abs=0.05))


def test_the_cursor_tool_and_centring_the_view(screen, middle):
    blender, point = screen.blender, (0.48, -0.8, 0.36)
    blender.run(lambda: bpy.ops.wm.tool_set_by_id(name="builtin.cursor"))
    screen.click(*screen.pixels_of(point))
    assert until(lambda: blender.run(lambda: bpy.context.scene.cursor.location[:]) == pytest.approx(point, abs=0.05))
    blender.run(lambda: bpy.ops.wm.tool_set_by_id(name="builtin.select_box"))
    screen.click(*screen.pixels_of(point), button=2, holding="alt")
    assert until(
        lambda: blender.run(lambda: bpy.context.region_data.view_location[:]) == pytest.approx(point, abs=0.05)
    )


def test_a_click_selects_a_clear_mesh_only_where_it_is_before_the_scan(screen, middle):
    screen.blender.add_card((0, -0.8, 0), 1.8)  # the ball sticks out of its middle

    @screen.blender.run
    def _():
        bpy.context.object.active_material.diffuse_color[3] = 0.3

    for name, point in ("ball", (0.1, -1, 0.2)), ("Plane", (0.6, -0.8, 0.5)):
        screen.at_rest()
        screen.click(*screen.pixels_of(point))
        selects(screen, name)


@pytest.mark.parametrize("case", ["alone", "before a wall", "through a locked camera"])
def test_with_auto_depth_the_view_orbits_the_point_under_the_mouse(screen, middle, case):
    blender, point = screen.blender, (0.48, -0.8, 0.36)
    if case == "before a wall":
        blender.add_card((0, 3, 0), 9)
    if case == "through a locked camera":
        blender.aim((1, -5, 1), (0, 0, 0), 0.8)

        @blender.run
        def _():
            bpy.context.region_data.view_perspective = "CAMERA"
            bpy.context.space_data.lock_camera = True

    blender.redraw()
    screen.at_rest()
    blender.run(lambda: assign(bpy.context.preferences.inputs, use_mouse_depth_navigate=True))
    before, turn = screen.pixels_of(point), blender.run(view_rotation)
    screen.point_at(*before)
    screen.xdotool("mousedown", 2)
    assert until(blender.modal_operators)
    screen.xdotool("mousemove_relative", 70, 0, "sleep", 0.2, "mousemove_relative", 10, 0, "mouseup", 2)
    assert until(lambda: not blender.modal_operators())
    blender.redraw()

    @blender.run
    def _():
        bpy.context.preferences.inputs.use_mouse_depth_navigate = bpy.context.space_data.lock_camera = False

    assert abs(np.dot(turn, blender.run(view_rotation))) < 0.98
    assert screen.pixels_of(point) == pytest.approx(before, abs=5)
    assert blender.run(lambda: bpy.context.space_data.show_object_viewport_mesh)


def test_edit_mode_is_declined_but_not_for_meshes_beside_the_scan(screen, middle):
    blender = screen.blender
    screen.click(*middle)
    selects(screen, "ball")
    before = screen.at_rest()
    blender.run(lambda: assign(windows, show_error=Mock(side_effect=windows.show_error)))
    try:
        screen.press("Tab")
        assert until(lambda: blender.run(lambda: windows.show_error.called))
        assert blender.run(lambda: windows.show_error.call_args.args[0]) == "The scan stays in Object Mode"
    finally:
        blender.run(lambda: assign(windows, show_error=windows.show_error.side_effect))
    assert until(
        lambda: abs(screen.viewport() - before).mean() > 1 and blender.run(lambda: bpy.context.mode) == "OBJECT"
    )
    screen.press("Escape")  # the reason
    blender.add_card((2, 0, 0), 1)
    blender.run(lambda: bpy.data.objects["ball"].select_set(True))
    screen.press("Tab")
    assert until(
        lambda: (
            blender.run(lambda: (bpy.data.objects["Plane"].mode, bpy.data.objects["ball"].mode)) == ("EDIT", "OBJECT")
        )
    )


def test_joining_is_undone_unless_it_keeps_every_scan(screen, middle, ball):
    blender = screen.blender
    blender.add_card((2, 0, 0), 1)

    @blender.run
    def _():
        bpy.data.objects["ball"].select_set(True)
        bpy.ops.ed.undo_push()

    screen.at_rest()
    blender.run(lambda: bpy.app.handlers.undo_post.append(lambda *_: bpy.app.driver_namespace.update(undone=True)))
    screen.press("ctrl+j")
    assert until(lambda: blender.run(lambda: "undone" in bpy.app.driver_namespace))
    assert blender.run(lambda: "ball" in bpy.data.objects and len(bpy.data.objects["Plane"].data.vertices) == 4)
    screen.press("Escape")

    @blender.run
    def _():
        objects = bpy.data.objects
        objects.remove(objects["Plane"])
        bpy.context.view_layer.objects.active = objects["ball"]
        bpy.ops.object.duplicate()
        bpy.context.object.location.x = 1
        objects["ball"].select_set(True)
        bpy.context.space_data.overlay.show_overlays = False

    screen.press("ctrl+j")
    assert until(lambda: blender.run(lambda: "ball" not in bpy.data.objects))
    screen.shows(expected(ball, [(0, 0, 0), (1, 0, 0)], screen.size))
    assert blender.run(lambda: "ball" not in bpy.data.objects)
