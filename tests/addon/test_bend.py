"""Scans follow what moves their points. A dense mesh under the same modifier says where they should go."""

from typing import TYPE_CHECKING

import numpy as np
import pytest

from tests.addon import stage
from tests.addon.exports import act, exported, in_world
from tests.addon.pictures import error, expected, with_scan_alone, written
from tests.addon.stage import assign
from tests.core.scenes import make

if TYPE_CHECKING:
    import bpy
    from mathutils import Matrix

    from addon.data import modifiers
    from addon.data.node_trees import GeometryTree

HEIGHT = 2.0


@pytest.fixture(scope="module")
def column(tmp_path_factory):
    """A file with a striped, upright tube from z = -1 to 1."""
    angles, heights = np.random.default_rng(0).uniform((0, -1), (2 * np.pi, 1), (20_000, 2)).T
    points = np.c_[0.25 * np.cos(angles), 0.25 * np.sin(angles), heights]
    colours = 0.5 + 0.4 * np.c_[np.sin(9 * heights), np.cos(angles), np.sin(angles)]
    return written(make(points, 0.015, colours), tmp_path_factory.mktemp("column"))


@pytest.fixture
def scan(blender, column):
    return with_scan_alone(blender, column)


def add_twin(places):
    """A mesh with a vertex for each splat, in an object that is placed as the scan is."""
    scan, mesh = bpy.data.objects["scan"], bpy.data.meshes.new("twin")
    mesh.from_pydata(places, [], [])
    bpy.context.collection.objects.link(twin := bpy.data.objects.new("twin", mesh))
    twin.matrix_basis = scan.matrix_basis
    mesh.transform(scan.matrix_basis.inverted())


def twin_places():
    twin = bpy.data.objects["twin"].evaluated_get(bpy.context.evaluated_depsgraph_get())
    return [(twin.matrix_world @ vertex.co)[:] for vertex in twin.data.vertices]


def lattice(obj):
    if "cage" not in bpy.data.objects:
        cage = bpy.data.objects.new("cage", data := bpy.data.lattices.new("cage"))
        assign(data, points_u=3, points_v=3, points_w=5)
        bpy.context.collection.objects.link(cage)
        cage.scale = 0.8, 0.8, 2.2  # round the column
        for point, shift in zip(data.points, np.random.default_rng(1).normal(0, 0.25, (45, 3)), strict=True):
            point.co_deform = np.add(point.co, shift)
    obj.modifiers.new("Lattice", "LATTICE").object = bpy.data.objects["cage"]


def add_rig():
    """Two bones up the column, of which the upper is bent by a radian."""
    bpy.ops.object.armature_add()
    rig, rig.name = bpy.context.object, "rig"
    bpy.ops.object.mode_set(mode="EDIT")
    lower, upper = rig.data.edit_bones[0], rig.data.edit_bones.new("upper")
    assign(lower, head=(0, 0, -1), tail=(0, 0, 0))
    assign(upper, head=(0, 0, 0), tail=(0, 0, 1), parent=lower)
    bpy.ops.object.mode_set(mode="OBJECT")
    assign(rig.pose.bones["upper"], rotation_mode="XYZ", rotation_euler=(0, 0, 1))


def armature(obj):
    if "rig" not in bpy.data.objects:
        add_rig()
    groups = [obj.vertex_groups.new(name=bone.name) for bone in bpy.data.objects["rig"].data.bones]
    for vertex in obj.data.vertices:
        upper = min(max(0.5 + 2 * (obj.matrix_basis @ vertex.co).z, 0), 1)
        for group, weight in zip(groups, (1 - upper, upper), strict=True):
            group.add([vertex.index], weight, "REPLACE")
    obj.modifiers.new("Armature", "ARMATURE").object = bpy.data.objects["rig"]


def sine(obj):
    tree = GeometryTree("Wave")
    height = tree.add("ShaderNodeSeparateXYZ", tree.add("GeometryNodeInputPosition")[0])["Y"]
    wave = tree.add("ShaderNodeMath", tree.add("ShaderNodeMath", height, 8, operation="MULTIPLY")[0], operation="SINE")
    offset = tree.add("ShaderNodeCombineXYZ", tree.add("ShaderNodeMath", wave[0], 0.2, operation="MULTIPLY")[0])[0]
    moved = tree.add("GeometryNodeSetPosition", tree.geometry, None, None, offset)[0]
    obj.modifiers.new("Wave", "NODES").node_group = tree.finish(moved)


def shape_key(obj):
    obj.shape_key_add()
    key = obj.shape_key_add()
    for point in key.data:
        point.co.x += 0.6 * point.co.y**2
    key.value = 0.8


def bend_both(blender, column, bend):
    blender.run(add_twin, in_world(column).positions.tolist())
    for name in ("scan", "twin"):
        blender.run(lambda name=name: bend(bpy.data.objects[name]))


@pytest.mark.parametrize("bend", [lattice, armature, sine, shape_key])
def test_splats_go_where_a_dense_mesh_does_in_an_export_and_a_render(scan, column, tmp_path, bend):
    bend_both(scan, column, bend)
    wanted = np.array(scan.run(twin_places))
    assert np.linalg.norm(wanted - in_world(column).positions, axis=1).max() > 0.09 * HEIGHT
    apart = np.linalg.norm(exported(scan, tmp_path).positions - wanted, axis=1) / HEIGHT
    print(f"{bend.__name__}: {apart.max():.2%} of the size at most")
    assert apart.max() < 0.01
    assert error(scan.picture(tmp_path), expected(tmp_path / "out.ply")) < 1


def test_a_bend_that_changes_is_blurred_as_its_moments_are(scan, tmp_path):
    @scan.run
    def _():
        shape_key(obj := bpy.data.objects["scan"])
        bpy.context.preferences.edit.keyframe_new_interpolation_type = "LINEAR"
        for frame, value in (0, 0), (2, 1):
            obj.data.shape_keys.key_blocks[1].value = value
            obj.data.shape_keys.key_blocks[1].keyframe_insert("value", frame=frame)
        bpy.context.preferences.edit.property_unset("keyframe_new_interpolation_type")

    moments = []
    for part in np.arange(0.5, 12) / 12:
        scan.run(lambda part=float(part): bpy.context.scene.frame_set(int(0.5 + part), subframe=(0.5 + part) % 1))
        exported(scan, tmp_path)
        moments.append(expected(tmp_path / "out.ply"))
    scan.run(stage.set_frame, 1)
    scan.run(lambda: assign(bpy.context.scene.render, use_motion_blur=True, motion_blur_shutter=1))
    truth = np.mean(moments, axis=0)
    assert error(moments[6], truth) > 4
    print("Blur:", apart := error(scan.picture(tmp_path), truth))
    assert apart < 1.5


def test_a_child_crop_and_an_erasure_bend_with_the_scan(scan, column, tmp_path):
    act(scan, "scan", lambda: bpy.ops.object.gaussian_splat_add_crop(mode="REMOVE"))
    scan.run(lambda: assign(bpy.context.object, location=(0, 0, 0.8), scale=(0.4, 0.4, 0.1)))
    at = {"location": (0, -0.25, 0.4), "radius": 0.2}
    act(scan, "scan", lambda: bpy.ops.object.gaussian_splat_select_near(**at))
    act(scan, "scan", lambda: bpy.ops.object.gaussian_splat_delete())
    count = len(exported(scan, tmp_path))
    assert count < 18_000
    scan.run(lambda: armature(bpy.data.objects["scan"]))
    assert len(exported(scan, tmp_path)) == count
    assert error(scan.picture(tmp_path), expected(tmp_path / "out.ply")) < 1


def test_what_is_selected_on_a_bent_scan_is_what_lies_there_now(scan, tmp_path):
    scan.run(lambda: armature(bpy.data.objects["scan"]))
    before = exported(scan, tmp_path).positions
    tip = before[before[:, 0].__abs__().argmax()].tolist()
    act(scan, "scan", lambda: bpy.ops.object.gaussian_splat_select_near(location=tip, radius=0.3))
    act(scan, "scan", lambda: bpy.ops.object.gaussian_splat_delete())
    after, inside = exported(scan, tmp_path).positions, np.linalg.norm(before - tip, axis=1) < 0.3
    assert np.linalg.norm(after - tip, axis=1).min() > 0.299
    assert len(after) == pytest.approx((~inside).sum(), abs=5)


def test_automatic_weights_bend_each_part_with_its_bone(scan, column, tmp_path):
    @scan.run
    def _():
        add_rig()
        bpy.data.objects["scan"].select_set(True)
        bpy.ops.object.parent_set(type="ARMATURE_AUTO")

    rest, posed = in_world(column).positions, exported(scan, tmp_path).positions
    turn = np.array(scan.run(lambda: [row[:] for row in bpy.data.objects["rig"].pose.bones["upper"].matrix_channel]))
    assert np.linalg.norm(posed - rest, axis=1)[rest[:, 2] < -0.7].max() < 0.04
    assert np.linalg.norm(posed - rest @ turn[:3, :3].T, axis=1)[rest[:, 2] > 0.7].max() < 0.04
    assert np.linalg.norm(posed - rest, axis=1).max() > 0.8


def set_attribute(name, kind, field, value):
    mesh = bpy.data.objects["scan"].data
    for point in mesh.attributes.new(name, kind, "POINT").data:
        setattr(point, field, value)
    mesh.update_tag()


def test_attributes_fade_tint_and_resize(scan, column, tmp_path):
    scan.run(set_attribute, "splat_opacity", "FLOAT", "value", 0.5)
    scan.run(set_attribute, "splat_size", "FLOAT", "value", 2)
    scan.run(set_attribute, "splat_tint", "FLOAT_COLOR", "color", (1, 0.25, 0, 1))
    before, after = in_world(column), exported(scan, tmp_path)
    assert after.opacities == pytest.approx(before.opacities / 2, abs=1e-3)
    assert after.scales == pytest.approx(2 * before.scales, rel=1e-2)
    colours = [0.5 + 0.2820948 * splats.sh[:, 0] for splats in (before, after)]
    assert colours[1] == pytest.approx(colours[0] * (1, 0.25 ** (1 / 2.2), 0), abs=1e-3)
    assert error(scan.picture(tmp_path), expected(tmp_path / "out.ply")) < 1


def test_the_example_reveals_a_scan_from_its_origin(scan, column, tmp_path):
    act(scan, "scan", lambda: bpy.ops.object.gaussian_splat_add_reveal())
    half = exported(scan, tmp_path)
    assert 0.4 < abs(half.positions[:, 2]).max() < 0.8
    assert error(scan.picture(tmp_path), expected(tmp_path / "out.ply")) < 1


def add_each_modifier():
    """Return the kinds of modifier under which a scan does not show once, as it was."""
    from addon.sync.placements import scan_placements

    obj, wrong = bpy.data.objects["scan"], []
    for kind in modifiers.IGNORED:
        modifier = obj.modifiers.new(kind, kind)
        placed = scan_placements(bpy.context.evaluated_depsgraph_get(), lambda instance: True)
        is_plain = len(placed) == 1 and not placed[0].look.bend and np.allclose(placed[0].matrix, obj.matrix_world)
        wrong += [] if is_plain and modifiers.ignored(obj) == [modifier] else [kind]
        obj.modifiers.remove(modifier)
    return wrong


def test_a_modifier_that_cannot_be_followed_is_ignored_and_the_others_still_work(scan, column, tmp_path):
    assert scan.run(add_each_modifier) == []
    scan.run(lambda: sine(bpy.data.objects["scan"]))
    wanted = exported(scan, tmp_path).positions
    scan.run(lambda: [bpy.data.objects["scan"].modifiers.new(kind, kind).name for kind in ("SOLIDIFY", "SKIN")])
    assert np.array_equal(exported(scan, tmp_path).positions, wanted)


def test_reloading_keeps_keyframes(scan):
    scan.run(lambda: bpy.context.object.data.splat_edit.keyframe_insert("exposure"))
    act(scan, "scan", lambda: bpy.ops.object.gaussian_splat_reload())
    assert scan.run(lambda: bool(bpy.context.object.data.animation_data.action))


def twist(obj):
    obj.modifiers.new("Twist", "SIMPLE_DEFORM")


@pytest.mark.parametrize("bend", [armature, shape_key, twist])
def test_reloading_keeps_a_bend_as_it_is(scan, tmp_path, bend):
    act(scan, "scan", lambda: bpy.ops.object.gaussian_splat_add_crop())
    scan.run(lambda: assign(bpy.context.object, scale=(0.1, 1, 0.5)) or bpy.context.view_layer.update())
    scan.run(lambda: bend(bpy.data.objects["scan"]))
    wanted = exported(scan, tmp_path).positions
    act(scan, "scan", lambda: bpy.ops.object.gaussian_splat_reload())
    assert np.array_equal(exported(scan, tmp_path).positions, wanted)


def test_a_bent_scan_casts_its_bent_shadow(scan, tmp_path):
    @scan.run
    def _():
        armature(bpy.data.objects["scan"])
        stage.share_light(True)
        bpy.ops.mesh.primitive_plane_add(size=8, location=(0, 1, 0), rotation=(1.5707963, 0, 0))
        assign(bpy.data.objects["Light"], location=(1.5, -4, 0.5))

    bent = scan.picture(tmp_path)
    exported(scan, tmp_path)
    scan.run(stage.remove, "scan")
    scan.import_scan(str(tmp_path / "out.ply"))
    assert np.abs(bent - scan.picture(tmp_path)).mean() < 1


def test_a_mirror_through_the_points_still_makes_two_copies(scan, column, tmp_path):
    @scan.run
    def _():
        mesh = bpy.context.object.data
        mesh.transform(Matrix.Translation((-mesh.vertices[0].co.x, 0, 0)))
        bpy.context.object.modifiers.new("Mirror", "MIRROR")

    assert len(exported(scan, tmp_path)) == 2 * len(in_world(column))


def test_a_box_holds_the_selection_of_a_scan_that_a_shape_key_has_moved(scan, tmp_path):
    @scan.run
    def _():
        bpy.context.object.shape_key_add()
        key = bpy.context.object.shape_key_add()
        for point in key.data:
            point.co.x += 2
        key.value = 1

    act(scan, "scan", lambda: bpy.ops.object.gaussian_splat_select_near(location=(2, 0, 0.5), radius=0.4))
    act(scan, "scan", lambda: bpy.ops.object.gaussian_splat_add_crop())
    assert exported(scan, tmp_path).positions.mean(axis=0) == pytest.approx((2, 0, 0.5), abs=0.02)


def test_a_bend_leaves_what_a_free_crop_keeps_beside_the_scans_own(scan, tmp_path):
    for height in -0.5, 0.5:
        act(scan, "scan", lambda: bpy.ops.object.gaussian_splat_add_crop())
        scan.run(lambda height=height: assign(bpy.context.object, location=(0, 0, height), scale=(1, 1, 0.2)))
    scan.run(lambda: assign(bpy.context.object, parent=None))
    count = len(exported(scan, tmp_path))
    scan.run(lambda: assign(bpy.data.objects["scan"].modifiers.new("Twist", "SIMPLE_DEFORM"), angle=0.02))
    assert len(exported(scan, tmp_path)) == pytest.approx(count, rel=0.02)
