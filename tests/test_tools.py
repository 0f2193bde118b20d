"""The parts of build.py that other tests do not run."""

import sys

import pytest

from tools import blender, wheels
from tools.side_by_side import Command, run_all


def test_every_command_runs_and_those_that_fail_are_named_with_their_last_lines(capsys):
    script = "import os, sys; print(os.environ['WORD']); sys.exit(os.environ['WORD'] == 'bad')"
    with pytest.raises(SystemExit, match=r"^Failed: first\. Its last lines were:\n    bad$"):
        words = {"first": "bad", "second": "good"}
        run_all([Command(name, (sys.executable, "-c", script), {"WORD": word}) for name, word in words.items()])
    assert sorted(capsys.readouterr().out.splitlines()) == ["[first] bad", "[second] good"]


def test_the_newest_installed_blender_is_found_when_none_is_on_the_path(tmp_path, monkeypatch):
    for version in "3.6", "4.10", "4.5":
        (tmp_path / f"Blender {version}").mkdir()
        (tmp_path / f"Blender {version}" / "blender.exe").touch()
    monkeypatch.delenv("BLENDER", raising=False)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(blender, "INSTALLED", dict.fromkeys([tmp_path], next(iter(blender.INSTALLED.values()))))
    monkeypatch.setattr(blender, "output", lambda program, _: program.parent.name)
    assert blender.find() == tmp_path / "Blender 4.10" / "blender.exe"


def test_a_platform_without_wheels_is_refused_by_name():
    with pytest.raises(SystemExit, match=r"no wheels for Python 3\.11 on windows-arm64"):
        wheels.locked_wheels("windows-arm64", "3.11")
