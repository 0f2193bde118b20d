"""Seconds for each feature through each interface, on ever more of a scan's splats. Run it on an idle machine.

    python benchmarks/features.py SCAN --eye=x,y,z --target=x,y,z [--blender PATH] [--only python ...]

The scan's up is +Z. Each input is a PLY of the splats nearest to the camera's target, as many as each of
`--counts`. An untimed round on a few thousand compiles the kernels. `--skip` takes words from the names of features.
"""

import argparse
import os
import sys
import sysconfig
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from subprocess import run
from typing import TYPE_CHECKING
from unittest.mock import patch

import numpy as np
import splatlod
from splatlod import Camera, Look, Options
from splatlod.edit import looks
from splatlod.edit.floaters import find_floaters
from splatlod.edit.grade import grade
from splatlod.edit.ground import levelling
from splatlod.export.reduce import reduce
from splatlod.look import Crop
from splatlod.splats import upright
from splatlod.worker.lane import Lane

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.addon import stage
from tests.addon.pictures import save
from tests.addon.remote import Installation
from tests.addon.stage import assign
from tests.addon.window import open_window, until
from tools import blender as blender_tools

if TYPE_CHECKING:
    import bpy

    from addon.viewport import callbacks

SIZE, FOV, REHEARSAL = (1920, 1080), 0.87, 5000
WRITTEN = {"PLY": "out.ply", "SPZ": "out.spz", "SOG": "out.sog", "GLB": "out.glb", "streamed SOG": "out/lod-meta.json"}


def longest_silence(operator):
    """Call an operator in Blender, and return the most seconds that pass without a message from the worker."""
    moments, receive = [time.perf_counter()], Lane._receive

    def note(lane, message):
        moments.append(time.perf_counter())
        receive(lane, message)

    with patch.object(Lane, "_receive", note):
        operator()
    return float(np.diff([*moments, time.perf_counter()]).max())


@dataclass
class Case:
    """Its methods are the interfaces. Each yields the names of features, and what to time for them."""

    path: Path
    count: int
    eye: np.ndarray
    target: np.ndarray
    installed: Installation | None

    def __post_init__(self):
        self.folder, self.view = self.path.parent, (self.eye.tolist(), self.target.tolist(), FOV)
        self.silences = {}

    def python(self):
        yield "Read a PLY", partial(splatlod.read, self.path)
        yield "Import", partial(splatlod.load, self.path)
        yield "Open again", partial(splatlod.load, self.path)
        splats, scan = splatlod.read(self.path), splatlod.load(self.path)
        camera = Camera.look_at(self.eye, self.target, (0, 0, 1), FOV, SIZE)
        yield "A frame", partial(splatlod.render, scan, camera)
        yield "A frame under a budget", partial(splatlod.render, scan, camera, Options(budget=300_000))
        surfaces = Options(median_depth=True, normals=True)
        yield "With median depth and normals", partial(splatlod.render, scan, camera, surfaces)
        directions = np.random.default_rng(0).normal(size=(1_000_000, 3))
        yield "A million rays", partial(splatlod.cast_rays, scan, self.eye, directions)
        yield "Pick", partial(splatlod.raycast, scan, self.eye, self.target - self.eye)
        look = Look(colour=grade(0.5), crops=(Crop.around("sphere", self.target, 1, keeps=False),))
        yield "Crop and grade", partial(looks.apply, splats, look)
        yield "Remove floaters", partial(find_floaters, splats)
        yield "Level", partial(levelling, splats, upright("+Z"))
        yield "Mesh", partial(splatlod.make_mesh, scan)
        yield "Reduce to a quarter", partial(reduce, splats, self.count // 4)
        yield "Fit a quarter", partial(splatlod.fit, replace(splats, up="+Z", up_stated=True), self.count // 4)
        for kind, name in WRITTEN.items():
            yield f"Write {kind}", partial(splatlod.write, splats, self.folder / name)

    def command(self):
        def splatlod_(*words):
            return partial(run, [program, *map(str, words)], check=True, capture_output=True)

        program = Path(sysconfig.get_path("scripts"), "splatlod")
        view = ["--{}={},{},{}".format(name, *at) for name, at in (("eye", self.eye), ("target", self.target))]
        frame = partial(splatlod_, "render", self.path, "-o", self.folder / "out.png", "--up=0,0,1", *view)
        convert = partial(splatlod_, "convert", self.path, self.folder / "out.ply", "--up=+Z")
        yield "Read a PLY", splatlod_("info", self.path)
        yield "Import", frame()
        yield "A frame", frame()
        yield "With median depth and normals", frame("--median-depth", "--normals")
        yield "Crop and grade", convert("--exposure", 0.5, "--remove-sphere", *self.target, 1)
        yield "Remove floaters", convert("--remove-floaters")
        yield "Level", convert("--level")
        yield "Mesh", splatlod_("mesh", self.path, self.folder / "mesh.glb", "--up=+Z")
        yield "Reduce to a quarter", convert("--reduce", self.count // 4)
        yield "Fit a quarter", convert("--reduce", self.count // 4, "--fit")
        for kind, name in WRITTEN.items():
            yield f"Write {kind}", splatlod_("convert", self.path, self.folder / name)

    def operator(self):
        path, folder = str(self.path), self.folder

        def export(name, **options):
            return lambda: bpy.ops.export_scene.gaussian_splat(
                filepath=str(folder / name), use_selection=True, **options
            )

        def import_scan():
            bpy.ops.import_scene.gaussian_splat(filepath=path, up="+Z")

        calls = {
            "Import": import_scan,
            "Open again": import_scan,
            **{f"Write {kind}": export(name) for kind, name in WRITTEN.items()},
            "Reduce to a quarter": export("out.ply", reduce_to=self.count // 4),
            "Fit a quarter": export("out.ply", reduce_to=self.count // 4, use_fit=True),
            "Proxy mesh": lambda: bpy.ops.object.gaussian_splat_proxy(),
            "Level": lambda: bpy.ops.object.gaussian_splat_level(),
            "Remove floaters": lambda: bpy.ops.object.gaussian_splat_remove_floaters(),
            "Mesh": lambda: bpy.ops.object.gaussian_splat_to_mesh(),  # it hides the scan
        }
        with self.installed.start("-b") as blender:
            blender.reset()
            for feature, call in calls.items():
                yield feature, partial(self._operate, blender, feature, call)

    def _operate(self, blender, feature, call):
        self.silences[feature] = blender.run(longest_silence, call)

    def farm(self):
        with self.installed.start("-b") as blender:
            self._set_up(blender)
            for feature in self._shots(blender):
                words = save(blender, self.folder), "-o", self.folder / "frame", "-f", 1
                yield feature, lambda words=words: self.installed.run(*words).check_returncode()

    def window(self):
        with open_window(self.installed, self.folder, SIZE) as (blender, *_):

            def shown():
                blender.import_scan(str(self.path), up="+Z")
                until(lambda: blender.run(lambda: any(view.drawn for view in callbacks.every())))
                until(blender.is_final)

            def rendered():
                blender.run(lambda: bpy.ops.render.render("INVOKE_DEFAULT"))
                until(lambda: not blender.is_rendering())

            blender.reset(size=SIZE)
            blender.look(*self.view)
            yield "Import", shown
            yield "Viewport render", partial(blender.run, lambda: bpy.ops.render.gaussian_splat_viewport())
            self._set_up(blender)
            blender.run(lambda: assign(bpy.context.preferences.view, render_display_type="NONE"))
            yield from ((feature, rendered) for feature in self._shots(blender))

    def _set_up(self, blender):
        blender.reset(size=SIZE)
        blender.import_scan(str(self.path), up="+Z")
        blender.aim(*self.view)
        target = self.target.tolist()
        blender.run(lambda: bpy.ops.mesh.primitive_uv_sphere_add(radius=0.2, location=target))
        blender.run(lambda: assign(bpy.context.scene.cycles, samples=1))

    def _shots(self, blender):
        """In Cycles at one sample, with a ball among the splats."""
        yield "A frame"
        blender.run(lambda: assign(bpy.context.scene.camera.data.dof, use_dof=True, focus_distance=2))
        yield "Depth of field"
        blender.run(lambda: assign(bpy.context.scene.camera.data.dof, use_dof=False))
        blender.run(stage.remove, "scan")
        yield "That frame with no scan"


INTERFACES = "python", "command", "operator", "window", "farm"  # the last three need Blender


def measure(case, interfaces, skipped):
    for interface in interfaces:
        os.utime(case.path)  # so that the cache does not know it
        for feature, work in getattr(case, interface)():
            if not any(word in feature for word in skipped):
                start = time.perf_counter()
                work()
                yield feature, interface, time.perf_counter() - start


def figure(seconds):
    return f"{float(f'{seconds:.2g}'):g}" if seconds >= 0.001 else "0"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scan", type=Path)
    for name in ("--eye", "--target"):
        parser.add_argument(name, required=True, type=lambda text: np.array(text.split(","), float))
    parser.add_argument("--blender", type=Path)
    parser.add_argument("--counts", nargs="+", type=lambda text: int(float(text)), default=(10**5, 10**6, 10**7))
    parser.add_argument("--only", nargs="+", choices=INTERFACES)
    parser.add_argument("--skip", nargs="+", default=())
    asked = parser.parse_args()
    interfaces, installed = asked.only or INTERFACES[: None if asked.blender else 2], None
    whole = splatlod.read(asked.scan)
    nearest = np.argsort(np.square(whole.positions - asked.target.astype(np.float32)).sum(axis=1))
    table = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["SPLATLOD_CACHE"] = str(folder / "cache")
        if asked.blender:
            blender_tools.install_checkout(asked.blender, folder / "profile")
            installed = Installation(asked.blender, folder / "profile")
        for rows in (nearest[: 200 * REHEARSAL : 200], *(nearest[:count] for count in asked.counts)):
            splatlod.write(whole[np.sort(rows)], path := folder / "scan.ply", keep_axes=True)
            case = Case(path, count := len(rows), asked.eye, asked.target, installed)
            for feature, interface, seconds in measure(case, interfaces, asked.skip):
                print(f"{count:,}, {interface}: {feature}, {seconds:.3f} s", file=sys.stderr)
                if count != REHEARSAL:
                    table[feature][interface].append(seconds)
    print("| Feature |", " | ".join(interfaces), "|")
    for feature, row in table.items():
        print(f"| {feature} |", " | ".join(" / ".join(map(figure, row[name])) for name in interfaces), "|")
    print("The longest wait for news of progress:", *(f"{name} {s:.1f} s;" for name, s in case.silences.items()))


if __name__ == "__main__":
    main()
