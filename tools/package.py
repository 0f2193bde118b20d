"""Make the extension's zip: addon/, the manifest, and wheels of the library and of what it needs."""

import hashlib
import json
import platform
import shutil
import sys
import tempfile
import tomllib
import zipfile
from collections.abc import Iterable
from pathlib import Path

from . import ROOT, project, run
from .wheels import PIP, PYTHONS, locked_wheels

DIST = ROOT / "dist"


def platform_name(system: str, machine: str) -> str:
    """Return Blender's name for a platform, from Python's `sys.platform` and `platform.machine()`."""
    system = {"win32": "windows", "darwin": "macos"}.get(system, system)
    return f"{system}-{'arm64' if machine.lower() in ('arm64', 'aarch64') else 'x64'}"


def this_platform() -> str:
    return platform_name(sys.platform, platform.machine())


def package(target: str, pythons: Iterable[str] = PYTHONS, folder: Path = DIST) -> Path:
    """Make the zip for a platform, from the checkout and the locked wheels, and return its path."""
    manifest = (ROOT / "blender_manifest.toml").read_text("utf-8")
    about = tomllib.loads(manifest)
    path = folder / f"{about['id']}-{about['version']}-{target}.zip"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch, path.name)
        wheels = {
            library_wheel(Path(scratch)),
            *(wheel for python in pythons for wheel in locked_wheels(target, python)),
        }
        bundled = {f"wheels/{_listed_name(wheel)}": wheel for wheel in sorted(wheels)}
        listing = f"platforms = {json.dumps([target])}\nwheels = {json.dumps([f'./{n}' for n in bundled], indent=2)}\n"
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("blender_manifest.toml", listing + manifest)
            archive.write(ROOT / "LICENSE", "LICENSE")
            for source in sorted((ROOT / "addon").rglob("*.py")):
                archive.write(source, source.relative_to(ROOT / "addon"))
            for name, wheel in bundled.items():
                archive.write(wheel, name, zipfile.ZIP_STORED)
        draft.replace(path)
    return path


def library_wheel(folder: Path) -> Path:
    """Build the library's wheel. Its version names its contents, as Blender keeps a wheel whose version is the same."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        shutil.copytree(ROOT / "core", copy / "core", ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("README.md", "LICENSE", "pyproject.toml"):
            shutil.copy(ROOT / name, copy)
        version, settings = project()["version"], (copy / "pyproject.toml").read_text("utf-8")
        stamped = settings.replace(f'version = "{version}"', f'version = "{version}+h{_digest(copy)}"', 1)
        (copy / "pyproject.toml").write_text(stamped, "utf-8")
        run(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, copy)
    return next(folder.glob("splatlod-*.whl"))


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        digest.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:12]


def _listed_name(wheel: Path) -> str:
    """Return a wheel's name in the zip.

    Blender 4.2.0 ignores which Python a wheel is for, and takes the highest version. To it, 1.2.3.0 beats 1.2.3.
    """
    return wheel.name.replace("-cp311-", ".0-cp311-", 1)
