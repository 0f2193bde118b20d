"""`splatlod info`: print what a file holds."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..coordinates import as_text, is_far
from ..formats.common.errors import check_some, reading
from ..formats.reader import read_parts
from ..splats import Splats, concatenate
from .arguments import add_command


def register(commands: Any) -> None:
    """Add the command to the parser."""
    parser = add_command(commands, "info", "say what a file holds", "scan.ply", "scan.ply --json")
    parser.add_argument("scan", type=Path)
    parser.add_argument("--json", action="store_true", help="print one JSON object, for other programs")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    """Print the scan's count, degree, up axis, rule, georeference and bounds."""
    parts = [(len(part), _corners(part)) for part in read_parts(args.scan)]
    corners, count = concatenate([part for _, part in parts]), sum(count for count, _ in parts)
    with reading(args.scan):
        check_some(count, corners.dropped)
    places, (offset, crs) = corners.origin + corners.positions, corners.georeference
    rule = "antialiased" if corners.antialiased else "classic"
    facts: dict[str, Any] = {
        "splats": count,
        "degree": corners.degree,
        "up": corners.up,
        "rule": rule,
        "dropped": corners.dropped,
    }
    facts |= {"offset": offset, "crs": crs or None, "low": places.min(0).tolist(), "high": places.max(0).tolist()}
    print(json.dumps(facts) if args.json else "\n".join(_lines(facts)))


def _lines(facts: dict[str, Any]) -> Iterator[str]:
    """Word the facts for a person to read."""
    yield f"splats  {facts['splats']:,}"
    yield from (f"{name:8}{facts[name]}" for name in ("degree", "up", "rule"))
    if facts["dropped"]:
        yield f"dropped {facts['dropped']:,} rows that were not finite"
    if any(facts["offset"]):
        yield f"offset  {as_text(facts['offset'])}"
    if facts["crs"]:
        yield f"crs     {facts['crs']}"
    digits = ".3f" if is_far(np.array([facts["low"], facts["high"]])) else ".6g"
    for axis, low, high in zip("xyz", facts["low"], facts["high"], strict=True):
        yield f"{axis:8}{low:{digits}} to {high:{digits}}"


def _corners(splats: Splats) -> Splats:
    """Return the splats that reach furthest along each axis."""
    ends = [splats.positions.argmin(axis=0), splats.positions.argmax(axis=0)] if len(splats) else []
    return splats[np.array(ends, int).ravel()]
