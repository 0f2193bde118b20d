"""What build.py does, in the standard library alone."""

import subprocess
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / ".build"


def run(*command: str | Path, env: dict[str, str] | None = None) -> None:
    subprocess.run(command, check=True, cwd=ROOT, env=env)


def output(*command: str | Path) -> str:
    return subprocess.run(
        command, check=True, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8", errors="replace"
    ).stdout


def project() -> dict[str, list[str]]:
    """Return the `project` table of pyproject.toml."""
    return dict(tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"])
