"""Volumes and see-through surfaces, before and behind a scan and its twin."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pytest

from tests.addon import sets, stage
from tests.addon.pictures import frames, grown, shoot, shrunk, written
from tests.addon.stage import assign
from tests.addon.twins import Twins, ball_file
from tests.core.scenes import make

if TYPE_CHECKING:
    import bpy

BALL = np.hypot(*(np.indices((80, 120)) - np.array([39.5, 59.5])[:, None, None])) < 22.4
HAZE = {"Density": 0.12, "Color": (0, 0, 0, 1), "Emission_Strength": 0.04, "Emission_Color": (0.3, 0.6, 1, 1)}


@pytest.fixture(scope="module")
def ball(tmp_path_factory):
    return ball_file(tmp_path_factory.mktemp("twin"))


def smoke(y, size, **inputs):
    bpy.ops.mesh.primitive_cube_add(location=(0, y, 0), size=1, scale=(4, size, 4))
    sets.shade_with("ShaderNodeVolumePrincipled", "Volume", **(HAZE | inputs))
    assign(bpy.context.scene.eevee, volumetric_tile_size="4", volumetric_start=1, volumetric_end=12)


def world_fog():
    tree = bpy.context.scene.world.node_tree
    fog = tree.nodes.new("ShaderNodeVolumeAbsorption")
    fog.inputs["Density"].default_value, fog.inputs["Color"].default_value = 0.2, (0.5, 0.5, 0.5, 1)
    tree.links.new(fog.outputs[0], tree.nodes["World Output"].inputs["Volume"])


def veil(y, method="BLENDED"):
    stage.add_card((0.5, y, 0), 2.5)
    bpy.context.object.active_material.surface_render_method = method
    bpy.context.object.active_material.node_tree.nodes["Principled BSDF"].inputs["Alpha"].default_value = 0.4


def glass(colour):
    bpy.ops.mesh.primitive_plane_add(size=2.5, location=(0.5, -1.5, 0), rotation=(1.5707963, 0, 0))
    sets.shade_with("ShaderNodeBsdfTransparent", "Surface", Color=(*colour, 1))
    bpy.context.object.active_material.surface_render_method = "BLENDED"


def hidden_card():
    stage.add_card((0, 2, 0), 5, (0, 3, 0))


def wires():
    for x in (-0.3, 0, 0.3):
        stage.add_card((x, -1.5, 0), 1)
        assign(bpy.context.object, scale=(0.02, 1, 1), rotation_euler=(1.5707963, 0.2, 0))


def hair():
    stage.add_card((0, 3, 0), 1.2, (0, 1, 0))
    emitter = bpy.context.object
    emitter.rotation_euler.x, emitter.show_instancer_for_render = -1.5707963, False
    settings = emitter.modifiers.new("Hair", "PARTICLE_SYSTEM").particle_system.settings
    assign(settings, type="HAIR", hair_length=0.5, count=3000, root_radius=5)


def lamp():
    sets.add_lamp("POINT", (0, 2, 0), shadow_soft_size=0.4)
    bpy.context.object.visible_camera = True


def transparent_film():
    bpy.context.scene.render.film_transparent = True


def focus():
    assign(bpy.context.scene.camera.data.dof, use_dof=True, aperture_fstop=0.3, focus_distance=3.5)


def move():
    assign(bpy.context.scene.render, use_motion_blur=True)
    sets.move("Pair", "location", [(-0.15, 0, 0), (0.15, 0, 0)])


def panorama():
    assign(bpy.context.scene.camera.data, type="PANO", panorama_type="FISHEYE_EQUIDISTANT", fisheye_fov=0.7)


CASES = {
    "fog": [partial(smoke, 0, 8)],
    "smoke before": [partial(smoke, -2, 1, Density=0.8)],
    "smoke behind": [partial(smoke, 3, 2, Density=2)],
    "veil before": [partial(veil, -1.5), hidden_card],
    "veil through": [partial(veil, -0.7)],
    "veil behind": [partial(veil, 1.5)],
    "thin glass": [partial(glass, (0.7, 0.7, 0.7)), hidden_card],
    "tinted glass": [partial(glass, (0.3, 0.8, 0.9))],
    "wires": [wires, hidden_card],
    "transparent film": [partial(smoke, 0, 8), transparent_film],
    "world fog": [world_fog],
    "depth of field": [partial(smoke, 0, 8), hidden_card, focus],
    "motion blur": [partial(smoke, 0, 8), hidden_card, move],
}
ONLY_CYCLES = {
    "hair": [hair],
    "lamp": [lamp],
    "panorama": [partial(smoke, 0, 8), hidden_card, panorama],
}


def beyond(picture, truth, reach):
    """The levels by which each pixel's worst channel is outside the range that the truth has within reach."""
    padded = np.pad(truth, ((reach, reach), (reach, reach), (0, 0)), "edge")
    around = np.lib.stride_tricks.sliding_window_view(padded, (2 * reach + 1,) * 2, (0, 1))
    return np.abs(picture - picture.clip(around.min(axis=(3, 4)), around.max(axis=(3, 4)))).max(axis=2)


@pytest.mark.parametrize(
    ("engine", "name"), [*(("CYCLES", name) for name in CASES | ONLY_CYCLES), *(("EEVEE", name) for name in CASES)]
)
def test_a_scan_is_put_in_order_as_its_twin_is(blender, ball, tmp_path, engine, name):
    twins = Twins(blender, engine, ball)
    blender.run(stage.share_light, False)
    blender.run(sets.colour_world, (0.2, 0.2, 0.2))
    for step in (CASES | ONLY_CYCLES)[name]:
        blender.run(step)
    before = blender.snapshot()
    scan, mesh = twins.each(partial(blender.picture, tmp_path))
    assert blender.snapshot() == before
    inside, outside = shrunk(BALL, 3), ~grown(BALL, 15 if name == "panorama" else 4)
    # A splat is at least a pixel wide, so the scan's outline lies further out, and so does the line where it is cut.
    apart = beyond(scan, mesh, 1 if name == "veil through" else 0)
    errors = apart[inside].mean(), apart[outside].mean(), beyond(scan, mesh, 3)[~inside & ~outside].mean()
    print("inside, outside and on the outline:", *errors)
    assert max(errors) < 3


@pytest.mark.parametrize(
    ("engine", "views"), [("CYCLES", "STEREO_3D"), ("CYCLES", "MULTIVIEW"), ("EEVEE", "MULTIVIEW")]
)
def test_each_view_has_its_own_order(blender, ball, tmp_path, engine, views):
    twins = Twins(blender, engine, ball)
    for step in (partial(stage.share_light, False), partial(smoke, 0, 8), hidden_card):
        blender.run(step)

    @blender.run
    def _():
        scene = bpy.context.scene
        assign(scene.render, use_multiview=True, views_format=views)
        scene.camera.name = "Camera_L"
        scene.collection.objects.link(other := scene.camera.copy())
        assign(other, name="Camera_R", location=(3.5, -3.5, 0), rotation_euler=(1.5707963, 0, 0.785))

    scans, meshes = twins.each(lambda: blender.run(stage.render_frame, str(tmp_path / "frame")) or frames(tmp_path))
    for scan, mesh in zip(scans, meshes, strict=True):
        assert beyond(scan, mesh, 2).mean() < 0.5


def test_one_view_layers_sheets_are_not_in_another(blender, ball, tmp_path):
    Twins(blender, "CYCLES", ball)
    blender.run(hidden_card)
    blender.run(stage.add_inverting_compositor)
    blender.run(lambda: assign(bpy.context.view_layer, material_override=bpy.data.materials["Material"]))
    alone = blender.picture(tmp_path)

    @blender.run
    def _():
        layers = bpy.context.scene.view_layers
        layers.new("Beauty").use_pass_cryptomatte_object = True
        layers.move(1, 0)
        stage.compositor().nodes["Render Layers"].layer = "ViewLayer"

    assert np.abs(blender.picture(tmp_path) - alone).max() <= 1


def test_a_scan_on_vertices_hides_what_is_behind_each_copy(blender, ball, tmp_path):
    twins = Twins(blender, "CYCLES", ball)
    blender.run(hidden_card)
    names = twins.scan, twins.mesh

    @blender.run
    def _():
        stage.share_light(False)
        stage.add_card((0, 0, 0), 2)
        assign(bpy.context.object, instance_type="VERTS", show_instancer_for_render=False)
        for name in names:
            assign(bpy.data.objects[name], parent=bpy.context.object, scale=(0.5,) * 3)

    assert beyond(*twins.each(partial(blender.picture, tmp_path)), 2).mean() < 0.5


@pytest.mark.parametrize(
    ("engine", "way"), [("CYCLES", "plain"), ("EEVEE", "plain"), ("EEVEE", "traced"), ("EEVEE", "tinted")]
)
def test_a_soft_scan_is_unchanged_where_it_has_sheets_but_no_cg_shows(blender, tmp_path, engine, way):
    random = np.random.default_rng(0)
    shoot(blender, engine, written(make(random.normal(0, 0.6, (900, 3)), 0.1, random.random((900, 3)), 0.4), tmp_path))
    blender.run(stage.share_light, False)
    blender.run(sets.colour_world, (0.6, 0.6, 0.8))
    alone = blender.picture(tmp_path)

    @blender.run
    def _():
        bpy.context.scene.eevee.use_raytracing = way == "traced"
        bpy.ops.mesh.primitive_cube_add(size=6)
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.delete(type="ONLY_FACE")
        bpy.ops.object.mode_set(mode="OBJECT")
        if way == "tinted":
            sets.shade_with("ShaderNodeVolumeAbsorption", "Volume")

    apart = np.abs(blender.picture(tmp_path) - alone).max(axis=2)
    print("inside", apart.mean(), np.percentile(apart, 99))
    assert apart.mean() < 0.5
    assert np.percentile(apart, 99) < 3


@pytest.mark.parametrize("traced", [False, True])
def test_a_small_thing_in_eevee_leaves_a_blurred_scan_alone(blender, ball, tmp_path, traced):
    Twins(blender, "EEVEE", ball)
    blender.run(stage.share_light, False)
    blender.run(focus)
    alone = blender.picture(tmp_path)
    blender.run(lambda: bpy.ops.mesh.primitive_cube_add(size=0.2, location=(-1.3, -1.5, 0.8)))
    blender.run(lambda: assign(bpy.context.scene.eevee, use_raytracing=traced))
    if not traced:
        blender.run(sets.shade_with, "ShaderNodeVolumeAbsorption", "Volume")
    assert np.abs(blender.picture(tmp_path) - alone)[shrunk(BALL, 3)].max() < 3
