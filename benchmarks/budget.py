"""Measure a budget's cost, picture and popping, and instances under it. Run it on an idle machine."""

import argparse
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import splatlod
from frames import SIZES, Point, cameras, draw_all, seconds
from splatlod import Camera, Options, Placement, Scan
from splatlod.cli.arguments import point
from splatlod.framing import frame_scan
from splatlod.raster.frame import select_cut
from splatlod.raster.select.budget import fit_budget
from splatlod.splats import Floats

EXACT = Options(exact=True)
STEPS = 24  # of the slow path


def picture(scan: Scan, camera: Camera, options: Options) -> Floats:
    return splatlod.render(scan, camera, options).rgba.clip(0, 1)


def levels(difference: Floats, exact: Floats) -> float:
    """Return the mean levels of 255 over the pixels that the scan covers."""
    return 255 * float(abs(difference[..., :3][exact[..., 3] > 0.05]).mean())


def select_all(scan: Scan, views: Sequence[Camera], options: Options) -> None:
    for camera in views:
        select_cut([Placement(scan)], camera, options)


def report_cuts(scan: Scan, stand: Point | None, budget: int) -> None:
    """Print the time that a budget takes, and the error that it leaves."""
    for size in SIZES[1:]:
        views, options = cameras(scan, size, stand), Options(budget=budget)
        frame, cut = (seconds(partial(call, scan, views, options), 5) / len(views) for call in (draw_all, select_all))
        exact = [picture(scan, camera, EXACT) for camera in views]
        errors = [
            np.mean([levels(picture(scan, c, led) - e, e) for c, e in zip(views, exact, strict=True)])
            for led in (Options(budget=budget, pixels=0, by_distance=share) for share in (0, 1))
        ]
        print(
            "{}x{}:".format(*size),
            f"{1000 * frame:.1f} ms, of which the cut {cut / frame:.1%};",
            "error {:.2f} led by error, {:.2f} by distance".format(*errors),
        )


def popping(frames: list[Floats], exact: list[Floats]) -> float:
    """Return how much each frame differs from the last, beyond the exact frames' own change."""
    return levels(np.diff(frames, axis=0) - np.diff(exact, axis=0), np.array(exact[1:]))


def size_for(scan: Scan, camera: Camera, budget: int) -> float:
    """Return the `pixels` at which selection by size has as many splats in the frame."""
    cut = select_cut([Placement(scan)], camera, Options())
    fit_budget(cut.views, camera.size, budget, None)
    return float(cut.views["pixels"][0])


def report_popping(scan: Scan, stand: Point | None, budget: int) -> None:
    """Print the popping as the camera moves forward and sideways, by about a tenth of a pixel a frame."""
    results = []
    for start in cameras(scan, SIZES[1], stand)[::2]:
        depth = splatlod.render(scan, start, Options(depth=True)).depth
        assert depth is not None
        step = np.zeros((4, 4))
        step[[0, 2], 3] = np.median(depth[np.isfinite(depth)]) / start.focal[0] * np.array([0.07, 0.2])
        path = [replace(start, view=start.view - i * step) for i in range(STEPS)]
        ways = EXACT, Options(budget=budget), Options(pixels=size_for(scan, path[STEPS // 2], budget))
        exact, *others = ([picture(scan, camera, options) for camera in path] for options in ways)
        results.append([popping(frames, exact) for frames in others])
    print("popping: {:.2f} levels a frame, and {:.2f} by size".format(*np.mean(results, axis=0)))


def instance_grid(scan: Scan, camera: Camera, spread: float) -> list[Placement]:
    """Return a thousand small copies in a grid over the frame, as far away as the scan itself."""
    middle = np.median(scan.sample(1000), axis=0)
    depth, placements = camera.view[2] @ [*middle, 1], []
    for x, y in np.ndindex(40, 25):
        pixel = ((np.array([x, y]) + 0.5) / (40, 25) - 0.5) * camera.size
        matrix = np.diag([spread, spread, spread, 1])
        matrix[:3, 3] = (1 - spread) * middle + (pixel * depth / camera.focal) @ camera.view[:2, :3]
        placements.append(Placement(scan, matrix))
    return placements


def report_instances(scan: Scan, budget: int) -> None:
    """Print the time for one placement and for a thousand, under one budget."""
    for size in SIZES[1:]:
        camera, options = frame_scan(scan, size), Options(budget=budget, pixels=0)
        for scene in [Placement(scan)], instance_grid(scan, camera, 1 / math.sqrt(1000)):
            frame = splatlod.render(scene, camera, options)
            took = seconds(partial(splatlod.render, scene, camera, options), 9)
            print(
                "{}x{}:".format(*size),
                f"{len(scene)} placed, {frame.chosen:,} splats over {frame.rgba[..., 3].mean():.0%},",
                f"{1000 * took:.1f} ms",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("budget", type=int)
    parser.add_argument("--stand", type=point, metavar="X,Y,Z", help="look round from inside a scan whose up is +Z")
    args = parser.parse_args()
    scan = splatlod.load(args.scan)
    if args.stand:
        scan.up = "+Z"
    report_cuts(scan, args.stand, args.budget)
    report_popping(scan, args.stand, args.budget)
    if not args.stand:
        report_instances(scan, args.budget)


if __name__ == "__main__":
    main()
