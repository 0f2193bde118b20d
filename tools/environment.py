"""Virtual environments under .build/, with the library installed from the checkout."""

import sys
from pathlib import Path

from . import BUILD, ROOT, run


def python_with(name: str, *requirements: str, base: Path = Path(sys.executable)) -> Path:
    """Return the Python of an environment that has the library and these requirements, making it if need be."""
    folder = BUILD / name
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    receipt, wanted = folder / "installed.txt", f"{ROOT} {requirements}\n{(ROOT / 'pyproject.toml').read_text('utf-8')}"
    if not (python.exists() and receipt.exists() and receipt.read_text("utf-8") == wanted):
        print(f"Setting up {folder}", flush=True)
        run(base, "-m", "venv", folder)
        run(python, "-m", "pip", "install", "--quiet", "--prefer-binary", "--editable", ROOT, *requirements)
        receipt.write_text(wanted, "utf-8")
    return python
