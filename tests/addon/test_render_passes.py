"""The scans' own render passes, and their part in Blender's."""

import json
from typing import TYPE_CHECKING

import numpy as np
import OpenEXR
import pytest

from tests.addon import sets, stage
from tests.addon.pictures import encoded, error, expected, premultiplied, shoot, shrunk
from tests.addon.stage import assign
from tests.addon.twins import Twins, ball_file, channels

if TYPE_CHECKING:
    import bpy


@pytest.fixture
def two_balls(blender, ball):
    """With passes. Returns the nearer one's mask."""

    def build(engine):
        scan = shoot(blender, engine, ball)

        @blender.run
        def _():
            bpy.ops.object.duplicate()
            bpy.context.object.location = (1.5, 3, 0)

        blender.add_card((0, -1.5, 0), 0.3)
        blender.run(lambda: bpy.ops.scene.gaussian_splat_add_passes())
        return f"Scan Mask {scan}"

    return build


@pytest.mark.parametrize(("engine", "still"), [("CYCLES", False), ("CYCLES", True), ("WORKBENCH", False)])
def test_passes_reach_a_multilayer_exr(blender, two_balls, ball, tmp_path, engine, still):
    mask = two_balls(engine)
    blender.run(sets.use_format, "OPEN_EXR_MULTILAYER")

    @blender.run
    def _():
        bpy.context.scene.frame_end = 1
        bpy.context.view_layer.use_pass_z = True
        bpy.context.scene.render.filepath = str(tmp_path / "frame")
        bpy.ops.render.render(animation=not still, write_still=still)

    [path] = tmp_path.iterdir()
    planes, _ = channels(path)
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
    assert planes["Depth.Z"][[80, 60], 120] == pytest.approx([3.5, 4.06], rel=0.01)
    assert all(np.array_equal(planes[f"Combined.{c}"], planes[f"Composite.Combined.{c}"]) for c in "RGBA")
    assert not any("sheet" in name for name in planes)


@pytest.mark.parametrize("name", ["Scan Color", "mask"])
def test_passes_reach_the_compositor(blender, two_balls, ball, tmp_path, name):
    mask = two_balls("CYCLES")
    blender.run(stage.add_inverting_compositor)

    @blender.run
    def _():
        source, _, output = stage.compositor().nodes
        stage.compositor().links.new(source.outputs[mask if name == "mask" else name], output.inputs[0])

    before, picture = blender.snapshot(), blender.picture(tmp_path)
    assert blender.snapshot() == before
    if name == "mask":
        assert np.abs(picture[..., 0] - encoded(expected(ball)[..., 3] / 255)).mean() < 0.1
    else:
        assert error(premultiplied(picture), expected(ball, [(0, 0, 0), (1.5, 3, 0)])) < 0.5


@pytest.fixture(scope="module")
def twin(tmp_path_factory):
    return ball_file(tmp_path_factory.mktemp("twin"))


def switch_on(*passes):
    assign(bpy.context.view_layer, **{f"use_pass_{name}": True for name in passes})
    assign(bpy.context.scene.world.mist_settings, start=2, depth=4)


def planes_of(blender, folder):
    assert not blender.run(stage.render_frame, str(folder / "frame"))
    return channels(folder / "frame.exr")


def vector(planes, name, letters="XYZ"):
    return np.dstack([planes[f"{name}.{letter}"] for letter in letters])


def matte(planes, header, kind, name):
    """An object's coverage, by the identity that the file's manifest gives its name."""
    [key] = (key.removesuffix("name") for key, value in header.items() if str(value).endswith(f"Crypto{kind}"))
    identity = int(json.loads(header[f"{key}manifest"])[name], 16)
    ranks = [
        (planes[key], planes[key[:-1] + {"r": "g", "b": "a"}[key[-1]]])
        for key in planes
        if key.startswith(f"Crypto{kind}") and key[-1] in "rb"
    ]
    return sum(coverage * (identities.view(np.uint32) == identity) for identities, coverage in ranks)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engine", "scene"), [("CYCLES", "alone"), ("CYCLES", "cards"), ("CYCLES", "fisheye"), ("EEVEE", "cards")]
)
def test_blenders_own_passes_hold_a_scan_as_they_do_its_twin(blender, twin, tmp_path, engine, scene):
    twins = Twins(blender, engine, twin, (240, 160))
    blender.run(stage.share_light, False)
    blender.run(sets.use_format, "OPEN_EXR_MULTILAYER")
    blender.run(switch_on, "z", "mist", "normal", "position", "vector", "object_index")
    blender.run(sets.move, "Pair", "location", [(-0.3, 0.2, 0), (0.3, -0.2, 0)])
    blender.run(sets.move, "Pair", "rotation_euler", [(0, 0, -0.2), (0, 0, 0.2)])
    blender.run(sets.move, "Camera", "location", [(0, -5, -0.2), (0, -5, 0.2)])
    blender.run(lambda: [assign(part, pass_index=7) for part in bpy.data.objects["Pair"].children])
    if scene == "cards":
        blender.add_card((0.3, -1.5, 0), 0.4)
        blender.add_card((-1, 2, 0), 2)
    if scene == "fisheye":
        blender.run(
            lambda: assign(
                bpy.context.scene.camera.data, type="PANO", panorama_type="FISHEYE_EQUIDISTANT", fisheye_fov=0.9
            )
        )
    scan, mesh = twins.each(lambda: planes_of(blender, tmp_path)[0])
    on_ball = np.abs(np.linalg.norm(vector(mesh, "Position"), axis=2) - 1) < 0.01
    # A splat has one depth and is over a pixel wide, so where the ball is steep the scan's surface lies before it.
    away = shrunk(on_ball, 12) | shrunk(~on_ball, 5)
    assert scan.keys() >= mesh.keys()
    if scene == "fisheye" and blender.run(lambda: bpy.app.version < (4, 3)):  # its Cycles has left and right swapped
        mesh |= {name: -mesh[name] for name in ("Vector.X", "Vector.Z")}
    errors = {
        "Depth": np.abs(scan["Depth.Z"] / mesh["Depth.Z"] - 1),
        "Mist": np.abs(scan["Mist.Z"] - mesh["Mist.Z"]),
        "Position": np.linalg.norm(vector(scan, "Position") - vector(mesh, "Position"), axis=2) / 4,  # of its distance
        "Normal": np.linalg.norm(vector(scan, "Normal") - vector(mesh, "Normal"), axis=2),
        "Vector": np.abs(vector(scan, "Vector", "XYZW") - vector(mesh, "Vector", "XYZW")).max(axis=2),
    }
    print("passes, at worst:", worst := {name: float(np.nanmax(apart[away])) for name, apart in errors.items()})
    assert np.abs(vector(mesh, "Vector", "XYZW")[on_ball]).max() > 10
    assert max(worst["Depth"], worst["Mist"], worst["Position"]) < 0.01
    assert worst["Vector"] < 0.5
    assert errors["Normal"][shrunk(on_ball, 5)].mean() < 0.1
    for name in (name for name in mesh if "Index" in name):
        assert (scan[name] == mesh[name])[away].all()


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["CYCLES", "EEVEE"])
def test_cryptomatte_has_each_scan_and_what_shows_of_a_mesh(blender, twin, tmp_path, engine):
    twins = Twins(blender, engine, twin)
    blender.run(stage.share_light, False)
    blender.run(sets.use_format, "OPEN_EXR_MULTILAYER")
    blender.run(switch_on, "cryptomatte_object", "cryptomatte_asset")
    card, names = blender.add_card((-1, 2, 0), 2), (twins.scan, twins.mesh)

    @blender.run
    def _():
        for name, other in zip(names, ("Other scan", "Other mesh"), strict=True):
            bpy.context.collection.objects.link(copy := bpy.data.objects[name].copy())
            copy.name, copy.parent, copy.location, copy.hide_render = other, None, (1.3, 1, 0), name == names[1]

    scan, scan_header = planes_of(blender, tmp_path)

    @blender.run
    def _():
        for name in (names[0], "Other scan"):
            bpy.data.objects.remove(bpy.data.objects[name])
        bpy.data.objects[names[1]].hide_render = bpy.data.objects["Other mesh"].hide_render = False

    mesh, mesh_header = planes_of(blender, tmp_path)
    for kind, found, wanted in (
        ("Object", *names),
        ("Object", card, card),
        ("Object", "Other scan", "Other mesh"),
        ("Asset", "Pair", "Pair"),
    ):
        truth = matte(mesh, mesh_header, kind, wanted)
        apart = np.abs(matte(scan, scan_header, kind, found) - truth)[shrunk(truth > 0.5) | shrunk(truth < 0.5)]
        print("Cryptomatte, at worst:", apart.max())
        assert truth.sum() > 200
        assert apart.max() < 0.02


@pytest.mark.parametrize("name", ["Mist", "Cryptomatte"])
def test_the_users_nodes_get_a_scan_in_blenders_own_passes(blender, twin, tmp_path, name):
    twins = Twins(blender, "CYCLES", twin)
    blender.run(switch_on, "mist", "cryptomatte_object")
    blender.run(stage.add_inverting_compositor)
    both = f"{twins.scan}, {twins.mesh}"

    @blender.run
    def _():
        tree = stage.compositor()
        source, _, output = tree.nodes
        picker = tree.nodes.new("CompositorNodeCryptomatteV2")
        assign(picker, scene=bpy.context.scene, matte_id=both)
        tree.links.new(source.outputs["Mist"] if name == "Mist" else picker.outputs["Matte"], output.inputs[0])

    scan, mesh = (picture[..., 0] for picture in twins.each(lambda: blender.picture(tmp_path)))
    assert abs(mesh[40, 60] - mesh[0, 0]) > 100
    assert np.abs(scan - mesh)[[40, 30, 0], 60].max() < 3


@pytest.mark.slow
@pytest.mark.parametrize("views_format", ["INDIVIDUAL", "MULTIVIEW"])
def test_each_eye_has_its_own_depth(blender, twin, tmp_path, views_format):
    twins = Twins(blender, "CYCLES", twin)
    blender.run(sets.use_format, "OPEN_EXR_MULTILAYER")
    blender.run(switch_on, "z")
    blender.run(lambda: assign(bpy.context.scene.render, use_multiview=True))
    blender.run(lambda: assign(bpy.context.scene.render.image_settings, views_format=views_format))
    blender.run(lambda: assign(bpy.context.scene.camera.data.stereo, interocular_distance=0.5))

    def centres():
        assert not blender.run(stage.render_frame, str(tmp_path / "frame"))
        parts = [
            part
            for path in sorted(tmp_path.glob("frame*"))
            for part in OpenEXR.File(str(path), separate_channels=True).parts
        ]
        depths = [one.pixels for part in parts for name, one in sorted(part.channels.items()) if ".Depth." in name]
        return np.array([np.argwhere(depth < 9).mean(axis=0) for depth in depths])

    scan, mesh = twins.each(centres)
    assert np.abs(mesh[0] - mesh[1]).max() > 5
    assert scan == pytest.approx(mesh, abs=0.5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Normal", "Vector"])
def test_a_file_output_node_gets_a_scans_vectors(blender, twin, tmp_path, name):
    twins = Twins(blender, "CYCLES", twin)
    blender.run(switch_on, "normal", "vector")
    blender.run(sets.move, "Pair", "location", [(-0.3, 0, -0.2), (0.3, 0, 0.2)])
    blender.run(stage.add_inverting_compositor)

    @blender.run
    def _():
        tree = stage.compositor()
        writer, socket = tree.nodes.new("CompositorNodeOutputFile"), tree.nodes["Render Layers"].outputs[name]
        if bpy.app.version >= (5, 0):
            writer.directory, writer.file_name = str(tmp_path), "passes"
            writer.file_output_items.new("VECTOR", "Pass").vector_socket_dimensions = 3 if name == "Normal" else 4
        else:
            writer.base_path, writer.format.file_format = str(tmp_path / "passes"), "OPEN_EXR_MULTILAYER"
        tree.links.new(socket, writer.inputs[0])

    def middle():
        blender.picture(tmp_path)
        return {key[-1]: plane[40, 60] for key, plane in channels(next(tmp_path.glob("passes*")))[0].items()}

    scan, mesh = twins.each(middle)
    if name == "Vector" and blender.run(lambda: bpy.app.version < (5, 0)):  # only its Render Layers node gives XYZW
        scan = dict(zip("XYZW", map(scan.get, "RGBA"), strict=True))
        if blender.run(lambda: bpy.app.version == (4, 2, 0)):  # which loses the fourth channel of its own pass
            del scan["W"]
    assert scan == pytest.approx(mesh, abs=0.2)
