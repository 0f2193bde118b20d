"""From a scan to a mesh, and from that to Blender's own exporters."""

import contextlib
import sys
from typing import TYPE_CHECKING

import numpy as np
import pytest
from splatlod.cli import main
from splatlod.formats.gltf.container import split_glb

from tests import manual
from tests.addon import stage
from tests.addon.exports import act
from tests.addon.pictures import expected, reopen
from tests.addon.stage import assign
from tests.addon.textures import MESH, TEXTURED, assert_textured, colours_of
from tests.addon.window import until
from tests.core import meshes
from tools import ROOT

if TYPE_CHECKING:
    import bpy


def read_active():
    """Its vertices in the world, its triangles, and its vertices' colours."""
    obj = bpy.context.object
    assert not obj.data.validate()
    colours = obj.data.color_attributes.active_color
    corners = [obj.data.vertices[loop.vertex_index] for loop in obj.data.loops]
    vertices = corners if colours.domain == "CORNER" else obj.data.vertices
    points = [(obj.matrix_world @ vertex.co)[:] for vertex in vertices]
    return points, [face.vertices[:] for face in obj.data.polygons], [item.color_srgb[:3] for item in colours.data]


def test_a_mesh_takes_a_scans_place_with_its_crop_and_colours_and_can_be_printed(blender, ball, tmp_path):
    blender.import_scan(str(ball), scale=2)
    blender.run(lambda: assign(bpy.context.object.location, x=5))
    act(blender, "ball é", lambda: bpy.ops.object.gaussian_splat_add_crop())
    blender.run(lambda: assign(bpy.data.objects["ball é crop"], scale=(3, 3, 1)))
    act(blender, "ball é", lambda: bpy.ops.object.gaussian_splat_to_mesh(faces=2000, resolution=64, closed=True))
    points, triangles, colours = map(np.array, blender.run(read_active))
    points -= 5, 0, 0
    assert len(triangles) == 2000 and meshes.is_closed_manifold(triangles)
    assert abs(np.linalg.norm(points, axis=1) - 2).max() < 0.2 and 1 < abs(points[:, 2]).max() < 1.3
    assert np.percentile(abs(colours - colours_of(points)), 95) < 0.02
    assert blender.run(lambda: (bpy.context.object.name, bpy.data.objects["ball é"].visible_get())) == (MESH, False)
    assert blender.run(lambda path: bpy.ops.wm.stl_export(filepath=path), str(tmp_path / "a.stl")) == {"FINISHED"}
    assert (tmp_path / "a.stl").stat().st_size == 84 + 50 * 2000
    assert not blender.run(lambda: "numba" in sys.modules)


def test_a_texture_is_unwrapped_baked_and_kept_in_the_file(blender, ball, tmp_path):
    blender.import_scan(str(ball))
    assert blender.run(lambda: bpy.ops.object.gaussian_splat_to_mesh(**TEXTURED)) == {"FINISHED"}
    reopen(blender, tmp_path)
    assert_textured(blender)
    assert not blender.run(lambda: bpy.data.objects["ball é"].visible_get())


def test_the_commands_file_opens_where_the_scan_does(blender, ball, tmp_path):
    assert main(["mesh", str(ball), str(tmp_path / "a.glb"), "--faces", "500", "--resolution", "32"]) == 0
    blender.run(lambda path: bpy.ops.import_scene.gltf(filepath=path), str(tmp_path / "a.glb"))
    points, triangles, colours = map(np.array, blender.run(read_active))
    assert len(triangles) == 500 and abs(colours - colours_of(points)).max() < 0.03


def test_the_manuals_script_writes_a_textured_mesh(blender, tmp_path):
    manual.write_files(tmp_path)
    [script] = manual.blocks(ROOT / "docs/meshes.md", "python")

    @blender.run
    def _():
        with contextlib.chdir(tmp_path):
            exec(script, {})

    document, binary = split_glb(memoryview((tmp_path / "asset.glb").read_bytes()))
    assert "baseColorTexture" in document["materials"][0]["pbrMetallicRoughness"]
    [primitive] = document["meshes"][0]["primitives"]
    # COLOR_0 multiplies the texture. Blender makes it white, and writes the vertices' own colours as COLOR_1.
    view = document["bufferViews"][document["accessors"][primitive["attributes"]["COLOR_0"]]["bufferView"]]
    assert set(binary[view["byteOffset"] :][: view["byteLength"]]) == {255}


def logged(call, *arguments):
    import logging.handlers

    logging.root.addHandler(handler := logging.handlers.BufferingHandler(99))
    try:
        return call(*arguments), " ".join(record.getMessage() for record in handler.buffer)
    finally:
        logging.root.removeHandler(handler)


@pytest.mark.parametrize(
    ("name", "export"),
    [
        ("a.stl", lambda path: bpy.ops.wm.stl_export(filepath=path)),
        ("a.obj", lambda path: bpy.ops.wm.obj_export(filepath=path)),
        ("a.glb", lambda path: bpy.ops.export_scene.gltf(filepath=path)),
    ],
)
def test_a_script_is_told_that_an_exporter_leaves_scans_out(blender, ball, tmp_path, name, export):
    blender.import_scan(str(ball))
    result, said = blender.run(logged, export, str(tmp_path / name))
    assert result == {"CANCELLED"} and "gaussian_splat_to_mesh" in said and not (tmp_path / name).exists()
    blender.run(lambda: bpy.ops.mesh.primitive_cube_add())
    result, said = blender.run(logged, export, str(tmp_path / name))
    assert result == {"FINISHED"} and "leaves scans out" in said and (tmp_path / name).exists()
    blender.run(lambda: bpy.data.objects["ball é"].hide_set(True))
    assert "leaves scans out" not in blender.run(logged, export, str(tmp_path / name))[1]


def test_a_script_that_converts_a_scan_is_told_where_the_mesh_is(blender, ball):
    blender.import_scan(str(ball))
    result, said = blender.run(logged, lambda: bpy.ops.object.convert(target="MESH"))
    assert result == {"FINISHED"} and "Mesh from Gaussian Splat" in said


def bind(key, operator, **properties):
    keymap = bpy.context.window_manager.keyconfigs.addon.keymaps.new("3D View", space_type="VIEW_3D")
    assign(keymap.keymap_items.new(operator, key, "PRESS").properties, **properties)


def test_in_a_window_convert_offers_the_mesh_and_esc_stops_it(screen, ball):
    blender = screen.blender
    blender.import_scan(str(ball))
    blender.run(bind, "J", "object.convert", target="MESH")

    def convert(**settings):
        """As a user does, and accept the dialog."""
        last = "object.gaussian_splat_to_mesh"
        blender.run(
            lambda name, given: assign(bpy.context.window_manager.operator_properties_last(name), **given),
            last,
            settings,
        )
        before = screen.at_rest()
        screen.press("j")
        assert until(lambda: (screen.viewport() != before).any(axis=2).mean() > 0.05)
        screen.xdotool("key", "Return")

    screen.shows(expected(ball, size=screen.size))
    convert()
    assert until(blender.modal_operators)
    screen.xdotool("key", "Escape")
    assert until(lambda: not (blender.modal_operators() or blender.run(stage.worker_busy)))
    assert not blender.run(lambda: MESH in bpy.data.objects)
    convert(resolution=24, use_texture=True, size=64)
    assert until(lambda: blender.run(lambda: MESH in bpy.data.images))


def test_an_exporters_file_browser_warns_of_scans(screen, ball):
    screen.blender.import_scan(str(ball))
    screen.blender.run(bind, "U", "wm.stl_export")
    screen.blender.run(lambda: assign(bpy.context.preferences.view, filebrowser_display_type="SCREEN"))

    def red_pixels():
        red, green, blue = screen.whole()[200:, 780:].astype(int).transpose(2, 0, 1)
        return ((red > 1.6 * green) & (red > 150) & (abs(green - blue) < 20)).sum()

    assert red_pixels() < 200
    screen.press("u")
    assert until(lambda: red_pixels() > 400)
    screen.press("Escape")
