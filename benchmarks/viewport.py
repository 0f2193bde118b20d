"""The viewport's figures: a walk through a scan at 1920x1080, picking, enabling the add-on, and memory.

    python benchmarks/viewport.py SCAN --stand=x,y,z [--up=+Z] [--blender PATH] [--only walk ...] [--clutter]

`--stand` is in the file's coordinates. Without `--blender`, only what needs no Blender is measured. With it, the
tests' virtual screen is used, so a machine with no GPU also runs OpenGL on the cores that draw the scan.
"""

import argparse
import gc
import math
import os
import re
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
import splatlod
from splatlod.demo import demo_splats
from splatlod.lod.cache import Cache
from splatlod.raster.frame import select_cut
from splatlod.raster.gpu.draw_list import sorted_slabs
from splatlod.splats import upright
from splatlod.worker import Draw, Open, Order, Placed, Source, Worker

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.addon import stage  # noqa: E402
from tests.addon.agent import MODULE  # noqa: E402
from tests.addon.remote import Installation  # noqa: E402
from tests.addon.stage import assign  # noqa: E402
from tests.addon.window import open_window, until  # noqa: E402
from tools import blender as blender_tools  # noqa: E402

if TYPE_CHECKING:
    import addon_utils
    import bpy
    from mathutils import Vector

    from addon.data import preferences
    from benchmarks import viewport_driver

SIZE, FOV, FRAME_TIME = (1920, 1080), 0.87, 0.033
STOPS = 5  # in a walk
PARTS = "first", "rays", "walk", "fills", "enabling", "window", "memory"

WINDOW_FIGURES = """\
  {redraws:.1f} redraws and {frames:.1f} new frames a second, at a median coarseness of {coarseness:.1f}
  final quality {settling:.2f} s after stopping: {drawn:,} splats in {final:.1f} ms, by the {device}
  a redraw: Python for {python[0]:.2f} ms, or {python[1]:.2f} ms of the processor, and GL calls for {gl:.2f} ms"""


def add_clutter(place):
    """Add a mesh of a million triangles, and 1,000 small ones."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=708, y_subdivisions=708, size=1, location=place)
    heavy = bpy.context.object
    heavy.location += Vector((-1, 0, -0.5))
    bpy.ops.mesh.primitive_cube_add(size=0.02)
    for number in range(999):
        copy = bpy.context.object.copy()
        copy.data = copy.data.copy()
        copy.location = heavy.location + Vector((number % 32 / 32, number // 32 / 32, 0.1))
        bpy.context.scene.collection.objects.link(copy)


def add_crop(place):
    bpy.ops.object.gaussian_splat_add_crop(shape="CUBE")
    assign(bpy.context.object, name="crop", parent=None, empty_display_size=1, scale=(3, 3, 3))


def add_bending_mesh(place):
    bpy.ops.mesh.primitive_monkey_add(size=0.3, location=place)
    bpy.context.object.modifiers.new("Wave", "WAVE")


def add_edited_mesh(place):
    bpy.ops.mesh.primitive_monkey_add(size=0.3, location=place)
    bpy.ops.object.mode_set(mode="EDIT")


# Of the window: each one's title, what it adds at a place ahead, and what it does for each pose.
CASES = {
    "walk": ("Walk", None, stage.look),
    "crop": ("Dragging a crop", add_crop, lambda eye, *_: assign(bpy.data.objects["crop"], location=eye)),
    "grade": (
        "Dragging a grade",
        None,
        lambda eye, *_: assign(bpy.data.objects["scan"].data.splat_edit, exposure=eye[0]),
    ),
    "mesh": (
        "Dragging a mesh",
        lambda place: bpy.ops.mesh.primitive_cube_add(size=0.2),
        lambda eye, target, fov_y: assign(bpy.context.object, location=target),
    ),
    "playback": ("Playing a mesh that bends", add_bending_mesh, lambda eye, *_: stage.set_frame(round(9 * eye[0]))),
    "edit": ("Dragging vertices", add_edited_mesh, lambda *_: bpy.ops.transform.translate(value=(0, 0, 0.001))),
}


def poses(stand, count):
    """Once round a circle of a metre, looking ahead. At 300 steps and 30 a second, that turns 36 degrees a second."""
    for angle in np.linspace(math.pi, 3 * math.pi, count):
        eye = stand + 0.5 * np.array([math.sin(angle), 1 - math.cos(angle), 0])
        yield eye.tolist(), (eye + np.array([math.cos(angle), math.sin(angle), -0.1])).tolist(), FOV


def tell_frames(seconds):
    met, (median, slow) = np.mean(np.array(seconds) <= FRAME_TIME), 1000 * np.percentile(seconds, [50, 95])
    print(f"  {met:.1%} of {len(seconds)} frames within 33 ms; median {median:.1f} ms, 95th percentile {slow:.1f} ms")


def rays(path, stand):
    scan, times, counts = splatlod.load(path), [], []
    splatlod.render(scan, splatlod.Camera.look_at(stand + 1, stand, (0, 0, 1), size=(8, 8)))
    if len(scan.forests) > 1:  # a streamed scan is picked where it is loaded, so take all of it
        scan = splatlod.build(splatlod.read(path))
    for way in np.random.default_rng(0).normal(size=(1001, 3)):
        start = time.perf_counter()
        counts.append(len(splatlod.raycast(scan, stand, way)))
        times.append(1000 * (time.perf_counter() - start))
    median, slow = np.percentile(times[1:], [50, 99])
    print(f"Rays at {scan.count:,} splats, with {np.mean(counts):.0f} hits each:")
    print(f"  median {median:.2f} ms, 99th percentile {slow:.2f} ms")


def first(path, frame, stand):
    """From a worker that has not started, with the kernels compiled and nothing in the cache."""
    camera = splatlod.Camera.look_at(*next(poses(stand, 2))[:2], (0, 0, 1), FOV, SIZE)
    with tempfile.TemporaryDirectory() as cache, closing(Worker()) as worker:
        worker.environment = {"SPLATLOD_CACHE": cache}
        start, out = time.perf_counter(), worker.share("out", (*SIZE[::-1], 2))
        worker.wait(worker.submit(Open(path)))
        draw = Draw((Placed(Source(path), frame),), camera, splatlod.Options(wait=False), out)
        worker.wait(worker.submit(draw))
        shown = time.perf_counter() - start
        while worker.wait(worker.submit(draw)).pending:
            time.sleep(0.3)
        print(f"First picture {shown:.2f} s after import, and the finest after {time.perf_counter() - start:.1f} s")


def walk(path, frame, stand, steps):
    """The viewport's own pacing and jobs, with no Blender beside the worker."""
    # The add-on's root imports Blender, which this one module does not need.
    sys.modules["addon"] = root = ModuleType("addon")
    root.__path__ = [str(ROOT / "addon")]
    from addon.viewport.dynamic_resolution import DynamicResolution, coarsened

    worker, resolution, placements = Worker(), DynamicResolution(), (Placed(Source(path), frame),)

    def draw(pose, coarseness, wait=False):
        options = coarsened(splatlod.Options(wait=wait), coarseness)
        width, height = (math.ceil(side / options.reduction) for side in SIZE)
        camera = splatlod.Camera.look_at(*pose[:2], (0, 0, 1), FOV, (width, height))
        drawn = worker.wait(worker.submit(Draw(placements, camera, options, worker.share("out", (height, width, 2)))))
        resolution.update(coarseness, drawn.seconds, FRAME_TIME)
        return drawn

    try:
        route, seconds, coarsenesses, settling = list(poses(stand, steps)), [], [], []
        for wait in (True, False):
            draw(route[0], 1, wait)
        for number, pose in enumerate(route, 1):
            coarsenesses.append(resolution.coarseness)
            seconds.append(draw(pose, resolution.coarseness).seconds)
            if number % (steps // STOPS) == 0:
                start = time.perf_counter()
                time.sleep(0.1)
                while draw(pose, 1).pending:
                    time.sleep(0.3)
                settling.append(time.perf_counter() - start)
        print(f"Walk, worker alone: median coarseness {np.median(coarsenesses):.1f}")
        tell_frames(seconds)
        print(f"  final quality {min(settling):.2f} to {max(settling):.2f} s after each of {len(settling)} stops")
    finally:
        worker.close()


def fills(path, frame, stand):
    """The worker's part of a full frame for each fill, as a mean over the walk's stops."""
    scan = splatlod.load(path)
    placements, options, held, rows = (Placed(Source(path), frame),), splatlod.Options(), None, []
    with closing(Worker()) as worker:
        for pose in list(poses(stand, STOPS + 1))[:-1]:
            camera = splatlod.Camera.look_at(*pose[:2], (0, 0, 1), FOV, SIZE)
            for _ in range(2):  # the first loads what the view needs
                drawn = worker.wait(
                    worker.submit(Draw(placements, camera, options, worker.share("out", (*SIZE[::-1], 2))))
                )
                listed = worker.wait(worker.submit(Order(placements, camera, options, worker.folder / "order", held)))
                if isinstance(listed, str):
                    sys.exit(f"The GPU fill declines: {listed}")
                held = listed.version
            cut = select_cut([splatlod.Placement(scan, frame)], camera, splatlod.Options(exact=True))
            in_view = sum(map(len, sorted_slabs(cut.views, SIZE)))
            rows.append((1000 * drawn.seconds, 1000 * listed.seconds, listed.drawn / 1e6, in_view / 1e6))
    figures = "Drawing: {:.0f} ms. Ordering for the GPU: {:.0f} ms, for {:.2f} million splats of {:.2f} in view"
    print(figures.format(*np.mean(rows, axis=0)))


def enabling(installed):
    """In a Blender that has just started without it."""

    def disable():
        addon_utils.disable(MODULE, default_set=True)
        bpy.ops.wm.save_userpref()

    def enable():
        start, processor = time.perf_counter(), time.thread_time()
        addon_utils.enable(MODULE, default_set=True)
        if hasattr(bpy.types.Mesh, "splat_lod"):
            print("took", time.perf_counter() - start, time.thread_time() - processor)

    def enable_for_good():
        enable()
        bpy.ops.wm.save_userpref()

    installed.run(disable)
    runs = [installed.run(enable).stdout for _ in range(5)]
    installed.run(enable_for_good)
    wall, own = 1000 * np.median([list(map(float, re.search(r"took (.*)", run)[1].split())) for run in runs], axis=0)
    print(f"Enabling: {wall:.0f} ms, and {own:.0f} ms of the processor")


def window(installed, folder, asked, stand):
    with open_window(installed, folder, SIZE) as (blender, *_):
        blender.reset()
        blender.run(lambda: bpy.ops.screen.screen_full_area(use_hide_panels=True))
        blender.run(lambda device=asked.device: assign(preferences.get(), device=device))
        route = list(poses(stand, asked.steps))
        _, ahead, _ = route[0]
        blender.look(*route[0])
        if asked.clutter:
            blender.run(add_clutter, ahead)
        blender.import_scan(str(asked.scan), up=asked.up)
        blender.run(lambda: assign(bpy.context.object, name="scan"))
        for title, add, action in (CASES[name] for name in asked.cases):
            if add:
                blender.run(add, ahead)
            blender.redraw()
            until(blender.is_final)
            blender.run(lambda action=action: viewport_driver.drive(route, action))
            while not (record := blender.run(lambda: bpy.app.driver_namespace.pop("record", None))):
                time.sleep(1)
            (_, _, *size), *_ = blender.run(stage.region, 0)
            print(f"{title}, in {tuple(size)} pixels on {record['renderer']}:", *record["messages"])
            if record["device"] == "processor":
                tell_frames(record["seconds"])
            print(WINDOW_FIGURES.format(**record))


def memory(installed, folder, rounds):
    splatlod.write(demo_splats(), path := folder / "demo.ply")
    with open_window(installed, folder, (640, 400)) as (blender, *_):
        blender.reset()
        blender.run(lambda: bpy.ops.ed.undo_push())
        for done in range(1, rounds + 1):
            for step in (
                lambda: bpy.ops.import_scene.gaussian_splat("EXEC_DEFAULT", True, filepath=str(path)),
                lambda: bpy.ops.ed.undo(),
                lambda: bpy.ops.ed.redo(),
                lambda: bpy.ops.object.delete("EXEC_DEFAULT", True),
            ):
                blender.run(step)
                until(blender.is_final)
            if done % (rounds // 5) == 0:
                sizes = [megabytes(pid) for pid in (blender.run(os.getpid), blender.worker_pid())]
                blender.run(gc.collect)
                blocks = blender.run(sys.getallocatedblocks)
                print(f"After {done} rounds: Blender {sizes[0]} MB and {blocks:,} Python blocks, worker {sizes[1]} MB")


def megabytes(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scan", type=lambda name: Path(name).absolute())
    parser.add_argument("--stand", required=True, type=lambda text: np.array(text.split(","), float))
    parser.add_argument("--up", default="+Z")
    parser.add_argument("--blender", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES, help="of the window")
    parser.add_argument("--clutter", action="store_true", help="add a million triangles and 1,000 objects to it")
    parser.add_argument("--device", choices=("AUTO", "CPU", "GPU"), default="CPU", help="of the window")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=200)
    asked = parser.parse_args()
    frame = upright(asked.up)
    stand = frame[:3, :3] @ asked.stand
    if "first" in asked.only:
        first(asked.scan, frame, stand)
    if "rays" in asked.only:
        rays(asked.scan, asked.stand)
    if "walk" in asked.only:
        walk(asked.scan, frame, stand, asked.steps)
    if "fills" in asked.only:
        fills(asked.scan, frame, stand)
    if not asked.blender:
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        blender_tools.install_checkout(asked.blender, folder / "profile")
        installed = Installation(asked.blender, folder / "profile")
        installed.environment["SPLATLOD_CACHE"] = str(Cache().folder)  # as the walk above has left it
        if "enabling" in asked.only:
            enabling(installed)
        if "window" in asked.only:
            window(installed, folder, asked, stand)
        if "memory" in asked.only:
            memory(installed, folder, asked.rounds)


if __name__ == "__main__":
    main()
