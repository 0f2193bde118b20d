"""Select some of a scan, and take it apart."""

from typing import TYPE_CHECKING

import numpy as np
import pytest

from tests.addon import stage
from tests.addon.exports import act, exported, in_world
from tests.addon.pictures import error, expected, save, with_scan_alone, written
from tests.addon.stage import assign
from tests.core.scenes import VASE, is_red, vase_and_table, vase_on_table

if TYPE_CHECKING:
    import bpy

    from addon.data.node_trees import GeometryTree


@pytest.fixture(scope="module")
def still_life(tmp_path_factory):
    return written(vase_on_table(), tmp_path_factory.mktemp("still life"))


@pytest.fixture
def scan(blender, still_life):
    return with_scan_alone(blender, still_life)


def do(blender, name, on="scan", **options):
    act(blender, on, lambda: getattr(bpy.ops.object, f"gaussian_splat_{name}")(**options))


def select_vase(blender, **options):
    do(blender, "select_near", kind="CONNECTED", location=(0.5, -0.2, 0.5), radius=0.05, is_limited=False, **options)


def test_a_vase_is_separated_and_moved_and_the_table_stays_whole(scan, still_life, tmp_path):
    whole = in_world(still_life)
    select_vase(scan)
    do(scan, "separate")
    assert scan.run(lambda: bpy.context.object.name) == "scan part"
    assert scan.run(lambda: bpy.context.object.location[:]) == pytest.approx((0.5, 0, 0), abs=0.06)
    assert scan.run(lambda: len({obj.data.splat_lod.file for obj in bpy.data.objects if obj.type == "MESH"})) == 1
    assert error(scan.picture(tmp_path), expected(still_life)) < 1
    vase, table = vase_and_table(exported(scan, tmp_path, use_selection=True))
    assert (vase > 0.93 * VASE, table) == (True, 0)
    scan.run(lambda: assign(bpy.context.object, location=(-0.5, 0, 0.3)))
    save(scan, tmp_path)
    scan.run(lambda: bpy.ops.wm.revert_mainfile())
    moved = exported(scan, tmp_path)
    assert vase_and_table(moved) == vase_and_table(whole)
    assert np.median(moved.positions[is_red(moved), 0]) == pytest.approx(-0.5, abs=0.05)
    assert error(scan.picture(tmp_path), expected(tmp_path / "out.ply")) < 1
    do(scan, "restore_all")  # which is for erasures alone
    assert len(exported(scan, tmp_path)) == len(whole)


def test_a_duplicate_leaves_the_scan_whole(scan, still_life, tmp_path):
    do(scan, "select_near", kind="COLOUR", location=(0.5, -0.2, 0.5), radius=0.5, is_limited=False)
    do(scan, "duplicate")
    assert vase_and_table(exported(scan, tmp_path)) == (2 * VASE, vase_and_table(in_world(still_life))[1])


def test_hiding_lasts_until_revealing_and_deleting_until_restoring(scan, still_life, tmp_path):
    _, table = vase_and_table(in_world(still_life))
    do(scan, "select_near", kind="COLOUR", location=(0.5, -0.2, 0.5), radius=0.5, is_limited=False)
    do(scan, "hide")
    do(scan, "select_near", location=(-1, 0, 0), radius=0.5)
    do(scan, "delete")
    vase, holed = vase_and_table(exported(scan, tmp_path))
    assert (vase, 0 < holed < table) == (0, True)
    do(scan, "restore_all", kind="HIDDEN")
    assert vase_and_table(exported(scan, tmp_path)) == (VASE, holed)
    do(scan, "restore_all")
    assert vase_and_table(exported(scan, tmp_path)) == (VASE, table)


def test_selections_add_subtract_intersect_invert_and_grow(scan, still_life, tmp_path):
    places = in_world(still_life).positions

    def near(x):
        return np.linalg.norm(places - (x, 0, 0), axis=1) <= 0.5

    def unselected():
        held = scan.run(lambda: bpy.data.objects["scan"].data.splat_edit.selection)
        do(scan, "hide")
        count = len(exported(scan, tmp_path))
        do(scan, "restore_all", kind="HIDDEN")
        scan.run(lambda: assign(bpy.data.objects["scan"].data.splat_edit, selection=held))
        return count

    for x, mode in (1, "SET"), (-1, "SET"), (-0.5, "ADD"), (0, "SUBTRACT"), (-0.7, "INTERSECT"):
        do(scan, "select_near", location=(x, 0, 0), radius=0.5, mode=mode)
    selected = ((near(-1) | near(-0.5)) & ~near(0) & near(-0.7)).sum()
    assert unselected() == pytest.approx(len(places) - selected, abs=2)
    do(scan, "select_all", action="INVERT")
    assert unselected() == pytest.approx(selected, abs=2)
    do(scan, "select_all", action="INVERT")
    do(scan, "select_more", share=0.1)
    assert 1.2 * selected < len(places) - unselected() < 2.5 * selected
    do(scan, "select_all", action="DESELECT")
    assert not scan.run(lambda: bpy.ops.object.gaussian_splat_delete.poll())


def test_a_recoloured_part_is_rendered_and_exported_and_a_selection_is_not(scan, still_life, tmp_path):
    do(scan, "select_near", location=(0.5, 0, 0.5), radius=0.8, kind="COLOUR")
    assert error(scan.picture(tmp_path), expected(still_life)) < 1
    do(scan, "recolour")
    scan.run(lambda: assign(bpy.context.object.data.splat_edit.recolours[0], saturation=0))
    assert vase_and_table(exported(scan, tmp_path)) == (0, len(in_world(still_life)))
    assert error(scan.picture(tmp_path), expected(tmp_path / "out.ply")) < 1
    do(scan, "remove_recolour", index=0)
    assert vase_and_table(exported(scan, tmp_path))[0] == VASE


def test_a_box_starts_at_the_selection_and_the_scan_is_then_measured_and_centred_by_it(scan, tmp_path):
    select_vase(scan)
    do(scan, "add_crop")
    assert scan.run(lambda: bpy.context.object.location[:]) == pytest.approx((0.5, 0, 0.5), abs=0.05)
    assert scan.run(lambda: bpy.ops.object.gaussian_splat_remove_floaters.poll())  # the crop stands for its scan
    before = exported(scan, tmp_path)
    assert vase_and_table(before)[0] > 0.93 * VASE
    assert scan.run(lambda: sorted(bpy.data.objects["scan"].dimensions)) == pytest.approx((0.4, 0.4, 1), abs=0.08)

    @scan.run
    def _():
        stage.deselect()
        bpy.data.objects["scan"].select_set(True)
        bpy.ops.object.origin_set(type="ORIGIN_GEOMETRY", center="BOUNDS")

    assert scan.run(lambda: bpy.data.objects["scan"].location[:]) == pytest.approx((0.5, 0, 0.5), abs=0.05)
    assert exported(scan, tmp_path).positions == pytest.approx(before.positions, abs=1e-5)
    do(scan, "remove_crop", index=0)
    scan.run(lambda: bpy.context.view_layer.update())
    assert scan.run(lambda: max(bpy.data.objects["scan"].dimensions)) == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize("with_crop", [False, True])
def test_a_duplicate_has_its_own_crop_and_outlives_the_original(scan, tmp_path, with_crop):
    do(scan, "add_crop")
    scan.run(lambda: assign(bpy.context.object, location=(0.5, 0, 0.6), scale=(0.3, 0.3, 0.3)))
    wanted = exported(scan, tmp_path).positions + np.array([0, 0, 2])

    @scan.run
    def _():
        bpy.context.object.select_set(with_crop)
        bpy.data.objects["scan"].select_set(True)
        stage.activate("scan")
        bpy.ops.object.duplicate()
        bpy.context.object.location.z += 2
        bpy.context.view_layer.update()
        bpy.data.objects["scan crop"].scale = 9, 9, 9

    assert scan.run(lambda: sum(obj.type == "EMPTY" for obj in bpy.data.objects)) == 2
    scan.run(lambda: bpy.data.batch_remove([bpy.data.objects[name] for name in ("scan", "scan crop")]))
    assert exported(scan, tmp_path).positions == pytest.approx(wanted, abs=1e-5)


def test_hidden_splats_are_safe_from_deleting(scan, tmp_path):
    do(scan, "select_near", location=(0.5, 0, 0.5), radius=0.8, kind="COLOUR")
    do(scan, "select_near", location=(0.5, 0, 9), radius=0.1, mode="SUBTRACT")  # a region of several steps
    do(scan, "hide")
    do(scan, "select_all")
    do(scan, "delete")
    do(scan, "restore_all", kind="HIDDEN")
    assert vase_and_table(exported(scan, tmp_path)) == (VASE, 0)


def test_separating_from_a_cropped_scan_loses_nothing_outside_the_crop(scan, still_life, tmp_path):
    do(scan, "add_crop")
    scan.run(lambda: assign(bpy.context.object, location=(0.5, 0, 0.6), scale=(0.3, 0.3, 0.3)))
    do(scan, "select_all")
    do(scan, "separate")
    do(scan, "remove_crop", index=0)
    assert len(exported(scan, tmp_path)) == len(in_world(still_life))


def test_a_crop_leaves_the_faces_of_a_scans_mesh(scan):
    @scan.run
    def _():
        bpy.ops.mesh.primitive_cube_add()
        tree = GeometryTree("Join")
        cube = tree.add("GeometryNodeObjectInfo", bpy.context.object)["Geometry"]
        joined = tree.add("GeometryNodeJoinGeometry", cube)
        joined[0].id_data.links.new(tree.geometry, joined[0].node.inputs[0])
        stage.activate("scan")
        bpy.context.object.modifiers.new("Join", "NODES").node_group = tree.finish(joined[0])
        bpy.ops.object.modifier_apply(modifier="Join")

    do(scan, "add_crop", mode="REMOVE")
    scan.run(lambda: bpy.context.view_layer.update())
    assert scan.run(lambda: len(bpy.data.objects["scan"].data.polygons)) == 6
