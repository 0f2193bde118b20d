"""Runs with PyPI's `bpy`, and takes those of Blender's arguments that installing and most tests need."""

import argparse
import os
import runpy
import sys
from pathlib import Path

DECLINED = 77  # the exit status for any other argument


def main() -> int:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in "--version", "-b", "--offline-mode", "--factory-startup":
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--python")
    parser.add_argument("--python-expr")
    parser.add_argument("--command", nargs=argparse.REMAINDER)
    arguments, others = parser.parse_known_args()
    if others:
        return DECLINED

    import bpy

    sys.executable = os.environ["BPY_PYTHON"]
    if arguments.version:
        print(f"Blender {bpy.app.version_string}")
        return 0
    if not arguments.factory_startup:  # the module starts without the user's preferences, and 4.2 cannot read them
        for manifest in Path(bpy.utils.user_resource("EXTENSIONS")).glob("user_default/*/blender_manifest.toml"):
            bpy.ops.preferences.addon_enable(module=f"bl_ext.user_default.{manifest.parent.name}")
    if arguments.command:
        from bl_pkg.bl_extension_cli import cli_extension_handler  # type: ignore[import-not-found]

        return int(cli_extension_handler(arguments.command[1:]))
    if arguments.python:
        runpy.run_path(arguments.python, run_name="__main__")
    if arguments.python_expr:
        exec(arguments.python_expr, {})
    return 0


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    os._exit(status)  # the module of 4.2.0 crashes as Python shuts down
