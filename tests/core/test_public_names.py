"""The names that `splatlod` imports on first use are those that type checkers are shown."""

import ast
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
import splatlod
from splatlod.cli import main

from tools import ROOT

REFERENCE = (ROOT / "docs/library.md").read_text("utf-8")


def test_each_public_name_comes_from_the_module_that_type_checkers_see():
    tree = ast.parse(Path(splatlod.__file__).read_text("utf-8"))
    [checked] = [node for node in tree.body if isinstance(node, ast.If)]
    imports = [node for node in checked.body if isinstance(node, ast.ImportFrom)]
    homes = {alias.name: f"splatlod.{node.module}" for node in imports for alias in node.names}
    assert {name: getattr(splatlod, name).__module__ for name in splatlod.__all__} == homes


def test_each_dotted_name_in_the_reference_works_after_a_plain_import():
    names = set(re.findall(r"`(splatlod(?:\.\w+)+)", REFERENCE))
    assert "splatlod.framing.frame_scan" in names
    subprocess.run([sys.executable, "-c", "\n".join(["import splatlod", *sorted(names)])], check=True)


def test_the_reference_has_every_public_name_field_and_option_of_render(capsys):
    with pytest.raises(SystemExit):
        main(["render", "--help"])
    options = set(re.findall(r"(?<= )--[a-z-]+", capsys.readouterr().out)) - {"--output"}
    kinds = splatlod.Options, splatlod.Frame, splatlod.Ranges, splatlod.Hits, splatlod.Bounds
    names = [f"splatlod.{name}" for name in splatlod.__all__] + [field.name for kind in kinds for field in fields(kind)]
    assert [name for name in (*names, *options) if not re.search(rf"`{name}\b", REFERENCE)] == []
