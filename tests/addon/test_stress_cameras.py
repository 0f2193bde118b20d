"""Imported cameras outlast undo, reopening and linking."""

from pathlib import Path
from typing import TYPE_CHECKING

import pytest
import splatlod

from tests.addon import stage
from tests.addon.datasets import POINTS, add_scan, dataset, export_cameras, import_cameras, move_scan, orbit
from tests.addon.pictures import reopen, save
from tests.addon.stage import assign

if TYPE_CHECKING:
    import bpy


CAMERAS = orbit(["1.png", "2.png", "3.png"])
FRAME = "resolution_x", "resolution_y", "pixel_aspect_x", "pixel_aspect_y"

in_each_mode = pytest.mark.parametrize("mode", ["CAMERAS", "ANIMATION"])


def scan_with_cameras(blender, folder, mode):
    blender.run(stage.remove, "Camera")
    add_scan(blender, folder)
    blender.run(lambda: bpy.ops.ed.undo_push())
    before = blender.run(contents)
    assert import_cameras(blender, str(dataset(folder, CAMERAS)), mode=mode) == "Imported 3 cameras."
    return before


def contents():
    scene, kinds = bpy.context.scene, (bpy.data.objects, bpy.data.cameras, bpy.data.images, bpy.data.actions)
    return [kind.keys() for kind in kinds], scene.render.resolution_x, scene.frame_end


def photographs_found():
    images = [shown.image for data in bpy.data.cameras for shown in data.background_images]
    return [Path(bpy.path.abspath(image.filepath, library=image.library)).exists() for image in images]


def assert_whole(blender, folder, mode):
    """The cameras have their photographs, and are exported as they came."""
    assert blender.run(photographs_found) == [True] * (3 if mode == "CAMERAS" else 1)
    path = folder / "transforms.json"
    assert export_cameras(blender, str(path), mode=mode) == "Exported 3 cameras."
    for found, wanted in zip(splatlod.read_cameras(path).values(), CAMERAS.values(), strict=True):
        assert found.to_pixels(POINTS) == pytest.approx(wanted.to_pixels(POINTS), abs=0.05)


@in_each_mode
def test_imported_cameras_are_undone_and_redone(blender, tmp_path, mode):
    before = scan_with_cameras(blender, tmp_path, mode)
    blender.run(lambda: (bpy.ops.ed.undo_push(), bpy.ops.ed.undo()))
    assert blender.run(contents) == before
    blender.run(lambda: bpy.ops.ed.redo())
    assert_whole(blender, tmp_path, mode)


@in_each_mode
def test_imported_cameras_are_reopened_and_linked(blender, tmp_path, mode):
    scan_with_cameras(blender, tmp_path, mode)
    blender.run(move_scan)
    reopen(blender, tmp_path)
    assert_whole(blender, tmp_path, mode)
    library, camera = str(save(blender, tmp_path)), blender.run(lambda: bpy.context.scene.camera.name)
    frame = blender.run(lambda: {name: getattr(bpy.context.scene.render, name) for name in FRAME})
    blender.reset()

    @blender.run
    def _():
        stage.remove("Camera")
        stage.link_collection(library, "Collection", overridden=False)
        assign(bpy.context.scene, camera=bpy.data.objects[camera], frame_end=3)
        assign(bpy.context.scene.render, **frame)

    (elsewhere := tmp_path / "elsewhere").mkdir()
    reopen(blender, elsewhere)
    assert_whole(blender, elsewhere, mode)
