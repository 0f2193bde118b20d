"""Meshes that stand in a scan."""

from typing import TYPE_CHECKING

import numpy as np
import pytest
import splatlod

from tests.addon import sets
from tests.addon.pictures import FOV, TARGET, UPRIGHT, decoded, encoded, error, expected, over, shoot, written
from tests.addon.stage import assign
from tests.core.scenes import make

if TYPE_CHECKING:
    import bpy


SIZE, ABOVE = (200, 128), (0.0, -2.6, 2.4)
# Centre, radius and linear colour. The last is the colour of the ground plane, which is hardest to tell from it.
SPHERES = [
    ((-0.9, 0.2, 0), 0.4, (0.6, 0.08, 0.05)),
    ((0.0, -0.5, 0), 0.3, (0.05, 0.2, 0.55)),
    ((0.2, 0.5, 0), 0.35, (0.02, 0.02, 0.02)),
    ((1.0, -0.1, 0), 0.35, (0.4, 0.4, 0.4)),
]
SHADING, GROUND, GROUND_SHADING = np.array([0.5, -0.3, 1.0]), -0.1, np.array([0.03, 0.02, 0])
SKY, FILTER = (0.2, 0.3, 0.5), 0.42  # Blender's pixel filter is close to a Gaussian of this deviation


@pytest.fixture(scope="module")
def lawn(tmp_path_factory):
    """A bumpy, mottled floor, a few centimetres thick and not quite opaque."""
    random = np.random.default_rng(0)
    x, y = random.uniform(-3.2, 3.2, (2, 70_000))
    z = 0.03 * np.sin(4 * x) * np.cos(3 * y) + random.normal(0, 0.012, len(x))
    colours = np.column_stack([0.4 + 0.2 * np.sin(5 * x), 0.55 + 0.2 * np.sin(7 * y), 0.3 + 0 * x])
    colours += random.normal(0, 0.06, colours.shape)
    splats = make(np.column_stack([x, y, z]), 0.022, colours, random.uniform(0.4, 1, len(x)))
    return written(splats, tmp_path_factory.mktemp("lawn"))


def traced(camera, offset, ground):
    """The planar depth, linear colour and sphere number that each pixel's ray meets."""
    pixels = np.dstack(np.meshgrid(*map(np.arange, SIZE))) + 0.5 + offset
    rays = np.dstack([(pixels - camera.centre) / camera.focal, np.ones(SIZE[::-1])]) @ camera.view[:3, :3]
    depth, colour, number = np.full(SIZE[::-1], np.inf), np.full((*SIZE[::-1], 3), SKY), np.zeros(SIZE[::-1])
    if ground:
        depth = (GROUND - ABOVE[2]) / rays[..., 2]
        colour = np.full_like(colour, 0.4) * (1 + (ABOVE + rays * depth[..., None]) @ GROUND_SHADING)[..., None]
    for index, (centre, radius, tint) in enumerate(SPHERES, 1):
        start, squares = np.subtract(ABOVE, centre), (rays**2).sum(axis=2)
        room = (rays @ start) ** 2 - squares * (start @ start - radius**2)
        met = (-rays @ start - np.sqrt(np.abs(room))) / squares
        hit = (room > 0) & (met < depth)
        depth[hit], number[hit] = met[hit], index
        colour[hit] = np.outer(1 + (start + rays[hit] * met[hit, None]) @ SHADING, tint)
    return depth, colour, number


def exact_merge(path, ground):
    """The mean of 256 exact merges for each pixel, in levels and in light; the spheres; and their outlines."""
    camera = splatlod.Camera.look_at(ABOVE, TARGET, (0, 0, 1), FOV, SIZE)
    scan, steps = [splatlod.Placement(splatlod.load(path), UPRIGHT)], np.arange(256)
    turns = FILTER * np.sqrt(-2 * np.log((steps + 0.5) / 256)) * np.exp(2.39996j * steps)
    (levels, light), cover = np.zeros((2, *SIZE[::-1], 3)), np.zeros(SIZE[::-1])
    for turn in turns:
        depth, colour, number = traced(camera, (turn.real, turn.imag), ground)
        drawn = splatlod.render(scan, camera, splatlod.Options(exact=True), limit=depth).rgba
        merged = over(255 * drawn, encoded(colour))
        levels, light = levels + merged / len(turns), light + decoded(merged) / len(turns)
        cover += (number > 0) / len(turns)
    return levels, encoded(light), cover > 0.05, (cover > 0.05) & (cover < 0.95)


@pytest.fixture(scope="module", params=[False, True], ids=["alone", "ground"])
def truth(request, lawn):
    return request.param, *exact_merge(lawn, request.param)


@pytest.mark.parametrize("engine", ["CYCLES", "EEVEE", "WORKBENCH"])
def test_half_sunk_spheres_match_a_supersampled_exact_merge(request, blender, lawn, truth, tmp_path, engine):
    ground, in_levels, in_light, spheres, edges = truth
    exact = in_levels if engine == "WORKBENCH" else in_light  # as each antialiases a mesh
    shoot(blender, engine, lawn, SIZE, ABOVE)

    @blender.run
    def _():
        scene = bpy.context.scene
        scene.cycles.samples = 64
        scene.eevee.taa_render_samples = 16
        scene.display.render_aa = "32"

    blender.run(sets.colour_world, SKY)
    for centre, radius, tint in SPHERES:
        blender.run(sets.add_sphere, centre, radius)
        blender.run(sets.paint, tint, SHADING.tolist())
    if ground:
        blender.run(sets.add_floor, GROUND)
        blender.run(sets.paint, (0.4, 0.4, 0.4), GROUND_SHADING.tolist())
    picture = blender.picture(tmp_path)
    print("spheres, and their edges:", overall := error(picture, exact, spheres), rims := error(picture, exact, edges))
    assert overall < 2
    if ground and engine == "WORKBENCH":
        request.applymarker(
            pytest.mark.xfail(reason="without Cryptomatte, edges are just over 4 levels off", strict=True)
        )
    assert rims < 4


@pytest.mark.parametrize("engine", ["CYCLES", "EEVEE"])
def test_a_blurred_mesh_behind_the_scan_stays_hidden(blender, ball, tmp_path, engine):
    shoot(blender, engine, ball)
    blender.run(sets.move, blender.add_card((0, 2, 0), 0.4, (1, 1, 1)), "location", [(-1.5, 2, 0), (1.5, 2, 0)])
    blender.run(lambda: assign(bpy.context.scene.render, use_motion_blur=True))
    assert np.abs(blender.picture(tmp_path) - expected(ball))[..., :3].max() < 3


def test_a_panorama_orders_scans_and_meshes_in_every_direction(blender, ball, tmp_path):
    shoot(blender, "CYCLES", ball, eye=(0, -0.001, 0))
    blender.run(lambda: assign(bpy.context.scene.camera.data, type="PANO", panorama_type="EQUIRECTANGULAR"))
    scan, pictures = blender.picture(tmp_path), []
    sphere = blender.run(sets.add_sphere, (0, 0, 0), 1)
    blender.run(sets.paint, (0, 0, 1), (0, 0, 0))
    for radius in (1.1, 0.9):
        blender.run(lambda radius=radius: assign(bpy.data.objects[sphere], scale=[radius] * 3))
        pictures.append(blender.picture(tmp_path))
    assert np.abs(pictures[0] - scan).mean() < 1
    assert (pictures[1] == (0, 0, 255, 255)).all()


def test_a_hidden_ground_plane_does_not_speckle_a_blurred_mesh(blender, lawn, tmp_path):
    shoot(blender, "CYCLES", lawn, SIZE, ABOVE)
    centre, radius, tint = SPHERES[0]
    sphere = blender.run(sets.add_sphere, centre, radius)
    blender.run(sets.paint, tint, SHADING.tolist())
    blender.run(sets.move, sphere, "location", [(-0.4, 0, 0.3), (0.4, 0, 0.3)])

    @blender.run
    def _():
        bpy.context.scene.render.use_motion_blur = True
        bpy.context.scene.cycles.samples = 32

    alone = blender.picture(tmp_path)
    blender.run(sets.add_floor, GROUND)
    blender.run(sets.paint, (0.4, 0.4, 0.4), GROUND_SHADING.tolist())
    apart = np.abs(blender.picture(tmp_path) - alone)[30:80, 70:130, :3]
    assert apart.mean() < 2
    assert np.percentile(apart, 99) < 20
