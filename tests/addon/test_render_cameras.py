"""A splat and a small mesh at one place, through each of the camera's settings."""

import numpy as np
import pytest

from tests.addon.pictures import frames, save, shoot, written
from tests.core.scenes import make

SIZE, RADIUS = (120, 80), 0.08
BLUR = "scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 0.8; "
SLIDE = BLUR + "move('Pair', 'location', [(-0.5, 0, 0.1), (1.9, 0, 0.7)]); "
FOCUS = "dof.use_dof, dof.aperture_fstop, dof.focus_distance, scene.display.shading.use_dof = True, 0.1, 2.5, True; "
PANORAMA = "lens.type, lens.panorama_type = 'PANO', 'EQUIRECTANGULAR'; pair.scale *= 2; "
STILL = {
    "plain": "",
    "18 mm": "lens.lens = 18; pair.location *= 2; pair.scale *= 2",
    "500 mm": "lens.lens = 500; pair.location /= 15; pair.scale /= 15",
    "sensor": "lens.sensor_fit, lens.sensor_width = 'HORIZONTAL', 28",
    "upright": "lens.sensor_fit, render.resolution_x, render.resolution_y, lens.shift_x = 'AUTO', 80, 110, 0.1",
    "shift": "lens.shift_x, lens.shift_y = 0.3, -0.12",
    "wide pixels": "lens.sensor_fit, render.pixel_aspect_x, lens.shift_y = 'AUTO', 1.8, 0.05",
    "tall pixels": "lens.sensor_fit, render.pixel_aspect_y, lens.shift_x = 'AUTO', 2, 0.05",
    "percentage": "render.resolution_percentage = 137",
    "border": "render.use_border = render.use_crop_to_border = True; render.border_min_x = render.border_min_y = 0.33",
    "orthographic": "lens.type, lens.ortho_scale, lens.shift_x = 'ORTHO', 3, 0.1",
    "constraint": "camera.location = (2, -4, 1); camera.constraints.new('TRACK_TO').target = objects['Target']",
    "marker": "camera = camera.copy(); camera.location.x = 1; scene.collection.objects.link(camera); "
    "scene.timeline_markers.new('', frame=1).camera = camera",
    "panoramic type": "lens.type = 'PANO'",  # which only Cycles obeys
}
PANORAMAS = {
    "whole": PANORAMA + "pair.location = (-2, -6, 1.5)",
    "part": PANORAMA
    + "lens.longitude_min, lens.longitude_max, lens.latitude_min, lens.latitude_max = -.4, 1.5, -.3, 1",
    "shifted": PANORAMA + "pair.location.y = -2; lens.shift_x, lens.shift_y = 0.2, 0.1",
}
FOCUSED = {
    "focus": FOCUS,
    "focus object": FOCUS + "dof.focus_object = objects['Target']; objects['Target'].location = (2, -2.5, 0)",
    "anamorphic": FOCUS + "dof.aperture_ratio = 2",
    "orthographic focus": FOCUS + "lens.type, lens.ortho_scale = 'ORTHO', 3; dof.aperture_fstop = STOP",
}
MOVING = {
    "object": SLIDE,
    "camera": BLUR + "move('Camera', 'rotation_euler', [(1.57, 0, -0.2), (1.57, 0, 0.2)])",
    "shutter opens on the frame": SLIDE + "render.motion_blur_position = 'START'",
    "moving out of focus": SLIDE + FOCUS,
}
ONLY_CYCLES = {
    "blades": FOCUS + "dof.aperture_blades, dof.aperture_rotation, dof.aperture_fstop = 3, 0.4, 0.06",
    "shutter closes on the frame": SLIDE + "render.motion_blur_position = 'END'",
    "shutter curve": SLIDE + "bpy.ops.render.shutter_curve_preset(shape='LINE')",
    "swing": BLUR + "\nfor part in pair.children: part.location.x = 0.5\n"
    "move('Pair', 'rotation_euler', [(0, -1, 0), (0, 1, 0)])",
    "blur switched off": SLIDE + "\nfor part in pair.children: part.cycles.use_motion_blur = False",
    "zoom": BLUR + "\nfor frame in (0, 2): lens.lens = 22 + 12 * frame; lens.keyframe_insert('lens', frame=frame)",
    "layer without blur": SLIDE + "scene.view_layers[0].use_motion_blur = False",
    "moving panorama": SLIDE + PANORAMA + "camera.location.y = -2",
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


def pair(blender, engine, dot, setting):
    """The names of the splat and the mesh."""
    splat = shoot(blender, engine, dot, SIZE)
    mesh = blender.add_sphere((0, 0, 0), RADIUS)
    blender.paint((1, 1, 1), (0, 0, 0))
    blender.do(
        "for name in ('Target', 'Pair'): scene.collection.objects.link(pair := bpy.data.objects.new(name, None))",
        f"objects[{splat!r}].parent = objects[{mesh!r}].parent = pair; pair.location = (0.7, 0, 0.4)",
        "camera, render = scene.camera, scene.render; lens = camera.data; dof = lens.dof",
        "render.film_transparent, scene.cycles.samples, scene.cycles.use_adaptive_sampling = True, 64, False",
        f"STOP = {2 if engine == 'CYCLES' else 0.3}",
        setting,
    )
    return splat, mesh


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
        blender.do(f"objects[{shown!r}].hide_render, objects[{hidden!r}].hide_render = False, True")
        seen.append(moments(blender.picture(tmp_path)[..., 3]))
    (centre, spread, skew), (mesh_centre, mesh_spread, mesh_skew) = seen
    print("pixels apart:", apart := np.hypot(*(centre - mesh_centre)))
    assert apart < 0.5
    if (engine, name) != ("WORKBENCH", "focus"):  # which only imitates a lens, and blurs more
        assert spread == pytest.approx(mesh_spread, rel=0.2)
        assert name in STILL or skew == pytest.approx(mesh_skew, abs=0.2)  # a sharp dot is too small to have a shape


@pytest.mark.parametrize("clipping", ["lens.clip_start = 5.2", "lens.clip_end = 4.8"])
def test_a_splat_and_a_mesh_are_clipped_together(blender, dot, tmp_path, clipping):
    pair(blender, "CYCLES", dot, clipping)
    assert not blender.picture(tmp_path)[..., 3].any()


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        (PANORAMA + "lens.panorama_type = 'MIRRORBALL'", "Mirror Ball"),
        (PANORAMA + FOCUS, "Depth of Field"),
        (BLUR + "scene.cycles.rolling_shutter_type = 'TOP'", "Rolling Shutter"),
        ("render.use_multiview = True", "Stereoscopy"),
    ],
    ids=lambda text: text if ";" not in text and "=" not in text else "",
)
def test_a_camera_that_cannot_be_matched_is_refused_by_name(installed, blender, dot, tmp_path, setting, named):
    pair(blender, "CYCLES", dot, setting)
    job = installed.run(save(blender, tmp_path), "-o", tmp_path / "frame", "-f", 1)
    assert (job.returncode, frames(tmp_path)) == (1, [])
    assert named in job.stderr
