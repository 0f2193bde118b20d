"""`splatlod render`: its options. The work is in `render_images.py`."""

import argparse
from pathlib import Path
from typing import Any, get_args

from ..images.pixels import rgb_of
from ..options import Options, Rule
from .arguments import add_command, direction, point


def register(commands: Any) -> None:
    """Add the command and its options to the parser."""
    examples = (
        "scan.ply",
        "scan.ply -o view.jpg --size 1280x720 --eye 0,-0.5,-2 --target 0,0,0 --fov 50",
        "scan.ply --cameras cameras.json --median-depth --normals -o views",
        "scan.ply --views 20 --size 640x480 --median-depth --depth-scale 1000 -o data --poses data/transforms.json",
    )
    parser = add_command(commands, "render", "draw a scan to an image, or to one for each of many cameras", *examples)
    add = parser.add_argument
    add("scan", type=Path)
    add("-o", "--output", type=Path, help="the image, or the folder for many (default: named after the scan)")
    add("--format", type=str.lower, metavar="TYPE", help="of the images in a folder: png (default), jpg, exr or npz")
    add("--background", type=colour, default="black", help="a name, #rrggbb or 'none' (default: black)")
    add("--rule", choices=get_args(Rule), help="default: as the scan was trained")
    add("--pixels", type=float, default=Options.pixels, help="merge what is smaller, or 0 for none (default: 2.5)")
    _add_cameras(parser)
    _add_passes(parser)
    parser.set_defaults(run=run)


def _add_cameras(parser: argparse.ArgumentParser) -> None:
    cameras = parser.add_argument_group("cameras", "Points are in the file's coordinates.")
    view, add = cameras.add_mutually_exclusive_group().add_argument, cameras.add_argument
    view("--cameras", type=Path, metavar="PATH", help="a COLMAP folder, or a JSON file of Nerfstudio, 3DGS or your own")
    view("--views", type=int, metavar="N", help="choose so many cameras, round the scan or within it")
    view("--eye", type=point, metavar="X,Y,Z", help="where one camera stands (default: frame the whole scan)")
    add("--target", type=point, metavar="X,Y,Z", help="what the eye looks at (default: the scan's middle)")
    add("--up", type=direction, metavar="AXIS", help="such as +Z or -Y, or X,Y,Z (default: the file's up axis)")
    add("--fov", type=float, metavar="DEGREES", help="vertical field of view (default: 40)")
    add("--size", type=size, metavar="WxH", help="for cameras that state none (default: 1920x1080)")
    add("--seed", type=int, default=0, help="another number gives other --views")
    add("--poses", type=Path, metavar="PATH", help="write them as transforms.json, cameras.json or a COLMAP folder")


def _add_passes(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("passes", "Each is written beside its image.").add_argument
    add("--depth", action="store_true", help="the mean depth (with --cameras, the default pass)")
    add("--median-depth", action="store_true", help="the depth at which a pixel turns half opaque")
    add("--normals", action="store_true", help="in the file's coordinates")
    add("--masks", action="store_true", help="1 where the scan is at least half opaque, and elsewhere 0")
    add("--depth-scale", type=float, metavar="S", help="write PNGs and not EXRs, with depth times S in 16 bits")


def size(text: str) -> tuple[int, int]:
    """Parse WxH."""
    width, height = map(int, text.lower().split("x"))
    return width, height


def colour(text: str) -> tuple[int, ...] | None:
    """Parse a colour as RGB bytes, or "none" as None."""
    return rgb_of(text)


def run(args: argparse.Namespace) -> None:
    """Import the renderer and the image libraries, which the other commands do without, and draw."""
    from .render_images import render_images

    render_images(args)
