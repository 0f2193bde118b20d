"""The `splatlod` command."""

import argparse
import sys
from collections.abc import Sequence

from ..splats import SplatFileError
from . import convert, info, render


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("splatlod", description="Inspect, convert and render Gaussian-splat scans.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (info, convert, render):
        command.register(commands)
    args = parser.parse_args(arguments)
    try:
        args.run(args)
    except (SplatFileError, ValueError, OSError) as error:
        print(f"splatlod: {error}", file=sys.stderr)
        return 1
    return 0
