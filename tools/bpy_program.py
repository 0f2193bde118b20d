"""Runs with PyPI's `bpy`, and takes those of Blender's arguments that installing and most tests need."""

import argparse
import os
import runpy
import sys

DECLINED = 77  # the exit status for any other argument


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in "--version", "-b", "--offline-mode", "--factory-startup":
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--python")
    parser.add_argument("--python-expr")
    parser.add_argument("--command", nargs=argparse.REMAINDER)
    arguments, others = parser.parse_known_args()
    if others:
        sys.exit(DECLINED)

    import bpy

    sys.executable = os.environ["BPY_PYTHON"]
    if arguments.version:
        print(f"Blender {bpy.app.version_string}")
        return
    if not arguments.factory_startup:  # the module starts without the user's preferences
        bpy.ops.wm.read_userpref()
    if arguments.command:
        from bl_pkg.bl_extension_cli import cli_extension_handler  # type: ignore[import-not-found]

        sys.exit(cli_extension_handler(arguments.command[1:]))
    if arguments.python:
        runpy.run_path(arguments.python, run_name="__main__")
    if arguments.python_expr:
        exec(arguments.python_expr, {})


if __name__ == "__main__":
    main()
