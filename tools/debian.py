"""Install Debian's builds of Blender, each in a small system root of its own. They exist for x86-64 and Arm."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from . import output, run

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "splatlod-dev"
COMMON = "blender python3-numpy python3-requests xvfb xdotool libgl1-mesa-dri libegl1 libegl-mesa0 libglx-mesa0"
SUITES = {"trixie": COMMON, "sid": COMMON + " python3-cattr"}  # Blender 4.3, and the newest

# Only /etc and /usr are replaced, for this process alone, so that every other path means what it does outside.
# Debian's Blender looks for its Python on PATH.
LAUNCHER = """#!/bin/sh
export PATH=/usr/sbin:/usr/bin
exec unshare --mount sh -c 'mount --bind "$0/etc" /etc && mount --bind "$0/usr" /usr && exec "$@"' {root} {program} "$@"
"""


def obstacle() -> str | None:
    """Return why the roots cannot be made or entered on this machine, if they cannot."""
    if sys.platform != "linux" or not shutil.which("debootstrap"):
        return "debootstrap is not installed"
    return "debootstrap needs root" if os.geteuid() else None


def blender(suite: str) -> Path:
    """Return a program that runs this suite's Blender, with `Xvfb` and `xdotool` beside it.

    The first call downloads them.
    """
    folder = CACHE / suite
    if not (folder / "blender").exists():
        print(f"Installing Debian {suite}'s Blender in {folder} (2 GB)", flush=True)
        _install(suite, folder / "root")
        for program in ("Xvfb", "xdotool", "blender"):  # the last one marks the root as complete
            launcher = folder / program
            launcher.write_text(LAUNCHER.format(root=shlex.quote(str(folder / "root")), program=f"/usr/bin/{program}"))
            launcher.chmod(0o755)
    return folder / "blender"


def _install(suite: str, root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir(parents=True)
    # In a mount namespace, so that an interrupted run leaves nothing mounted under the root.
    run("unshare", "--mount", "debootstrap", "--variant=minbase", suite, root, *host_mirror())
    (root / "etc/apt/apt.conf.d/99host").write_text(host_settings())
    apt = ("chroot", root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet", "--yes")
    run(*apt, "update")
    run(*apt, "install", "--no-install-recommends", *SUITES[suite].split())
    run(*apt, "clean")


def host_settings() -> str:
    """Return the host's proxy for apt, and its leave to use a snapshot mirror whose index has expired."""
    return output("apt-config", "dump", "Acquire::Check-Valid-Until", "Acquire::Check-Date", "Acquire::http")


def host_mirror() -> list[str]:
    """Return the host's own Debian mirror, or nothing, which leaves the choice to debootstrap."""
    return output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[:1]
