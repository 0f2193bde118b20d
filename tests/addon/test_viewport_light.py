"""Material Preview and Rendered shading have the light of a final render."""

from typing import TYPE_CHECKING

import numpy as np
import pytest

from tests.addon import sets, stage
from tests.addon.pictures import BEHIND, FOV, encoded, written
from tests.addon.sets import matte
from tests.addon.stage import CYCLES, EEVEE, SOLID, assign
from tests.addon.window import until
from tests.core.scenes import shell, wall

if TYPE_CHECKING:
    import bpy


def lit(screen, scan, shading):
    blender = screen.blender
    blender.run(stage.share_light, True)
    blender.run(stage.remove, "Light")
    blender.run(lambda: assign(bpy.context.scene.cycles, preview_samples=2))
    blender.run(lambda: assign(bpy.context.scene.eevee, taa_samples=1, gi_cubemap_resolution="128"))
    blender.run(lambda: assign(bpy.context.scene.splat_lod_render, panorama_width=64))
    name = blender.import_scan(str(scan))
    blender.run(stage.shade, shading)
    return name


def comes_to(screen, point, levels, bound=6):
    """Wait until the viewport has these levels at a point of the world."""
    screen.blender.redraw()
    x, y = screen.pixels_of(point).astype(int)
    screen.settles(
        lambda picture: np.abs(picture[y - 6 : y + 6, x - 6 : x + 6].mean(axis=(0, 1)) - levels).max(), bound
    )


@pytest.mark.parametrize("shading", [EEVEE, CYCLES])
def test_the_scan_lights_the_cg_and_solid_shading_leaves_nothing_of_that(screen, tmp_path, shading):
    blender = screen.blender
    lit(screen, written(shell(8, BEHIND), tmp_path), SOLID)
    blender.run(sets.add_sphere, (0, 0, 0), 1, **matte(0.5))
    before = blender.snapshot()
    blender.run(stage.shade, shading)
    comes_to(screen, (0, -1, 0), encoded(0.5 * np.power(BEHIND, 2.2)), 8)
    comes_to(screen, (2, 0, 0), 255 * np.array(BEHIND))
    blender.run(stage.shade, SOLID)
    assert until(lambda: blender.snapshot() == before)
    assert not blender.run(lambda: bpy.context.space_data.shading.use_scene_world)


@pytest.mark.parametrize("shading", [EEVEE, CYCLES])
def test_shadows_and_relight_follow_changes_and_the_view(screen, tmp_path, shading):
    blender = screen.blender
    scan = lit(screen, written(wall(), tmp_path), shading)
    blender.run(sets.add_lamp, "SUN", (0, 0, 9), energy=np.pi / 4, angle=0)
    ball = blender.run(sets.add_sphere, (-0.5, 0, 3), 0.3)
    blender.look((0, -2.2, 2), (0, 0, 0), FOV)
    comes_to(screen, (-0.5, 0, 0), 35, 15)
    comes_to(screen, (0.5, 0, 0), 204)
    blender.run(lambda: assign(bpy.data.objects[ball], location=(0.5, 0, 3)))
    blender.look((1.5, -1.5, 2), (0, 0, 0), FOV)
    comes_to(screen, (0.5, 0, 0), 35, 15)
    blender.run(lambda: assign(bpy.data.objects[scan].data.splat_edit, relight=1))
    comes_to(screen, (-0.5, 0, 0), encoded(0.604 / 4))
    blender.run(stage.shade, SOLID)
    comes_to(screen, (0.5, 0, 0), 204)


def test_the_stand_ins_are_not_saved_and_come_back_after_saving_undo_and_a_render(screen, tmp_path):
    blender, path = screen.blender, str(tmp_path / "shot.blend")
    lit(screen, written(shell(8, BEHIND), tmp_path), CYCLES)
    blender.run(sets.add_sphere, (0, 0, 0), 1, **sets.CHROME)

    def names_in_file():
        bpy.ops.wm.save_as_mainfile(filepath=path, copy=True)
        with bpy.data.libraries.load(path) as (stored, _):
            return [*stored.scenes, *stored.objects, *stored.meshes, *stored.materials, *stored.images]

    def undo():
        for _ in range(2):
            bpy.ops.ed.undo_push()
        bpy.ops.ed.undo()

    for step in (names_in_file, undo, lambda: bpy.ops.render.render() and None) * 2:
        comes_to(screen, (0, -1, 0), 255 * np.array(BEHIND))
        assert blender.run(lambda: len(bpy.context.scene.objects)) == 3
        assert not [name for name in blender.run(step) or () if name.startswith(".Splat")]
    comes_to(screen, (0, -1, 0), 255 * np.array(BEHIND))
    assert blender.run(lambda: len(bpy.data.scenes)) == 2


def test_a_script_exports_no_stand_in(screen, tmp_path):
    lit(screen, written(shell(8, BEHIND), tmp_path), CYCLES)
    screen.blender.run(sets.add_sphere, (0, 0, 0), 1, **sets.CHROME)
    comes_to(screen, (0, -1, 0), 255 * np.array(BEHIND))
    screen.blender.run(lambda: bpy.ops.wm.obj_export(filepath=str(tmp_path / "a.obj")))
    assert (tmp_path / "a.obj").read_text().count("\no ") == 2  # the sphere, and the scan's sample points
    comes_to(screen, (0, -1, 0), 255 * np.array(BEHIND))


def test_the_viewport_comes_to_rest_in_edit_mode_and_after_the_last_cg_goes(screen, tmp_path):
    blender = screen.blender
    lit(screen, written(shell(8, BEHIND), tmp_path), CYCLES)
    ball = blender.run(sets.add_sphere, (0, 0, 0), 1, **sets.CHROME)
    blender.run(stage.instance_on_points, ball, [(3, 0, 0), (-3, 0, 0)])
    blender.run(lambda: bpy.ops.object.editmode_toggle() and None)
    comes_to(screen, (0, -1, 0), 255 * np.array(BEHIND))
    blender.run(lambda: assign(bpy.context.scene.splat_lod_render, use_reflections=False))
    comes_to(screen, (0, -1, 0), 0)
    blender.run(lambda: bpy.ops.object.editmode_toggle() and None)
    blender.run(lambda: bpy.data.batch_remove([bpy.data.objects[ball], bpy.data.objects["Points"]]))
    assert until(lambda: blender.redraws_in(1.5) == 0)


def test_a_file_browser_takes_the_stand_ins_away_and_the_scene_can_be_deleted(screen, tmp_path):
    blender = screen.blender
    lit(screen, written(shell(8, BEHIND), tmp_path), CYCLES)
    blender.run(sets.add_sphere, (0, 0, 0), 1)

    def scenes():
        return blender.run(lambda: [scene.name for scene in bpy.data.scenes])

    assert until(lambda: len(scenes()) == 2)
    blender.run(lambda: bpy.ops.wm.obj_export("INVOKE_DEFAULT") and None)
    assert until(lambda: scenes() == ["Scene"])

    @blender.run
    def _():
        window = bpy.context.window_manager.windows[-1]
        with bpy.context.temp_override(window=window, area=window.screen.areas[0]):
            bpy.ops.file.cancel()

    assert until(lambda: len(scenes()) == 2)
    blender.run(lambda: bpy.ops.scene.delete() and None)
    assert until(lambda: scenes() == ["Scene"])
