"""Lint and test, for `build.py test`."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from . import BUILD, ROOT, blender, debian, project, run
from .environment import python_with

_FOR_TESTS = ("pytest", "hypothesis", "opencv-python-headless", "distributed")
TOOLS = ("ruff", "mypy", "import-linter", *_FOR_TESTS, "fake-bpy-module-latest")
QUICK_IN_BLENDER = ("import", "kept", "export", "render_passes")  # these files need no window, and cover most
QUICK = ("-m", "not slow", "tests/core", *(f"tests/addon/test_{name}.py" for name in QUICK_IN_BLENDER))


def check(ci: bool, pytest_arguments: Sequence[str]) -> None:
    """Run the linters and every test, those of the add-on on the built zip."""
    _lint_and_test(_blenders(ci), "--zip", *pytest_arguments)


def check_quickly(pytest_arguments: Sequence[str]) -> None:
    """Run the linters, and the quick tests or those that are named, in one Blender and with no zip."""
    _lint_and_test(_blenders(ci=False)[-1:], *pytest_arguments or QUICK)


def check_oldest(pytest_arguments: Sequence[str]) -> None:
    """Run the library's tests with the oldest version of each dependency that pyproject.toml allows."""
    oldest = (requirement.replace(">=", "==") for requirement in project()["dependencies"])
    run(python_with("oldest", *_FOR_TESTS, *oldest), "-m", "pytest", *pytest_arguments or ["tests/core"])


def _lint_and_test(blenders: list[Path], *pytest_arguments: str) -> None:
    python = python_with("test", *TOOLS)
    run(python, "-m", "ruff", "check")
    run(python, "-m", "ruff", "format", "--check")
    run(python.with_name("lint-imports"), "--no-logo")
    _mypy(python)
    environment = {**os.environ, "SPLATLOD_BLENDERS": os.pathsep.join(map(str, blenders))}
    run(python, "-m", "pytest", *pytest_arguments, env=environment)
    if not blenders:
        print(f"SKIPPED every test in Blender: none is in $BLENDER or on PATH, and {debian.obstacle()}.")


def _mypy(python: Path) -> None:
    # mypy names a package after its folder, so it is shown core/ under the name that it is installed by.
    library = BUILD / "typed" / "splatlod"
    shutil.rmtree(library, ignore_errors=True)
    shutil.copytree(ROOT / "core", library, ignore=shutil.ignore_patterns("__pycache__"))
    run(python, "-m", "mypy", library, "addon", "assets", "tools", "build.py")


def _blenders(ci: bool) -> list[Path]:
    """Return the user's Blender, or else Debian's, oldest first. CI must have Debian's."""
    if not ci and (found := blender.find()):
        return [found]
    if obstacle := debian.obstacle():
        if ci:
            sys.exit(f"Cannot get Debian's Blenders: {obstacle}.")
        return []
    return [debian.blender(suite) for suite in debian.SUITES]
