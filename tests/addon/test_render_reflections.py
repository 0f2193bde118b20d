"""Scans in the CG's mirrors and glass, and their light and shadows on it."""

from typing import TYPE_CHECKING

import numpy as np
import pytest

from tests.addon import sets, stage
from tests.addon.pictures import (
    AHEAD,
    BEHIND,
    colour_in,
    decoded,
    encoded,
    frames,
    save,
    shoot,
    written,
)
from tests.addon.sets import CHROME, GLASS, matte
from tests.addon.stage import assign
from tests.core.scenes import joined, make, shell, wall

if TYPE_CHECKING:
    import bpy

    from addon import session

SUN = {"kind": "SUN", "location": (0, 0, 9), "rotation": (0, np.pi / 4, 0), "energy": np.pi * 2**0.5, "angle": 0}


def dark(blender, engine, scan, **options):
    """A scene with no light but the scan's."""
    name = shoot(blender, engine, scan, **options)
    blender.run(stage.remove, "Light")
    return name


def add_pane(location, size, **inputs):
    bpy.ops.mesh.primitive_cube_add(size=size, location=location, scale=(1, 0.002, 1))
    sets.material(**inputs)


@pytest.mark.parametrize(("engine", "view"), [("CYCLES", "Standard"), ("CYCLES", "AgX"), ("EEVEE", "AgX")])
def test_chrome_shows_the_scan_as_it_moves_and_nothing_is_left(blender, room, tmp_path, engine, view):
    scan = shoot(blender, engine, room)
    blender.run(sets.add_sphere, (0, 0, 0), 1, **CHROME)
    blender.run(sets.move, scan, "rotation_euler", [(-np.pi / 2, 0, -np.pi), (-np.pi / 2, 0, np.pi)])

    @blender.run
    def _():
        scene = bpy.context.scene
        scene.view_settings.view_transform, scene.frame_end = view, 2
        assign(scene.render, filepath=str(tmp_path / "frame"), use_persistent_data=True)
        scene.background_set = bpy.data.scenes.new("Mine")

    before = blender.snapshot()
    blender.run(lambda: bpy.ops.render.render(animation=True))
    assert blender.snapshot() == before
    first, turned = frames(tmp_path)
    assert colour_in(first) == pytest.approx(BEHIND, abs=0.03)
    assert colour_in(turned) == pytest.approx(AHEAD, abs=0.03)


def test_a_mirror_and_a_pane_show_the_scan_where_it_is_and_as_sharp(blender, ball, tmp_path):
    """The mirror is in the plane y = -2.5, and the pane is before it. Both hide the whole of the ball."""
    dark(blender, "CYCLES", ball)
    blender.run(lambda: assign(bpy.context.scene.cycles, samples=16))
    direct = blender.picture(tmp_path)
    blender.run(add_pane, (0, -2, 0), 3, **GLASS, IOR=1.0001)
    assert np.abs(blender.picture(tmp_path) - direct)[20:-20, 60:-60].mean() < 1.5
    blender.run(add_pane, (0, -2.5, 0), 3, **CHROME)
    blender.aim((0, -1.2, 0), (0, -2.5, 0), 0.7)
    mirrored = blender.picture(tmp_path)[:, ::-1]
    blender.run(lambda: bpy.data.batch_remove([obj for obj in bpy.data.objects if obj.name.startswith("Cube")]))
    blender.aim((0, -3.794, 0), (0, 0, 0), 0.7)
    assert np.abs(mirrored - blender.picture(tmp_path)).mean() < 1.5


def test_a_curved_mirror_shows_a_near_scan_as_it_shows_a_mesh(blender, tmp_path):
    x, y = wall().positions[:, :2].T
    colours = np.where(((x > 0) ^ (y > 0))[:, None], (0.9, 0.2, 0.1), (0.1, 0.4, 0.9))
    scan = dark(blender, "CYCLES", written(wall(colours=colours), tmp_path), eye=(0, -2.5, 1))
    blender.run(sets.colour_world, (0.2, 0.2, 0.2))
    blender.run(sets.add_sphere, (0.2, 0, 0.45), 0.4, **CHROME)
    blender.run(lambda: assign(bpy.data.objects[scan], visible_camera=False))
    picture = blender.picture(tmp_path)
    blender.run(stage.remove, scan)
    for left, near in np.ndindex(2, 2):
        blender.run(sets.add_floor, 0, 1)
        blender.run(sets.paint, decoded(255 * np.array([(0.1, 0.4, 0.9), (0.9, 0.2, 0.1)][left ^ near])), (0, 0, 0))
        blender.run(
            lambda x, y: assign(bpy.context.object, location=(x, y, 0), visible_camera=False), 0.5 - left, 0.5 - near
        )
    twin = blender.picture(tmp_path)
    in_ball = np.abs(twin - twin[0, 0]).max(axis=2) > 10
    assert in_ball.sum() > 500
    assert np.abs(picture - twin)[in_ball][:, :3].mean() < 5


def test_a_ray_finds_the_scan_after_a_second_bounce(blender, room, tmp_path):
    dark(blender, "CYCLES", room)
    blender.run(sets.add_sphere, (0, -2, 0), 0.6, **GLASS, IOR=1.02)
    blender.run(add_pane, (0, 0, 0), 3, **CHROME)
    assert colour_in(blender.picture(tmp_path)) == pytest.approx(BEHIND, abs=0.03)


def test_an_indirect_only_scan_is_seen_only_in_reflections(blender, room, tmp_path):
    shoot(blender, "CYCLES", room)
    blender.run(lambda: assign(bpy.context.view_layer.active_layer_collection, indirect_only=True))
    blender.run(lambda: assign(bpy.context.view_layer, active_layer_collection=bpy.context.view_layer.layer_collection))
    blender.run(sets.add_sphere, (0, 0, 0), 1, **CHROME)
    picture = blender.picture(tmp_path)
    assert colour_in(picture) == pytest.approx(BEHIND, abs=0.02)
    assert not picture[:20, :, :3].any()


def test_each_ray_visibility_switch_holds_for_its_own_rays_alone(blender, room, tmp_path):
    scan = dark(blender, "CYCLES", room)
    balls = {"glossy": CHROME, "transmission": GLASS | {"IOR": 1.02}, "diffuse": matte(1)}
    for x, inputs in zip((-1.7, 0, 1.7), balls.values(), strict=True):
        name = blender.run(sets.add_sphere, (x, 0, 0), 0.5, **inputs)
        blender.run(lambda name: assign(bpy.data.objects[name], visible_glossy=False, visible_diffuse=False), name)
    for off in balls:
        switches = {f"visible_{kind}": kind != off for kind in balls}
        blender.run(lambda switches: assign(bpy.data.objects[scan], **switches), switches)
        picture = blender.picture(tmp_path)
        shown = [colour_in(picture, np.s_[77:83, x - 3 : x + 3]).max() > 0.2 for x in (45, 120, 195)]
        assert shown == [kind != off for kind in balls]


def test_crops_grades_and_instances_hold_in_a_mirror(blender, ball, tmp_path):
    scan = dark(blender, "CYCLES", ball)
    blender.run(stage.instance_on_points, scan, [(2.2, 1, 0)])

    @blender.run
    def _():
        bpy.data.objects[scan].data.splat_edit.tint = 1, 0.2, 0.2
        bpy.ops.object.gaussian_splat_add_crop(mode="REMOVE")
        assign(bpy.context.object, location=(0, 0, 1), scale=(2, 2, 0.7))

    blender.aim((0, -6, 0), (0, 0, 0), 0.7)
    direct = blender.picture(tmp_path)
    blender.run(add_pane, (0, -4, 0), 6, **CHROME)
    blender.aim((0, -1.988, 0), (0, -4, 0), 0.7)
    assert direct[80, 200, 0] > 50
    assert np.abs(blender.picture(tmp_path)[:, ::-1] - direct).mean() < 1


def test_a_moving_scan_blurs_its_shadow(blender, tmp_path):
    scan = dark(blender, "CYCLES", written(wall(z=1), tmp_path), eye=(0, -0.01, 12))
    blender.run(sets.add_floor, 0)
    blender.run(sets.material, **matte(0.5))
    blender.run(sets.add_lamp, **SUN | {"rotation": (0, 0, 0), "energy": np.pi})
    blender.run(sets.move, scan, "location", [(-4, 0, 0), (4, 0, 0)])
    blender.run(lambda: assign(bpy.data.objects[scan], visible_camera=False, visible_diffuse=False))
    blender.run(lambda: assign(bpy.context.scene.render, use_motion_blur=True, motion_blur_shutter=1))
    blender.run(lambda: assign(bpy.context.scene.cycles, samples=32))
    assert decoded(255 * colour_in(blender.picture(tmp_path))) == pytest.approx([0.25] * 3, abs=0.04)


@pytest.mark.parametrize("engine", ["CYCLES", "EEVEE"])
def test_a_white_ball_takes_the_colour_of_the_room_on_a_farm(installed, blender, tmp_path, engine):
    dark(blender, engine, written(shell(8, BEHIND), tmp_path))
    blender.run(sets.add_sphere, (0, 0, 0), 1, **matte(1))
    assert installed.run(save(blender, tmp_path), "-o", tmp_path / "frame", "-f", 1).returncode == 0
    assert colour_in(frames(tmp_path)[0]) == pytest.approx(BEHIND, abs=0.02)


def test_light_comes_from_where_it_is_in_the_scan(blender, tmp_path):
    dark(blender, "CYCLES", written(make(wall().positions[:, ::-1], (1e-4, 0.016, 0.016), 1.0, 1.0), tmp_path))
    for x in (-1, 1):
        blender.run(sets.add_sphere, (x, 0, 0), 0.5, **matte(1))
    picture = blender.picture(tmp_path)
    inner, outer = ([colour_in(picture, np.s_[76:84, x - 2 : x + 2])[0] for x in xs] for xs in ((92, 148), (60, 180)))
    assert min(inner) > 0.5
    assert max(outer) < 0.1


@pytest.mark.parametrize("engine", ["CYCLES", "EEVEE"])
def test_a_scan_casts_the_suns_shadow_and_its_sky_casts_none(blender, tmp_path, engine):
    scan = dark(blender, engine, written(joined(wall(z=2, colours=0.0), shell(60, 0.0)), tmp_path), eye=(0, -0.01, 12))
    blender.run(sets.add_floor, 0)
    blender.run(sets.material, **matte(0.5))
    blender.run(sets.add_lamp, **SUN)
    blender.run(lambda: assign(bpy.context.scene.eevee, use_shadows=True))
    picture, shadow, lit = blender.picture(tmp_path), np.s_[70:90, 72:92], np.s_[70:90, 150:170]
    assert colour_in(picture, shadow).max() < 0.03
    assert colour_in(picture, lit) == pytest.approx([encoded(0.5) / 255] * 3, abs=0.02)
    blender.run(lambda: assign(bpy.data.objects[scan], visible_shadow=False))
    assert colour_in(blender.picture(tmp_path), shadow) == pytest.approx(colour_in(picture, lit), abs=0.02)


@pytest.mark.parametrize(("setting", "inputs"), [("use_reflections", CHROME), ("use_light", matte(1))])
def test_a_scene_can_keep_its_scans_out_of_reflections_or_light(blender, room, tmp_path, setting, inputs):
    dark(blender, "CYCLES", room)
    blender.run(sets.add_sphere, (0, 0, 0), 1, **inputs)
    blender.run(lambda: setattr(bpy.context.scene.splat_lod_render, setting, False))
    assert colour_in(blender.picture(tmp_path)).max() == 0


def test_a_scene_with_no_cg_adds_nothing_for_light(blender, ball, tmp_path):
    shoot(blender, "CYCLES", ball)
    blender.run(stage.share_light, True)

    def scenes_during_a_render():
        counts = []
        bpy.app.handlers.render_post.append(count := lambda *_: counts.append(len(bpy.data.scenes)))
        bpy.ops.render.render()
        bpy.app.handlers.render_post.remove(count)
        return counts

    assert blender.run(scenes_during_a_render) == [1]
    blender.run(sets.add_floor, -1)
    assert blender.run(scenes_during_a_render) == [2]


def test_freestyle_and_a_material_override_leave_the_stand_ins_unseen(blender, ball, tmp_path):
    dark(blender, "CYCLES", ball)
    blender.run(sets.colour_world, (1, 1, 1))
    blender.run(sets.add_sphere, (2, 0, 0), 0.4, **CHROME)
    plain = blender.picture(tmp_path)
    blender.run(lambda: assign(bpy.context.scene.render, use_freestyle=True))
    blender.run(lambda: assign(bpy.context.view_layer, material_override=bpy.data.materials["Material"]))
    picture = blender.picture(tmp_path)
    assert np.abs(picture - plain)[:, :170].mean() < 0.1
    assert colour_in(picture, np.s_[76:84, 210:216]).min() > 0.8


def test_render_after_render_takes_no_more_of_the_temporary_folder(blender, ball, tmp_path):
    shoot(blender, "CYCLES", ball)
    blender.run(sets.add_sphere, (2, 0, 0), 0.4, **CHROME)
    listed = []
    for _ in range(3):
        blender.picture(tmp_path)
        listed.append(blender.run(lambda: sorted(path.name for path in session.worker().folder.iterdir())))
    assert listed[0] == listed[-1]
