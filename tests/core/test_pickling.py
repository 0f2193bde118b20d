"""Scans travel to other processes as references to their files."""

import multiprocessing
import os
import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pytest
import splatlod
from splatlod import Cache, Look, Options, Placement, SplatFileError

from tests.core.scenes import cloud, front, moved, oblique

CAMERAS = [front(), oblique(), front(distance=2)]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A scan that is too small to cache, a cached one, a streamed one, and one with no file."""
    folder = tmp_path_factory.mktemp("scans")
    scans = []
    for name, count in ("small.spz", 600), ("large.ply", 25_000), ("lod-meta.json", 25_000):
        splatlod.write(cloud(count, count, degree=2, size=0.01), folder / name)
        scans.append(splatlod.load(folder / name, degree=1, cache=Cache(folder / "cache")))
    return [Placement(scan, moved(n - 1.5, 2)) for n, scan in enumerate([*scans, splatlod.build(cloud(0))])]


def assert_as_drawn_here(frames, scene):
    for frame, camera in zip(frames, CAMERAS, strict=True):
        assert np.array_equal(frame.rgba, splatlod.render(scene, camera).rgba)


def test_a_loaded_scan_is_pickled_small_and_keeps_its_up_axis(scene):
    for placement in scene[:3]:
        first = pickle.loads(pickle.dumps(placement.scan))
        first.up = "+X"
        pickled = pickle.dumps(first)
        assert len(pickled) < 1000
        second, third = pickle.loads(pickled), pickle.loads(pickle.dumps(placement.scan))
        assert (second.up, third.up, second.degree, second.count) == ("+X", placement.scan.up, 1, first.count)
        assert second.loaded[0] is first.loaded[0]


@pytest.mark.slow
def test_on_a_spawned_pool(scene):
    splatlod.render(scene, front())
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_as_drawn_here(pool.map(partial(splatlod.render, scene, options=Options(threads=1)), CAMERAS), scene)


@pytest.mark.slow
def test_on_a_local_dask_cluster(scene):
    from distributed import Client, LocalCluster

    splatlod.render(scene, front())
    with LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster, Client(cluster) as client:
        assert_as_drawn_here(client.gather(client.map(partial(splatlod.render, scene), CAMERAS)), scene)


def test_a_file_that_has_changed_is_never_taken_for_the_scan(tmp_path):
    for name in "a.ply", "lod-meta.json":
        splatlod.write(cloud(0), path := tmp_path / name)
        os.utime(path, (1e9, 1e9))
        before = pickle.dumps(scan := splatlod.load(path))
        splatlod.write(cloud(1), path)
        with pytest.raises(SplatFileError, match="has changed"):
            pickle.loads(before)
        if name == "a.ply":
            assert np.array_equal(pickle.loads(pickle.dumps(scan)).sample(9), scan.sample(9))
        else:
            with pytest.raises(SplatFileError, match="has changed"):
                pickle.dumps(scan)
        path.unlink()
        with pytest.raises(SplatFileError, match=name):
            pickle.loads(before)


def test_reprs(scene):
    assert repr(scene[1].scan) == "<Scan 'large.ply': 25,000 splats, degree 1, up -Y, 1.6 MB loaded>"
    assert repr(cloud(0, degree=2)) == "<Splats: 600, degree 2, up -Y>"
    assert repr(Placement(scene[3].scan, look=Look(opacity=0.5))).endswith("MB loaded>, with its own opacity>")
