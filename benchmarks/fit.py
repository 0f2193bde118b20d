"""Measure fitted reduction: its time, its peak memory, and its error beside that of merging and of other reductions.

python benchmarks/fit.py SCAN            at a quarter of the splats
python benchmarks/fit.py SCAN RIVAL...   at the count of each rival, which is a reduced copy of the scan

Errors are mean levels of 255 over the pixels that the scan covers, in views that the fit has not seen.
"""

import argparse
import resource
import sys
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import splatlod
from splatlod.export.reduce import reduce
from splatlod.viewpoints import Viewpoints

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.core.edit.raw import apart, cameras_round, pictures

FRAMES = ((320, 200), 1), ((960, 600), 1), ((1920, 1080), 1), ((1920, 1080), 3)  # a size, and a zoom


def cameras_for(splats, size):
    viewpoints = Viewpoints(splatlod.build(splats))
    if viewpoints.kind == "object":
        return cameras_round(splats, size)
    return list(islice(viewpoints.nearby(size, seed=99), 12))


def compare(full, reductions):
    for size, zoom in FRAMES:
        cameras = [replace(c, focal=(zoom * c.focal[0], zoom * c.focal[1])) for c in cameras_for(full, size)]
        truth = pictures(full, cameras)
        drawn = {name: pictures(splats, cameras) for name, splats in reductions.items()}
        errors = {name: apart(these, truth) for name, these in drawn.items()}
        worst = max(apart(a, c) / apart(b, c) for a, b, c in zip(drawn["fitted"], drawn["merged"], truth, strict=True))
        listed = ", ".join(f"{name} {error:.2f}" for name, error in errors.items())
        ratio = errors["fitted"] / errors["merged"]
        print(f"  {size} at {zoom}x: {listed}. Fitted to merged {ratio:.2f}, and in the worst view {worst:.2f}")


def main(args):
    full = splatlod.read(args.scan)
    full = replace(full, up=args.up, up_stated=True) if args.up else full
    splatlod.fit(full[:: len(full) // 50], 10)  # compiles
    rivals = {str(path): splatlod.read(path) for path in args.rivals}
    for count in sorted({*map(len, rivals.values())} or {len(full) // 4}, reverse=True):
        clock, processor = time.perf_counter(), time.process_time()
        fitted = splatlod.fit(full, count)
        clock, processor = time.perf_counter() - clock, time.process_time() - processor
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{len(full):,} to {count:,} splats: {clock:.0f} s, {processor:.0f} s of processor time, {peak:.1f} GB.")
        print(f"  It reports an error of {fitted.error:.2f}", flush=True)
        if args.keep:
            splatlod.write(fitted.splats, args.keep / f"fitted-{count}.ply")
        others = {name: rival for name, rival in rivals.items() if len(rival) == count}
        compare(full, {"fitted": fitted.splats, "merged": reduce(full, count), **others})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scan", type=Path)
    parser.add_argument("rivals", nargs="*", type=Path)
    parser.add_argument("--up")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save what is fitted there")
    main(parser.parse_args())
