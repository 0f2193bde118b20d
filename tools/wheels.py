"""The wheels that a zip bundles: choose them for wheels/lock.toml, and download what that lists."""

import hashlib
import sys
import tempfile
import tomllib
from pathlib import Path

from . import BUILD, ROOT, project, run

LOCK = ROOT / "wheels" / "lock.toml"
PIP = (sys.executable, "-m", "pip", "--quiet")
# The Pythons of Blender 4.2 to 5.0 and of 5.1 to 5.3, each with the first NumPy that Blender shipped for it.
PYTHONS = {"3.11": "1.24.3", "3.13": "2.3.4"}  # a third would take a zip past 200 MB
LINUX_PYTHONS = ("3.12", "3.14")  # also locked, for the Blenders that distributions build
LEFT_OUT = ("numpy", "tqdm")  # the one would replace Blender's own, and only the command uses the other
# Blender's name for each platform, and the wheel tags that run wherever Blender 4.2 does.
PLATFORMS = {
    "linux-x64": ("manylinux_2_28_x86_64", "manylinux2014_x86_64"),
    "linux-arm64": ("manylinux_2_28_aarch64", "manylinux2014_aarch64"),
    "windows-x64": ("win_amd64",),
    "macos-arm64": ("macosx_12_0_arm64",),  # Numba's say 12, but are built for 11 as Blender 4.2 is
    "macos-x64": ("macosx_12_0_x86_64",),
}


def locked_wheels(platform: str, python: str) -> list[Path]:
    """Return the wheels that the lock file lists, downloading those that .build/ lacks, and check their hashes."""
    hashes = tomllib.loads(LOCK.read_text("utf-8")).get(platform, {}).get(python)
    if not hashes:
        raise SystemExit(f"{LOCK} has no wheels for Python {python} on {platform}. Add it in tools/wheels.py.")
    folder = BUILD / "wheels"
    if missing := [name for name in hashes if not (folder / name).exists()]:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:  # so that no other process finds half a wheel
            _download(platform, python, Path(scratch), "--no-deps", *map(_pin, missing))
            for wheel in list(Path(scratch).iterdir()):
                wheel.replace(folder / wheel.name)
    for name, wanted in hashes.items():
        if not (folder / name).exists() or sha256_of(folder / name) != wanted:
            raise SystemExit(f"The download did not give the {name} that {LOCK} lists. Delete {folder}, and try again.")
    return [folder / name for name in hashes]


def lock() -> Path:
    """Write the lock file again, with the newest wheels that pyproject.toml allows."""
    lines = ["# The wheels that the zips bundle, each with its SHA-256. `python build.py lock` writes this file."]
    for platform in PLATFORMS:
        pins: list[str] = []  # every Python gets the versions that the first does
        for python in [*PYTHONS, *(LINUX_PYTHONS if platform.startswith("linux") else ())]:
            hashes = _resolve(platform, python, pins)
            pins = [_pin(name) for name in hashes]
            lines += ["", f'[{platform}."{python}"]', *(f'"{name}" = "{sha256}"' for name, sha256 in hashes.items())]
    LOCK.write_text("\n".join([*lines, ""]), "utf-8")
    return LOCK


def _resolve(platform: str, python: str, pins: list[str]) -> dict[str, str]:
    """Have pip choose wheels that suit Blender's NumPy, and return each one's name and hash."""
    numpy = [f"numpy=={PYTHONS[python]}"] if python in PYTHONS else []
    with tempfile.TemporaryDirectory() as folder:
        _download(platform, python, Path(folder), *project()["dependencies"], *pins, *numpy)
        wheels = sorted(Path(folder).iterdir())
        return {wheel.name: sha256_of(wheel) for wheel in wheels if wheel.name.partition("-")[0] not in LEFT_OUT}


def _download(platform: str, python: str, folder: Path, *arguments: str) -> None:
    tags = (f"--platform={tag}" for tag in PLATFORMS[platform])
    run(*PIP, "download", "--dest", folder, "--only-binary=:all:", f"--python-version={python}", *tags, *arguments)


def _pin(wheel: str) -> str:
    name, version, *_ = wheel.split("-")
    return f"{name}=={version}"


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
