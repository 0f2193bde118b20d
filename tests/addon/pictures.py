"""What Blender's pictures should look like, in levels of 255."""

import importlib
import sys
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import splatlod
from PIL import Image

from tests.addon import stage
from tests.addon.stage import assign

if TYPE_CHECKING:
    import bpy


EYE, TARGET, FOV = (0.0, -5.0, 0.0), (0.0, 0.0, 0.0), 0.7
UPRIGHT = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])  # stored (x, y, z) to (x, z, -y)
BEHIND, AHEAD, ELSEWHERE = (0.8, 0.3, 0.2), (0.2, 0.6, 0.3), (0.3, 0.3, 0.7)  # the colours of `room`
MIDDLE = np.s_[76:84, 116:124]
EVERYWHERE = np.ones((160, 240), bool)


def expected(path, offsets=((0, 0, 0),), size=(240, 160), eye=EYE, limit=None, **lens):
    """Premultiplied RGBA of copies of a scan, drawn by the library."""
    scan, matrices = splatlod.load(path), np.tile(UPRIGHT, (len(offsets), 1, 1))
    matrices[:, :3, 3] = offsets
    camera = splatlod.Camera.look_at(eye, TARGET, (0, 0, 1), FOV, size, **lens)
    placements = [splatlod.Placement(scan, matrix) for matrix in matrices]
    return 255 * splatlod.render(placements, camera, splatlod.Options(exact=True), limit=limit).rgba.clip(0, 1)


def previewed(path, camera):
    """With the viewport's levels of detail, which show in a small picture."""
    return 255 * splatlod.render([splatlod.Placement(splatlod.load(path), UPRIGHT)], camera).rgba.clip(0, 1)


def over(scan, backdrop):
    return scan[..., :3] + (1 - scan[..., 3:] / 255) * np.asarray(backdrop)[..., :3]


def error(picture, truth, where=None):
    """The mean difference in colour, by default over the pixels that the truth covers."""
    where = truth[..., 3] > 13 if where is None else where
    assert where.sum() > 50
    return np.abs(picture[..., :3] - truth[..., :3])[where].mean()


def colour_in(picture, where=MIDDLE):
    return picture[where][..., :3].mean(axis=(0, 1)) / 255


def spoiled(picture, truth):
    """Where something else shows in place of an opaque scan."""
    return (np.abs(picture - truth[..., :3]).max(axis=2) > 30) & (truth[..., 3] > 250)


def lit(picture):
    return picture.max(axis=2) > 3  # Blender 4 dithers its black


def blue(picture):
    return (picture[..., 2] > 250) & (picture[..., :2].max(axis=2) < 5)


def shrunk(mask, pixels=3):
    return np.all([np.roll(mask, shift, (0, 1)) for shift in product((-pixels, 0, pixels), repeat=2)], axis=0)


def grown(mask, pixels):
    return ~shrunk(~mask, pixels)


def mismatch(found, wanted):
    """Return the pixels of either mask that are over a pixel from the other, as a share of those that are wanted."""
    assert wanted.any()
    return ((wanted & ~grown(found, 1)) | (found & ~grown(wanted, 1))).sum() / wanted.sum()


def premultiplied(picture):
    return np.dstack([picture[..., :3] * picture[..., 3:] / 255, picture[..., 3]])


def plant_reference(shared, size):
    """The plant by the yardstick's exact renderer, and that view as Blender's eye, target and angle."""
    sys.path.insert(0, str(shared / "yardstick"))
    geometry, reference = map(importlib.import_module, ("geometry", "reference"))
    splats = splatlod.read(shared / "scans/plant.splat")
    view = geometry.orbit(splats.positions, 2.0, size, 1, 0.6)[0]
    eye, target = ((UPRIGHT[:3, :3] @ point).tolist() for point in (view.eye, view.target))
    return 255 * reference.render(splats, view, "classic").clip(0, 1), (eye, target, view.fov_y)


def fresh(blender, engine="CYCLES", size=(240, 160), eye=EYE):
    """Start from the factory scene, aimed at the origin. Its meshes leave the scans as they were captured."""
    blender.reset(engine, size)
    blender.run(lambda: assign(bpy.context.scene.splat_lod_render, use_shadows=False, panorama_width=128))
    blender.aim(eye, TARGET, FOV)
    # These are slow in software OpenGL.
    blender.run(lambda: assign(bpy.context.scene.eevee, use_shadows=False, gi_cubemap_resolution="128"))


def shoot(blender, engine, scan, size=(240, 160), eye=EYE):
    """A fresh scene with a scan before the camera, in a black world. Returns the scan's object."""
    fresh(blender, engine, size, eye)
    blender.black_world()
    name = blender.import_scan(str(scan))
    assert "Error" not in name
    return name


def written(splats, folder):
    """A file of splats whose positions are given as Blender's."""
    splatlod.write(replace(splats, up="+Z"), path := folder / "made.ply")
    return path


def save(blender, folder):
    blender.run(lambda: bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shot.blend")))
    return folder / "shot.blend"


def reopen(blender, folder):
    path = str(save(blender, folder))
    blender.run(lambda: bpy.ops.wm.open_mainfile(filepath=path))


def frames(folder):
    return [np.asarray(Image.open(path), float) for path in sorted(folder.glob("frame*"))]


def encoded(linear):
    return 255 * np.where(linear < 0.0031308, 12.92 * linear, 1.055 * np.maximum(linear, 0) ** (1 / 2.4) - 0.055)


def decoded(levels):
    shares = np.divide(levels, 255)
    return np.where(shares < 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)


def with_scan_alone(blender, path):
    """Start afresh with one scan, named "scan", which shares no light, before a black world."""
    fresh(blender)
    blender.black_world()
    blender.run(stage.share_light, False)
    blender.import_scan(str(path))
    blender.run(stage.name_active, "scan")
    return blender
