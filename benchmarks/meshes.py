"""Measure meshes: how near they lie to known shapes, how well they match real scans, and how long they take.

python benchmarks/meshes.py shapes
python benchmarks/meshes.py scans SCAN... [--up +Z] [--closed] [--pictures FOLDER]
"""

import argparse
import sys
import time
from itertools import islice
from pathlib import Path

import numpy as np
import splatlod
from PIL import Image
from splatlod.viewpoints import Viewpoints

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.core import meshes
from tests.core.shapes import ball

SIZE, VIEWS, SEED = (800, 800), 12, 5  # the mesher's own cameras have another seed


def shapes(args):
    print("| Shape | 95% of the mesh is within | Closed |\n|---|---|---|")
    for name, (splats, distance) in meshes.known_shapes(200_000).items():
        errors = (meshes.error_of(splatlod.make_mesh(splats, closed=c), splats, distance) for c in (False, True))
        print("| {} | {:.2%} | {:.2%} |".format(name, *errors), flush=True)


def scans(args):
    splatlod.make_mesh(ball(500), 100, resolution=16)  # compiles
    print("| Scan | Faces | Seconds | Processor seconds | Outline: mean, least | Error | Closed and manifold |")
    for number, path in enumerate(args.scans):
        scan = splatlod.load(path)
        scan.up = args.up or scan.up
        start = np.array([time.perf_counter(), time.process_time()])
        mesh = splatlod.make_mesh(scan, closed=args.closed)
        wall, busy = np.array([time.perf_counter(), time.process_time()]) - start
        overlaps, errors, pictures = zip(*compared(scan, mesh), strict=True)
        figures = f"{wall:.1f} | {busy:.1f} | {np.mean(overlaps):.3f}, {min(overlaps):.3f} | {np.mean(errors):.1f}"
        print(f"| {path} | {len(mesh.triangles):,} | {figures} | {meshes.is_closed_manifold(mesh.triangles)} |")
        if args.pictures:
            levels = 255 * np.hstack(pictures[:3]).clip(0, 1)
            Image.fromarray(levels.astype(np.uint8)).save(args.pictures / f"{number}-{path.stem}.png")


def compared(scan, mesh):
    """Yield for each view the outlines' overlap, the error, and the scan over the mesh in colour and in grey."""
    viewpoints = Viewpoints(scan)
    for camera in islice((viewpoints.around if viewpoints.kind == "object" else viewpoints.cameras)(SIZE, SEED), VIEWS):
        frame, picture = splatlod.render(scan, camera), meshes.drawn(mesh, camera)
        shade = 0.15 + 0.8 * abs(mesh.normals @ camera.view[:3, :3].T @ (0.3, 0.4, 0.86))
        rows = np.vstack([frame.rgba, picture, meshes.drawn(mesh, camera, np.tile(shade, (3, 1)).T)])
        error = 255 * abs(picture - frame.rgba)[frame.rgba[..., 3] > 0.5, :3].mean()
        yield meshes.overlap(picture, frame), error, rows[..., :3] + 0.3 * (1 - rows[..., 3:])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    commands.add_parser("shapes").set_defaults(run=shapes)
    (command := commands.add_parser("scans")).set_defaults(run=scans)
    command.add_argument("scans", nargs="+", type=Path)
    command.add_argument("--up")
    command.add_argument("--closed", action="store_true")
    command.add_argument("--pictures", type=Path)
    arguments = parser.parse_args()
    arguments.run(arguments)
