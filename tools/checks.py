"""Lint and test, for `build.py test`."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from . import BUILD, ROOT, blender, debian, official, project, run
from .environment import python_with
from .side_by_side import Command, run_all

_FOR_TESTS = ("pytest", "hypothesis", "filelock", "opencv-python-headless", "distributed")
TOOLS = ("ruff", "mypy", "import-linter", *_FOR_TESTS, "pefile", "fake-bpy-module-latest")
SYSTEMS = ("linux", "win32", "darwin")  # that mypy checks for
QUICK_IN_BLENDER = ("import", "kept", "export", "render_passes")  # these files need no window, and cover most
QUICK = ("-m", "not slow", "tests/core", *(f"tests/addon/test_{name}.py" for name in QUICK_IN_BLENDER))
# To save time, CI deals these slow files out to the Blenders in turn, so each runs in only one.
DEALT_OUT = (
    *("viewport_meshes", "viewport_light", "viewport_mouse", "viewport_materials", "viewport_worker"),
    *("select", "stress", "stress_mesh", "erase"),
)


def check(ci: bool, pytest_arguments: Sequence[str]) -> None:
    """Run the linters and every test, those of the add-on on the built zip."""
    _lint(SYSTEMS)
    blenders = _blenders(ci)
    if pytest_arguments or not blenders:
        _test(blenders, "--zip", *pytest_arguments)
    else:
        _test_in_parts(blenders, DEALT_OUT if ci else ())


def check_quickly(pytest_arguments: Sequence[str]) -> None:
    """Run the linters, and the quick tests or those that are named, in one Blender and with no zip."""
    _lint([sys.platform])
    _test(_blenders(ci=False)[-1:], *pytest_arguments or QUICK)


def check_oldest(pytest_arguments: Sequence[str]) -> None:
    """Run the library's tests with the oldest version of each dependency that pyproject.toml allows."""
    oldest = (requirement.replace(">=", "==") for requirement in project()["dependencies"])
    run(python_with("oldest", *_FOR_TESTS, *oldest), "-m", "pytest", *pytest_arguments or ["tests/core"])


def check_official(pytest_arguments: Sequence[str]) -> None:
    """Run the add-on's tests that need no graphics, on the built zip, in three of Blender's own builds."""
    os.environ["SPLATLOD_NO_GPU"] = "1"
    _test(list(map(official.blender, official.VERSIONS)), "--zip", *pytest_arguments or ["tests/addon"])


def _lint(systems: Sequence[str]) -> None:
    python = python_with("test", *TOOLS)
    run(python, "-m", "ruff", "check")
    run(python, "-m", "ruff", "format", "--check")
    run(python.with_name("lint-imports"), "--no-logo")
    _mypy(python, systems)


def _test(blenders: list[Path], *pytest_arguments: str) -> None:
    environment = {**os.environ, "SPLATLOD_BLENDERS": os.pathsep.join(map(str, blenders))}
    run(python_with("test", *TOOLS), "-m", "pytest", *pytest_arguments, env=environment)
    if not blenders:
        print(f"SKIPPED every test in Blender: none was found, and {debian.obstacle()}.")


def _test_in_parts(blenders: list[Path], dealt_out: Sequence[str]) -> None:
    """Run every test, in one process for each Blender and two for the library. Those dealt out run in one Blender."""
    pytest = python_with("test", *TOOLS), "-m", "pytest", "--durations=15"
    addon, bounds = "tests/addon", "tests/core/test_bounds_check.py"
    in_blender = []
    for turn, program in enumerate(blenders):
        others = (name for name in dealt_out if name not in dealt_out[turn :: len(blenders)])
        tests = "--zip", addon, *(f"--ignore={addon}/test_{name}.py" for name in others)
        in_blender.append(Command(program.parent.name, (*pytest, *tests), {"SPLATLOD_BLENDERS": str(program)}))
    library = Command("library", (*pytest, f"--ignore={addon}", f"--ignore={bounds}"))
    run_all([*in_blender, library, Command("bounds", (*pytest, bounds))])


def _mypy(python: Path, systems: Sequence[str]) -> None:
    # mypy names a package after its folder, so it is shown core/ under the name that it is installed by.
    library = BUILD / "typed" / "splatlod"
    shutil.rmtree(library, ignore_errors=True)
    shutil.copytree(ROOT / "core", library, ignore=shutil.ignore_patterns("__pycache__"))
    mypy, cache = (python, "-m", "mypy", library, "addon", "assets", "tools", "build.py"), ROOT / ".mypy_cache"
    run_all([Command(system, (*mypy, "--platform", system, "--cache-dir", cache / system)) for system in systems])


def _blenders(ci: bool) -> list[Path]:
    """Return the user's Blender, or else Debian's, oldest first. CI must have Debian's."""
    if not ci and (found := blender.find()):
        return [found]
    if obstacle := debian.obstacle():
        if ci:
            sys.exit(f"Cannot get Debian's Blenders: {obstacle}.")
        return []
    return [debian.blender(suite) for suite in debian.SUITES]
