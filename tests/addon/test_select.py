"""Selecting and rigging with the mouse and the keys, in a real window."""

from typing import TYPE_CHECKING

import numpy as np
import pytest

from tests.addon.exports import act, exported, in_world
from tests.addon.pictures import FOV, error, expected, written
from tests.addon.stage import assign
from tests.addon.window import until
from tests.core.scenes import VASE, vase_and_table, vase_on_table

if TYPE_CHECKING:
    import bpy

EYE, TARGET = (0, -3.5, 2.5), (0, 0, 0)
ON_VASE = 0.5, -0.2, 0.6


@pytest.fixture(scope="module")
def still_life(tmp_path_factory):
    return written(vase_on_table(), tmp_path_factory.mktemp("still life"))


@pytest.fixture
def scan(screen, still_life):
    blender = screen.blender
    blender.import_scan(str(still_life))
    blender.run(lambda: assign(bpy.context.object, name="scan"))
    blender.run(lambda: bpy.ops.ed.undo_push())
    screen.seen_from(EYE, TARGET, FOV)
    yield blender
    blender.run(lambda: bpy.context.mode == "OBJECT" or bpy.ops.object.mode_set(mode="OBJECT"))
    blender.run(lambda: bpy.ops.wm.tool_set_by_id(name="builtin.select_box"))


def take_up(blender, tool):
    act(blender, "scan", lambda: bpy.ops.object.gaussian_splat_tool(name=f"splat_lod.{tool}"))


def selection(blender):
    return blender.run(lambda: bpy.data.objects["scan"].data.splat_edit.selection)


def select(screen, *places, holding=None):
    """Drag over these places in the world, and wait for the selection to change."""
    before = selection(screen.blender)
    screen.drag(screen.pixels_of(places), holding)
    assert until(lambda: selection(screen.blender) != before)


def is_orange(screen, place):
    x, y = screen.pixels_of(place).astype(int)
    _, green, blue = screen.at_rest()[y, x]
    return green > 70 and blue < 100


def test_a_vase_is_clicked_separated_moved_and_undone(scan, screen, still_life, tmp_path):
    take_up(scan, "select_connected")
    assert not is_orange(screen, ON_VASE)
    select(screen, ON_VASE)
    assert until(lambda: is_orange(screen, ON_VASE))
    assert not is_orange(screen, (-1, 0, 0))
    screen.xdotool("key", "p")
    assert until(lambda: scan.run(lambda: bpy.context.object.name) == "scan part")
    screen.xdotool("key", "--delay", 300, "g", "x", "minus", "1", "Return")
    assert until(lambda: not scan.modal_operators() and scan.run(lambda: bpy.context.object.location.x) < 0)
    moved = exported(scan, tmp_path)
    assert vase_and_table(moved) == vase_and_table(in_world(still_life))
    assert np.median(moved.positions[moved.positions[:, 2] > 0.1, 0]) == pytest.approx(-0.5, abs=0.02)
    screen.shows(expected(tmp_path / "out.ply", size=screen.size, eye=EYE))
    scan.run(lambda: [bpy.ops.ed.undo() for _ in range(3)])
    assert not selection(scan)
    screen.shows(expected(still_life, size=screen.size, eye=EYE))


@pytest.mark.parametrize("x_ray", [False, True])
def test_a_stroke_takes_what_is_seen_and_with_x_ray_every_depth(scan, screen, still_life, tmp_path, x_ray):
    scan.run(lambda: assign(bpy.context.space_data.shading, show_xray=x_ray))
    take_up(scan, "select_box")
    select(screen, (0.4, -0.17, 0.75), (0.6, -0.17, 0.45))
    screen.xdotool("key", "x")
    assert until(lambda: not selection(scan))
    vase, table = vase_and_table(exported(scan, tmp_path))
    assert VASE - vase > 200
    assert (table < vase_and_table(in_world(still_life))[1]) == x_ray


def test_shift_adds_ctrl_subtracts_and_a_click_on_nothing_clears(scan, screen):
    left, right = (-1, -0.5, 0), (0, -0.5, 0)
    take_up(scan, "select_sphere")
    select(screen, left, (-0.7, -0.5, 0))
    select(screen, right, (0.3, -0.5, 0), holding="shift")
    assert until(lambda: is_orange(screen, left) and is_orange(screen, right))
    take_up(scan, "select_brush")
    select(screen, left, holding="ctrl")
    assert until(lambda: not is_orange(screen, left) and is_orange(screen, right))
    take_up(scan, "select_colour")
    select(screen, (-1.5, 1, 1.2))
    assert not selection(scan)


def test_a_handle_moves_one_face_of_a_box_and_the_bounds_follow(scan, screen, tmp_path):
    scan.run(lambda: assign(bpy.context.space_data, show_gizmo=True))
    act(scan, "scan", lambda: bpy.ops.object.gaussian_splat_add_crop())
    scan.run(lambda: assign(bpy.context.object, location=(0, 0, 0.5), scale=(1, 2, 2)))
    screen.at_rest()
    screen.drag(screen.pixels_of([(-1, 0, 0.5), (-0.5, 0, 0.5), (0, 0, 0.5)]))
    assert until(lambda: not scan.modal_operators())
    left = exported(scan, tmp_path).positions[:, 0]
    assert (left.min(), left.max()) == pytest.approx((0, 1), abs=0.12)
    assert until(lambda: abs(scan.run(lambda: bpy.data.objects["scan"].dimensions.x) - np.ptp(left)) < 0.02)


def test_weights_are_painted_on_faces_that_no_render_shows_and_that_go_again(scan, screen, tmp_path):
    def faces():
        return scan.run(lambda: len(bpy.data.objects["scan"].data.polygons))

    scan.run(lambda: assign(bpy.context.scene.render, engine="CYCLES"))
    before, edges = scan.picture(tmp_path), scan.run(lambda: len(bpy.context.object.data.edges))
    scan.run(lambda: bpy.ops.object.mode_set(mode="WEIGHT_PAINT"))
    assert until(faces)
    screen.at_rest()
    if not scan.run(lambda: bool(bpy.context.tool_settings.weight_paint.brush)):
        pytest.skip("this Blender was packaged without brushes")
    screen.drag(screen.pixels_of([(0.5, -0.2, 0.9), (0.5, -0.2, 0.8), ON_VASE]))
    assert until(lambda: scan.run(lambda: sum(bool(vertex.groups) for vertex in bpy.context.object.data.vertices)) > 9)
    assert np.abs(scan.picture(tmp_path) - before).mean() < 0.1
    scan.run(lambda: bpy.ops.object.mode_set(mode="OBJECT"))
    assert until(lambda: not faces())
    assert scan.run(lambda: (len(bpy.context.object.data.edges), len(bpy.context.object.modifiers))) == (edges, 0)

    @scan.run
    def _():
        lift = bpy.context.object.modifiers.new("Lift", "DISPLACE")
        assign(lift, direction="Z", space="GLOBAL", vertex_group=bpy.context.object.vertex_groups[0].name)

    lifted = exported(scan, tmp_path)
    assert lifted.positions[:, 2].max() > 1.2
    assert abs(lifted.positions[lifted.positions[:, 0] < 0, 2]).max() < 0.01
    screen.shows(expected(tmp_path / "out.ply", size=screen.size, eye=EYE))


def test_a_shape_key_is_made_in_edit_mode_with_the_splats_following(scan, screen, still_life, tmp_path):
    @scan.run
    def _():
        obj = bpy.context.object
        obj.shape_key_add()
        obj.shape_key_add().value = obj.active_shape_key_index = 1
        for vertex in obj.data.vertices:
            vertex.select = (obj.matrix_world @ vertex.co).z > 0.5
        for edge in obj.data.edges:
            edge.select = False
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.transform.translate(value=(-0.4, 0, 0))

    assert until(lambda: error(screen.at_rest(), expected(still_life, size=screen.size, eye=EYE)) > 3)
    editing = screen.at_rest()
    assert scan.run(lambda: bpy.context.mode) == "EDIT_MESH"
    scan.run(lambda: bpy.ops.object.mode_set(mode="OBJECT"))
    exported(scan, tmp_path)
    assert error(editing, expected(tmp_path / "out.ply", size=screen.size, eye=EYE)) < 2


def test_parenting_with_automatic_weights_weights_the_scan(scan):
    @scan.run
    def _():
        bpy.ops.object.armature_add()
        bpy.data.objects["scan"].select_set(True)
        bpy.ops.object.parent_set._operator("EXEC_DEFAULT", True, type="ARMATURE_AUTO")  # as a menu calls it

    assert until(lambda: scan.run(lambda: all(vertex.groups for vertex in bpy.data.objects["scan"].data.vertices)))


def test_the_ruler_and_snapping_have_a_surface_under_the_splats(scan, screen, still_life):
    def hit(place):
        _, found, *_ = bpy.context.scene.ray_cast(bpy.context.evaluated_depsgraph_get(), EYE, np.subtract(place, EYE))
        return found[:]

    act(scan, "scan", lambda: bpy.ops.object.gaussian_splat_snap_surface())
    for place in ON_VASE, (-1, 0.5, 0):
        assert scan.run(hit, place) == pytest.approx(place, abs=0.03)
    screen.shows(expected(still_life, size=screen.size, eye=EYE), 3)


def test_searching_finds_the_tools_in_the_menus(scan, screen):
    screen.point_at(100, 100)
    scan.run(lambda: bpy.ops.wm.search_menu("INVOKE_DEFAULT"))
    scan.redraw()
    screen.xdotool("sleep", 1, "type", "--delay", 150, "floaters")
    screen.xdotool("sleep", 1, "key", "Return")
    assert until(
        lambda: (
            scan.run(lambda: [done.name for done in bpy.context.window_manager.operators[-1:]]) == ["Remove Floaters"]
        )
    )
