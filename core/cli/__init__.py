"""The `splatlod` command."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from .notes import print_notes


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, or with the process's own, and return its exit status."""
    if arguments is None:
        _start_quickly()
        if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows a pipe has a code page, which few names fit
            sys.stdout.reconfigure(errors="backslashreplace")
    from ..splats import SplatFileError
    from . import convert, info, mesh, render
    from .arguments import respelled

    parser = argparse.ArgumentParser("splatlod", description="Inspect, convert, render and mesh Gaussian-splat scans.")
    parser.epilog = "For options and examples, run: splatlod COMMAND --help"
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (info, convert, render, mesh):
        command.register(commands)
    args = parser.parse_args(respelled(sys.argv[1:] if arguments is None else arguments))
    try:
        args.run(args)
    except (SplatFileError, ValueError, OSError) as error:
        print_notes(error)
        return 1
    except MemoryError:
        print_notes("there is not enough memory for this scan. Work on it in parts.")
        return 1
    return 0


class _Version(argparse.Action):
    """Looks the version up only when it is asked for, as that takes as long as a small conversion."""

    def __call__(self, parser: argparse.ArgumentParser, *given: object, **named: object) -> None:
        from .. import __version__

        print(f"splatlod {__version__}")
        parser.exit()


def _start_quickly() -> None:
    """Save a third of the time of starting and ending Python, which is most of a small conversion.

    It changes the whole process, so it is only for one of our own.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would spin on the cores that ours need
    gc.disable()
    import_module(".convert", __name__)
    gc.freeze()  # modules are not garbage, so they need not be searched now or at exit
    gc.enable()
