"""Time building and drawing a scan. Run it on an idle machine; docs/performance.md explains the figures."""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import splatlod
from splatlod import Camera, Options, Scan
from splatlod.cli.arguments import point
from splatlod.demo import demo_splats
from splatlod.framing import frame_scan
from splatlod.raster.cpu import tiles
from splatlod.raster.cpu.workspace import STAGES
from splatlod.runtime.threads import CORES
from splatlod.splats import upright

SIZES = (320, 180), (640, 360), (1920, 1080)
MODES = {"default": Options(), "1 thread": Options(threads=1), "exact": Options(exact=True)}
VIEWS = 6
Point = tuple[float, float, float]


def seconds(call: Callable[[], object], repeats: int = 3) -> float:
    """Return the median time of a call."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def cameras(scan: Scan, size: tuple[int, int], stand: Point | None) -> list[Camera]:
    """Return views round a scan, or outwards from a point inside it."""
    turns = np.linspace(0, 2 * math.pi, VIEWS, endpoint=False) + 0.3
    if stand is None:
        return [frame_scan(scan, size, turn=turn) for turn in turns]
    x, y, up = upright(scan.up)[:3, :3]
    return [Camera.look_at(stand, stand + x * math.cos(turn) + y * math.sin(turn), up, size=size) for turn in turns]


def draw_all(scan: Scan, views: Sequence[Camera], options: Options) -> None:
    for camera in views:
        splatlod.render(scan, camera, options)


def stage_shares(scan: Scan, views: Sequence[Camera]) -> dict[str, float]:
    """Watch one thread draw. Outside the tiles it holds the GIL and cannot be sampled, so that share is timed."""
    one_thread, samples, in_tiles, stop = Options(threads=1), Counter[int](), [], threading.Event()
    draw_all(scan, views, one_thread)
    stage, draw_tiles = tiles._per_thread.memory[0].tiles["stage"], vars(tiles)["draw_tiles"]

    def watch() -> None:
        while not stop.wait(0.0002):
            samples[int(stage[0])] += 1

    watcher = threading.Thread(target=watch)
    watcher.start()
    while samples.total() < 4000:
        draw_all(scan, views, one_thread)
    stop.set()
    watcher.join()

    def timed(*arguments: object) -> object:
        start = time.perf_counter()
        result = draw_tiles(*arguments)
        in_tiles.append(time.perf_counter() - start)
        return result

    vars(tiles)["draw_tiles"] = timed
    whole = seconds(partial(draw_all, scan, views, one_thread), 1)
    vars(tiles)["draw_tiles"] = draw_tiles
    shared, busy = sum(in_tiles) / whole, samples.total() - samples[0]
    return {name: shared * samples[i] / busy for i, name in enumerate(STAGES) if i} | {"serial": 1 - shared}


def reduction_errors(scan: Scan, camera: Camera, reduction: int) -> list[float]:
    """Return the mean levels from the full frame scaled down, over covered pixels: with `reduction`, and without."""
    width, height = (side // reduction for side in camera.size)
    full = splatlod.render(scan, camera, MODES["exact"]).rgba
    truth, errors = full.reshape(height, reduction, width, reduction, 4).mean(axis=(1, 3)), []
    for options in (Options(reduction=reduction), Options()):
        small = splatlod.render(scan, camera.resized((width, height)), options).rgba
        errors.append(float(255 * abs(small.clip(0, 1) - truth.clip(0, 1))[truth[..., 3] > 0.05, :3].mean()))
    return errors


def report_frames(scan: Scan, stand: Point | None) -> None:
    for size in SIZES:
        views = cameras(scan, size, stand)
        times = {name: seconds(partial(draw_all, scan, views, options)) / VIEWS for name, options in MODES.items()}
        print("{}x{}:".format(*size), ", ".join(f"{name} {1000 * time:.1f} ms" for name, time in times.items()))
        print("   ", ", ".join(f"{name} {share:.1%}" for name, share in stage_shares(scan, views).items()))
    for reduction in (3, 6):
        reduced, plain = np.max([reduction_errors(scan, camera, reduction) for camera in views], axis=0)
        small = [camera.resized((camera.size[0] // reduction, camera.size[1] // reduction)) for camera in views]
        took = seconds(partial(draw_all, scan, small, Options(reduction=reduction))) / VIEWS
        print(
            f"1/{reduction} of the width: {1000 * took:.1f} ms, at worst {reduced:.2f} levels off ({plain:.2f} plain)"
        )


def report_start(path: Path, folder: Path) -> None:
    program = "import sys, splatlod.cli; splatlod.cli.main(sys.argv[1:])"
    command = [sys.executable, "-c", program, "render", str(path), "-o", str(folder / "frame.bmp")]
    run = partial(subprocess.run, command, env={**os.environ, "NUMBA_CACHE_DIR": str(folder)}, capture_output=True)
    print(f"new process to a written frame: {seconds(run, 1):.1f} s the first time, then {seconds(run):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", nargs="?", type=Path, help="default: the generated demo scan")
    parser.add_argument("--stand", type=point, metavar="X,Y,Z", help="look round from inside a scan whose up is +Z")
    parser.add_argument("--yardstick", type=Path, metavar="compare.py", help="also time the C baseline with this")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = args.scan or Path(folder, "demo.ply")
        if not args.scan:
            splatlod.write(demo_splats(), path)
        splats = splatlod.read(path)
        scan = splatlod.build(replace(splats, up="+Z") if args.stand else splats)
        took = seconds(partial(splatlod.build, splats))
        print(f"{scan.count:,} splats of degree {scan.degree}, on {CORES} cores")
        print(f"build: {1e6 * took / scan.count:.3f} s a million, {scan.nbytes / scan.count:.1f} bytes a splat")
        report_frames(scan, args.stand)
        report_start(path, Path(folder))
        if args.yardstick:
            inside = ["10", "--stand={},{},{}".format(*args.stand)] if args.stand else ["4"]
            sys.stdout.flush()
            subprocess.run([sys.executable, args.yardstick, "speed", path, *inside], check=False)


if __name__ == "__main__":
    main()
