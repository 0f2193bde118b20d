import errno
import json
import os
import subprocess
import sys
import tracemalloc
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod import SplatFileError
from splatlod.lod import cache_file, out_of_core
from splatlod.lod.cache import Cache
from splatlod.lod.scan import metadata_of
from splatlod.runtime.atomic_files import scratch_folder

from tests.core.scenes import EXACT, cloud, joined, levels_apart, make, oblique


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLATLOD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache_file, "SMALLEST", 100)
    return Cache()


@pytest.fixture
def builds(monkeypatch):
    made = []
    monkeypatch.setattr(
        out_of_core, "build_unchecked", lambda splats: made.append(len(splats)) or splatlod.build(splats)
    )
    return made


@pytest.fixture
def path(tmp_path):
    splatlod.write(replace(cloud(0, degree=1), antialiased=True), path := tmp_path / "cloud é.ply")
    return path


def picture(scan):
    return splatlod.render(scan, oblique(), EXACT).rgba


def is_right(path, scan=None):
    return np.array_equal(picture(scan or splatlod.load(path)), picture(splatlod.build(splatlod.read(path))))


def test_a_scan_is_built_once(path, builds):
    first, again = splatlod.load(path), splatlod.load(path)
    assert builds == [600]
    assert metadata_of(again) == metadata_of(first) == ("-Y", True, 0, (0, 0, 0), ((0, 0, 0), ""), False)
    assert is_right(path, again)
    assert (splatlod.load(path, degree=0).degree, splatlod.load(path).degree) == (0, 1)


def test_a_cache_that_is_given_takes_the_place_of_the_usual_one(path, tmp_path, cache, builds):
    given = Cache(tmp_path / "given")
    assert all(is_right(path, splatlod.load(path, cache=given)) for _ in range(2))
    assert (len(builds), len(list(given.folder.iterdir()))) == (1, 1)
    splatlod.load(path, cache=Cache(tmp_path / "none", limit=0))
    assert len(builds) == 2
    assert not cache.folder.exists() and not (tmp_path / "none").exists()


def test_a_packed_scan_is_known_by_its_contents(tmp_path, builds):
    for seed in (0, 1, 0):
        with scratch_folder(tmp_path) as folder:
            splatlod.write(cloud(seed), folder / "packed.ply")
            assert is_right(folder / "packed.ply")
    assert len(builds) == 2


def test_a_changed_file_is_built_again_though_its_size_and_date_are_the_same(path):
    splatlod.load(path)
    before = path.stat()
    splatlod.write(replace(cloud(1, degree=1), antialiased=True), path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert is_right(path)


def test_so_is_one_whose_part_has_changed(tmp_path):
    for seed, names in (0, None), (1, ["sh0.webp"]):
        splatlod.write(cloud(seed), tmp_path / "cloud.sog")
        with zipfile.ZipFile(tmp_path / "cloud.sog") as archive:
            archive.extractall(tmp_path / "loose", names)
        assert is_right(tmp_path / "loose/meta.json")


@pytest.mark.parametrize("seed", range(12))
def test_a_damaged_entry_is_built_again(path, cache, builds, seed):
    splatlod.load(path)
    (entry,) = cache.folder.iterdir()
    whole, random = entry.read_bytes(), np.random.default_rng(seed)
    cut = int(random.integers(1, len(whole))) if seed > 3 else [0, 5, len(whole) - 1, len(whole) - 8][seed]
    entry.write_bytes([whole[:cut], whole[:cut] + bytes(len(whole) - cut), whole[cut:]][seed % 3 * (seed > 3)])
    assert is_right(path)
    assert len(builds) == 2


def test_another_version_is_not_used(path, builds, monkeypatch):
    splatlod.load(path)
    monkeypatch.setattr(cache_file, "VERSION", "later")
    assert is_right(path)
    assert len(builds) == 2


def test_a_folder_that_cannot_be_made_is_done_without(path, monkeypatch):
    monkeypatch.setenv("SPLATLOD_CACHE", str(path / "under a file"))
    assert is_right(path)


def test_a_full_disk_is_done_without_and_left_clean(path, cache, monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", refuse)
    assert is_right(path)
    assert not list(cache.folder.iterdir())


def test_the_entry_used_longest_ago_goes_first(tmp_path, cache, builds, monkeypatch):
    for seed, name in enumerate("abc"):
        splatlod.write(cloud(seed), tmp_path / f"{name}.ply")
    splatlod.load(tmp_path / "a.ply")
    monkeypatch.setenv("SPLATLOD_CACHE_GB", str(2.5 * cache.size() / 1e9))
    for name in "bacacb":
        for entry in cache.folder.iterdir():  # time passes
            os.utime(entry, (0, entry.stat().st_mtime - 10))
        splatlod.load(tmp_path / f"{name}.ply")
        assert cache.size() <= Cache().limit
    assert len(builds) == 4


def test_clearing_spares_open_scans_and_other_files(path, cache):
    scan = splatlod.load(path)
    (cache.folder / "notes.txt").write_text("mine")
    cache.clear()
    assert [file.name for file in cache.folder.iterdir()] == ["notes.txt"]
    assert cache.size() == 0
    assert is_right(path, scan)


def test_the_draft_of_a_killed_process_is_tidied_away(path, cache):
    program = "import os, splatlod.lod.cache as c\nwith c.Cache().create('a') as file: os._exit(1)"
    subprocess.run([sys.executable, "-c", program], check=False)
    assert list(cache.folder.iterdir())
    splatlod.load(path)
    assert [file.suffix for file in cache.folder.iterdir()] == [".splatlod-scan"]


def test_processes_share_a_cold_cache(tmp_path, cache):
    splatlod.write(cloud(0, 30_000, size=0.01), path := tmp_path / "cloud.ply")
    program = "import splatlod, sys; print(splatlod.load(sys.argv[1]).sample(99).tolist())"
    others = [subprocess.Popen([sys.executable, "-c", program, path], stdout=subprocess.PIPE) for _ in range(3)]
    assert [json.loads(other.communicate()[0]) for other in others] == 3 * [splatlod.load(path).sample(99).tolist()]
    assert len(list(cache.folder.iterdir())) == 1


@pytest.fixture
def small_cells(monkeypatch):
    monkeypatch.setattr(out_of_core, "LARGEST_CELL", 4096)
    monkeypatch.setattr(out_of_core, "_RUNS", 2)


@pytest.mark.parametrize("limit", ["1", "0"])
@pytest.mark.parametrize("name", ["a.ply", "a.compressed.ply", "a.splat", "a.spz"])
def test_a_large_file_is_built_in_cells_and_looks_the_same(tmp_path, small_cells, builds, monkeypatch, name, limit):
    monkeypatch.setenv("SPLATLOD_CACHE_GB", limit)
    splatlod.write(cloud(0, 20_001, degree=1, size=0.01), path := tmp_path / name)
    shares = []
    scan, whole = splatlod.load(path, progress=shares.append), splatlod.build(splatlod.read(path))
    assert (sum(builds), scan.count, scan.degree) == (20_001, 20_001, whole.degree)
    assert metadata_of(scan) == metadata_of(whole)
    assert max(builds) <= 4096
    assert shares == sorted(shares) and 0 == shares[0] < 0.8 < shares[-1] < 1
    assert levels_apart(picture(scan), picture(whole)).mean() < 0.05


def test_a_large_ply_is_never_held_whole(tmp_path, small_cells):
    splatlod.write(cloud(0, 150_000, degree=3), path := tmp_path / "large.ply")
    splatlod.write(cloud(0, 5000), tmp_path / "first.ply")
    splatlod.load(tmp_path / "first.ply")  # compiles
    tracemalloc.start()
    scan = splatlod.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < scan.nbytes / 3 < path.stat().st_size / 6


def test_cells_survive_coincident_splats_outliers_and_broken_rows(tmp_path, small_cells, builds):
    splatlod.write(joined(make(np.zeros((15_000, 3))), cloud(0), make((1e6, 0, 0))), path := tmp_path / "odd.splat")
    rows = np.fromfile(path, np.float32).reshape(-1, 8)
    rows[5:8000:1000, 0] = np.nan
    rows.tofile(path)
    scan = splatlod.load(path)
    assert (scan.count, scan.dropped, max(builds) <= 4096) == (15_593, 8, True)
    rows[:, 0] = np.nan
    rows.tofile(path)
    for _ in range(2):
        with pytest.raises(SplatFileError, match="none of its 15,601 splats is finite"):
            splatlod.load(path)


def test_a_stopped_build_leaves_nothing(tmp_path, small_cells, cache):
    def stop(share):
        if share > 0.5:
            raise KeyboardInterrupt

    splatlod.write(cloud(0, 20_000), path := tmp_path / "cloud.ply")
    with pytest.raises(KeyboardInterrupt):
        splatlod.load(path, progress=stop)
    assert not list(cache.folder.iterdir())
