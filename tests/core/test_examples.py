"""The manual's examples run as they are written."""

import shlex
import subprocess
import sys
from itertools import islice, product
from pathlib import Path

import numpy as np
import pytest
import splatlod
from splatlod.cli import main

from tests.manual import PAGES, blocks, write_files

LINES = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
MAIN = '__name__ == "__main__"'
PROGRAMS = {
    page.name: "".join(block for block in blocks(page, "python") if "bpy." not in block and MAIN not in block)
    for page in PAGES
}


@pytest.fixture(autouse=True)
def _among_the_files(tmp_path, monkeypatch):
    write_files(tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("line", [line for line in LINES if line.startswith("splatlod ")])
def test_a_command(line):
    assert not main(shlex.split(line, comments=True)[1:])


@pytest.mark.parametrize("page", [page for page in PROGRAMS if PROGRAMS[page]])
def test_a_pages_python(page):
    exec(PROGRAMS[page], {"matrix": np.eye(4)})


@pytest.mark.slow
def test_the_script_for_a_pool_and_a_cluster():
    [script] = [block for page in PAGES for block in blocks(page, "python") if MAIN in block]
    Path("batch.py").write_text(script)
    scan = splatlod.load("scan.ply")
    cameras = islice(splatlod.viewpoints.Viewpoints(scan).cameras((640, 480)), 8)
    frames = list(splatlod.render_many(scan, cameras, splatlod.Options(median_depth=True)))
    subprocess.run([sys.executable, "batch.py"], check=True)
    for folder, (number, frame) in product(("pool", "dask"), enumerate(frames)):
        with np.load(f"{folder}/{number}.npz") as saved:
            assert np.array_equal(saved["rgba"], frame.rgba)
            assert np.array_equal(saved["median_depth"], frame.median_depth)
