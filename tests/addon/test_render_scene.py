"""Holdouts, shadows, reflections, light and passes."""

import numpy as np
import OpenEXR
import pytest

from tests.addon.pictures import encoded, error, expected, frames, fresh, over, save, shoot, written
from tests.core.scenes import joined, make, wall

CHROME = {"Base_Color": (1, 1, 1, 1), "Metallic": 1, "Roughness": 0}
MIDDLE = np.s_[76:84, 116:124]
BEHIND, AHEAD, ELSEWHERE = (0.8, 0.3, 0.2), (0.2, 0.6, 0.3), (0.3, 0.3, 0.7)


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    """A shell round the camera, with one colour behind it and another ahead."""
    points = np.random.default_rng(0).normal(size=(6000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    colours = np.select([points[:, 1:2] < -0.6, points[:, 1:2] > 0.6], [BEHIND, AHEAD], ELSEWHERE)
    return written(make(8 * points, 0.45, colours), tmp_path_factory.mktemp("room"))


def colour_in(picture, where=MIDDLE):
    return picture[where][..., :3].mean(axis=(0, 1)) / 255


def premultiplied(picture):
    return np.dstack([picture[..., :3] * picture[..., 3:] / 255, picture[..., 3]])


HOLDOUTS = {
    "object": "card.is_holdout = True",
    "collection": "scene.collection.children.link(own := bpy.data.collections.new('Own')); own.objects.link(card); "
    "bpy.context.collection.objects.unlink(card); "
    "bpy.context.view_layer.layer_collection.children['Own'].holdout = True",
    "shader": "tree = card.active_material.node_tree; "
    "tree.links.new(tree.nodes.new('ShaderNodeHoldout').outputs[0], tree.nodes['Material Output'].inputs[0])",
}


@pytest.mark.parametrize(("engine", "kind"), [*(("CYCLES", kind) for kind in HOLDOUTS), ("EEVEE", "object")])
def test_a_holdout_cuts_the_scan_behind_it_and_not_before_it(blender, ball, tmp_path, engine, kind):
    scan = shoot(blender, engine, ball)
    blender.colour_world((0.5, 0.5, 0.5))
    blender.add_card((0.9, -0.7, 0), 1.2)
    blender.do("card = bpy.context.object; scene.cycles.samples = 32", HOLDOUTS[kind])
    picture = premultiplied(blender.picture(tmp_path))
    blender.do(f"objects.remove(objects[{scan!r}])")
    hole = 1 - blender.picture(tmp_path)[..., 3:] / 255
    whole, cut = expected(ball), expected(ball, limit=np.full((160, 240), 4.3))
    whole = np.dstack([over(whole, [encoded(0.5)] * 3), np.full((160, 240), 255)])
    apart = np.abs(picture - (hole * cut + (1 - hole) * whole))
    assert apart[hole[..., 0] == 1].mean() < 0.5
    assert apart[hole[..., 0] > 0].mean() < 1.5
    assert apart[hole[..., 0] == 0].mean() < 0.5


def test_a_scan_as_a_holdout_cuts_the_meshes_and_scans_behind_it(blender, ball, tmp_path):
    scan = shoot(blender, "CYCLES", ball)
    blender.do(
        "scene.render.film_transparent = True; bpy.ops.object.duplicate(); bpy.context.object.location = (1.5, 3, 0)",
        f"objects[{scan!r}].is_holdout = True",
    )
    blender.add_card((-1.2, 2, 0), 2)
    blender.add_card((0, -1.5, 0), 0.3, (0, 1, 0))
    picture = blender.picture(tmp_path)
    assert (picture[MIDDLE] == (0, 255, 0, 255)).all()
    assert picture[80, [60, 175], 3].tolist() == [255, 255]
    assert picture[80, [90, 150], 3].max() <= 1


def test_an_indirect_only_scan_is_seen_only_in_reflections(blender, room, tmp_path):
    shoot(blender, "CYCLES", room)
    blender.do("bpy.context.view_layer.active_layer_collection.indirect_only = True")
    blender.do("bpy.context.view_layer.active_layer_collection = bpy.context.view_layer.layer_collection")
    blender.add_sphere((0, 0, 0), 1, **CHROME)
    picture = blender.picture(tmp_path)
    assert colour_in(picture) == pytest.approx(BEHIND, abs=0.02)
    assert not picture[:20, :, :3].any()


@pytest.mark.parametrize("transparent", [False, True])
def test_a_shadow_catcher_darkens_the_scan_and_keeps_the_world(blender, tmp_path, transparent):
    """The catcher lies just under the scan's floor. A blue splat hangs before the shadow, which runs off the floor."""
    floor = written(joined(wall(colours=0.8), make((0, -1, 1.0), 0.04, (0, 0, 1), 1.0)), tmp_path)
    fresh(blender, eye=(0, -3, 3))
    blender.colour_world((0.1, 0.1, 0.1))
    blender.add_floor(-0.03)
    blender.do(
        "bpy.context.object.is_shadow_catcher, scene.view_settings.view_transform = True, 'Standard'",
        "scene.render.film_transparent, scene.cycles.samples, objects['Light'].data.energy = True, 16, 2",
        "sun = objects['Light']; sun.data.type, sun.rotation_euler = 'SUN', (0, 0, 0); sun.data.angle = 0",
        "bpy.ops.mesh.primitive_cube_add(location=(0.7, 0, 5), scale=(1.2, 0.4, 0.1))",
    )
    caught = blender.picture(tmp_path)[..., 3] / 255
    blender.do(f"scene.render.film_transparent = {transparent}")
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


@pytest.mark.parametrize(("engine", "view"), [("CYCLES", "Standard"), ("CYCLES", "AgX"), ("EEVEE", "AgX")])
def test_chrome_shows_the_scan_as_it_moves(blender, room, tmp_path, engine, view):
    scan = shoot(blender, engine, room)
    blender.add_sphere((0, 0, 0), 1, **CHROME)
    blender.move(scan, "rotation_euler", [(-np.pi / 2, 0, -np.pi), (-np.pi / 2, 0, np.pi)])
    blender.do(
        f"scene.view_settings.view_transform, scene.render.filepath = {view!r}, {str(tmp_path / 'frame')!r}",
        "scene.frame_end, scene.render.use_persistent_data, scene.splat_lod_render.panorama_width = 2, True, 256",
    )
    before = blender.snapshot(), blender.get("[(world.name, world.users) for world in bpy.data.worlds]")
    blender.do("bpy.ops.render.render(animation=True)")
    assert (blender.snapshot(), blender.get("[(world.name, world.users) for world in bpy.data.worlds]")) == before
    first, turned = frames(tmp_path)
    assert colour_in(first) == pytest.approx(BEHIND, abs=0.03)
    assert colour_in(turned) == pytest.approx(AHEAD, abs=0.03)


@pytest.mark.parametrize(
    "setting",
    [
        "scene.splat_lod_render.use_reflections = False",
        "objects['made'].visible_glossy = False",
        "objects['Light'].location = (0, -50, 0); scene.splat_lod_render.panorama_origin = objects['Light']",
    ],
)
def test_the_scan_behind_the_camera_can_be_kept_out_of_chrome(blender, room, tmp_path, setting):
    shoot(blender, "CYCLES", room)
    blender.add_sphere((0, 0, 0), 1, **CHROME)
    blender.do("scene.splat_lod_render.panorama_width, objects['Light'].data.energy = 64, 0", setting)
    assert colour_in(blender.picture(tmp_path)).max() == 0


def test_glass_shows_the_scan(blender, room, tmp_path):
    shoot(blender, "CYCLES", room)
    blender.add_sphere((0, 0, 0), 1, Base_Color=(1, 1, 1, 1), Transmission_Weight=1, Roughness=0, IOR=1.1)
    assert colour_in(blender.picture(tmp_path)) == pytest.approx(AHEAD, abs=0.02)


def test_the_panorama_lies_where_the_scan_does(blender, tmp_path):
    """A mirror at the camera, turned by half of any angle, shows what the camera sees when it is turned by that."""
    shoot(blender, "CYCLES", written(make((300, -500, 200), 15, 1.0), tmp_path))
    blender.do("scene.camera.data.clip_end = 1000")
    blender.aim((0, -5, 0), (300, -500, 200), 0.7)
    direct = blender.picture(tmp_path)[..., 0]
    blender.aim((0, -5, 0), (300, 490, 200), 0.7)
    blender.do("bpy.ops.mesh.primitive_plane_add(size=100, rotation=(1.5707963, 0, 0))")
    blender.do(f"material(**{CHROME})")
    assert direct.max() > 200
    mirrored = blender.picture(tmp_path)[:, ::-1, 0]
    centres = [(np.indices(one.shape) * one).sum(axis=(1, 2)) / one.sum() for one in (direct, mirrored)]
    assert centres[0] == pytest.approx(centres[1], abs=3)


def test_one_button_lights_the_scene_from_the_scan(installed, blender, room, tmp_path):
    shoot(blender, "CYCLES", room)
    blender.add_sphere((0, 0, 0), 1, Base_Color=(1, 1, 1, 1), Specular_IOR_Level=0)
    blender.do(
        "objects.remove(objects['Light']); scene.cycles.samples, scene.splat_lod_render.panorama_width = 32, 128"
    )
    assert colour_in(blender.picture(tmp_path)).max() == 0
    blender.do(*["bpy.ops.scene.gaussian_splat_light()"] * 2)
    assert blender.get("sum(node.type == 'TEX_ENVIRONMENT' for node in scene.world.node_tree.nodes)") == 2
    assert installed.run(save(blender, tmp_path), "-o", tmp_path / "frame", "-f", 1).returncode == 0
    # By the cosine law, a cap whose rim is at a cosine of 0.6 gives 64% of the light.
    light = 0.64 * np.power(BEHIND, 2.2) + 0.36 * np.power(ELSEWHERE, 2.2)
    assert colour_in(frames(tmp_path)[0]) == pytest.approx(encoded(light) / 255, abs=0.04)


@pytest.fixture
def two_balls(blender, ball):
    """With passes. Returns the nearer one's mask."""

    def build(engine):
        scan = shoot(blender, engine, ball)
        blender.do("bpy.ops.object.duplicate(); bpy.context.object.location = (1.5, 3, 0)")
        blender.add_card((0, -1.5, 0), 0.3)
        blender.do("bpy.ops.scene.gaussian_splat_add_passes()")
        return f"Scan Mask {scan}"

    return build


@pytest.mark.parametrize(("engine", "still"), [("CYCLES", False), ("CYCLES", True), ("WORKBENCH", False)])
def test_passes_reach_a_multilayer_exr(blender, two_balls, ball, tmp_path, engine, still):
    mask = two_balls(engine)
    blender.use_format("OPEN_EXR_MULTILAYER")
    blender.do(
        f"scene.frame_end, scene.render.filepath = 1, {str(tmp_path / 'frame')!r}",
        f"bpy.ops.render.render(animation={not still}, write_still={still})",
    )
    [path] = tmp_path.iterdir()
    parts = OpenEXR.File(str(path), separate_channels=True).parts
    planes = {name.removeprefix("ViewLayer."): one.pixels for part in parts for name, one in part.channels.items()}
    both, near = expected(ball, [(0, 0, 0), (1.5, 3, 0)]), expected(ball)[..., 3]
    colour, merged = (
        np.dstack([planes[f"{name}.{c}"] for c in "RGB"]) for name in ("Scan Color", "Composite.Combined")
    )
    assert error(encoded(colour), both, both[..., 3] == 255) < 0.5
    assert error(encoded(merged[:70]), both[:70]) < 0.5
    assert np.abs(255 * planes["Scan Alpha.X"] - both[..., 3]).max() < 1
    assert np.abs(255 * planes[f"{mask}.X"] - near).max() < 1.5
    assert np.abs(255 * planes[f"{mask}_001.X"] - (both[..., 3] - near)).max() < 1.5
    assert planes["Scan Depth.X"][[80, 0], 120] == pytest.approx([4, 1e10], rel=0.005)
    assert planes["Depth.Z"][80, 120] == pytest.approx(3.5, rel=0.001)


@pytest.mark.parametrize("name", ["Scan Color", "mask"])
def test_passes_reach_the_compositor(blender, two_balls, ball, tmp_path, name):
    mask = two_balls("CYCLES")
    blender.add_inverting_compositor()
    blender.do(
        "source, _, output = compositor().nodes",
        f"compositor().links.new(source.outputs[{mask if name == 'mask' else name!r}], output.inputs[0])",
    )
    before, picture = blender.snapshot(), blender.picture(tmp_path)
    assert blender.snapshot() == before
    if name == "mask":
        assert np.abs(picture[..., 0] - encoded(expected(ball)[..., 3] / 255)).mean() < 0.1
    else:
        assert error(premultiplied(picture), expected(ball, [(0, 0, 0), (1.5, 3, 0)])) < 0.5
