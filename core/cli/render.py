"""`splatlod render`: pictures of a scan."""

import argparse
import math
import sys
from pathlib import Path
from typing import Any, get_args

import numpy as np
import splatlod
from numpy.typing import ArrayLike
from PIL import Image, ImageColor
from tqdm import tqdm

from ..camera import Camera
from ..formats.errors import dropped_notes
from ..options import Options, Rule
from ..shots import exr
from ..shots.camera_list import read_cameras
from ..splats import Floats, upright


def register(commands: Any) -> None:
    parser = commands.add_parser("render", help="draw a scan to an image, or to one for each of a list of cameras")
    add = parser.add_argument
    add("scan", type=Path)
    add("-o", "--output", type=Path, help="the image to write (default: the scan's name as a PNG, in this folder)")
    add("--size", type=size, default=(1920, 1080), metavar="WxH", help="default: 1920x1080")
    view = parser.add_mutually_exclusive_group().add_argument
    view("--cameras", type=Path, metavar="JSON", help="a list of cameras, whose colour and depth go in the folder -o")
    view("--eye", type=point, metavar="X,Y,Z", help="in the file's coordinates (default: frame the whole scan)")
    add("--target", type=point, metavar="X,Y,Z", help="what the eye looks at (default: the scan's middle)")
    add("--up", type=point, metavar="X,Y,Z", help="with --eye (default: the file's up axis)")
    add("--fov", type=float, default=40, metavar="DEGREES", help="vertical field of view (default: 40)")
    add("--background", type=colour, default="black", help="a name, #rrggbb or 'none' (default: black)")
    add("--depth", action="store_true", help="also write the depth, as NAME.depth.exr")
    add("--rule", choices=get_args(Rule), help="default: as the scan was trained")
    add(
        "--pixels", type=float, default=Options.pixels, help="merge what is smaller; 0 draws every splat (default: 2.5)"
    )
    parser.set_defaults(run=run)


def size(text: str) -> tuple[int, int]:
    width, height = map(int, text.lower().split("x"))
    return width, height


def point(text: str) -> tuple[float, float, float]:
    x, y, z = map(float, text.split(","))
    return x, y, z


def colour(text: str) -> tuple[int, ...] | None:
    return None if text == "none" else ImageColor.getrgb(text)[:3]


def run(args: argparse.Namespace) -> None:
    # These load Numba, which the other commands do without.
    from ..framing import frame_scan, middle
    from ..warm import warm_up

    if args.eye is None and (args.target or (args.up and not args.cameras)):
        raise ValueError("--target and --up need --eye")
    options = Options(rule=args.rule, pixels=args.pixels, depth=bool(args.depth or args.cameras))
    for path in filter(None, (args.scan, args.cameras)):
        path.stat()  # a wrong name is better reported before compiling than after
    warm_up(_show_compiling)
    scan = splatlod.load(args.scan)
    for note in dropped_notes(args.scan, scan.dropped):
        print(f"splatlod: {note}", file=sys.stderr)
    defaults = {"target": args.target or middle(scan), "up": args.up or upright(scan.up)[2, :3], "fov": args.fov}

    def aim(eye: ArrayLike, size: tuple[int, int], **given: Any) -> Camera:
        target, up, fov = (defaults | given).values()
        return Camera.look_at(eye, target, up, math.radians(fov), size)

    if args.cameras:
        cameras, output = read_cameras(args.cameras, aim, args.size), args.output or Path(f"{args.scan.stem}_views")
        output.mkdir(parents=True, exist_ok=True)
        for name, camera in tqdm(cameras.items(), unit="view", disable=None):
            _save(splatlod.render(scan, camera, options), output / f"{name}.png", args.background)
    else:
        camera = aim(args.eye, args.size) if args.eye else frame_scan(scan, args.size, math.radians(args.fov))
        output = args.output or Path(f"{args.scan.stem}.png")
        _save(splatlod.render(scan, camera, options), output, args.background)
    print(f"Wrote {output}".ljust(40))  # long enough to cover the line of progress


def _save(frame: "splatlod.Frame", path: Path, background: tuple[int, ...] | None) -> None:
    _picture(frame.rgba, background).save(path)
    if frame.depth is not None:
        exr.write(path.with_suffix(".depth.exr"), {"Z": frame.depth})


def _show_compiling(done: int, total: int) -> None:
    if sys.stderr.isatty():
        print(f"Compiling the renderer, once: {100 * done // total}%", end="\r", file=sys.stderr, flush=True)


def _picture(rgba: Floats, background: tuple[int, ...] | None) -> Image.Image:
    rgb, alpha = rgba[..., :3], rgba[..., 3:]
    if background is None:
        levels = 255 * np.dstack([rgb / np.maximum(alpha, 1e-6), alpha])
    else:
        levels = 255 * rgb + (1 - alpha) * np.array(background, np.float32)
    return Image.fromarray(np.clip(levels + 0.5, 0, 255).astype(np.uint8))
