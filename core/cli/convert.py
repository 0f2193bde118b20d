"""`splatlod convert`: write a scan in another format, with any edits."""

import argparse
import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..camera import Camera
from ..edit import looks
from ..edit.grade import grade
from ..edit.ground import levelling, scaling
from ..edit.up_axis import guess_up
from ..export.writer import format_of, save
from ..formats.cameras.read import read_cameras
from ..formats.common.blocks import Stored
from ..formats.common.errors import dropped_notes
from ..formats.reader import Reader
from ..formats.registry import writers
from ..look import Cleaning, Look
from ..maths.transforms import transform
from ..splats import Doubles, upright
from .arguments import TWO_POINTS, add_command, axis, check_not_source, numbers, point
from .crops import add_crops, crops_of
from .notes import print_notes
from .progress import progress_bar

_GUESS = "guess"


def register(commands: Any) -> None:
    """Add the command and its options to the parser."""
    parser = add_command(
        commands,
        "convert",
        "write a scan in another format, still upright, with any edits",
        "scan.ply scan.spz",
        "raw.ply out/asset.sog --up +Z --remove-floaters --keep-box -1,-1,-1 1,1,1 --reduce 100000",
        "scan.ply small.spz --reduce 1000 --fit",
    )
    add = parser.add_argument
    add("source", type=Path)
    add("target", type=Path, help=f"ends with one of {', '.join(writers())}")
    add("--up", type=_axis, metavar="AXIS", help=f"the source's true up axis, such as +Z or -Y, or '{_GUESS}'")
    add("--degree", type=int, choices=range(5), default=4, help="the highest degree of harmonics to keep")
    add("--spz-version", type=int, choices=(3, 4), default=3, help="3 (the default) opens in more programs")
    add("--keep-axes", action="store_true", help="do not turn the scan to the up axis of the target's format")
    _add_edits(parser)
    _add_fitting(parser)
    parser.set_defaults(run=run)


def _add_edits(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("edits", "Made in this order. Places and sizes are the source's.").add_argument
    add("--least-opacity", type=float, default=0.0, metavar="A", help="leave out fainter splats")
    add("--largest-size", type=float, default=math.inf, metavar="R", help="leave out splats of a greater radius")
    add("--remove-floaters", action="store_true", help="leave out small groups of splats that touch nothing else")
    add("--floater-gap", type=float, default=1.0, metavar="G", help="more than 1 takes only what floats further out")
    add("--floater-group", type=int, default=32, metavar="N", help="the most splats in one floater (default 32)")
    add_crops(add)
    add("--exposure", type=float, default=0.0, metavar="STOPS")
    add("--tint", type=point, default=(1, 1, 1), metavar="R,G,B", help="multiplies linear light")
    add("--saturation", type=float, default=1.0, metavar="S", help="0 is grey")
    add("--opacity", type=float, default=1.0, metavar="A", help="multiplies each splat's")
    add("--level", action="store_true", help="find the ground, and stand the scan on it at height zero")
    add("--true-scale", **numbers(*TWO_POINTS, "D"), help="scale it to put two points D apart")
    add("--reduce", type=int, metavar="N", help="merge splats until there are no more than this")


def _add_fitting(parser: argparse.ArgumentParser) -> None:
    about = "Adjust the splats until they look like the whole scan. This takes minutes, and is far closer than merging."
    add = parser.add_argument_group("fitting", about).add_argument
    add("--fit", action="store_true", help="fit what --reduce and --degree leave, and a streamed SOG's levels")
    add(
        "--max-error", type=float, metavar="LEVELS", help="fit few splats, whose colours are off by no more, out of 255"
    )
    add("--max-size", type=float, metavar="MB", help="fit as many splats as a file of this size holds")
    add("--cameras", type=Path, metavar="PATH", help="fit most closely what they see: a COLMAP folder, or a JSON file")


def run(args: argparse.Namespace) -> None:
    """Convert the source, and say what was written and what was lost."""
    target_format = format_of(args.target)
    args.fit |= any(option is not None for option in (args.max_error, args.max_size, args.cameras))
    look, cameras = _look(args), read_cameras(args.cameras, scan=args.source).values() if args.cameras else ()
    check_not_source(args.target, args.source)
    source = Reader().stored(args.source, None, placed=True)
    edited, matrix = _edited(_with_true_up(source, args.up), look, args)
    edited = _reduced(edited, [camera.moved(matrix) for camera in cameras], args)
    args.target.parent.mkdir(parents=True, exist_ok=True)
    with progress_bar("Writing") as progress:
        saved = save(edited, args.target, args.spz_version, args.keep_axes, args.fit, progress)
    print_notes(*dropped_notes(args.source, saved.dropped), *saved.notes)
    degree = min(source.like().degree, args.degree, target_format.max_degree)
    print(f"Wrote {args.target}: {saved.splats:,} splats, degree {degree}")


def _with_true_up(stored: Stored, up: Any) -> Stored:
    """Give the source the up axis that was asked for, if any. A guess needs the whole scan at once."""
    if up == _GUESS:
        stored = Stored.of(splats := stored.whole())
        up = guess_up(splats)
        print(f"Up axis: {up}")
    return stored.then(partial(replace, up=up, up_stated=True)) if up else stored


def _look(args: argparse.Namespace) -> Look:
    """Gather the edits that apply to each splat by itself."""
    colour = grade(args.exposure, args.tint, args.saturation)
    cleaning = Cleaning(args.least_opacity, args.largest_size)
    look = Look(colour=colour, opacity=args.opacity, crops=crops_of(args), cleaning=cleaning)
    return look if args.fit else replace(look, degree=args.degree)  # a fit must see what it makes up for


def _edited(stored: Stored, look: Look, args: argparse.Namespace) -> tuple[Stored, Doubles]:
    """Apply the edits, and return too the matrix that they moved the scan by. Floaters and levelling need it whole."""
    if args.remove_floaters:
        from ..edit.floaters import find_floaters

        splats = looks.without_hidden(stored.whole(), Look(cleaning=look.cleaning))
        with progress_bar("Finding floaters") as progress:
            stored = Stored.of(splats[~find_floaters(splats, args.floater_gap, args.floater_group, progress).mask])
    stored = stored.then(partial(looks.apply, look=look))
    matrix = scaling(args.true_scale[:3], args.true_scale[3:6], args.true_scale[6]) if args.true_scale else np.eye(4)
    if args.level:
        splats = stored.whole()
        to_z_up = upright(splats.up)
        matrix = matrix @ to_z_up.T @ levelling(splats, to_z_up) @ to_z_up
        stored = Stored.of(splats)
    return stored.then(partial(transform, matrix=matrix)), matrix


def _reduced(stored: Stored, cameras: list[Camera], args: argparse.Namespace) -> Stored:
    """Merge or fit the splats, if either was asked for."""
    if args.fit:
        from ..export.fit import fit

        goal = {"count": args.reduce, "error": args.max_error, "size": args.max_size and args.max_size * 1e6}
        file = {"ending": format_of(args.target).ending, "spz_version": args.spz_version, "keep_axes": args.keep_axes}
        with progress_bar("Fitting") as progress:
            fitted = fit(stored.whole(), **goal, **file, degree=args.degree, cameras=cameras, progress=progress)
        print(f"Error left: {fitted.error:.2f} levels of 255")
        return Stored.of(fitted.splats)
    if args.reduce is not None:
        from ..export.reduce import reduce

        with progress_bar("Reducing") as progress:
            return Stored.of(reduce(stored.whole(), args.reduce, progress))
    return stored


def _axis(text: str) -> str:
    """Parse an axis, or the word that asks for a guess."""
    return text if text == _GUESS else axis(text)
