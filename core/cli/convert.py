"""`splatlod convert`: write a scan in another format."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from ..formats import WRITE_EXTENSIONS, read_placed, write
from ..formats.errors import dropped_notes
from ..formats.writer import format_of
from ..splats import Axis


def register(commands: Any) -> None:
    parser = commands.add_parser("convert", help="write a scan in another format, still upright")
    add = parser.add_argument
    add("source", type=Path)
    add("target", type=Path, help=f"ends with one of {', '.join(WRITE_EXTENSIONS)}")
    add("--up", type=_axis, choices=get_args(Axis), help="the source's true up axis, as in --up=-Y")
    add("--degree", type=int, choices=range(5), default=4, help="the highest degree of harmonics to keep")
    add("--spz-version", type=int, choices=(3, 4), default=3, help="3 (the default) opens in more programs")
    add("--keep-axes", action="store_true", help="do not turn the scan to the up axis of the target's format")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    target_format = format_of(args.target)
    if args.target.exists() and args.target.samefile(args.source):
        raise ValueError(f"{args.target} is the source itself. Give the result another name")
    source = read_placed(args.source)
    splats = replace(source.limited_to(args.degree), up=args.up or source.up)
    notes = write(splats, args.target, spz_version=args.spz_version, keep_axes=args.keep_axes)
    for note in dropped_notes(args.source, source.dropped) + notes:
        print(f"splatlod: {note}", file=sys.stderr)
    print(f"Wrote {args.target}: {len(splats):,} splats, degree {min(splats.degree, target_format.max_degree)}")


def _axis(text: str) -> str:
    return text.upper().rjust(2, "+")
