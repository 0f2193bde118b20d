"""How fast and how well edits work on a scan.

python benchmarks/edits.py operations SCAN          seconds for a million splats, of each one-off operation
python benchmarks/edits.py drag SCAN --stand X Y Z  frames while a crop or a grade changes, beside unedited ones
python benchmarks/edits.py floaters SCAN...         how many added floaters go, and what that does to the picture
"""

import argparse
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import splatlod
from splatlod import Camera, Look, Options, Placement
from splatlod.edit import looks, regions
from splatlod.edit.floaters import find_floaters
from splatlod.edit.grade import grade
from splatlod.edit.ground import levelling
from splatlod.export.reduce import reduce
from splatlod.framing import frame_scan
from splatlod.look import Cleaning, Crop, Erasure
from splatlod.splats import upright

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.core.edit.raw import apart, cameras_round, pictures, salted


def timed(work):
    """Return the seconds that some work takes on the clock, and of all threads together."""
    start = np.array([time.perf_counter(), time.process_time()])
    work()
    return np.array([time.perf_counter(), time.process_time()]) - start


def one_offs(splats, up, folder):
    """Return each one-off operation on these splats, by name, ready to call."""
    scan, middle = splatlod.build(splats), np.median(splats.positions[::64], axis=0)
    camera = frame_scan(scan, (64, 64))
    projection = np.diag([100, 100, 0, 1.0])
    projection[:2, 3] = -100 * middle[:2]
    stroke = Cleaning(erasures=(Erasure(regions.behind(projection, [(0, 0), (90, 0), (0, 90)])),))
    look = Look(colour=grade(0.5), crops=(Crop.around("sphere", middle, 1, keeps=False),), cleaning=stroke)
    return {
        "remove floaters": partial(find_floaters, splats),
        "level": partial(levelling, splats, upright(up)),
        "one stroke": partial(splatlod.render, [Placement(scan, look=Look(cleaning=stroke))], camera),
        "bake crop, stroke and grade": partial(looks.apply, splats, look),
        "reduce to a quarter": partial(reduce, splats, len(splats) // 4),
        "write a streamed SOG": partial(splatlod.write, splats, folder / "lod-meta.json"),
    }


def operations(args):
    splats = splatlod.read(args.scans[0])
    millions = len(splats) / 1e6
    print(f"{len(splats):,} splats. Seconds a million, on the clock and of processor time")
    print(f"{'read, which comes first':30}", (timed(partial(splatlod.read, args.scans[0])) / millions).round(2))
    with tempfile.TemporaryDirectory() as folder:
        small, whole = (
            one_offs(subset, args.up, Path(folder)) for subset in (splats[:: len(splats) // 9000 + 1], splats)
        )
        for name in whole:
            if args.quick and "SOG" in name:
                continue
            small[name]()  # compiles
            print(f"{name:30}", (timed(whole[name]) / millions).round(2), flush=True)


def drag(args):
    scan, up = splatlod.load(args.scans[0]), upright(args.up)[2, :3]
    ahead = upright(args.up)[0, :3]
    camera = Camera.look_at(args.stand, args.stand + ahead, up, 1.0, args.size)
    options, steps = Options(reduction=1920 / args.size[0]), np.linspace(0, 1, 20)
    drags = {
        "unedited": lambda step: Look(),
        "grade": lambda step: Look(colour=grade(step, saturation=1.2)),
        "box that keeps": lambda step: Look(crops=(Crop.around("box", args.stand + step * ahead, 4),)),
        "sphere that removes": lambda step: Look(
            crops=(Crop.around("sphere", args.stand + (2 + step) * ahead, 1, False),)
        ),
        "box through the floor": lambda step: Look(crops=(Crop.around("box", args.stand + (49 - step) * up, 50),)),
        "crop that cuts nothing": lambda step: Look(crops=(Crop.around("box", args.stand, 1e4 + step),)),
        "box, after a threshold": lambda step: Look(
            crops=(Crop.around("box", args.stand + step * ahead, 4),), cleaning=Cleaning(0.1)
        ),
    }
    print("Milliseconds a frame: median and longest on the clock, and of processor time")
    for name, look_at in drags.items():
        frames = [partial(splatlod.render, [Placement(scan, look=look_at(step))], camera, options) for step in steps]
        frames[0]()  # loads what it shows
        clock, processor = 1000 * np.transpose([timed(frame) for frame in frames[1:]])
        print(f"{name:30}", *(f"{np.median(ms):7.1f}{ms.max():7.1f}" for ms in (clock, processor)), flush=True)


def floaters(args):
    for path in args.scans:
        splats = splatlod.read(path)
        original, added = np.split(find_floaters(salted(splats, len(splats) // 100)).mask, [len(splats)])
        cameras = cameras_round(splats, args.size)
        change = apart(pictures(splats[~original], cameras), pictures(splats, cameras))
        print(f"{path}: {added.mean():.1%} of the added, {original.sum():,} of its own, {change:.2f} levels")


if __name__ == "__main__":
    tasks = {"operations": operations, "drag": drag, "floaters": floaters}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("scans", nargs="+", type=Path)
    parser.add_argument("--up", default="-Y")
    parser.add_argument("--stand", nargs=3, type=float, default=(0, 0, 0))
    parser.add_argument("--size", nargs=2, type=int, default=(960, 540), help="drags stand for frames 1920 wide")
    parser.add_argument("--quick", action="store_true", help="leave out the streamed SOG")
    arguments = parser.parse_args()
    tasks[arguments.task](arguments)
