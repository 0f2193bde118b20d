"""Scene strips, a script's own choice of view layer, and other scenes."""

from typing import TYPE_CHECKING

import numpy as np
import pytest

from tests.addon import sets, stage
from tests.addon.pictures import EVERYWHERE, error, expected, frames, save, shoot
from tests.addon.stage import assign

if TYPE_CHECKING:
    import bpy

FURTHER = (0, -8, 0)


@pytest.fixture
def scan(blender, ball):
    return shoot(blender, "CYCLES", ball)


def edit_scene():
    """A scene whose sequencer is rendered. Returns its strips, and a second camera in the scan's scene."""
    shot, edit = bpy.context.scene, bpy.data.scenes.new("Edit")
    assign(edit.render, resolution_x=240, resolution_y=160, dither_intensity=0)
    edit.frame_end, edit.view_settings.view_transform = 3, "Standard"
    shot.collection.objects.link(second := shot.camera.copy())
    second.location = FURTHER
    editor = edit.sequence_editor_create()
    return editor.strips if bpy.app.version >= (5, 0) else editor.sequences, second


def test_scene_strips_show_the_scan_through_their_own_cameras(installed, blender, scan, ball, tmp_path):
    blender.add_card((0, 3, 0), 0.2)

    @blender.run
    def _():
        strips, second = edit_scene()
        bpy.context.scene.view_settings.view_transform = "AgX"  # which the edit's own replaces
        strips.new_scene("wide", bpy.context.scene, 1, 1).frame_final_end = 2
        cut = strips.new_scene("far", bpy.context.scene, 2, 1)
        cut.frame_final_start, cut.scene_camera = 2, second

    assert installed.run(save(blender, tmp_path), "-S", "Edit", "-o", tmp_path / "frame", "-a").returncode == 0
    truths = expected(ball), expected(ball, eye=FURTHER), expected(ball, eye=FURTHER)
    assert max(error(frame, truth, EVERYWHERE) for frame, truth in zip(frames(tmp_path), truths, strict=True)) < 0.5


def test_two_strips_of_one_frame_keep_their_cameras_apart(blender, scan, ball, tmp_path):
    @blender.run
    def _():
        strips, second = edit_scene()
        strips.new_scene("wide", bpy.context.scene, 1, 1)
        assign(strips.new_scene("far", bpy.context.scene, 2, 1), scene_camera=second, blend_alpha=0.25)
        bpy.data.scenes["Edit"].render.filepath = str(tmp_path / "frame")
        bpy.ops.render.render(scene="Edit", write_still=True)

    assert error(frames(tmp_path)[0], 0.75 * expected(ball) + 0.25 * expected(ball, eye=FURTHER), EVERYWHERE) < 2


def test_a_multicam_strip_chooses_the_camera(blender, scan, ball, tmp_path):
    @blender.run
    def _():
        strips, second = edit_scene()
        strips.new_scene("far", bpy.context.scene, 1, 1).scene_camera = second
        strips.new_scene("wide", bpy.context.scene, 2, 1)
        strips.new_effect(
            "cut", "MULTICAM", 3, 1, **{"length" if bpy.app.version >= (5, 0) else "frame_end": 9}
        ).multicam_source = 1
        bpy.data.scenes["Edit"].render.filepath = str(tmp_path / "frame")
        bpy.ops.render.render(scene="Edit", write_still=True)

    assert error(frames(tmp_path)[0], expected(ball, eye=FURTHER), EVERYWHERE) < 0.5


@pytest.mark.parametrize("way", ["argument", "single layer"])
def test_a_script_gets_the_view_layer_that_it_asks_for(blender, scan, ball, tmp_path, way):
    @blender.run
    def _():
        scene = bpy.context.scene
        second = scene.view_layers.new("Second")
        scene.view_layers[0].layer_collection.children["Collection"].exclude = True
        scene.render.use_single_layer = way == "single layer"
        with bpy.context.temp_override(view_layer=second):
            stage.render_frame(str(tmp_path / "frame0"), **({"layer": "Second"} if way == "argument" else {}))
        scene.render.use_single_layer = False
        stage.render_frame(str(tmp_path / "frame1"))

    asked, first = frames(tmp_path)
    assert error(asked, expected(ball)) < 0.5
    assert first[..., :3].max() == 0


def test_the_operator_is_still_blenders_own(blender):
    operator = blender.run(lambda: (bpy.ops.render.render.poll(), bpy.ops.render.render.idname(), dir(bpy.ops.render)))
    assert operator[:2] == (True, "RENDER_OT_render")
    assert {"render", "opengl"} <= set(operator[2])


def test_a_shadow_catcher_in_another_scene_changes_nothing(blender, scan, tmp_path):
    blender.run(sets.colour_world, (0.2, 0.2, 0.2))
    blender.add_card((1, -1.5, 0), 1)
    alone = blender.picture(tmp_path)

    @blender.run
    def _():
        bpy.data.scenes.new("Other").collection.objects.link(catcher := bpy.context.object.copy())
        catcher.is_shadow_catcher = True

    assert np.array_equal(blender.picture(tmp_path), alone)


def test_every_effect_of_a_stack_gets_the_scan(blender, scan, ball, tmp_path):
    if not blender.run(lambda: hasattr(bpy.context.scene, "compositor_effects")):
        pytest.skip("the stack came with Blender 5.3")
    blender.run(sets.add_effects, 2)
    before = blender.run(sets.effects)
    assert error(blender.picture(tmp_path), expected(ball)) < 0.5
    assert blender.run(sets.effects) == before


def test_an_edit_that_is_a_copy_of_its_shot_shows_each_frame_of_it(installed, blender, ball, tmp_path):
    blender.run(sets.move, shoot(blender, "CYCLES", ball), "location", [(0, 0, 0), (1, 0, 0)])

    @blender.run
    def _():
        edit = bpy.context.scene.copy()
        edit.use_fake_user = True
        edit.name, edit.frame_end, editor = "Edit", 2, edit.sequence_editor_create()
        (editor.strips if bpy.app.version >= (5, 0) else editor.sequences).new_scene("", bpy.context.scene, 1, 1)

    assert installed.run(save(blender, tmp_path), "-S", "Edit", "-o", tmp_path / "frame", "-a").returncode == 0
    for frame, x in zip(frames(tmp_path), (0.5, 1), strict=True):
        assert error(frame, expected(ball, [(x, 0, 0)]), EVERYWHERE) < 0.5
        assert frame[..., 3].min() == 255
