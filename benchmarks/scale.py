"""Import and walk through ever larger PLY files, made by tiling a scan whose up is +Z. Linux only.

100 million splats need 18 GB in the folder.
"""

import argparse
import itertools
import math
import multiprocessing
import os
import re
import tempfile
import threading
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import splatlod
from frames import SIZES, Point, cameras, draw_all, seconds
from splatlod import Options
from splatlod.cli.arguments import point
from splatlod.formats.common.losses import Losses
from splatlod.formats.ply import standard
from splatlod.lod.cache import Cache
from splatlod.warmup import warm_up

BUDGET = Options(budget=1_000_000)


def tile(source: Path, path: Path, count: int) -> None:
    """Write a PLY file of copies of a scan.

    The first copy stays where it is, and the others lie round it. Each has its rows in random order.
    """
    splats = splatlod.read(source)
    splats = splats[np.random.default_rng(0).permutation(len(splats))]
    pitch = np.ptp(np.percentile(splats.positions[:100_000], [1, 99], axis=0), axis=0) * (1, 1, 0)
    places = sorted(itertools.product(range(-9, 10), range(-9, 10), [0]), key=lambda place: math.hypot(*place))
    with path.open("wb") as file:
        for start, place in zip(range(0, count, len(splats)), places, strict=False):
            copy = splats[: count - start]
            moved = replace(copy, positions=copy.positions + np.float32(pitch * place))
            if start == 0:
                file.write(standard.encode_head(copy, count, count))
            file.write(standard.encode_rows(moved, Losses("PLY")))


def unreclaimable() -> int:
    """Return the bytes of this process that no file backs."""
    return 1024 * sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s+(\d+)", Path("/proc/self/status").read_text())))


def measure(path: Path, stand: Point) -> None:
    peak = [0]

    def watch() -> None:
        while True:
            peak[0] = max(peak[0], unreclaimable())
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    warm_up()
    built, reopened = (seconds(partial(splatlod.load, path), 1) for _ in range(2))
    scan = splatlod.load(path)
    scan.up = "+Z"
    walks = [cameras(scan, size, stand) for size in SIZES[1:]]
    frames = [1000 * seconds(partial(draw_all, scan, views, BUDGET)) / len(views) for views in walks]
    print(
        f"{scan.count:,} splats, {path.stat().st_size / 1e9:.1f} GB: imported in {built:.1f} s",
        f"({1e6 * built / scan.count:.2f} a million), reopened in {1000 * reopened:.0f} ms,",
        "frames of {:.1f} and {:.1f} ms,".format(*frames),
        f"at most {peak[0] / 1e9:.2f} GB",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("--stand", type=point, metavar="X,Y,Z", required=True)
    parser.add_argument("--millions", type=float, nargs="+", default=[1, 10, 12, 100])
    parser.add_argument("--folder", type=Path, default=Path(), help="on a disk; by default this one")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        os.environ["SPLATLOD_CACHE"] = folder  # for the processes below
        path = Path(folder, "tiled.ply")
        for millions in args.millions:
            for task in partial(tile, args.scan, path, int(1e6 * millions)), partial(measure, path, args.stand):
                process = multiprocessing.get_context("spawn").Process(target=task)  # each with memory of its own
                process.start()
                process.join()
                os.sync()
            Cache().clear()


if __name__ == "__main__":
    main()
