"""`splatlod info`: print what a file holds."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from ..coordinates import as_text, is_far
from ..formats.common.errors import check_some, reading
from ..formats.reader import read_parts
from ..splats import Splats, concatenate


def register(commands: Any) -> None:
    """Add the command to the parser."""
    parser = commands.add_parser("info", help="say what a file holds")
    parser.add_argument("scan", type=Path)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    """Print the scan's count, degree, up axis, rule, georeference and bounds."""
    parts = [(len(part), _corners(part)) for part in read_parts(args.scan)]
    corners, count = concatenate([part for _, part in parts]), sum(count for count, _ in parts)
    with reading(args.scan):
        check_some(count, corners.dropped)
    print(f"splats  {count:,}")
    print(f"degree  {corners.degree}")
    print(f"up      {corners.up}")
    print(f"rule    {'antialiased' if corners.antialiased else 'classic'}")
    if corners.dropped:
        print(f"dropped {corners.dropped:,} rows that were not finite")
    offset, crs = corners.georeference
    if any(offset):
        print(f"offset  {as_text(offset)}")
    if crs:
        print(f"crs     {crs}")
    digits = ".3f" if is_far(corners.origin + corners.positions) else ".6g"
    for axis, values in zip("xyz", (corners.origin + corners.positions).T, strict=True):
        print(f"{axis:8}{values.min():{digits}} to {values.max():{digits}}")


def _corners(splats: Splats) -> Splats:
    """Return the splats that reach furthest along each axis."""
    ends = [splats.positions.argmin(axis=0), splats.positions.argmax(axis=0)] if len(splats) else []
    return splats[np.array(ends, int).ravel()]
