"""Find a Blender, and install the extension in it without touching the user's own profile."""

import os
import re
import shutil
import tempfile
from functools import cache
from pathlib import Path

from . import output, run
from .package import package, platform_name

OLDEST = (4, 2)
INSTALLED = {  # the folders that Blender's installers use, and the program's place in each
    Path(os.environ.get("PROGRAMFILES", "C:/Program Files"), "Blender Foundation"): "Blender*/blender.exe",
    Path("/Applications"): "Blender*.app/Contents/MacOS/Blender",
}


def find() -> Path | None:
    """Return $BLENDER, or the Blender on PATH, or the newest that an installer has left, if it is new enough."""
    if named := os.environ.get("BLENDER"):
        if not (found := shutil.which(named)) or version(Path(found)) < OLDEST:
            raise SystemExit(f"$BLENDER is {named}, which is not Blender 4.2 or later.")
        return Path(found).absolute()
    if (found := shutil.which("blender")) and version(Path(found)) >= OLDEST:
        return Path(found)
    installed = (program for folder, pattern in INSTALLED.items() for program in folder.glob(pattern))
    return max((program for program in installed if version(program) >= OLDEST), key=version, default=None)


def version(blender: Path) -> tuple[int, ...]:
    match = re.search(r"^Blender (\d+)\.(\d+)", output(blender, "--version"), re.MULTILINE)
    return tuple(map(int, match.groups())) if match else ()


@cache
def runs_on(blender: Path) -> tuple[str, str]:
    """Return a Blender's platform and the version of its Python, which decide the wheels that it needs."""
    script = "import platform, sys; print('runs on', sys.platform, platform.machine(), '%d.%d' % sys.version_info[:2])"
    printed = output(blender, "-b", "--factory-startup", "--python-expr", script)
    system, machine, python = printed.split("runs on")[-1].split()[:3]
    return platform_name(system, machine), python


def in_profile(profile: Path) -> dict[str, str]:
    """Return the environment for a Blender that keeps its preferences and extensions in this folder."""
    profile.mkdir(parents=True, exist_ok=True)  # Blender ignores one that does not exist
    return {**os.environ, "BLENDER_USER_RESOURCES": str(profile)}


def install_checkout(blender: Path, profile: Path) -> None:
    """Build the checkout's zip for this Blender, and install it in a profile."""
    platform, python = runs_on(blender)
    with tempfile.TemporaryDirectory() as folder:
        install(blender, package(platform, [python], Path(folder)), profile)


def install(blender: Path, archive: Path, profile: Path) -> None:
    """Validate a zip, and install and enable it in a profile."""
    extension = (blender, "--offline-mode", "--command", "extension")
    run(*extension, "validate", archive, env=in_profile(profile))
    run(*extension, "install-file", "--repo", "user_default", "--enable", archive, env=in_profile(profile))
