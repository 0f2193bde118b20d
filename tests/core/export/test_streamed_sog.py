import json
import shutil

import numpy as np
import pytest
import splatlod
from splatlod import Options
from splatlod.formats.sog.streamed import parse_index

from tests.core.scenes import EXACT, cloud, levels_apart, oblique
from tests.peers.install import SPLAT_TRANSFORM

SPLATS = cloud(3, 40_000, size=0.01)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    path = tmp_path_factory.mktemp("streamed") / "scan" / "lod-meta.json"
    assert splatlod.write(SPLATS, path) == []
    return path


def test_each_level_has_half_the_splats_and_more_error_inside_its_leafs_bounds(index):
    meta = json.loads(index.read_text())
    leaves = parse_index(meta).leaves
    assert meta["counts"] == [40_000, 20_000, 10_000, 5000, 2500]
    assert len(leaves) == 2
    for leaf in leaves:
        assert leaf.errors[0] == 0
        assert (np.diff(leaf.errors) > 0).all()
        for run in leaf.runs.values():
            positions = splatlod.read(index.parent / run.chunk).positions[run.start : run.stop]
            assert ((leaf.lowest < positions) & (positions < leaf.highest)).all()
    assert [sum(leaf.runs[n].stop - leaf.runs[n].start for leaf in leaves) for n in range(5)] == meta["counts"]


def test_it_is_drawn_as_the_scan_and_more_cheaply_under_a_budget(index):
    truth, scan = splatlod.render(splatlod.build(SPLATS), oblique(), EXACT), splatlod.load(index)
    assert levels_apart(splatlod.render(scan, oblique(), EXACT).rgba, truth.rgba).mean() < 1
    assert splatlod.render(scan, oblique(), Options(budget=6000)).chosen <= 6000


def test_splat_transform_reads_a_level(index, node, tmp_path):
    node(SPLAT_TRANSFORM, "--quiet", "--select-lod", "2", index, tmp_path / "level.ply")
    assert len(splatlod.read(tmp_path / "level.ply")) == 10_000


def test_writing_again_replaces_only_its_own_chunks_and_a_failure_changes_nothing(tmp_path):
    def files():
        return {path: path.is_dir() or path.read_bytes() for path in tmp_path.rglob("*")}

    def fail(share):
        if len(list(tmp_path.rglob("0_0/meta.json"))) == 2:
            raise KeyboardInterrupt

    path = tmp_path / "lod-meta.json"
    (tmp_path / "0_0").mkdir()
    for count in (100, 200):
        splatlod.write(SPLATS[:count], path)
    before = files()
    assert len(list(tmp_path.iterdir())) == 3
    with pytest.raises(KeyboardInterrupt):
        splatlod.write(SPLATS[:5000], path, progress=fail)
    assert files() == before
    shutil.copy(path, tmp_path / "kept.json")
    splatlod.write(SPLATS[:300], path)
    assert [len(splatlod.read(tmp_path / name)) for name in ("kept.json", "lod-meta.json")] == [200, 300]
