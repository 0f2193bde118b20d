"""A splat and a small mesh at one place, through each of the camera's settings."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pytest

from tests.addon import sets, stage
from tests.addon.pictures import frames, shoot, written
from tests.addon.stage import assign
from tests.core.scenes import make

if TYPE_CHECKING:
    import bpy


SIZE, RADIUS = (120, 80), 0.08


def lens():
    return bpy.context.scene.camera.data


def render():
    return bpy.context.scene.render


def magnify(factor):
    """Enlarge the pair and its distance from the view's axis."""
    bpy.data.objects["Pair"].location *= factor
    bpy.data.objects["Pair"].scale *= factor


def blur():
    assign(render(), use_motion_blur=True, motion_blur_shutter=0.8)


def slide():
    blur()
    sets.move("Pair", "location", [(-0.5, 0, 0.1), (1.9, 0, 0.7)])


def focus():
    assign(lens().dof, use_dof=True, aperture_fstop=0.1, focus_distance=2.5)
    bpy.context.scene.display.shading.use_dof = True


def panorama():
    assign(lens(), type="PANO", panorama_type="EQUIRECTANGULAR")
    bpy.data.objects["Pair"].scale *= 2


def wide(kind, **settings):
    assign(lens(), type="PANO", panorama_type=kind, **settings)
    assign(bpy.data.objects["Pair"], location=(1.1, -3.2, 0.6), scale=(1.3,) * 3)


def roll(duration):
    blur()
    assign(bpy.context.scene.cycles, rolling_shutter_type="TOP", rolling_shutter_duration=duration)
    sets.move("Pair", "location", [(-2, 0, 1.1), (2, 0, 1.1)])


def stereo():
    render().use_multiview = True
    assign(lens().stereo, interocular_distance=0.8, convergence_distance=2.5)


def second_camera():
    scene = bpy.context.scene
    scene.render.views_format, scene.camera.name = "MULTIVIEW", "Camera_L"
    scene.collection.objects.link(other := scene.camera.copy())
    other.name, other.location.z = "Camera_R", 0.5


def spherical(**settings):
    assign(lens().stereo, use_spherical_stereo=True, **settings)


def fit_sensor():
    lens().sensor_fit = "AUTO"


def track_target():
    camera = bpy.context.scene.camera
    camera.location = 2, -4, 1
    camera.constraints.new("TRACK_TO").target = bpy.data.objects["Target"]


def switch_by_marker():
    scene = bpy.context.scene
    camera = scene.camera.copy()
    camera.location.x = 1
    scene.collection.objects.link(camera)
    scene.timeline_markers.new("", frame=1).camera = camera


def focus_on_target():
    lens().dof.focus_object = bpy.data.objects["Target"]
    bpy.data.objects["Target"].location = 2, -2.5, 0


def orthographic_aperture():
    assign(lens(), type="ORTHO", ortho_scale=3)
    lens().dof.aperture_fstop = 2 if render().engine == "CYCLES" else 0.3


def swing():
    for part in bpy.data.objects["Pair"].children:
        part.location.x = 0.5
    sets.move("Pair", "rotation_euler", [(0, -1, 0), (0, 1, 0)])


def exempt_from_blur():
    for part in bpy.data.objects["Pair"].children:
        part.cycles.use_motion_blur = False


def zoom():
    for frame in (0, 2):
        lens().lens = 22 + 12 * frame
        lens().keyframe_insert("lens", frame=frame)


# The steps that make each setting.
STILL = {
    "plain": [],
    "18 mm": [lambda: assign(lens(), lens=18), partial(magnify, 2)],
    "500 mm": [lambda: assign(lens(), lens=500), partial(magnify, 1 / 15)],
    "sensor": [lambda: assign(lens(), sensor_fit="HORIZONTAL", sensor_width=28)],
    "upright": [
        fit_sensor,
        lambda: assign(render(), resolution_x=80, resolution_y=110),
        lambda: assign(lens(), shift_x=0.1),
    ],
    "shift": [lambda: assign(lens(), shift_x=0.3, shift_y=-0.12)],
    "wide pixels": [
        fit_sensor,
        lambda: assign(render(), pixel_aspect_x=1.8),
        lambda: assign(lens(), shift_y=0.05),
    ],
    "tall pixels": [
        fit_sensor,
        lambda: assign(render(), pixel_aspect_y=2),
        lambda: assign(lens(), shift_x=0.05),
    ],
    "percentage": [lambda: assign(render(), resolution_percentage=137)],
    "border": [
        lambda: assign(render(), use_border=True, use_crop_to_border=True, border_min_x=0.33, border_min_y=0.33)
    ],
    "orthographic": [lambda: assign(lens(), type="ORTHO", ortho_scale=3, shift_x=0.1)],
    "constraint": [track_target],
    "marker": [switch_by_marker],
    "panoramic type": [lambda: assign(lens(), type="PANO")],  # which only Cycles obeys
}
PANORAMAS = {
    "whole": [panorama, lambda: assign(bpy.data.objects["Pair"], location=(-2, -6, 1.5))],
    "part": [
        panorama,
        lambda: assign(lens(), longitude_min=-0.4, longitude_max=1.5, latitude_min=-0.3, latitude_max=1),
    ],
    "shifted": [
        panorama,
        lambda: assign(bpy.data.objects["Pair"].location, y=-2),
        lambda: assign(lens(), shift_x=0.2, shift_y=0.1),
    ],
    "equisolid": [partial(wide, "FISHEYE_EQUISOLID", shift_x=0.05), fit_sensor],
    "equidistant": [partial(wide, "FISHEYE_EQUIDISTANT", fisheye_fov=2.5)],
    "polynomial": [partial(wide, "FISHEYE_LENS_POLYNOMIAL", fisheye_polynomial_k1=-0.07, fisheye_polynomial_k2=-0.002)],
    "mirror ball": [partial(wide, "MIRRORBALL")],
    "cube face": [partial(wide, "EQUIANGULAR_CUBEMAP_FACE")],
    "cylinder": [
        partial(
            wide,
            "CENTRAL_CYLINDRICAL",
            central_cylindrical_range_u_min=-0.5,
            central_cylindrical_range_u_max=1.5,
            central_cylindrical_radius=1.4,
        )
    ],
}
FOCUSED = {
    "focus": [focus],
    "focus object": [focus, focus_on_target],
    "anamorphic": [focus, lambda: assign(lens().dof, aperture_ratio=2)],
    "orthographic focus": [focus, orthographic_aperture],
}
MOVING = {
    "object": [slide],
    "camera": [blur, lambda: sets.move("Camera", "rotation_euler", [(1.57, 0, -0.2), (1.57, 0, 0.2)])],
    "shutter opens on the frame": [slide, lambda: assign(render(), motion_blur_position="START")],
    "moving out of focus": [slide, focus],
}
ONLY_CYCLES = {
    "blades": [focus, lambda: assign(lens().dof, aperture_blades=3, aperture_rotation=0.4, aperture_fstop=0.06)],
    "shutter closes on the frame": [slide, lambda: assign(render(), motion_blur_position="END")],
    "shutter curve": [slide, lambda: bpy.ops.render.shutter_curve_preset(shape="LINE")],
    "swing": [blur, swing],
    "blur switched off": [slide, exempt_from_blur],
    "zoom": [blur, zoom],
    "layer without blur": [slide, lambda: assign(bpy.context.view_layer, use_motion_blur=False)],
    "moving panorama": [slide, panorama, lambda: assign(bpy.context.scene.camera.location, y=-2)],
    "panorama out of focus": [
        partial(wide, "FISHEYE_EQUIDISTANT"),
        focus,
        lambda: assign(lens().dof, focus_distance=0.7),
    ],
    "rolling shutter": [partial(roll, 0.1)],
    "half a rolling shutter": [partial(roll, 0.5)],
}
STEREO = {
    "off-axis": [],
    "parallel": [lambda: assign(lens().stereo, convergence_mode="PARALLEL", pivot="CENTER")],
    "toe-in": [lambda: assign(lens().stereo, convergence_mode="TOE", pivot="RIGHT")],
    "toe-in from the middle": [lambda: assign(lens().stereo, convergence_mode="TOE", pivot="CENTER")],
    "orthographic": [lambda: assign(lens(), type="ORTHO", ortho_scale=3)],
    "multi-view": [second_camera],
    "spherical": [partial(wide, "EQUIRECTANGULAR"), partial(spherical, convergence_mode="PARALLEL")],
    "merged poles": [
        partial(wide, "FISHEYE_EQUIDISTANT"),
        partial(
            spherical, use_pole_merge=True, pole_merge_angle_from=0.1, pole_merge_angle_to=0.7, convergence_distance=9
        ),
    ],
    "spherical perspective": [spherical],
}
# Software OpenGL makes EEVEE slow, and the add-on treats a still camera alike in every engine.
FOR_EEVEE = "wide pixels", "focus", "orthographic focus", "shutter opens on the frame"
SETTINGS = STILL | PANORAMAS | FOCUSED | MOVING | ONLY_CYCLES
CASES = [
    *(("CYCLES", name) for name in SETTINGS if name != "panoramic type"),
    *(("EEVEE", name) for name in FOR_EEVEE),
    *(("WORKBENCH", name) for name in (*STILL, "focus", "object")),
]


@pytest.fixture(scope="module")
def dot(tmp_path_factory):
    """As wide on screen as a sphere of RADIUS."""
    return written(make((0, 0, 0), RADIUS / 2, 1.0), tmp_path_factory.mktemp("dot"))


def pair(blender, engine, dot, steps):
    """Put a splat and a mesh at one place, take the steps, and return the names of the two."""
    splat = shoot(blender, engine, dot, SIZE)
    mesh = blender.run(sets.add_sphere, (0, 0, 0), RADIUS)
    blender.run(sets.paint, (1, 1, 1), (0, 0, 0))

    @blender.run
    def _():
        scene, objects = bpy.context.scene, bpy.data.objects
        for name in ("Target", "Pair"):
            scene.collection.objects.link(objects.new(name, None))
        objects[splat].parent = objects[mesh].parent = objects["Pair"]
        objects["Pair"].location = 0.7, 0, 0.4
        scene.render.film_transparent = True
        assign(scene.cycles, samples=64, use_adaptive_sampling=False)
        for step in steps:
            step()

    return splat, mesh


def show_alone(blender, shown, hidden):
    blender.run(lambda: assign(bpy.data.objects[shown], hide_render=False))
    blender.run(lambda: assign(bpy.data.objects[hidden], hide_render=True))


def shown_in(picture):
    """The alpha, but for the opaque black outside a fisheye's circle."""
    return picture[..., 3] * (picture[..., 0] > 128)


def moments(alpha):
    """The centre, the deviation across and down, and the skew of what shows."""
    assert alpha.sum() > 255
    weights, places = alpha / alpha.sum(), np.indices(alpha.shape)[::-1]
    centre = (weights * places).sum(axis=(1, 2))
    offsets = places - centre[:, None, None]
    deviations = np.sqrt((weights * offsets**2).sum(axis=(1, 2)))
    return centre, deviations, (weights * offsets**3).sum(axis=(1, 2)) / deviations**3


@pytest.mark.parametrize(("engine", "name"), CASES)
def test_a_splat_and_a_mesh_land_together_and_blur_alike(blender, dot, tmp_path, engine, name):
    splat, mesh = pair(blender, engine, dot, SETTINGS[name])
    seen = []
    for shown, hidden in ((splat, mesh), (mesh, splat)):
        show_alone(blender, shown, hidden)
        seen.append(moments(shown_in(blender.picture(tmp_path))))
    (centre, spread, skew), (mesh_centre, mesh_spread, mesh_skew) = seen
    print("pixels apart:", apart := np.hypot(*(centre - mesh_centre)))
    assert apart < 0.5
    if (engine, name) != ("WORKBENCH", "focus"):  # which only imitates a lens, and blurs more
        assert spread == pytest.approx(mesh_spread, rel=0.2)
        assert name in STILL | PANORAMAS or skew == pytest.approx(
            mesh_skew, abs=0.2
        )  # a sharp dot is too small to have a shape


@pytest.mark.parametrize("clipping", [{"clip_start": 5.2}, {"clip_end": 4.8}], ids=["start", "end"])
def test_a_splat_and_a_mesh_are_clipped_together(blender, dot, tmp_path, clipping):
    pair(blender, "CYCLES", dot, [lambda: assign(lens(), **clipping)])
    assert not blender.picture(tmp_path)[..., 3].any()


@pytest.mark.parametrize(
    ("engine", "name"), [*(("CYCLES", name) for name in STEREO), ("EEVEE", "off-axis"), ("WORKBENCH", "toe-in")]
)
def test_a_splat_and_a_mesh_land_together_in_each_view(blender, dot, tmp_path, engine, name):
    splat, mesh = pair(blender, engine, dot, [stereo, *STEREO[name]])
    for shown, hidden in ((splat, mesh), (mesh, splat)):
        show_alone(blender, shown, hidden)
        blender.run(stage.render_frame, str(tmp_path / ("splat" if shown == splat else "mesh") / "frame"))
    splats, meshes = (
        np.array([moments(shown_in(view))[0] for view in frames(tmp_path / kind)]) for kind in ("splat", "mesh")
    )
    assert np.hypot(*(meshes[0] - meshes[1])) > 2
    print("pixels apart:", apart := np.hypot(*(splats - meshes).T).max())
    assert apart < 0.5


@pytest.mark.parametrize("hidden", [False, True])
def test_a_custom_lens_is_refused_by_name_unless_no_scan_shows(blender, dot, tmp_path, hidden):
    if blender.run(lambda: bpy.app.version < (4, 5)):
        pytest.skip("custom lenses came with Blender 4.5")
    splat, _ = pair(blender, "CYCLES", dot, [lambda: assign(lens(), type="CUSTOM")])
    blender.run(lambda: assign(bpy.data.objects[splat], hide_render=hidden))
    assert ("custom lens" in blender.run(stage.render_frame, str(tmp_path / "frame"))) != hidden
