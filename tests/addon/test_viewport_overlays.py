"""Overlays and images over a scan, against Blender's own drawing of them where there is no scan."""

from typing import TYPE_CHECKING
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image

from tests.addon import stage
from tests.addon.pictures import FOV, TARGET, expected, lit, mismatch, shrunk, spoiled
from tests.addon.stage import assign

if TYPE_CHECKING:
    import bpy

    from addon.viewport import shaders


OLIVE = 128, 128, 77  # the middle of the ball
SWITCHES = "show_cursor", "show_object_origins", "show_motion_paths", "show_annotation", "show_extras", "show_text"


def show_overlays(**switches):
    assign(bpy.context.space_data.overlay, show_overlays=True, **switches)


def shows_what_blender_draws(screen, truth):
    """Wait until the pixels that differ from the ball are those that Blender draws on where there is no ball."""
    alone = screen.without_scan("ball é", OLIVE)
    wanted = spoiled(alone, np.dstack([np.full_like(alone, OLIVE), truth[..., 3]]))
    screen.settles(lambda picture: mismatch(spoiled(picture, truth), wanted), 0.05)


@pytest.fixture(params=[True, False], ids=["depth written", "depth read, as on early Metal"])
def depth_test(request, screen):
    writes = request.param
    screen.blender.run(
        lambda: (patch.object(shaders, "writes_depth", return_value=writes).start(), shaders.release())[1]
    )
    yield
    screen.blender.run(lambda: (patch.stopall(), shaders.release()))


def test_wires_before_the_scan_show_and_the_grid_cuts_no_holes(screen, ball, depth_test):
    blender, eye = screen.blender, (0, -4, 3)
    blender.look(eye, TARGET, FOV)
    blender.import_scan(str(ball))

    @blender.run
    def _():
        show_overlays(show_cursor=False)
        mesh = bpy.context.object.data
        mesh.edges.foreach_set("vertices", [0] * 48)  # its corner marks
        mesh.update()
        for name in ("Light", "Camera"):
            bpy.data.objects[name].hide_set(True)
        bpy.ops.object.empty_add(type="CIRCLE", radius=0.3)
        stage.deselect()

    truth = expected(ball, size=screen.size, eye=eye)
    screen.settles(lambda picture: spoiled(picture, truth).sum(), 1)  # it is inside the ball
    with_scan = screen.viewport()
    blender.run(lambda: assign(bpy.data.objects["ball é"], hide_viewport=True))
    grid, beside = screen.at_rest(), shrunk(truth[..., 3] == 0)
    assert mismatch(lit(with_scan) & beside, lit(grid) & beside) < 0.01
    blender.run(lambda: assign(bpy.data.objects["ball é"], hide_viewport=False))
    blender.run(lambda: assign(bpy.data.objects["Empty"], location=(0, -1.5, 1)))
    shows_what_blender_draws(screen, truth)
    # Under the floor. What is just under it passes for the grid, which Blender 5 shifts in depth.
    blender.run(lambda: assign(bpy.data.objects["Empty"], location=(0, -1.1, -0.12), empty_display_size=0.1))
    _, centre = screen.pixels_of((0, -1.1, -0.12))
    truth[: int(centre), :, 3] = 0
    shows_what_blender_draws(screen, truth)


@pytest.mark.parametrize("kind", ["mesh", "bone"])
def test_bones_and_meshes_that_are_in_front_show_through_the_scan(screen, ball, kind):
    blender = screen.blender
    blender.import_scan(str(ball))
    if kind == "mesh":
        blender.add_card((0.5, 0.5, 0), 0.4)
    else:
        blender.run(lambda: bpy.ops.object.armature_add(location=(-0.5, 0, -0.5)))
    blender.run(lambda: assign(bpy.context.object, show_in_front=True))
    blender.run(show_overlays, show_cursor=False)
    shows_what_blender_draws(screen, expected(ball, size=screen.size))


def add_motion_path():
    scene, empty = bpy.context.scene, bpy.context.object
    for frame, x in (1, -0.5), (9, 0.5):
        scene.frame_current = frame
        empty.location.x = x
        empty.keyframe_insert("location")
    scene.frame_end = 9
    bpy.ops.object.paths_calculate()


def annotate():
    bpy.ops.gpencil.annotation_add()
    rest = dict(name="", location=(0, 0, 0), mouse_event=(0, 0), pressure=1, size=1, x_tilt=0, y_tilt=0, pen_flip=False)
    known = bpy.types.OperatorStrokeElement.bl_rna.properties.keys()
    rest = {name: value for name, value in rest.items() if name in known}
    stroke = [dict(rest, mouse=(x, 250), time=x, is_start=x == 300) for x in range(300, 520, 20)]
    bpy.ops.gpencil.annotate(stroke=stroke, wait_for_input=False)


def add_cage():
    bpy.ops.object.empty_add(type="CUBE", radius=0.4)
    bpy.context.object.show_in_front = True


@pytest.mark.parametrize(
    ("switch", "making"),
    [
        ("show_cursor", lambda: None),
        ("show_object_origins", lambda: None),
        ("show_motion_paths", add_motion_path),
        ("show_annotation", annotate),
        ("show_extras", add_cage),
        ("show_text", lambda: assign(bpy.context.object, show_name=True)),
    ],
    ids=["cursor", "origin", "path", "annotation", "crop", "name"],
)
def test_what_blender_draws_over_everything_shows_over_the_scan(screen, ball, switch, making):
    blender, truth = screen.blender, expected(ball, size=screen.size)
    blender.import_scan(str(ball))
    blender.run(lambda: bpy.ops.object.empty_add(radius=0.01))  # inside the ball
    blender.run(making)
    blender.run(lambda: assign(bpy.context.space_data.overlay, **{name: name == switch for name in SWITCHES}))
    screen.settles(lambda picture: spoiled(picture, truth).sum(), 1)
    blender.run(show_overlays)
    shows_what_blender_draws(screen, truth)


def test_loose_edges_show_in_edit_mode(screen, ball):
    screen.blender.import_scan(str(ball))

    @screen.blender.run
    def _():
        bpy.ops.mesh.primitive_circle_add(vertices=4, radius=0.5, location=(0, -1.5, 0), rotation=(1.57, 0, 0))
        show_overlays()
        bpy.ops.object.mode_set(mode="EDIT")

    shows_what_blender_draws(screen, expected(ball, size=screen.size))


def new_plate():
    """Return a colourful image, and switch off the overlays that would cross it."""
    show_overlays(show_floor=False, show_axis_x=False, show_axis_y=False, show_cursor=False, show_text=False)
    plate = bpy.data.images.new("Plate", 90, 120)
    plate.generated_type = "COLOR_GRID"
    return plate


def add_background(plate):
    """Look through the camera, and return its new image in front."""
    lens = bpy.context.scene.camera.data
    assign(lens, show_background_images=True, show_passepartout=False, shift_x=0.05, ortho_scale=3)
    shown = lens.background_images.new()
    assign(shown, image=plate, display_depth="FRONT", scale=0.5, offset=(0.03, -0.04), rotation=0.3, use_flip_x=True)
    bpy.context.region_data.view_perspective = "CAMERA"
    bpy.context.space_data.overlay.show_extras = False
    return shown


def check_blending(screen, ball, set_opacity, share=1):
    """Check an image's blend at each opacity that `set_opacity` gives it. `share` is 0 if it should not show."""
    blender = screen.blender

    def picture_at(alpha):
        blender.run(set_opacity, alpha)
        blender.run(stage.deselect)
        blender.redraw()
        return screen.at_rest()

    image = picture_at(1)
    covered = abs(image - picture_at(0)).max(axis=2) > 30
    assert covered.sum() > 2000
    blender.import_scan(str(ball))
    blender.run(stage.deselect)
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

    @screen.blender.run
    def _():
        scene = bpy.context.scene
        add_background(new_plate()).frame_method = method
        scene.camera.data.type = kind
        scene.render.resolution_x, scene.render.resolution_y = size

    check_blending(screen, ball, lambda alpha: assign(bpy.context.scene.camera.data.background_images[0], alpha=alpha))


def test_a_viewport_render_follows_a_sequence_in_front(screen, ball, tmp_path):
    blender, colours = screen.blender, {1: (255, 0, 0), 2: (0, 255, 0), 3: (0, 0, 255)}
    for frame, colour in colours.items():
        Image.new("RGB", (8, 8), colour).save(tmp_path / f"plate{frame}.png")
    blender.import_scan(str(ball))
    blender.aim((0, -2.5, 0), TARGET, FOV)

    @blender.run
    def _():
        new_plate()
        shown = add_background(bpy.data.images.load(str(tmp_path / "plate1.png")))
        shown.image.source = "SEQUENCE"
        shown.alpha = 1
        assign(shown.image_user, frame_start=1, frame_duration=3, frame_offset=0)
        bpy.context.scene.frame_end = 3
        bpy.context.scene.render.filepath = str(tmp_path / "blast#")

    screen.at_rest()
    blender.run(lambda: bpy.ops.render.gaussian_splat_viewport(animation=True))
    for frame, colour in colours.items():
        assert np.asarray(Image.open(tmp_path / f"blast{frame}.png"))[85, 125, :3] == pytest.approx(colour, abs=9)


@pytest.mark.parametrize(
    ("change", "share"),
    [
        ({"empty_image_side": "FRONT"}, 1),
        ({"location": (0, 1.3, 0)}, 0),
        ({"location": (0, 1.3, 0), "empty_image_depth": "FRONT"}, 1),
        ({"empty_image_depth": "BACK"}, 0),
    ],
    ids=["before", "behind", "front", "back"],
)
def test_a_reference_image(screen, ball, change, share):
    @screen.blender.run
    def _():
        bpy.ops.object.empty_add(type="IMAGE", radius=0.7, location=(0, -1.3, 0), rotation=(1.4, 0.2, 0.1))
        assign(bpy.context.object, data=new_plate(), use_empty_image_alpha=True, empty_image_offset=(-0.4, -0.6))
        assign(bpy.context.object, **change)

    check_blending(screen, ball, lambda alpha: assign(bpy.data.objects["Empty"], color=(1, 0.7, 1, alpha)), share)
