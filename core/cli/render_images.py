"""Render a scan to image files, as `splatlod render` asks."""

import argparse
import io
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from tqdm import tqdm

from .. import Camera, Frame, Options, load
from ..formats.cameras import read_cameras
from ..formats.common.errors import dropped_notes
from ..framing import frame_scan, main_part, middle
from ..offline import exr
from ..offline.stitch import render
from ..runtime.atomic_files import replacing
from ..splats import Floats, upright
from ..warmup import warm_up
from .progress import progress_bar

_FOV = 40  # degrees


def render_images(args: argparse.Namespace) -> None:
    """Load the scan, and write one image, or one for each of a list of cameras."""
    if args.eye is None and (args.target or (args.up and not args.cameras)):
        raise ValueError("--target and --up need --eye")
    options = Options(rule=args.rule, pixels=args.pixels, depth=bool(args.depth or args.cameras))
    for path in filter(None, (args.scan, args.cameras)):
        path.stat()  # a wrong name is better reported before compiling than after
    if args.output and not args.cameras:
        _encoded(np.zeros((1, 1, 4), np.float32), args.output, args.background)  # and so is a wrong type of image
    with progress_bar("Compiling the renderer, once") as progress:
        warm_up(lambda done, total: progress(done / total))
    with progress_bar("Loading") as progress:
        scan = load(args.scan, progress=progress)
    for note in dropped_notes(args.scan, scan.dropped):
        print(f"splatlod: {note}", file=sys.stderr)
    target = args.target or middle(main_part(scan))
    up, fov = args.up or upright(scan.up)[2, :3], _FOV if args.fov is None else args.fov

    def aim(eye: ArrayLike, size: tuple[int, int], target: Any = target, up: Any = up, fov: float = fov) -> Camera:
        """Return a camera at `eye`, with the command's target, up and field of view unless others are given."""
        return Camera.look_at(eye, target, up, math.radians(fov), size)

    if args.cameras:
        cameras = read_cameras(args.cameras, scan=args.scan, size=args.size, fov=args.fov, aim=aim)
        output = args.output or Path(f"{args.scan.stem}_views")
        output.mkdir(parents=True, exist_ok=True)
        for name, camera in tqdm(cameras.items(), unit="view", disable=None):
            _save(render(scan, camera, options), output / f"{name}.png", args.background)
    else:
        camera = aim(args.eye, args.size) if args.eye else frame_scan(scan, args.size, math.radians(fov))
        output = args.output or Path(f"{args.scan.stem}.png")
        _save(render(scan, camera, options), output, args.background)
    print(f"Wrote {output}")


def _save(frame: Frame, path: Path, background: tuple[int, ...] | None) -> None:
    """Write a frame's colour to `path`, and any depth beside it."""
    with replacing(path) as draft:
        draft.write_bytes(_encoded(frame.rgba, path, background))
    if frame.depth is not None:
        exr.write(path.with_suffix(".depth.exr"), {"Z": frame.depth})


def _encoded(rgba: Floats, path: Path, background: tuple[int, ...] | None) -> bytes:
    """Return an image file of the type that `path` names: over the background, or else with straight alpha."""
    rgb, alpha = rgba[..., :3], rgba[..., 3:]
    if background is None:
        levels = 255 * np.dstack([rgb / np.maximum(alpha, 1e-6), alpha])
    else:
        levels = 255 * rgb + (1 - alpha) * np.array(background, np.float32)
    file = io.BytesIO()
    file.name = path.name  # which gives Pillow the type
    Image.fromarray(np.clip(levels + 0.5, 0, 255).astype(np.uint8)).save(file)
    return file.getvalue()
