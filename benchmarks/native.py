"""Render a scan in Cycles as Blender's own splats and as ours, and compare both with an exact frame.

python benchmarks/native.py SCAN BLENDER [--picture PATH]

It needs Blender 5.3 or later. The picture has the exact frame, Blender's and ours, under the last view transform.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import splatlod
from PIL import Image
from splatlod.framing import frame_scan
from splatlod.splats import upright

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.addon import remote, stage
from tests.addon.pictures import error
from tests.addon.remote import Installation
from tests.addon.stage import assign
from tools.checkout_profile import checkout_profile

if TYPE_CHECKING:
    import bpy

SIZE, FOV, SAMPLES, TRANSFORMS = (260, 320), 0.7, 32, ("Standard", "AgX")


def pictures(blender, folder, renders_once=False):
    """Return a picture under each view transform. One render of Blender's own splats serves them all."""
    found, path = [], folder / "render.png"
    for transform in TRANSFORMS:
        blender.run(lambda name: assign(bpy.context.scene.view_settings, view_transform=name), transform)
        if not (renders_once and found):
            blender.run(lambda: bpy.ops.render.render())
        blender.run(lambda: bpy.data.images["Render Result"].save_render(str(path)))
        found.append(np.asarray(Image.open(path).convert("RGB"), float))
    return found


def import_as_blenders(path, scan):
    """Put Blender's own import of a file in the place of a scan."""
    bpy.ops.wm.ply_import(filepath=path)
    bpy.context.object.matrix_world = bpy.data.objects[scan].matrix_world
    stage.remove(scan)


def main(args, folder):
    remote.PATIENCE = None  # under an emulator, a render takes many minutes
    splatlod.write(splatlod.read(args.scan), path := folder / "scan.ply")
    scan = splatlod.load(path)
    camera = frame_scan(scan, SIZE, FOV, turn=2.0, tilt=0.5)
    truth = 255 * splatlod.render(scan, camera, splatlod.Options(exact=True)).rgba.clip(0, 1)
    _, _, ahead, eye = (upright(scan.up) @ camera.pose)[:3].T
    with Installation(args.blender, checkout_profile(args.blender), folder / "cache").start("-b") as blender:
        blender.reset(size=SIZE)
        blender.black_world()
        blender.run(stage.remove, "Light")
        blender.run(lambda: assign(bpy.context.scene.cycles, samples=SAMPLES))
        blender.aim(eye.tolist(), (eye + ahead).tolist(), FOV)
        name = blender.import_scan(str(path), up=scan.up)
        ours = pictures(blender, folder)
        blender.run(import_as_blenders, str(path), name)
        theirs = pictures(blender, folder, renders_once=True)
    print("| View | Blender's own | Ours |")
    for transform, *pair in zip(TRANSFORMS, theirs, ours, strict=True):
        print(f"| {transform} |", *(f"{error(picture, truth):.1f} |" for picture in pair))
    if args.picture:
        Image.fromarray(np.hstack([truth[..., :3], theirs[-1], ours[-1]]).round().astype(np.uint8)).save(args.picture)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scan", type=Path)
    parser.add_argument("blender", type=Path)
    parser.add_argument("--picture", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
