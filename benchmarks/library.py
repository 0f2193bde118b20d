"""Time many views with their passes, and rays in bulk. Without scans, measure depth and normals on known shapes.

Run it on an idle machine; docs/performance.md explains the figures.
"""

import argparse
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import splatlod
from splatlod import Camera, Options, Scan
from splatlod.cli import main as command
from splatlod.cli.arguments import axis
from splatlod.splats import Array
from splatlod.viewpoints import Viewpoints

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.core import shapes

SIZE, RAYS, STATIONS = (640, 480), 1_000_000, 10
SURFACES = Options(median_depth=True, normals=True)


def timed(call: Callable[[], object]) -> Array:
    """Return the seconds of a call: on the clock, and of the processor."""
    start = time.perf_counter(), time.process_time()
    call()
    return np.subtract((time.perf_counter(), time.process_time()), start)


def worded(seconds: Array) -> str:
    return "{:.2f} s ({:.2f} s of processor)".format(*seconds)


def report_views(scan: Scan, cameras: Sequence[Camera], repeats: int) -> None:
    """Time each way of drawing the views in turn. The first round, which compiles and loads, is not counted."""
    ways = {
        "colour": lambda: splatlod.render_many(scan, cameras),
        "colour, in a loop": lambda: (splatlod.render(scan, camera) for camera in cameras),
        "with mean depth": lambda: splatlod.render_many(scan, cameras, Options(depth=True)),
        "with median depth and normals": lambda: splatlod.render_many(scan, cameras, SURFACES),
    }
    rounds = [[timed(partial(deque, frames(), 0)) for frames in ways.values()] for _ in range(repeats + 1)]
    times = np.median(rounds[1:], axis=0)
    for name, seconds in zip(ways, times, strict=True):
        print(f"  {name}: {worded(seconds)},", "{:.2f} ({:.2f}) times the colour".format(*seconds / times[0]))


def report_command(path: Path, scan: Scan, views: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        given = ["render", str(path), "--up", scan.up, "--views", str(views), "--size", "{}x{}".format(*SIZE)]
        for passes in [], ["--median-depth", "--normals"], ["--median-depth", "--normals", "--depth-scale", "1000"]:
            print(
                f"  the command {' '.join(passes)}:", worded(timed(partial(command, [*given, *passes, "-o", folder])))
            )


def report_rays(path: Path, scan: Scan, cameras: Sequence[Camera]) -> None:
    """Time rays through random pixels of some cameras, and in all directions from their eyes."""
    random, stations = np.random.default_rng(0), cameras[:STATIONS]
    eyes, each = np.array([camera.pose[:3, 3] for camera in stations])[:, None], RAYS // len(stations)
    aimed = np.array([camera.pixel_rays(random.uniform(0, SIZE, (each, 2)))[1] for camera in stations])
    splatlod.cast_rays(shapes.ball(100), (0, 0, 0), (1, 1, 1))  # compiles
    fresh = splatlod.load(path)
    for name, directions in ("all round", random.normal(size=aimed.shape)), ("through pixels", aimed):
        first, again = (timed(partial(splatlod.cast_rays, fresh, eyes, directions)) for _ in range(2))
        met = np.isfinite(splatlod.cast_rays(fresh, eyes, directions[:, :1000]).distances).mean()
        print(f"  a million rays {name}, of which {met:.0%} end: {worded(first)}, and again {worded(again)}")
    loop = timed(lambda: [splatlod.raycast(fresh, eyes[0], direction) for direction in aimed[0, :1000]])
    print(f"  a thousand calls of raycast: {worded(loop)}")
    apart = np.concatenate([ranges_from_depths(scan, camera) for camera in stations])
    print("  ranges from the median depth: {:.2%} at the median, {:.1%} at 90%".format(*np.percentile(apart, [50, 90])))


def ranges_from_depths(scan: Scan, camera: Camera) -> Array:
    """Return how far the ranges through some of a camera's pixels are from their median depths, as shares of those."""
    starts, steps = (rays[::4, ::4] for rays in camera.pixel_rays())
    lengths = np.linalg.norm(steps, axis=-1)
    cast = splatlod.cast_rays(scan, starts + camera.near * steps, steps).distances / lengths + camera.near
    drawn = splatlod.render(scan, camera, SURFACES).median_depth[::4, ::4]
    both = np.isfinite(cast) & np.isfinite(drawn)
    return abs(cast[both] / drawn[both] - 1)


def report_shape(distance: Callable[[Array], Array]) -> None:
    """Print how far depths lie from a shape's surface, in pixels, and how far normals are from its own."""
    scan, options = splatlod.build(shapes.covered(distance)), Options(depth=True, median_depth=True, normals=True)
    medians, means, degrees = [], [], []
    for camera in islice(Viewpoints(scan).around(SIZE), 12):
        frame, (starts, steps) = splatlod.render(scan, camera, options), camera.pixel_rays()
        seen = np.isfinite(frame.median_depth)
        for errors, depths in (means, frame.depth[seen]), (medians, frame.median_depth[seen]):
            points = starts[seen] + steps[seen] * depths[:, None]
            errors.extend(abs(distance(points)) / depths * camera.focal[1])
        degrees.extend(shapes.degrees_apart(frame.normals[seen], shapes.normals_of(distance, points)))
    print(distance.__name__.removeprefix("to_"), "(the mean, 95%, 99% and the most)")
    for name, errors in ("median depth, px", medians), ("mean depth, px", means), ("normals, degrees", degrees):
        print(f"  {name}:", *(f"{value:.2f}" for value in (np.mean(errors), *np.percentile(errors, [95, 99, 100]))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", nargs="*", type=Path)
    parser.add_argument("--up", type=axis, help="default: each file's own")
    parser.add_argument("--views", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    for distance in () if args.scans else (shapes.to_ball, shapes.to_ring, shapes.to_cube):
        report_shape(distance)
    for path in args.scans:
        scan = splatlod.load(path)
        scan.up = args.up or scan.up
        cameras = list(islice(Viewpoints(scan).cameras(SIZE), args.views))
        print(f"{path}: {scan.count:,} splats, {args.views} views")
        report_rays(path, scan, cameras)
        report_views(scan, cameras, args.repeats)
        report_command(path, scan, args.views)


if __name__ == "__main__":
    main()
