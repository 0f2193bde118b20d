"""Render a scan to image files, as `splatlod render` asks."""

import argparse
import math
import warnings
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from .. import Camera, Frame, Options, Scan, read_cameras, render_many, write_cameras
from ..formats.cameras.read import FOV, SIZE, aimed
from ..formats.cameras.write import format_of
from ..framing import frame_scan, main_part, middle
from ..runtime.threads import map_ahead
from ..viewpoints import Viewpoints
from .arguments import AXES, check_not_source
from .loading import loaded
from .notes import print_notes


def render_images(args: argparse.Namespace) -> None:
    """Load the scan, and write one image, or one for each of many cameras."""
    is_many = bool(args.cameras or args.views)
    output = args.output or Path(f"{args.scan.stem}_views" if is_many else f"{args.scan.stem}.{args.format or 'png'}")
    _check(args, is_many, output)
    passes = {name: getattr(args, name) for name in ("depth", "median_depth", "normals", "masks")}
    passes["depth"] |= bool(args.cameras or args.depth_scale) and not any(passes.values())
    options = Options(rule=args.rule, pixels=args.pixels, **passes)
    scan = loaded(args.scan, options.wants_surfaces)
    scan.up = AXES.get(args.up, scan.up)
    cameras = _cameras(args, scan)
    paths = [output / f"{name}.{args.format or 'png'}" for name in cameras] if is_many else [output]
    if args.poses:
        names = (_named_in(args.poses, path) for path in paths)
        write_cameras(dict(zip(names, cameras.values(), strict=True)), args.poses)

    def save(view: tuple[Frame, Path]) -> None:
        view[0].save(view[1], args.background, args.depth_scale)

    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("default", UserWarning)
        saved = map_ahead(save, zip(render_many(scan, cameras, options), paths, strict=True))
        for _ in tqdm(saved, total=len(paths), unit="view", disable=None if is_many else True):
            pass
    print_notes(*(note.message for note in notes))
    print(f"Wrote {len(paths):,} views to {output}" if len(paths) > 1 else f"Wrote {output}")


def _named_in(poses: Path, image: Path) -> str:
    """Return what a file of poses calls an image. Only Nerfstudio's has its path, which starts from that file."""
    if format_of(poses) != "nerfstudio":
        return image.name
    folder, image = poses.resolve().parent, image.resolve()
    return (image.relative_to(folder) if image.is_relative_to(folder) else image).as_posix()


def _check(args: argparse.Namespace, is_many: bool, output: Path) -> None:
    """Report what is wrong with the options now, and not after compiling and loading."""
    if args.eye is None and (args.target or (args.up not in (None, *AXES) and not args.cameras)):
        raise ValueError("--target needs --eye, and so does an --up that is not along an axis")
    if args.views is not None and (args.views < 1 or args.fov is not None):
        raise ValueError("--views must be 1 or more, and chooses its own fields of view")
    if args.format and not is_many and output.suffix.lower() != f".{args.format}":
        raise ValueError(f"{output.name} is not of the --format {args.format}")
    for path in filter(None, (args.scan, args.cameras)):
        path.stat()
    if args.poses:
        format_of(args.poses)
        check_not_source(args.poses, args.cameras or args.scan)
    blank = Frame(np.zeros((1, 1, 4), np.float32), np.full((1, 1), np.inf, np.float32), None, 0, None, 0)
    blank.encode(Path(f"view.{args.format or 'png'}") if is_many else output, args.background, args.depth_scale)


def _cameras(args: argparse.Namespace, scan: Scan) -> dict[str, Camera]:
    """Return the cameras that the options describe, by the names of their images."""
    size, fov = args.size or SIZE, FOV if args.fov is None else args.fov
    if args.views:
        chosen = islice(Viewpoints(scan).cameras(size, args.seed), args.views)
        return {f"{number:04}": camera for number, camera in enumerate(chosen, 1)}
    if not (args.cameras or args.eye):
        return {"": frame_scan(scan, size, math.radians(fov))}
    aim = partial(aimed, target=args.target or middle(main_part(scan)), up=args.up or scan.up)
    if args.cameras:
        return read_cameras(args.cameras, scan=args.scan, size=args.size, fov=args.fov, aim=aim)
    return {"": aim(args.eye, size, fov)}
