"""The user's compositor nodes and settings, during a render and after it."""

import signal
from typing import TYPE_CHECKING

import pytest

from tests.addon import sets, stage
from tests.addon.pictures import EVERYWHERE, error, expected, frames, shoot
from tests.addon.stage import assign

if TYPE_CHECKING:
    import bpy


@pytest.fixture
def scan(blender, ball):
    return shoot(blender, "CYCLES", ball)


def test_each_view_layer_has_its_own_scans(blender, scan, ball, tmp_path):
    blender.run(stage.add_inverting_compositor)

    @blender.run
    def _():
        stage.compositor().nodes["Invert Color"].mute = True
        bpy.context.scene.collection.objects.link(other := bpy.context.object.copy())
        other.location.x = 1.5
        bpy.context.scene.view_layers.new("Second").layer_collection.children["Collection"].exclude = True
        stage.compositor().nodes["Render Layers"].layer = "Second"

    assert error(blender.picture(tmp_path), expected(ball, [(1.5, 0, 0)]), EVERYWHERE) < 0.3


@pytest.mark.parametrize("switched_on", [True, False])
def test_users_own_nodes_get_the_merged_picture_and_are_kept(blender, scan, ball, tmp_path, switched_on):
    blender.run(stage.add_inverting_compositor)
    blender.run(lambda: assign(bpy.context.scene.render, use_compositing=switched_on))
    before, picture, truth = blender.snapshot(), blender.picture(tmp_path), expected(ball)
    if switched_on:
        truth[..., :3] = 255 * (1.055 * (1 - ((truth[..., :3] / 255 + 0.055) / 1.055) ** 2.4) ** (1 / 2.4) - 0.055)
    assert error(picture, truth) < 0.5
    assert blender.snapshot() == before


def test_rendering_again_gives_the_same_picture_and_leaves_nothing(blender, scan, tmp_path):
    before = blender.snapshot()
    first, *others = (blender.picture(tmp_path) for _ in range(3))
    assert (first == others).all()
    assert (blender.snapshot(), blender.run(lambda: bpy.context.scene.users)) == (before, 1)


def test_cancelling_restores_the_settings(blender, scan, tmp_path):
    if not blender.run(lambda: bpy.app.binary_path):
        pytest.skip("the bpy module leaves Ctrl+C to Python")
    blender.run(stage.add_inverting_compositor)

    @blender.run
    def _():
        bpy.context.scene.render.filepath = str(tmp_path / "frame")
        bpy.context.scene.frame_end = 9

    before = blender.snapshot()

    @blender.run
    def _():
        bpy.app.handlers.render_write.append(lambda *_: signal.raise_signal(signal.SIGINT))
        bpy.ops.render.render(animation=True)

    assert len(frames(tmp_path)) == 1
    assert blender.snapshot() == before


def test_a_file_saved_during_a_render_opens_as_it_was_before(blender, scan, tmp_path):
    blender.run(stage.add_inverting_compositor)
    before, path = blender.snapshot(), str(tmp_path / "during.blend")
    blender.run(lambda: bpy.app.handlers.render_post.append(lambda *_: bpy.ops.wm.save_as_mainfile(filepath=path)))
    blender.picture(tmp_path)
    blender.run(lambda: bpy.ops.wm.open_mainfile(filepath=path))
    assert blender.snapshot() == before


def test_a_scene_without_a_scan_is_untouched(blender, scan, tmp_path):
    @blender.run
    def _():
        other = bpy.data.scenes.new("Other")
        other.collection.objects.link(bpy.data.objects[scan])
        bpy.context.collection.objects.unlink(bpy.data.objects[scan])
        bpy.app.handlers.render_post.append(lambda *_: bpy.app.driver_namespace.update(during=stage.snapshot()))

    before = blender.snapshot()
    assert blender.picture(tmp_path)[..., :3].max() == 0
    assert blender.run(lambda: bpy.app.driver_namespace["during"]) == before


def test_a_compositor_that_only_writes_files_gets_the_scan_and_so_does_the_frame(blender, scan, ball, tmp_path):
    blender.run(stage.add_inverting_compositor)
    blender.run(sets.write_instead_of_output, str(tmp_path / "files"))
    before, picture = blender.snapshot(), blender.picture(tmp_path)
    assert blender.snapshot() == before
    assert error(picture, expected(ball)) < 0.5
    assert error(frames(tmp_path / "files")[0], expected(ball)) < 0.5
