"""The examples in the README and docs/, and the files that they name."""

import re
from dataclasses import replace

import splatlod
from splatlod.maths.transforms import with_up

from tests.core.scenes import joined, wall
from tools import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def write_files(folder):
    splats = with_up(replace(joined(wall(48), wall(8, z=0.3)), up="+Z"), "-Y")
    (folder / "room").mkdir()
    for name in ("scan.ply", "raw.ply", "garden.spz", "yard.glb", "room/lod-meta.json"):
        splatlod.write(splats, folder / name)
    [cameras] = blocks(ROOT / "docs/cameras.md", "json")
    (folder / "cameras.json").write_text(cameras)
