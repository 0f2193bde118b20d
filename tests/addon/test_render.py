from typing import TYPE_CHECKING

import numpy as np
import pytest

from tests.addon import stage
from tests.addon.pictures import (
    EVERYWHERE,
    EYE,
    FOV,
    TARGET,
    decoded,
    encoded,
    error,
    expected,
    frames,
    fresh,
    over,
    plant_reference,
    save,
    shoot,
    written,
)
from tests.addon.stage import assign
from tests.core.scenes import make

if TYPE_CHECKING:
    import bpy


ENGINES = ("CYCLES", "EEVEE", "WORKBENCH")


@pytest.fixture
def scan(blender, ball):
    return shoot(blender, "CYCLES", ball)


@pytest.fixture(scope="module")
def plant(shared):
    return plant_reference(shared, (640, 400))


@pytest.mark.parametrize(
    ("transform", "bound"), [("Standard", 1), ("AgX", 2), ("Filmic", 2), ("Khronos PBR Neutral", 2)]
)
def test_plant_from_the_command_line_matches_the_reference(
    installed, blender, shared, plant, tmp_path, transform, bound
):
    truth, view = plant
    fresh(blender, "CYCLES", (640, 400))
    blender.black_world()
    blender.aim(*view)
    blender.import_scan(str(shared / "scans/plant.splat"))

    @blender.run
    def _():
        scene = bpy.context.scene
        scene.render.dither_intensity = 1
        scene.cycles.samples = 1
        scene.view_settings.view_transform = transform

    assert installed.run(save(blender, tmp_path), "-o", tmp_path / "frame", "-f", 1).returncode == 0
    print("plant, render:", levels := error(frames(tmp_path)[0], truth))
    assert levels < bound


@pytest.mark.parametrize("engine", ENGINES)
def test_scan_and_meshes_hide_each_other_under_factory_settings(blender, ball, tmp_path, engine):
    fresh(blender, engine)
    blender.add_card((-0.6, -1.5, 0), 0.6)  # before the ball
    blender.add_card((0.9, -0.5, 0), 1.0, (4, 2, 0))  # through it
    plain = blender.picture(tmp_path)
    blender.import_scan(str(ball))
    before = blender.snapshot()
    picture = blender.picture(tmp_path)
    assert blender.snapshot() == before

    before_ball, through_ball = ((plain == plain[80, column]).all(axis=2) for column in (82, 180))
    scan = expected(ball, limit=np.select([before_ball, through_ball], [3.5, 4.5], np.inf))
    assert error(picture, plain, before_ball) < 0.3
    assert error(picture, over(scan, plain), through_ball & (scan[..., 3] > 13)) < 2
    assert error(picture, over(scan, plain), scan[..., 3] > 13) < 2
    assert error(picture, plain, expected(ball)[..., 3] == 0) < 0.3
    assert (picture[..., 3] == 255).all()


@pytest.mark.parametrize("engine", ["CYCLES", "WORKBENCH"])
def test_a_mesh_hidden_behind_the_scan_does_not_fringe_one_before_it(blender, ball, tmp_path, engine):
    fresh(blender, engine)
    blender.import_scan(str(ball))
    blender.add_card((0, -1.5, 0), 0.6)
    blender.run(lambda: assign(bpy.context.object.rotation_euler, y=0.3))
    alone = blender.picture(tmp_path)
    blender.add_card((0, 2, 0), 2, (3, 3, 0))
    assert np.abs(blender.picture(tmp_path) - alone)[50:110, 90:150].max() < 12


@pytest.mark.parametrize(("engine", "method"), [("CYCLES", "DITHERED"), ("EEVEE", "BLENDED")])
def test_half_transparent_surfaces_show_the_scan_and_the_world_behind_them(blender, ball, tmp_path, engine, method):
    fresh(blender, engine)
    blender.add_card((0.8, -1.5, 0), 1.4)

    @blender.run
    def _():
        bpy.context.scene.view_settings.view_transform = "Standard"
        bpy.context.scene.cycles.samples = 64
        material = bpy.context.object.active_material
        material.surface_render_method = method
        material.node_tree.nodes["Principled BSDF"].inputs["Alpha"].default_value = 0.5

    plain = blender.picture(tmp_path)
    blender.import_scan(str(ball))
    picture, scan = blender.picture(tmp_path), expected(ball)
    card = np.zeros((160, 240), bool)
    card[45:115, 135:205] = True
    assert error(picture, plain, card & (scan[..., 3] == 0)) < 1
    assert error(picture, encoded(np.add(decoded(scan[..., :3]), (0, 0, 1)) / 2), card & (scan[..., 3] > 254)) < 3


def test_a_linked_scan_renders(blender, scan, ball, tmp_path):
    library = str(save(blender, tmp_path))
    blender.reset()
    blender.black_world()
    blender.aim(EYE, TARGET, FOV)

    @blender.run
    def _():
        with bpy.data.libraries.load(library, link=True) as (_, linked):
            linked.objects = [scan]
        bpy.context.scene.collection.objects.link(linked.objects[0])

    assert error(blender.picture(tmp_path), expected(ball)) < 0.5


@pytest.mark.parametrize("view", ["Standard", "AgX", "Filmic", "Khronos PBR Neutral"])
def test_scan_keeps_its_colours_under_each_view_transform(blender, scan, ball, tmp_path, view):
    blender.run(lambda: assign(bpy.context.scene.view_settings, view_transform=view))
    assert error(blender.picture(tmp_path), expected(ball)) < (0.5 if view == "Standard" else 2)


@pytest.mark.parametrize("view", ["AgX", "Filmic", "Khronos PBR Neutral"])
def test_every_grey_is_kept_under_each_view_transform(blender, tmp_path, view):
    steps = np.linspace(0, 1, 200)
    ramp = written(make(np.outer(4 * steps - 2, (1, 0, 0)), 0.05, steps[:, None], 1.0), tmp_path)
    shoot(blender, "CYCLES", ramp)
    blender.run(lambda: assign(bpy.context.scene.view_settings, view_transform=view))
    assert np.abs(blender.picture(tmp_path) - expected(ramp))[..., :3].max() < 3


def test_transparent_film_stays_transparent(blender, scan, ball, tmp_path):
    blender.run(lambda: assign(bpy.context.scene.render, film_transparent=True))
    picture, truth = blender.picture(tmp_path), expected(ball)
    assert np.abs(picture[..., 3] - truth[..., 3]).max() < 1
    assert error(picture * picture[..., 3:] / 255, truth) < 0.5


def test_duplicates_and_instances_are_drawn_and_hidden_objects_are_not(blender, scan, ball, tmp_path):
    @blender.run
    def _():
        for x in (1.5, 9):
            bpy.ops.object.duplicate()
            bpy.context.object.location = (x, 1, 0)
        kit = bpy.data.collections.new("Kit")
        member = bpy.context.object
        kit.objects.link(member)
        bpy.context.collection.objects.unlink(member)
        bpy.ops.object.collection_instance_add(collection="Kit", location=(-10.5, 0, 0))
        bpy.data.objects[scan].hide_render = True

    blender.run(stage.instance_on_points, scan, [(0, 3, 2), (0, 3, -2)])
    truth = expected(ball, [(1.5, 1, 0), (-1.5, 1, 0), (0, 3, 2), (0, 3, -2)])
    assert error(blender.picture(tmp_path), truth, EVERYWHERE) < 0.3


@pytest.mark.parametrize(
    "operation",
    [
        lambda: bpy.ops.object.transform_apply(),
        lambda: bpy.ops.object.origin_set(type="ORIGIN_CURSOR"),
    ],
    ids=["apply", "origin"],
)
def test_scan_stays_put_when_its_origin_changes(blender, scan, ball, tmp_path, operation):
    blender.run(lambda: assign(bpy.context.object, location=(0.5, 0, 0.2)))
    blender.run(operation)
    assert blender.run(lambda: bpy.context.object.location.length) == 0
    assert error(blender.picture(tmp_path), expected(ball, [(0.5, 0, 0.2)])) < 0.5


def test_an_array_modifier_repeats_the_scan(blender, scan, ball, tmp_path):
    @blender.run
    def _():
        array = bpy.context.object.modifiers.new("Array", "ARRAY")
        array.use_relative_offset = False
        array.use_constant_offset = True

    assert error(blender.picture(tmp_path), expected(ball, [(0, 0, 0), (1, 0, 0)])) < 0.5


def test_the_viewports_budget_does_not_reach_a_render(blender, scan, ball, tmp_path):
    blender.run(lambda: assign(bpy.context.scene.splat_lod, use_budget=True, budget=100, show_levels=True))
    assert np.abs(blender.picture(tmp_path) - expected(ball))[..., :3].max() < 1


def test_the_view_transform_can_be_given_the_scan(blender, scan, ball, tmp_path):
    """It then looks like a mesh that glows in its colour."""
    truth = expected(ball)[50, 140, :3] / 255
    blender.add_card((-2, 0, 0), 1, (((truth + 0.055) / 1.055) ** 2.4).tolist())

    @blender.run
    def _():
        bpy.context.scene.view_settings.view_transform = "AgX"
        bpy.context.scene.splat_lod_render.use_view_transform = True

    picture = blender.picture(tmp_path)[..., :3]
    assert picture[50, 140] == pytest.approx(picture[80, 32], abs=1)
    assert error(picture, expected(ball)) > 2


def test_a_glow_without_alpha_shows_before_the_scan(blender, scan, ball, tmp_path):
    blender.add_card((0, -1.5, 0), 1)

    @blender.run
    def _():
        tree = bpy.context.object.active_material.node_tree
        add, clear = map(tree.nodes.new, ("ShaderNodeAddShader", "ShaderNodeBsdfTransparent"))
        glow = tree.nodes.new("ShaderNodeEmission")
        glow.inputs[0].default_value = (0, 0, 1, 1)
        for node, socket in zip((glow, clear), add.inputs, strict=True):
            tree.links.new(node.outputs[0], socket)
        tree.links.new(add.outputs[0], tree.nodes["Material Output"].inputs[0])

    assert blender.picture(tmp_path)[80, 120, :3] == pytest.approx([*expected(ball)[80, 120, :2], 255], abs=1)


@pytest.mark.parametrize(("engine", "crop"), [("CYCLES", False), ("CYCLES", True), ("WORKBENCH", False)])
def test_border(blender, ball, tmp_path, engine, crop):
    fresh(blender, engine)

    @blender.run
    def _():
        render = bpy.context.scene.render
        render.use_border = True
        render.use_crop_to_border = crop
        render.border_min_x = 0.42
        render.border_max_x = 0.91
        render.border_min_y = 0.13
        render.border_max_y = 0.6

    plain = blender.picture(tmp_path)
    blender.import_scan(str(ball))
    picture, inside = blender.picture(tmp_path), np.s_[64:140, 100:218]
    if not crop:
        outside = EVERYWHERE.copy()
        outside[inside] = False
        assert (picture[outside] == plain[outside]).all()
        picture, plain = picture[inside], plain[inside]
    assert error(picture, over(expected(ball)[inside], plain), EVERYWHERE[inside]) < 1
