"""Files that may hold splats but cannot be read are refused by name."""

import json
import re

import numpy as np
import pytest

from tests.core.formats.samples import ply_columns, ply_file, random_splats
from tests.core.formats.test_sog import zipped

TILESET = json.dumps({"asset": {"version": "1.1"}, "geometricError": 1, "root": {}}).encode()


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("tileset.json", TILESET, "3D Tiles"),
        ("a.b3dm", b"b3dm\1\0\0\0" + bytes(24), "3D Tiles"),
        ("a.3tz", zipped({"tileset.json": TILESET}), "3D Tiles"),
        ("a.usda", b"#usda 1.0\n", "USD.*3DGRUT"),
        ("a.usd", b"PXR-USDC" + bytes(80), "USD.*3DGRUT"),
        ("a.usdz", zipped({"default.usdc": b"PXR-USDC"}), "USD.*3DGRUT"),
        ("meta.lcc", b'{"version": "5.0", "totalSplats": 3}', "LCC.*splat-transform"),
        ("meta.lcc2", b'{"root": {},}', "LCC.*splat-transform"),
        ("meta.json", b'{"totalLevel": 3}', "LCC.*splat-transform"),
        ("a.zip", zipped({"site/meta.lcc": b"{}"}), "LCC.*splat-transform"),
        ("a.las", b"LASF" + bytes(80), "LAS"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_format(refusal, name, data, words):
    assert re.search(words, refusal(name, data))


@pytest.mark.parametrize("names", [("trbf_center", "trbf_scale"), ("t", "scale_t"), ("time", "duration", "vx")])
def test_a_4d_ply(refusal, names):
    columns = ply_columns(random_splats()) | dict.fromkeys(names, np.zeros(40, np.float32))
    assert "4D" in refusal("a.ply", ply_file(columns))


def test_a_time_alone_makes_no_4d_ply(opened):
    assert len(opened("a.ply", ply_file(ply_columns(random_splats()) | {"time": np.zeros(40)}))) == 40
