"""Install the programs that tests compare with: three.js, libspz and splat-transform."""

import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

from tools import BUILD

PACKAGE, LOAD = Path(__file__).with_name("package.json"), Path(__file__).with_name("load.mjs")
INSTALLED = BUILD / "peers"
SPLAT_TRANSFORM = INSTALLED / "node_modules" / "@playcanvas" / "splat-transform" / "bin" / "cli.mjs"


def install(npm, folder=INSTALLED):
    """Install them in a folder, unless they are there. Tests run side by side, and two npms ruin each other's work."""
    receipt, wanted = folder / "installed.txt", PACKAGE.read_bytes() + LOAD.read_bytes()
    with FileLock(folder / "install.lock"):
        if not (receipt.exists() and receipt.read_bytes() == wanted):
            for source in PACKAGE, LOAD:
                shutil.copy(source, folder)
            subprocess.run([*npm, "install", "--ignore-scripts", "--no-audit"], cwd=folder, check=True)
            receipt.write_bytes(wanted)
