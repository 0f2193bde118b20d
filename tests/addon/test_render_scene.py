"""Holdouts and shadow catchers."""

from typing import TYPE_CHECKING

import numpy as np
import pytest

from tests.addon import sets
from tests.addon.pictures import (
    MIDDLE,
    colour_in,
    encoded,
    expected,
    fresh,
    over,
    premultiplied,
    shoot,
    written,
)
from tests.addon.stage import assign
from tests.core.scenes import joined, make, wall

if TYPE_CHECKING:
    import bpy


def hold_out_object():
    bpy.context.object.is_holdout = True


def hold_out_collection():
    card, collection = bpy.context.object, bpy.data.collections.new("Holdouts")
    bpy.context.scene.collection.children.link(collection)
    collection.objects.link(card)
    bpy.context.collection.objects.unlink(card)
    bpy.context.view_layer.layer_collection.children["Holdouts"].holdout = True


def hold_out_by_shader():
    tree = bpy.context.object.active_material.node_tree
    tree.links.new(tree.nodes.new("ShaderNodeHoldout").outputs[0], tree.nodes["Material Output"].inputs[0])


def hold_out_through_a_reroute():
    tree = bpy.context.object.active_material.node_tree
    reroute = tree.nodes.new("NodeReroute")
    tree.links.new(tree.nodes.new("ShaderNodeHoldout").outputs[0], reroute.inputs[0])
    tree.links.new(reroute.outputs[0], tree.nodes["Material Output"].inputs[0])


HOLDOUTS = {
    "object": hold_out_object,
    "collection": hold_out_collection,
    "shader": hold_out_by_shader,
    "reroute": hold_out_through_a_reroute,
}


@pytest.mark.parametrize(("engine", "kind"), [*(("CYCLES", kind) for kind in HOLDOUTS), ("EEVEE", "object")])
def test_a_holdout_cuts_the_scan_behind_it_and_not_before_it(blender, ball, tmp_path, engine, kind):
    scan = shoot(blender, engine, ball)
    blender.run(sets.colour_world, (0.5, 0.5, 0.5))
    blender.add_card((0.9, -0.7, 0), 1.2)
    blender.run(lambda: assign(bpy.context.scene.cycles, samples=32))
    blender.run(HOLDOUTS[kind])
    picture = premultiplied(blender.picture(tmp_path))
    blender.run(lambda: bpy.data.objects.remove(bpy.data.objects[scan]))
    hole = 1 - blender.picture(tmp_path)[..., 3:] / 255
    whole, cut = expected(ball), expected(ball, limit=np.full((160, 240), 4.3))
    whole = np.dstack([over(whole, [encoded(0.5)] * 3), np.full((160, 240), 255)])
    apart = np.abs(picture - (hole * cut + (1 - hole) * whole))
    assert apart[hole[..., 0] == 1].mean() < 0.5
    assert apart[hole[..., 0] > 0].mean() < 1.5
    assert apart[hole[..., 0] == 0].mean() < 0.5


def test_a_scan_as_a_holdout_cuts_the_meshes_and_scans_behind_it(blender, ball, tmp_path):
    scan = shoot(blender, "CYCLES", ball)

    @blender.run
    def _():
        bpy.context.scene.render.film_transparent = True
        bpy.ops.object.duplicate()
        bpy.context.object.location = (1.5, 3, 0)
        bpy.data.objects[scan].is_holdout = True

    blender.add_card((-1.2, 2, 0), 2)
    blender.add_card((0, -1.5, 0), 0.3, (0, 1, 0))
    picture = blender.picture(tmp_path)
    assert (picture[MIDDLE] == (0, 255, 0, 255)).all()
    assert picture[80, [60, 175], 3].tolist() == [255, 255]
    assert picture[80, [90, 150], 3].max() <= 1


@pytest.mark.parametrize(("transparent", "automatic"), [(False, False), (True, False), (False, True)])
def test_a_shadow_catcher_darkens_the_scan_once_and_keeps_the_world(blender, tmp_path, transparent, automatic):
    """The catcher lies just under the scan's floor. A blue splat hangs before the shadow, which runs off the floor."""
    floor = written(joined(wall(colours=0.8), make((0, -1, 1.0), 0.04, (0, 0, 1), 1.0)), tmp_path)
    fresh(blender, eye=(0, -3, 3))
    blender.run(sets.colour_world, (0.1, 0.1, 0.1))
    blender.run(sets.add_floor, -0.03)
    blender.run(lambda: assign(bpy.context.scene.splat_lod_render, use_light=automatic, use_shadows=automatic))

    @blender.run
    def _():
        scene = bpy.context.scene
        bpy.context.object.is_shadow_catcher = True
        scene.view_settings.view_transform = "Standard"
        scene.render.film_transparent = True
        scene.cycles.samples = 16
        bpy.data.objects["Light"].data.energy = 2
        sun = bpy.data.objects["Light"]
        sun.data.type = "SUN"
        sun.rotation_euler = (0, 0, 0)
        sun.data.angle = 0
        bpy.ops.mesh.primitive_cube_add(location=(0.7, 0, 5), scale=(1.2, 0.4, 0.1))

    caught = blender.picture(tmp_path)[..., 3] / 255
    blender.run(lambda: assign(bpy.context.scene.render, film_transparent=transparent))
    plain = blender.picture(tmp_path)
    blender.import_scan(str(floor))
    before, picture = blender.snapshot(), blender.picture(tmp_path)
    assert blender.snapshot() == before
    shadow, lit, beside = np.s_[76:84, 140:155], np.s_[100:108, 110:130], np.s_[:, 195:]
    passed = 1 - caught[shadow].mean()
    assert passed < 0.3
    assert colour_in(picture, shadow) == pytest.approx([encoded(0.604 * passed) / 255] * 3, abs=0.025)
    assert colour_in(picture, lit) == pytest.approx([0.8] * 3, abs=0.01)
    assert picture[80, 120, 2] > 240
    assert np.abs(picture - plain)[beside].mean() < 0.5
