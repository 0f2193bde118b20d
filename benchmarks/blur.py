"""How far a final render's depth of field and motion blur are from the mean of 256 exact frames.

    python benchmarks/blur.py SCAN [--stand=x,y,z]

Errors are mean levels of 255, over the pixels that the scan covers.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import splatlod
from frames import cameras
from splatlod import Options, Placement
from splatlod.cli.arguments import point
from splatlod.coordinates import translation
from splatlod.offline.accumulate import accumulate
from splatlod.offline.lens import Lens
from splatlod.offline.projections.planar import PlanarCamera
from splatlod.offline.shot import Moment, Shot

SIZE, EXACT = (1920, 1080), Options(exact=True)
RADIUS, SWEEP = 30, 60  # pixels: of the blur of what is infinitely far, and that what is in focus moves by


def shots(scan, camera):
    """Return a shot with a lens and one with a sideways move, both scaled to the median depth in the frame."""
    depths = splatlod.render(scan, camera, Options(depth=True)).depth
    focus, still = float(np.median(depths[np.isfinite(depths)])), Moment(PlanarCamera.of(camera), np.eye(4)[None])
    pixel = focus / camera.focal[0]
    moved = replace(still.camera, view=translation((SWEEP * pixel, 0, 0)) @ camera.view)
    return {
        "depth of field": Shot((still,), lens=Lens(RADIUS * pixel, focus)),
        "motion blur": Shot((still, replace(still, camera=moved, time=1.0))),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("--stand", type=point, metavar="X,Y,Z", help="look from inside the scan")
    args = parser.parse_args()
    scan = splatlod.load(args.scan)
    for name, shot in shots(scan, cameras(scan, SIZE, args.stand)[1]).items():
        truth = sum(splatlod.render(scan, moment.camera, EXACT).rgba for moment, _ in shot.sample(256)) / 256
        apart = abs(accumulate([Placement(scan)], shot, EXACT).rgba.clip(0, 1) - truth.clip(0, 1))
        print(f"{name}: {255 * apart[truth[..., 3] > 0.05, :3].mean():.2f} levels", flush=True)


if __name__ == "__main__":
    main()
