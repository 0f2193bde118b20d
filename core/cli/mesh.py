"""`splatlod mesh`: write a coloured mesh of a scan."""

import argparse
from pathlib import Path
from typing import Any

from ..look import Look
from .arguments import add_command, axis, check_not_source
from .crops import add_crops, crops_of
from .notes import print_notes
from .progress import progress_bar


def register(commands: Any) -> None:
    """Add the command and its options to the parser."""
    parser = add_command(
        commands,
        "mesh",
        "make a mesh of a scan, with a colour at each vertex, and write it as a GLB",
        "scan.ply out/print.glb --closed --faces 20000 --resolution 64",
    )
    add = parser.add_argument
    add("scan", type=Path)
    add("target", type=Path, help="ends with .glb")
    add("--faces", type=int, metavar="N", help="default: 200,000 for an object, and a million for a room or a site")
    add("--closed", action="store_true", help="make it watertight, for printing")
    add("--resolution", type=int, metavar="N", help="voxels along its longest side (default: 320 to 768, likewise)")
    add("--up", type=axis, metavar="AXIS", help="the scan's true up axis, such as +Z or -Y")
    add_crops(add)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    """Make the mesh and write it. What is wrong with the options is reported before any of that."""
    from ..meshing.make import make_mesh
    from ..meshing.mesh import check_name, check_settings, face_notes
    from ..raster.placement import Placement
    from .loading import loaded

    check_name(args.target)
    check_settings(args.faces, args.resolution)
    look = Look(crops=crops_of(args))
    args.scan.stat()
    check_not_source(args.target, args.scan)
    scene = Placement(loaded(args.scan, surfaces=True), look=look)
    args.target.parent.mkdir(parents=True, exist_ok=True)
    with progress_bar("Making the mesh") as progress:
        mesh = make_mesh(
            scene, args.faces, closed=args.closed, resolution=args.resolution, up=args.up, progress=progress
        )
    mesh.save(args.target)
    print_notes(*face_notes(mesh, args.faces))
    print(f"Wrote {args.target}: {len(mesh.triangles):,} faces")
