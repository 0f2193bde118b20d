"""How fast cameras are read, drawn through, imported and exported, and how well a COLMAP model fits in Blender.

python benchmarks/cameras.py lenses SCAN                # a frame through each kind of lens, at 1920x1080
python benchmarks/cameras.py files --blender PATH       # 100 and 5,000 cameras
python benchmarks/cameras.py fit MODEL --blender PATH   # a model in text, against its own observations
"""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import splatlod
from PIL import Image
from splatlod import Camera, Distortion, render
from splatlod.framing import frame_scan

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.addon.remote import Installation
from tests.core.scenes import cloud
from tools.checkout_profile import checkout_profile

if TYPE_CHECKING:
    import bpy

BARREL = Distortion((-0.15, 0.03), (0.001, 0.001))


def timed(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def lenses(path):
    pinhole = frame_scan(scan := splatlod.load(path), (1920, 1080))
    fisheye = replace(pinhole, focal=(700, 700), distortion=Distortion(fisheye=True))
    for name, camera in ("Pinhole", pinhole), ("Barrel", replace(pinhole, distortion=BARREL)), ("Fisheye", fisheye):
        render(scan, camera.resized((96, 54)))  # which compiles
        first, *rest = (timed(render, scan, camera) for _ in range(6))
        print(f"{name}: first {first:.3f} s, then {np.median(rest):.3f} s")


def operator(blender, category, path, **options):
    """Return the seconds that an operator takes, with the update of the scene that follows it."""

    def call():
        start = time.perf_counter()
        getattr(bpy.ops, category).gaussian_splat_cameras(filepath=str(path), **options)
        bpy.context.view_layer.update()
        return time.perf_counter() - start

    return blender.run(call)


def start_with_scan(blender, folder):
    splatlod.write(cloud(0), folder / "scan.ply")
    blender.reset()
    blender.import_scan(str(folder / "scan.ply"), scale=0.3)


def files(blender, folder):
    """Each camera has a photograph, and a lens of its own."""
    Image.effect_noise((1920, 1080), 10).convert("RGB").save(folder / "photograph.jpg")
    for count in 100, 5000:
        (data := folder / str(count)).joinpath("images").mkdir(parents=True)
        cameras = {}
        for number in range(count):
            camera = Camera.look_at((np.sin(number), -1, np.cos(number)), (0, 0, 0), (0, -1, 0), 0.8 + number * 1e-6)
            cameras[f"{number:04}.jpg"] = replace(camera, distortion=Distortion((-0.1 + number * 1e-6,)))
            (data / f"images/{number:04}.jpg").hardlink_to(folder / "photograph.jpg")
        for path in data / "transforms.json", data / "sparse":
            seconds = timed(splatlod.write_cameras, cameras, path), timed(splatlod.read_cameras, path)
            print(f"{count}, {path.name}, in Python: write {seconds[0]:.3f} s, read {seconds[1]:.3f} s")
        for mode in "CAMERAS", "ANIMATION":
            for distorts in False, True:
                start_with_scan(blender, folder)
                took = operator(blender, "import_scene", data / "sparse", mode=mode, use_distortion=distorts)
                blender.run(lambda: bpy.data.objects.remove(bpy.data.objects["Camera"]))
                back = operator(blender, "export_scene", data / "out.json", mode=mode)
                print(f"{count}, {mode}, distortion {distorts}: import {took:.2f} s, export {back:.2f} s")


def observations(model):
    """Yield each photograph's name, the pixels at which it shows points, and those points."""
    rows = [line.split() for line in (model / "points3D.txt").read_text().splitlines() if line[0] != "#"]
    points = {row[0]: np.array(row[1:4], float) for row in rows}
    lines = [line.split() for line in (model / "images.txt").read_text().splitlines() if line[:1] != "#"]
    for image, seen in zip(lines[::2], lines[1::2], strict=True):
        known = [row for row in np.reshape(seen, (-1, 3)) if row[2] in points]
        yield Path(image[9]).stem, np.array(known)[:, :2].astype(float), np.array([points[row[2]] for row in known])


def in_blender(name, points, near):
    """Return where the renderer's copy of a Blender camera puts points of the scan, which has been moved."""
    from addon.sync import cameras

    scan = bpy.data.objects["scan"]
    scan.location, scan.rotation_euler = (1, 2, 3), (0.3, 0.5, 1)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    eye = bpy.data.objects[name].evaluated_get(depsgraph)
    view = cameras.view(depsgraph, eye, cameras.frame_size(bpy.context.scene.render))
    local = np.insert(points, 3, 1, axis=1) @ (view.view @ np.array(scan.matrix_world)).T
    return view.locate(local[:, :3], np.array(near)).tolist()


def fit(blender, folder, model):
    seen, solved = list(observations(model)), splatlod.read_cameras(model)
    found = {"The model's own lens": [solved[name].to_pixels(points) for name, _, points in seen]}
    for title, distorts in ("Blender, with Lens Distortion", True), ("Blender, without", False):
        start_with_scan(blender, folder)
        operator(blender, "import_scene", model, use_distortion=distorts)
        found[title] = [blender.run(in_blender, name, points.tolist(), near.tolist()) for name, near, points in seen]
    observed = np.concatenate([pixels for _, pixels, _ in seen])
    own = np.concatenate(found["The model's own lens"])
    print(f"{len(seen)} photographs, {len(observed):,} observations")
    for title, pixels in found.items():
        mean, most = (np.linalg.norm(np.concatenate(pixels) - truth, axis=1) for truth in (observed, own))
        print(f"{title}: {mean.mean():.3f} pixels from them on average, and at most {most.max():.3f} from the model")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=("lenses", "files", "fit"))
    parser.add_argument("path", nargs="?", type=lambda name: Path(name).absolute())
    parser.add_argument("--blender", type=Path)
    asked = parser.parse_args()
    if asked.part == "lenses":
        return lenses(asked.path)
    installed = Installation(asked.blender, checkout_profile(asked.blender))
    with installed.start("-b") as blender, tempfile.TemporaryDirectory() as folder:
        return files(blender, Path(folder)) if asked.part == "files" else fit(blender, Path(folder), asked.path)


if __name__ == "__main__":
    main()
