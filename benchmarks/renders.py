"""What scans add to a final render, in time and memory. Run it on an idle Linux machine.

    python benchmarks/renders.py BLENDER SCAN [--parts time blur 4k memory] [--profile FOLDER]

It installs the extension in a throwaway profile, unless `--profile` has it, and runs this file again in that Blender.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

if "bpy" in sys.modules:
    import bpy
    from splatlod import Options
    from splatlod.worker import Draw

    from addon import session
    from addon.sync import cameras
    from addon.sync.placements import scan_placements

ROOT = Path(__file__).resolve().parents[1]
AGENT = ROOT / "tests/addon/agent.py"  # makes `addon` importable in Blender
FRAMES = 3
LONG = 200


def main():
    sys.path.insert(0, str(ROOT))
    from tools import blender

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("blender", type=Path)
    parser.add_argument("scan", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--profile", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        profile = args.profile or Path(folder, "profile")
        if not args.profile:
            blender.install_checkout(args.blender, profile)
        for part in args.parts:  # each in a Blender of its own, whose peak of memory it then is
            inner = "--python", AGENT, "--python", __file__, "--", part, args.scan.resolve(), folder
            command = args.blender, "--offline-mode", "-b", "--python-exit-code", "1", *inner
            job = subprocess.run(command, env=blender.in_profile(profile), capture_output=True, text=True)
            print(*(line[2:] for line in job.stdout.splitlines() if line.startswith("# ")), sep="\n", flush=True)
            if job.returncode:
                sys.exit(job.stderr)


class Stage:
    """A ball half sunk in the scan and a plane under it, in Cycles at one sample, with a camera that circles them."""

    def __init__(self, path, folder):
        bpy.data.batch_remove([bpy.data.objects["Cube"], bpy.data.objects["Light"]])
        bpy.ops.import_scene.gaussian_splat(filepath=path)
        self.scan, self.scene = bpy.context.object, bpy.context.scene
        bpy.context.view_layer.update()
        points = [self.scan.matrix_world @ vertex.co for vertex in self.scan.data.vertices]
        low, middle, high = np.percentile(points, [5, 50, 95], axis=0)
        size = np.linalg.norm(high - low)
        bpy.ops.mesh.primitive_plane_add(size=4 * size, location=(*middle[:2], low[2] - size / 50))
        bpy.ops.mesh.primitive_uv_sphere_add(radius=size / 8, location=(high[0], middle[1], low[2]))
        self.ball, camera = bpy.context.object, self.scene.camera
        bpy.ops.object.empty_add(location=middle)
        camera.parent, camera.location, camera.rotation_euler = bpy.context.object, (0, -size, size / 2), (1.1, 0, 0)
        camera.parent.driver_add("rotation_euler", 2).driver.expression = "frame / 10"
        self.scene.render.engine, self.scene.cycles.samples, self.scene.cycles.use_denoising = "CYCLES", 1, False
        self.scene.cycles.max_bounces = 0
        self.scene.render.filepath, self.scene.render.image_settings.file_format = f"{folder}/frame", "BMP"

    @property
    def pids(self):
        return os.getpid(), session.worker().pid

    def share_light(self, on):
        settings = self.scene.splat_lod_render
        settings.use_reflections = settings.use_light = settings.use_shadows = on

    def clocks(self):
        """Return the seconds by the wall, and of the processor in Blender and its worker."""
        ticks = sum(sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) for pid in self.pids)
        return np.array([time.perf_counter(), ticks / os.sysconf("SC_CLK_TCK")])

    def megabytes(self, field):
        states = (Path(f"/proc/{pid}/status").read_text() for pid in self.pids)
        return [int(state.split(f"{field}:")[1].split()[0]) // 1024 for state in states]

    def animate(self, frames, measure):
        """Render frames, and return what `measure` gives after each."""
        results, self.scene.frame_end = [], frames
        bpy.app.handlers.render_write.append(lambda *_: results.append(measure()))
        bpy.ops.render.render(animation=True)
        bpy.app.handlers.render_write.pop()
        return np.array(results)

    def frame_time(self):
        return np.median(np.diff(self.animate(FRAMES + 1, self.clocks), axis=0), axis=0)

    def drawing_time(self):
        """Return the time that the same frames take as plain pictures, with every splat."""
        worker, size, times = session.worker(), cameras.frame_size(self.scene.render), []
        for frame in range(1, FRAMES + 2):
            self.scene.frame_set(frame)
            depsgraph = bpy.context.evaluated_depsgraph_get()
            camera = cameras.view(depsgraph, self.scene.camera.evaluated_get(depsgraph), size)
            placements = scan_placements(depsgraph, bool)
            out = worker.share("plain", (*size[::-1], 2))
            start = self.clocks()
            worker.wait(worker.submit(Draw(placements, camera, Options(exact=True), out)))
            times.append(self.clocks() - start)
        return np.median(times[1:], axis=0)


def added_time(stage):
    stage.share_light(False)
    drawing = stage.drawing_time()
    say(f"1920x1080, drawing the splats: {seconds(drawing)}")
    for view in ("Standard", "AgX"):
        stage.scene.view_settings.view_transform = view
        whole = stage.frame_time()
        bpy.context.collection.objects.unlink(stage.scan)
        without = stage.frame_time()
        bpy.context.collection.objects.link(stage.scan)
        say(f"{view}, all else adds: {seconds(whole - without - drawing)}")
    stage.share_light(True)
    say(f"The light and shadows of a ball and a plane add: {seconds(stage.frame_time() - whole)}")
    stage.ball.data.materials.append(bpy.data.materials["Material"])
    stage.ball.active_material.node_tree.nodes["Principled BSDF"].inputs["Roughness"].default_value = 0
    stage.ball.driver_add("delta_location", 2).driver.expression = "frame / 1000"
    say(f"The same with the ball polished and moving: {seconds(stage.frame_time() - whole)}")


def blur(stage):
    stage.share_light(False)
    scene, focus = stage.scene, stage.scene.camera.data.dof
    focus.focus_distance = scene.camera.location.length
    focus.aperture_fstop = 2 / focus.focus_distance  # what is infinitely far is blurred over 67 pixels
    for name in ("With CG", "With no CG"):
        bpy.context.collection.objects.unlink(stage.scan)
        times = {"no scan": stage.frame_time()}
        bpy.context.collection.objects.link(stage.scan)
        for kind in ("depth of field", "motion blur", "sharp"):
            focus.use_dof, scene.render.use_motion_blur = kind == "depth of field", kind == "motion blur"
            times[kind] = stage.frame_time()
        say(f"{name}: " + ", ".join(f"{kind} {clocks[0]:.2f} s" for kind, clocks in times.items()))
        bpy.data.batch_remove([obj for obj in scene.objects if obj.type == "MESH" and obj != stage.scan])


def four_k(stage):
    stage.scene.render.resolution_percentage = 200
    say(f"3840x2160, a whole frame: {seconds(np.diff(stage.animate(2, stage.clocks), axis=0)[0])}")
    say("Peak memory: {} MB in Blender, {} MB in the worker".format(*stage.megabytes("VmHWM")))


def memory(stage):
    stage.scene.render.resolution_percentage = 25
    used = stage.animate(LONG, lambda: stage.megabytes("VmRSS"))
    for first in (10, 100, LONG - 10):
        blender, worker = np.median(used[first : first + 10], axis=0)
        say(f"480x270, frames {first + 1} to {first + 10}: {blender:.0f} MB in Blender, {worker:.0f} MB in the worker")


def seconds(clocks):
    return "{:.2f} s, or {:.2f} s of processor time".format(*clocks)


def say(text):
    print(f"\n# {text}", flush=True)


PARTS = {"time": added_time, "blur": blur, "4k": four_k, "memory": memory}

if "bpy" in sys.modules:
    part, *arguments = sys.argv[sys.argv.index("--") + 1 :]
    PARTS[part](Stage(*arguments))
elif __name__ == "__main__":
    main()
