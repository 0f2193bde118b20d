"""F12 in a window, where handlers run on the render's thread and the compositor runs again after it."""

import time

import numpy as np
from PIL import Image

from tests.addon.pictures import error, expected, shoot
from tests.addon.window import until

SIDE = np.s_[:, :150]  # what the chrome ball leaves clear


def settings(blender):
    """The scans' hidden images are kept, for when an editor opens."""
    return blender.snapshot() | {"data": None}


def result(blender, folder):
    time.sleep(0.5)  # for any compositing that is still to begin
    assert until(lambda: not blender.get("bpy.app.is_job_running('COMPOSITE')"))
    blender.do(f"bpy.data.images['Render Result'].save_render({str(folder / 'f12.png')!r})")
    return np.asarray(Image.open(folder / "f12.png"), float)


def test_the_merge_is_among_the_users_nodes_only_while_an_editor_needs_it(screen, ball, tmp_path):
    blender = screen.blender
    shoot(blender, "CYCLES", ball)
    blender.add_sphere((2, 0, 0), 0.4, Metallic=1)
    blender.do("scene.splat_lod_render.panorama_width = 64")
    blender.add_floor(-3, 1)
    blender.add_inverting_compositor()
    blender.do(
        "bpy.context.object.is_shadow_catcher = compositor().nodes['Invert Color'].mute = True",
        "bpy.context.preferences.view.render_display_type, scene.render.compositor_device = 'NONE', 'CPU'",
    )
    before = settings(blender)
    blender.do("bpy.ops.render.render('INVOKE_DEFAULT')")
    assert until(lambda: not blender.get("bpy.app.is_job_running('RENDER')") and settings(blender) == before)
    assert error(result(blender, tmp_path)[SIDE], expected(ball)[SIDE]) < 0.5

    areas = "areas = {area.type: area for area in bpy.context.screen.areas}"
    blender.do(
        areas,
        "areas['OUTLINER'].ui_type, areas['PROPERTIES'].ui_type = 'CompositorNodeTree', 'IMAGE_EDITOR'",
        "areas['PROPERTIES'].spaces[0].image = bpy.data.images['Render Result']",
    )
    assert until(lambda: settings(blender)["nodes"] != before["nodes"])
    blender.do("compositor().nodes['Invert Color'].mute = False")
    assert until(lambda: result(blender, tmp_path)[0, 0, 0] == 255)
    blender.do("compositor().nodes['Invert Color'].mute = True")
    assert until(lambda: error(result(blender, tmp_path)[SIDE], expected(ball)[SIDE]) < 0.5)

    for area, kind in (("NODE_EDITOR", "OUTLINER"), ("IMAGE_EDITOR", "PROPERTIES")):
        blender.do(areas, f"areas[{area!r}].ui_type = {kind!r}")
        assert error(result(blender, tmp_path)[SIDE], expected(ball)[SIDE]) < 0.5
    assert until(lambda: settings(blender) == before)


def test_the_light_button_works_without_holding_up_the_window_and_can_be_undone(screen, ball):
    blender = screen.blender
    shoot(blender, "CYCLES", ball)
    blender.do("scene.splat_lod_render.panorama_width = 64; bpy.ops.ed.undo_push()")
    assert blender.get("bpy.ops.scene.gaussian_splat_light('INVOKE_DEFAULT', True)") == {"RUNNING_MODAL"}
    assert until(lambda: blender.get("scene.world.name") == "Scan Light")
    blender.do("bpy.ops.ed.undo()")
    assert blender.get("scene.world.name") == "World"


def test_a_frame_that_lacks_its_scan_is_magenta(screen, ball, tmp_path):
    blender = screen.blender
    shoot(blender, "CYCLES", ball)
    blender.add_card((0, -1.5, 0), 1)
    blender.do(
        "bpy.context.preferences.view.render_display_type, scene.camera.data.type = 'NONE', 'PANO'",
        "bpy.ops.render.render('INVOKE_DEFAULT')",
    )
    assert until(lambda: not blender.get("bpy.app.is_job_running('RENDER')"))
    assert (result(blender, tmp_path) == (255, 0, 255, 255)).all()
