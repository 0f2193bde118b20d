"""Blender's own builds, as PyPI's `bpy` for x86-64 Linux. On Arm they run under qemu, and only the worker does not."""

import shlex
import shutil
import sys
from pathlib import Path

from . import ROOT, debian, run
from .environment import python_with
from .package import this_platform
from .wheels import PLATFORMS

VERSIONS = {"4.2.0": ("3.11", "1.24.3"), "4.5.18": ("3.11", "1.26.4"), "5.3.1": ("3.13", "2.3.4")}  # Python and NumPy
SUITES = {"3.11": "bookworm", "3.13": "trixie"}  # of Debian, by their Pythons
LIBRARIES = "python3 libstdc++6 libgomp1 libgl1 libegl1 libsm6 libxfixes3 libxi6 libxkbcommon0 libxrender1 libxxf86vm1"

BLENDER = """#!/bin/sh
PYTHONPATH={site} BPY_PYTHON={python} exec {python} -P {program} "$@"
"""
# Compiling the worker's kernels would take ten times as long under qemu. So it runs the checkout's library natively.
EMULATED_PYTHON = """#!/bin/sh
case " $* " in *" splatlod.worker "*) PYTHONPATH={checkout} exec env -u NUMBA_CACHE_DIR {native} "$@";; esac
exec {qemu} -cpu max -L {root} {root}/usr/bin/python3 "$@"
"""


def blender(version: str) -> Path:
    """Return a program that stands for this version of Blender. The first call downloads it."""
    if sys.platform != "linux":
        raise SystemExit("This needs Linux. Elsewhere, install Blender and set $BLENDER.")
    (python_version, numpy), folder = VERSIONS[version], debian.CACHE / f"bpy-{version}"
    python = _program(f"python{python_version}")
    if not (site := folder / "site").exists():
        tags = (f"--platform={tag}" for tag in PLATFORMS["linux-x64"])
        wanted = "--only-binary=:all:", *tags, f"bpy=={version}", f"numpy=={numpy}"
        run(python, "-m", "pip", "install", "--quiet", "--target", site, *wanted)
    if this_platform() != "linux-x64":
        native = python_with(f"numpy-{numpy}", f"numpy=={numpy}", base=python)
        qemu, root = _qemu(), _x86_root(SUITES[python_version])
        run(python, "-m", "compileall", "-qq", root / "usr/lib" / python.name)  # which is slow under qemu
        python = _script(folder / "python", EMULATED_PYTHON, checkout=ROOT, native=native, qemu=qemu, root=root)
    return _script(folder / "blender", BLENDER, site=site, python=python, program=ROOT / "tools" / "bpy_program.py")


def _x86_root(suite: str) -> Path:
    """Return a folder with a suite's Python for x86-64, and the libraries that `bpy` links to."""
    root = debian.CACHE / f"{suite}-amd64"
    if not (loader := root / "lib64" / "ld-linux-x86-64.so.2").exists():  # which is made last
        _extract(suite, root, "--arch=amd64", "--skip=check/qemu", f"--include={LIBRARIES}")
        loader.parent.mkdir(exist_ok=True)
        loader.unlink(missing_ok=True)  # it leads out of the folder
        loader.symlink_to(next(root.glob(f"**/x86_64-linux-gnu/{loader.name}")))
    return root


def _qemu() -> Path:
    """Return trixie's emulator, which is linked statically. Blender 5.3 aborts under bookworm's."""
    root = debian.CACHE / "qemu"
    if not (program := root / "usr/bin/qemu-x86_64").exists():
        _extract("trixie", root, "--include=qemu-user")
    return program


def _extract(suite: str, root: Path, *options: str) -> None:
    """Unpack some of a suite's packages into a folder, without running anything in them."""
    shutil.rmtree(root, ignore_errors=True)
    settings = (f"--aptopt={line}" for line in debian.host_settings().splitlines())
    run(_program("mmdebstrap"), "--variant=extract", *options, *settings, suite, root, *debian.host_mirror())


def _program(name: str) -> Path:
    if not (found := shutil.which(name)):
        raise SystemExit(f"Testing Blender's own builds needs {name} on PATH.")
    return Path(found)


def _script(path: Path, text: str, **paths: Path) -> Path:
    path.write_text(text.format(**{name: shlex.quote(str(value)) for name, value in paths.items()}))
    path.chmod(0o755)
    return path
