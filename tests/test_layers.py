"""Data flows one way, so each of the library's folders imports only from those before it."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

CORE = Path(__file__).parents[1] / "core"
LAYERS = ["simd", "edit", "formats", "lod", "draw", "picking", "shots", "export", "worker", "cli"]


def imported(path):
    """The names of the folders of the library, and of the packages, that a file imports anywhere."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level != 1:
            yield from [node.module.split(".")[0]] if node.module else (alias.name for alias in node.names)


def test_every_folder_has_its_place():
    assert {path.parent.name for path in CORE.glob("*/__init__.py")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_knows_nothing_of_those_after_it(layer):
    later = set(LAYERS[LAYERS.index(layer) + 1 :])
    assert [(path.name, name) for path in (CORE / layer).glob("*.py") for name in imported(path) if name in later] == []


def test_the_library_knows_nothing_of_blender():
    assert not {name for path in CORE.rglob("*.py") for name in imported(path)} & {"bpy", "gpu", "mathutils", "bmesh"}


def test_reading_and_writing_need_no_compiler():
    program = "import sys, splatlod.cli; splatlod.read, splatlod.write; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
