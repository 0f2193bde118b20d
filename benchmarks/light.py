"""What the light of scans costs, and how much it flickers, in Cycles. Run it on an idle machine.

    python benchmarks/light.py BLENDER SCAN --eye=X,Y,Z --spot=X,Y,Z [--size S] [--parts objects flicker]

The scan is taken to have +Z up. The camera stands at the eye, and the CG lies round the spot, which is on the scan's
floor. `--size` is the CG's width. It installs the extension in a throwaway profile, unless `--profile` has it.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.addon import sets, stage
from tests.addon.pictures import frames
from tests.addon.remote import Installation
from tests.addon.stage import assign
from tools import blender as blender_tools

if TYPE_CHECKING:
    import bpy

FRAMES = 24


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("blender", type=Path)
    parser.add_argument("scan", type=Path)
    for name in ("--eye", "--spot"):
        parser.add_argument(name, required=True, type=lambda text: np.array(text.split(","), float))
    parser.add_argument("--size", type=float, default=1.0)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--profile", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not args.profile:
            blender_tools.install_checkout(args.blender, Path(folder, "profile"))
        installed = Installation(args.blender, args.profile or Path(folder, "profile"))
        with installed.start("-b") as blender:
            for part in args.parts:
                PARTS[part](installed, blender, args, Path(folder))


def start(blender, args, size, samples):
    blender.reset("CYCLES", size)
    blender.black_world()
    blender.run(stage.remove, "Light")
    blender.run(lambda: assign(bpy.context.scene.cycles, samples=samples))
    blender.import_scan(str(args.scan.resolve()), up="+Z")
    blender.aim(args.eye.tolist(), args.spot.tolist(), 1.1)


def objects(installed, blender, args, folder):
    """Time `blender -b -f 1` with more and more balls of chrome and glass, which cover the same part of the frame."""
    for count in (0, 5, 200):
        start(blender, args, (640, 400), 32)
        places = args.spot + args.size * np.random.default_rng(0).uniform((-1, -1, 0.1), (1, 1, 0.8), (count, 3))
        for number, place in enumerate(places.tolist()):
            blender.run(sets.add_sphere, place, 0.6 * args.size / count**0.5, **(sets.CHROME, sets.GLASS)[number % 2])
        blender.run(lambda: bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shot.blend")))
        for _ in range(2):  # the first may compile, and fill the cache
            began = time.perf_counter()
            installed.run(folder / "shot.blend", "-o", folder / "still", "-f", 1).check_returncode()
        print(f"{count} glossy objects: {time.perf_counter() - began:.1f} s", flush=True)


def flicker(installed, blender, args, folder):
    """Measure how far each frame is from the mean of its neighbours, in blocks of 8x8 pixels.

    The motion is so slow that a smooth picture would be that mean. The scan's own figure is given beside the light's.
    """
    for moving, step in (("the camera", 1e-3), ("a ball", 4e-3)):
        for is_lit in (False, True):
            start(blender, args, (320, 200), 16)
            blender.run(stage.share_light, is_lit)
            blender.run(sets.add_lamp, "SUN", (0, 0, 0), (0.2, -0.3, 0), energy=2, angle=0.01)
            radius, (x, y, z) = 0.25 * args.size, args.spot.tolist()
            blender.run(sets.add_sphere, (x + 2 * radius, y, z + radius), radius, **sets.matte(0.6))
            ball = blender.run(sets.add_sphere, (x - radius, y, z + radius), radius, **sets.CHROME)
            blender.run(animate, ball if moving == "a ball" else "Camera", step * args.size, str(folder / "frame"))
            blocks = np.array(frames(folder))[..., :3].reshape(FRAMES, 25, 8, 40, 8, 3).mean(axis=(2, 4))
            apart = np.abs(blocks[1:-1] - (blocks[:-2] + blocks[2:]) / 2).max(axis=3)
            figures = f"mean {apart.mean():.2f}, 99.9% {np.percentile(apart, 99.9):.1f}, worst {apart.max():.1f} levels"
            print(f"Moving {moving}, {'with' if is_lit else 'without'} the light: {figures}", flush=True)


def animate(name, step, path):
    bpy.data.objects[name].driver_add("delta_location", 1).driver.expression = f"frame * {step}"
    bpy.context.scene.frame_end, bpy.context.scene.render.filepath = FRAMES, path
    bpy.ops.render.render(animation=True)


PARTS = {"objects": objects, "flicker": flicker}

if __name__ == "__main__":
    main()
