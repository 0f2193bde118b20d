"""A small scan with its cameras and photographs, and the steps that import and export them."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import splatlod
from PIL import Image
from splatlod import Camera, write_cameras

from tests.addon import stage
from tests.addon.stage import assign
from tests.core.lenses import camera_of
from tests.core.scenes import cloud

if TYPE_CHECKING:
    import bpy

POINTS = cloud(0, 50).positions


def orbit(names, **lens):
    """Cameras round the origin, which between them turn more than once."""
    eyes = ((4 * np.sin(turn), -1, -4 * np.cos(turn)) for turn in np.arange(len(names)) * 1.4)
    views = (Camera.look_at(eye, (0, 0, 0), (0, -1, 0)).view for eye in eyes)
    return {name: replace(camera_of("pinhole"), view=view, **lens) for name, view in zip(names, views, strict=True)}


def dataset(folder, cameras):
    """Write a COLMAP dataset, with photographs, and return its folder."""
    write_cameras(cameras, folder / "data/sparse/0")
    (folder / "data/images").mkdir()
    for number, (name, camera) in enumerate(cameras.items()):
        Image.new("RGB", camera.size, ("red", "lime", "blue")[number % 3]).save(folder / "data/images" / name)
    return folder / "data"


def add_scan(blender, folder, splats=None, name="scan.ply", **options):
    splatlod.write(splats or cloud(0, 50), folder / name)
    return blender.import_scan(str(folder / name), **options)


def import_cameras(blender, path, **options):
    return blender.run(lambda: stage.reports(bpy.ops.import_scene.gaussian_splat_cameras, filepath=path, **options))[0]


def export_cameras(blender, path, **options):
    return blender.run(lambda: stage.reports(bpy.ops.export_scene.gaussian_splat_cameras, filepath=path, **options))[0]


def move_scan():
    assign(bpy.data.objects["scan"], location=(1, 2, 3), rotation_euler=(0.3, 0.5, 1), scale=(0.05,) * 3)
