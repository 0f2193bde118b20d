"""The CG's shadows and the lamps' light on scans, beside a matte mesh of the same shape and colour in Cycles."""

from typing import TYPE_CHECKING

import numpy as np
import pytest
from splatlod.images import exr

from tests.addon import sets, stage
from tests.addon.pictures import colour_in, encoded, error, expected, frames, fresh, shrunk, written
from tests.addon.sets import matte
from tests.addon.stage import assign
from tests.core.scenes import joined, wall

if TYPE_CHECKING:
    import bpy

EYE = 0, -2.2, 2
ALBEDO, WORLD = 0.4, 0.5
BALL = (0, 0, 0.3), 0.3
LAMPS = {
    "point": {"kind": "POINT", "location": (0.8, -0.3, 1), "energy": 15, "shadow_soft_size": 0.1},
    "spot": {"kind": "SPOT", "location": (1, 0, 1.5), "rotation": (0, 0.6, 0), "energy": 50, "spot_blend": 0.4},
    "area": {"kind": "AREA", "location": (0.8, 0.2, 1.2), "rotation": (0, 0.6, 0), "energy": 6, "size": 0.8},
    "narrow area": {"kind": "AREA", "location": (0.8, 0, 1.2), "rotation": (0, 0.6, 0), "energy": 3, "spread": 1.2},
    "sun": {"kind": "SUN", "location": (0, 0, 3), "rotation": (0.2, 0.8, 0), "energy": 2, "color": (1, 0.7, 0.4)},
}


def start(blender, engine="CYCLES", world=WORLD):
    fresh(blender, engine, eye=EYE)
    blender.black_world()
    blender.run(stage.share_light, True)
    blender.run(stage.remove, "Light")
    blender.run(sets.colour_world, (world,) * 3)


def light_of(blender, folder):
    blender.run(sets.use_format, "OPEN_EXR")
    blender.run(stage.render, str(folder / "render.exr"))
    blender.run(sets.use_format, "PNG")
    return exr.read_colour(folder / "render.exr")


def twin_and_scan(blender, folder, before, change, engine="CYCLES", relight=0.0):
    """Return how a change alters a floor's light: as a mesh, and as a scan of that mesh. Both are (pixels, 3)."""
    start(blender)
    blender.run(sets.add_floor, 0, 2)
    blender.run(sets.material, **matte(ALBEDO))
    blender.run(lambda: assign(bpy.context.scene.cycles, samples=128, use_adaptive_sampling=False))
    blender.run(before)
    captured = light_of(blender, folder)
    blender.run(change)
    twin = light_of(blender, folder) - captured

    start(blender, engine)
    colour = encoded(captured[76:84, 116:124].mean(axis=(0, 1))) / 255
    scan = blender.import_scan(str(written(wall(colours=colour), folder)))
    blender.run(before)
    captured = light_of(blender, folder)
    blender.run(change)
    blender.run(lambda: assign(bpy.data.objects[scan].data.splat_edit, relight=relight))
    changed = light_of(blender, folder) - captured

    blender.run(lambda: [assign(obj, is_holdout=obj.name != scan) for obj in bpy.data.objects])
    blender.run(lambda: assign(bpy.context.scene.render, film_transparent=True))
    floor = shrunk(blender.picture(folder)[..., 3] > 250, 2).reshape(20, 8, 30, 8).all(axis=(1, 3))
    return [picture.reshape(20, 8, 30, 8, 3).mean(axis=(1, 3))[floor] for picture in (twin, changed)]  # less noisy


def assert_alike(twin, scan):
    apart = np.abs(scan - twin).sum() / np.abs(twin).sum()
    print(f"{100 * apart:.1f}% of the change")
    assert np.abs(twin).max() > 0.03
    assert apart < 0.1


def nothing():
    pass


def add_ball(*colour):
    sets.add_sphere(*BALL, **matte(*colour or [0.5]))


def add_box():
    bpy.ops.mesh.primitive_cube_add(size=0.5, location=(0, 0, 0.3), rotation=(0, 0, 0.5))
    sets.material(**matte(0.8, 0.1, 0.1))


def use_sky():
    """A world with a sun in it, which only Blender can work out."""
    tree = bpy.context.scene.world.node_tree
    image = bpy.data.images.new("Sky", 64, 32, float_buffer=True)
    pixels = np.full((32, 64, 4), (0.15, 0.2, 0.3, 1), np.float32)
    pixels[23:25, 20:22, :3] = 70, 60, 40
    image.pixels.foreach_set(pixels.ravel())
    image.pack()
    texture = tree.nodes.new("ShaderNodeTexEnvironment")
    texture.image = image
    tree.links.new(texture.outputs[0], tree.nodes["Background"].inputs[0])


def add_leaf():
    """A square with one opaque corner, by a texture's alpha."""
    sets.add_floor(0.5, 1)
    sets.material(**matte(0.2))
    tree, image = bpy.context.object.active_material.node_tree, bpy.data.images.new("Leaf", 2, 2, alpha=True)
    image.pixels = [0, 0, 0, 1] + [0] * 12
    texture = tree.nodes.new("ShaderNodeTexImage")
    assign(texture, image=image, interpolation="Closest")
    tree.links.new(texture.outputs["Alpha"], tree.nodes["Principled BSDF"].inputs["Alpha"])
    bpy.context.object.visible_camera = False


SHADOWS = {
    "ball": (nothing, add_ball),
    "white ball": (nothing, lambda: add_ball(0.8)),
    "red box": (nothing, add_box),
    "sun": (lambda: sets.add_lamp(**LAMPS["sun"]), add_ball),
    "sky": (use_sky, add_ball),
    "leaf": (lambda: sets.add_lamp(**LAMPS["sun"]), add_leaf),
}


@pytest.mark.parametrize(("engine", "case"), [*(("CYCLES", case) for case in SHADOWS), ("EEVEE", "sun")])
def test_cg_shades_a_scan_as_it_does_its_twin(blender, tmp_path, engine, case):
    assert_alike(*twin_and_scan(blender, tmp_path, *SHADOWS[case], engine))


@pytest.mark.parametrize("lamp", LAMPS)
def test_an_added_lamp_lights_a_scan_as_it_does_its_twin(blender, tmp_path, lamp):
    def change():
        sets.add_lamp(**LAMPS[lamp], adds_light=True)
        add_ball()

    assert_alike(*twin_and_scan(blender, tmp_path, nothing, change))


def test_a_glowing_mesh_lights_a_scan_as_it_does_its_twin(blender, tmp_path):
    def change():
        sets.add_sphere((0.3, 0, 0.5), 0.1, **matte(0), Emission_Color=(1, 0.5, 0.2, 1), Emission_Strength=30)

    assert_alike(*twin_and_scan(blender, tmp_path, nothing, change))


def test_relight_gives_a_scan_the_light_of_a_studio(blender, tmp_path):
    def change():
        sets.colour_world((0.02, 0.05, 0.2))
        sets.add_lamp(**LAMPS["area"])
        add_box()

    assert_alike(*twin_and_scan(blender, tmp_path, lambda: sets.colour_world((1, 1, 1)), change, relight=1))


def test_relight_is_each_scans_own_and_can_be_partial(blender, tmp_path):
    start(blender, world=0)
    names = [blender.import_scan(str(written(wall(), tmp_path))) for _ in range(2)]
    for name, x, relight in zip(names, (-1.1, 1.1), (0, 0.75), strict=True):
        blender.run(lambda name, x: assign(bpy.data.objects[name], location=(x, 0, 0)), name, x)
        blender.run(lambda name, value: assign(bpy.data.objects[name].data.splat_edit, relight=value), name, relight)
    light = light_of(blender, tmp_path)
    assert [light[80, 70, 0], light[80, 170, 0]] == pytest.approx([0.604, 0.151], rel=0.03)


def test_a_shadow_that_is_in_the_capture_is_not_cast_again(blender, tmp_path):
    """The scan has a roof of its own, and the CG is above that."""
    start(blender, world=0.05)
    blender.import_scan(str(written(joined(wall(), wall(z=2.5)), tmp_path)))
    blender.run(sets.add_lamp, "SUN", (0, 0, 9), energy=5, angle=0)
    captured = blender.picture(tmp_path)
    blender.run(sets.add_sphere, (0, 0, 4), 0.6)
    assert np.abs(blender.picture(tmp_path) - captured).max() <= 1


def test_a_scan_in_the_factory_scene_stays_as_captured_away_from_the_cube(blender, ball, tmp_path):
    fresh(blender)
    blender.black_world()
    blender.run(stage.share_light, True)
    blender.import_scan(str(ball))
    blender.run(lambda: bpy.ops.mesh.primitive_cube_add(location=(-7, 3, -2)))
    assert error(blender.picture(tmp_path), expected(ball)) < 0.6


def test_a_mirror_shows_the_shadows_on_the_scan(blender, tmp_path):
    start(blender, world=0.05)
    blender.import_scan(str(written(wall(), tmp_path)))
    blender.run(sets.add_lamp, "SUN", (0, 0, 9), energy=3)
    blender.run(sets.add_sphere, (0, 0, 4), 0.4)
    direct = colour_in(blender.picture(tmp_path))
    blender.run(lambda: bpy.ops.mesh.primitive_plane_add(size=0.5, location=(0, -1.1, 1), rotation=(np.pi / 2, 0, 0)))
    blender.run(sets.material, **sets.CHROME)
    blender.aim((0, 0, 2), (0, -1.1, 1), 0.7)
    assert direct.max() < 0.3
    assert colour_in(blender.picture(tmp_path)) == pytest.approx(direct, abs=0.03)


def test_a_frame_is_the_same_alone_as_in_its_animation(blender, tmp_path):
    start(blender)
    blender.import_scan(str(written(wall(), tmp_path)))
    ball = blender.run(sets.add_sphere, *BALL, **sets.CHROME)
    blender.run(sets.move, ball, "location", [(-1, 0, 0.3), (0.4, 0, 0.3)])
    blender.run(lambda: assign(bpy.context.scene, frame_end=2))
    blender.run(lambda: assign(bpy.context.scene.render, filepath=str(tmp_path / "frame")))
    blender.run(lambda: bpy.ops.render.render(animation=True))
    blender.run(stage.set_frame, 2)
    assert (blender.picture(tmp_path) == frames(tmp_path)[1]).all()


def link_the_world(path):
    world = bpy.context.scene.world
    bpy.data.libraries.write(path, {world})
    bpy.data.worlds.remove(world)
    with bpy.data.libraries.load(path, link=True) as (_, linked):
        linked.worlds = ["World"]
    bpy.context.scene.world = linked.worlds[0]


@pytest.mark.parametrize("kind", ["linked", "for EEVEE", "none"])
def test_eevee_keeps_any_world_in_every_frame(blender, tmp_path, kind):
    start(blender, "EEVEE")
    blender.import_scan(str(written(wall(), tmp_path)))
    blender.run(add_ball)
    blender.run(use_sky)

    @blender.run
    def _():
        scene = bpy.context.scene
        scene.frame_end, scene.render.filepath, scene.eevee.taa_render_samples = 2, str(tmp_path / "frame"), 1
        if kind == "linked":
            link_the_world(str(tmp_path / "worlds.blend"))
        elif kind == "none":
            scene.world = None
        else:
            scene.world.node_tree.nodes["World Output"].target = "EEVEE"

    before = blender.snapshot()
    blender.run(lambda: bpy.ops.render.render(animation=True))
    assert blender.snapshot() == before
    for frame in frames(tmp_path):
        assert frame[0, 0, :3] == pytest.approx(encoded(np.array([0.15, 0.2, 0.3]) * (kind != "none")), abs=2)
