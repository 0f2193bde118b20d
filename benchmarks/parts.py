"""How soon a stroke shows, and how fast a bent scan plays, by the viewport's own jobs and with no Blender beside them.

python benchmarks/parts.py stroke SCAN --stand=x,y,z     # a scan with +Z up, at 1920x1080
python benchmarks/parts.py bend SCAN
"""

import argparse
import math
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import splatlod
from splatlod.edit import regions
from splatlod.edit.parts import Part, split
from splatlod.framing import frame_scan
from splatlod.look import AS_CAPTURED, Bend
from splatlod.worker import Draw, Open, Placed, Source, Worker
from splatlod.worker.jobs.select import UnderStroke

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "addon" / "viewport"))
from dynamic_resolution import DynamicResolution, coarsened  # which needs no Blender

resolution = DynamicResolution()
SIZE = 1920, 1080
FRAME_TIME = 0.033


def draw(worker, placements, camera, reduction=None):
    """By default at the size that a viewport would choose while something changes."""
    coarseness = reduction or resolution.coarseness
    options = coarsened(splatlod.Options(), coarseness)
    small = camera.resized(tuple(math.ceil(side / options.reduction) for side in SIZE))
    out = worker.share("out", (*small.size[::-1], 2))
    resolution.update(
        coarseness, worker.wait(worker.submit(Draw(tuple(placements), small, options, out))).seconds, FRAME_TIME
    )


def stroke(worker, whole, stand):
    """From the end of each of eight strokes, which add up, to the first frame that highlights it."""
    camera, random = (
        splatlod.Camera.look_at(stand, stand + np.array([0, 1, -0.3]), (0, 0, 1), 1, SIZE),
        np.random.default_rng(0),
    )
    (fx, fy), (cx, cy) = camera.focal, camera.centre
    projection = np.array([[fx, 0, cx, 0], [0, fy, cy, 0], [0, 0, 1, -0.02], [0, 0, 1, 0]]) @ camera.view
    draw(worker, [whole], camera, 1)
    for title, x_ray, span in ("Warming up", False, 50), ("Brush", False, 300), ("X-ray", True, 300), ("Box", False, 0):
        selection, shown, seconds = "", (whole,), []
        for _ in range(8):
            points = random.uniform(400, 600, 2) + random.uniform(-span, span, (4, 2))
            points = points if span else points + np.array([(-400, -400), (1200, -400), (1200, 400), (-400, 400)])
            start = time.perf_counter()
            job = UnderStroke(
                whole, camera, projection, points.round().tolist(), 25 * bool(span), () if x_ray else shown
            )
            selection = regions.combined(selection, regions.Step.ADD, worker.wait(worker.submit(job)))
            shown = tuple(replace(whole, look=look) for look in split(whole.look, [Part(selection, AS_CAPTURED, 1)]))
            draw(worker, shown, camera)
            seconds.append(time.perf_counter() - start)
        print(f"{title}: first {seconds[0]:.2f} s, median {np.median(seconds):.2f} s, longest {max(seconds):.2f} s")


def bend(worker, whole, _):
    """A sine wave that travels up the scan."""
    camera, points = (
        frame_scan(splatlod.load(whole.source.path), SIZE),
        worker.wait(worker.submit(Open(whole.source.path))).points[None],
    )
    size = np.ptp(points, axis=0).max()
    for reduction in None, 1:
        seconds = []
        for phase in np.linspace(0, 6, 30):
            start, moved = time.perf_counter(), points.copy()
            moved[:, 0] += 0.05 * size * np.sin(12 * points[:, 1] / size + phase)
            draw(worker, [replace(whole, look=splatlod.Look(bend=Bend.of(points, moved)))], camera, reduction)
            seconds.append(time.perf_counter() - start)
        title = "Full size" if reduction else "Playing"
        print(f"{title}: first {seconds[0]:.2f} s, then {1 / np.mean(seconds[1:]):.1f} frames a second")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=("stroke", "bend"))
    parser.add_argument("scan", type=lambda name: Path(name).absolute())
    parser.add_argument("--stand", type=lambda text: np.array(text.split(","), float))
    asked = parser.parse_args()
    with closing(Worker()) as worker:
        (stroke if asked.part == "stroke" else bend)(worker, Placed(Source(asked.scan), np.eye(4)), asked.stand)


if __name__ == "__main__":
    main()
