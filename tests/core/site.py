"""A small streamed scan."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import splatlod
from splatlod import Camera

from tests.core.scenes import front, make, wall

PLACES = -3, -1, 1, 3
SIDES = 64, 32, 16
WHOLE = front((256, 64), 2.2)
LEFT, RIGHT = (Camera.look_at((x, 0, -0.5), (x, 0, 0), (0, -1, 0), size=(64, 64)) for x in (-3.7, 3.7))


def write_chunk(splats, folder):
    splatlod.write(splats, bundle := folder.with_suffix(".sog"))
    with zipfile.ZipFile(bundle) as archive:
        archive.extractall(folder)
    bundle.unlink()


def write_site(folder):
    """Four walls in a row, each a leaf with a chunk for each level, and a splat of sky."""
    names, tree = [], []
    for x in PLACES:
        lods = {}
        for level, side in enumerate(SIDES):
            splats = wall(side, colours=np.random.default_rng(side).random((side * side, 3)))
            write_chunk(replace(splats, positions=splats.positions + np.float32([x, 0, 0])), folder / f"{level}_{x}")
            lods[level] = {"file": len(names), "offset": 0, "count": len(splats)}
            names.append(f"{level}_{x}/meta.json")
        tree.append({"bound": {"min": [x - 1.1, -1.1, -0.1], "max": [x + 1.1, 1.1, 0.1]}, "lods": lods})
    write_chunk(make((0, -30, 30), 3), folder / "sky")
    index = {"lodLevels": 3, "filenames": names, "environment": "sky/meta.json", "tree": {"children": tree}}
    (folder / "lod-meta.json").write_text(json.dumps(index))
    return folder / "lod-meta.json"
