import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest
import splatlod
from splatlod.cli import main

from tests.core.scenes import cloud
from tests.manual import write_files
from tools import ROOT


@pytest.fixture(autouse=True)
def _beside_a_scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    splatlod.write(cloud(0), "cloud.ply")


def printed_on_exit(arguments, capsys):
    with pytest.raises(SystemExit):
        main(arguments)
    return "".join(capsys.readouterr())


def test_the_version_is_the_projects(capsys):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert printed_on_exit(["--version"], capsys) == f"splatlod {version}\n"


def test_every_command_has_examples_that_run(capsys, tmp_path):
    write_files(tmp_path)
    commands = re.findall(r"^    (\w+) ", printed_on_exit(["--help"], capsys), re.MULTILINE)
    assert {"info", "convert", "render"} <= set(commands)
    for command in commands:
        for example in printed_on_exit([command, "--help"], capsys).split("examples:\n")[1].splitlines():
            assert main(shlex.split(example)[1:]) == 0


def test_info_as_json(capsys):
    assert main(["info", "cloud.ply", "--json"]) == 0
    facts, positions = json.loads(capsys.readouterr().out), cloud(0).positions
    assert (facts["splats"], facts["up"], facts["crs"]) == (600, "-Y", None)
    assert (facts["low"], facts["high"]) == (positions.min(axis=0).tolist(), positions.max(axis=0).tolist())


@pytest.mark.parametrize(
    ("command", "spellings"),
    [
        ("convert cloud.ply a/b.ply", ["--up -Z", "--up=-z", "--up 0,0,-1"]),
        ("convert cloud.ply a/b.ply", ["--keep-box -1,-.5,0 1,1e0,1", "--keep-box -1 -.5 0 1 1e0 1"]),
        (
            "convert cloud.ply a/b.ply",
            ["--remove-sphere -1,0,0 1 --tint 1,2,3", "--remove-sphere -1 0 0 1 --tint 1 2 3"],
        ),
        ("convert cloud.ply a/b.ply", ["--true-scale 0,0,0 -1,0,0 3", "--true-scale 0 0 0 -1 0 0 3"]),
    ],
)
def test_spellings_of_points_and_axes_agree(command, spellings):
    results = []
    for spelling in ["", *spellings]:
        assert main(f"{command} {spelling}".split()) == 0
        results.append(next(Path("a").iterdir()).read_bytes())
    assert results[0] != results[1]
    assert len(set(results[1:])) == 1


@pytest.mark.parametrize(
    ("wrong", "told"),
    [("--up W", "not one of the axes"), ("--tint 1,2", "three numbers"), ("--keep-sphere 1 2", "expected X,Y,Z R")],
)
def test_a_wrong_spelling_is_shown_the_right_one(wrong, told, capsys):
    assert told in printed_on_exit(f"convert cloud.ply b.ply {wrong}".split(), capsys)
