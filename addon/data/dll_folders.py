"""Tell the worker where Blender on Windows keeps the DLLs that it needs, as its Python does not find them."""

import os
import sys
from functools import cache
from pathlib import Path

import bpy
import splatlod
from splatlod.worker.process import DLL_FOLDERS


def folders(blender: Path, site_packages: Path) -> list[Path]:
    """Return those of a Blender's folder, and of the folder that it installs wheels in.

    Numba needs the C++ runtime, which Blender keeps for its own program. OpenEXR's wheel has a DLL in a folder that
    pip empties into `site_packages`, and that early Blenders leave as it is.
    """
    return [*blender.glob("blender.crt"), *site_packages.glob("*.data/platlib")]


@cache
def environment() -> dict[str, str]:
    """Return the environment variables that list them. PATH serves the worker's Python itself."""
    if sys.platform != "win32":
        return {}
    listed = os.pathsep.join(map(str, folders(Path(bpy.app.binary_path).parent, Path(splatlod.__file__).parents[1])))
    return {DLL_FOLDERS: listed, "PATH": os.pathsep.join([os.environ.get("PATH", ""), listed])}
