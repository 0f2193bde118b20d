"""`splatlod render`: its options. The work is in `render_images.py`."""

import argparse
from pathlib import Path
from typing import Any, get_args

from ..options import Options, Rule
from .arguments import add_command, direction, point


def register(commands: Any) -> None:
    """Add the command and its options to the parser."""
    parser = add_command(
        commands, "render", "draw a scan to an image, or to one for each of a list of cameras", "scan.ply"
    )
    add = parser.add_argument
    add("scan", type=Path)
    add("-o", "--output", type=Path, help="the image to write (default: the scan's name as a PNG, in this folder)")
    add("--size", type=size, default=(1920, 1080), metavar="WxH", help="default: 1920x1080")
    view = parser.add_mutually_exclusive_group().add_argument
    view("--cameras", type=Path, metavar="JSON", help="a list of cameras, whose colour and depth go in the folder -o")
    view("--eye", type=point, metavar="X,Y,Z", help="in the file's coordinates (default: frame the whole scan)")
    add("--target", type=point, metavar="X,Y,Z", help="what the eye looks at (default: the scan's middle)")
    add("--up", type=direction, metavar="AXIS", help="with --eye (default: the file's up axis)")
    add("--fov", type=float, metavar="DEGREES", help="vertical field of view (default: 40)")
    add("--background", type=colour, default="black", help="a name, #rrggbb or 'none' (default: black)")
    add("--depth", action="store_true", help="also write the depth, as NAME.depth.exr")
    add("--rule", choices=get_args(Rule), help="default: as the scan was trained")
    add("--pixels", type=float, default=Options.pixels, help="merge what is smaller, or 0 for none (default: 2.5)")
    parser.set_defaults(run=run)


def size(text: str) -> tuple[int, int]:
    """Parse WxH."""
    width, height = map(int, text.lower().split("x"))
    return width, height


def colour(text: str) -> tuple[int, ...] | None:
    """Parse a colour as RGB bytes, or "none" as None."""
    from PIL import ImageColor

    return None if text == "none" else ImageColor.getrgb(text)[:3]


def run(args: argparse.Namespace) -> None:
    """Import the renderer and the image libraries, which the other commands do without, and draw."""
    from .render_images import render_images

    render_images(args)
