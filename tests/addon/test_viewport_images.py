"""Images over a scan, against Blender's own drawing of them where there is no scan."""

import numpy as np
import pytest
from PIL import Image

from tests.addon.pictures import FOV, TARGET

PLATE = """
plate = bpy.data.images.new("Plate", 90, 120)
plate.generated_type = "COLOR_GRID"
overlay = bpy.context.space_data.overlay
overlay.show_overlays = overlay.show_extras = True
overlay.show_floor = overlay.show_axis_x = overlay.show_axis_y = overlay.show_cursor = overlay.show_text = False
"""
BACKGROUND = """
lens = scene.camera.data
lens.show_background_images, lens.show_passepartout, lens.shift_x, lens.ortho_scale = True, False, 0.05, 3
shown = lens.background_images.new()
shown.image, shown.display_depth, shown.scale = plate, "FRONT", 0.5
shown.offset, shown.rotation, shown.use_flip_x = (0.03, -0.04), 0.3, True
bpy.context.region_data.view_perspective, overlay.show_extras = "CAMERA", False
"""
SEQUENCE = """
plate.source, shown.alpha = "SEQUENCE", 1
shown.image_user.frame_start, shown.image_user.frame_duration, shown.image_user.frame_offset = 1, 3, 0
"""
REFERENCE = """
bpy.ops.object.empty_add(type="IMAGE", radius=0.7, location=(0, -1.3, 0), rotation=(1.4, 0.2, 0.1))
shown = bpy.context.object
shown.data, shown.use_empty_image_alpha = plate, True
shown.empty_image_offset, shown.color = (-0.4, -0.6), (1, 0.7, 1, 1)
"""
DESELECT = "bpy.ops.object.select_all(action='DESELECT'); bpy.context.view_layer.objects.active = None"


def check_blending(screen, ball, opacity, share=1):
    """`share` is 0 if the image should not show."""
    blender = screen.blender

    def picture_at(alpha):
        blender.do(f"{opacity} = {alpha}", DESELECT)
        blender.redraw()
        return screen.at_rest()

    image = picture_at(1)
    covered = abs(image - picture_at(0)).max(axis=2) > 30
    assert covered.sum() > 2000
    blender.import_scan(str(ball))
    blender.do(DESELECT)
    screen.settles(lambda picture: -picture[covered].mean(), -50)
    scan = screen.viewport()
    for alpha in 1, 0.5:
        truth = (share * alpha * image**2.2 + (1 - share * alpha) * scan**2.2) ** (1 / 2.2)
        assert abs(picture_at(alpha) - truth)[covered].mean() < 3


@pytest.mark.parametrize(
    ("kind", "method", "size"),
    [("PERSP", "FIT", (160, 90)), ("PERSP", "STRETCH", (90, 99)), ("ORTHO", "CROP", (90, 160))],
)
def test_a_cameras_image_in_front(screen, ball, kind, method, size):
    screen.blender.aim((0, -2.5, 0), TARGET, FOV)
    screen.blender.do(PLATE, BACKGROUND, f"lens.type, shown.frame_method = {kind!r}, {method!r}")
    screen.blender.do(f"scene.render.resolution_x, scene.render.resolution_y = {size}")
    check_blending(screen, ball, "scene.camera.data.background_images[0].alpha")


def test_a_viewport_render_follows_a_sequence_in_front(screen, ball, tmp_path):
    blender, colours = screen.blender, {1: (255, 0, 0), 2: (0, 255, 0), 3: (0, 0, 255)}
    for frame, colour in colours.items():
        Image.new("RGB", (8, 8), colour).save(tmp_path / f"plate{frame}.png")
    blender.import_scan(str(ball))
    blender.aim((0, -2.5, 0), TARGET, FOV)
    blender.do(PLATE, f"plate = bpy.data.images.load({str(tmp_path / 'plate1.png')!r})", BACKGROUND, SEQUENCE)
    blender.do(f"scene.frame_end, scene.render.filepath = 3, {str(tmp_path / 'blast#')!r}")
    screen.at_rest()
    blender.do("bpy.ops.render.gaussian_splat_viewport(animation=True)")
    for frame, colour in colours.items():
        assert np.asarray(Image.open(tmp_path / f"blast{frame}.png"))[85, 125, :3] == pytest.approx(colour, abs=9)


@pytest.mark.parametrize(
    ("change", "share"),
    [
        ("shown.empty_image_side = 'FRONT'", 1),
        ("shown.location.y = 1.3", 0),
        ("shown.location.y, shown.empty_image_depth = 1.3, 'FRONT'", 1),
        ("shown.empty_image_depth = 'BACK'", 0),
    ],
    ids=["before", "behind", "front", "back"],
)
def test_a_reference_image(screen, ball, change, share):
    screen.blender.do(PLATE, REFERENCE, change)
    check_blending(screen, ball, "objects['Empty'].color[3]", share)
