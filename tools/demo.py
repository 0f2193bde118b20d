"""Render the demo scan, for `build.py demo`."""

import subprocess
import sys
import tempfile
from pathlib import Path

from . import BUILD, ROOT, blender, run
from .environment import python_with
from .package import package, this_platform

SCAN, PICTURE, SCENE = (BUILD / f"demo.{suffix}" for suffix in ("ply", "png", "blend"))
SCRIPT = ROOT / "assets" / "demo_scene.py"
WRITE_SCAN = "import sys, splatlod, splatlod.demo; splatlod.write(splatlod.demo.demo_splats(), sys.argv[1])"


def demo() -> None:
    python = python_with("demo")
    run(python, "-c", WRITE_SCAN, SCAN)
    PICTURE.unlink(missing_ok=True)
    if found := blender.find():
        _render_in_blender([found, "-b", "--python-exit-code", "1", "--python", SCRIPT], *blender.runs_on(found))
    elif _has_bpy(python):
        _render_in_blender([python, SCRIPT], this_platform(), "{}.{}".format(*sys.version_info))
    else:
        run(python.with_name("splatlod"), "render", SCAN, "-o", PICTURE)
        print("\nNo Blender was found, and PyPI's bpy does not run here, so the library drew it.")
    print(f"\nThe picture is {PICTURE}")
    print("To use the add-on, run `python build.py package`, drop the zip from dist/ on Blender 4.2 or later,")
    print(f"and choose File > Import > Gaussian Splat. The demo scan is {SCAN}")


def _render_in_blender(command: list[str | Path], platform: str, python_version: str) -> None:
    print("Building and installing the extension. Its first picture takes a minute, to compile.", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        archive = package(platform, [python_version], Path(scratch))
        run(*command, "--", archive, SCAN, SCENE, PICTURE, env=blender.in_profile(Path(scratch, "profile")))


def _has_bpy(python: Path) -> bool:
    """Try to install and import PyPI's bpy. It exists for some platforms and Pythons, and needs X11's libraries."""
    print("Looking for PyPI's bpy", flush=True)
    steps = (("-m", "pip", "install", "--only-binary=:all:", "bpy>=4.2"), ("-c", "import bpy"))
    return all(subprocess.run([python, *step], capture_output=True).returncode == 0 for step in steps)
