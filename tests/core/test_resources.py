"""What happens when memory, the disk, the length of a name or the locale runs out."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import splatlod
from splatlod import SplatFileError
from splatlod.cli import main
from splatlod.lod import cache_file, out_of_core
from splatlod.lod.cache import Cache
from splatlod.raster.cpu import tiles
from splatlod.runtime import memory

from tests.core.formats.samples import GltfFile, random_splats
from tests.core.scenes import EXACT, front, make

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these are Linux's limits")

MEMINFO = {"proc/meminfo": "MemTotal: 9 kB\nMemAvailable: 6000 kB\nSwapFree: 2000 kB\n"}
VERSION_2 = {"memory.max": "5000\n", "memory.current": "3000\n", "memory.stat": "active_file 100\ninactive_file 400\n"}
VERSION_1 = {"memory.limit_in_bytes": "5000", "memory.usage_in_bytes": "3000", "memory.stat": "total_inactive_file 500"}


def under(folder, files):
    return {f"sys/fs/cgroup/{folder}/{name}": text for name, text in files.items()}


@pytest.mark.parametrize(
    ("files", "free"),
    [
        ({}, 8000 * 1024),
        ({"proc/self/cgroup": "0::/\n", **under(".", VERSION_2)}, 2500),
        ({"proc/self/cgroup": "0::/a/b\n", **under("a", VERSION_2), **under("a/b", {"memory.max": "max"})}, 2500),
        ({"proc/self/cgroup": "3:cpu:/x\n4:memory:/docker/x\n", **under("memory", VERSION_1)}, 2500),
        ({"proc/self/limits": "Max data size   4096   4096   bytes", "proc/self/status": "VmData:\t 1 kB"}, 3072),
    ],
    ids=["machine", "container", "group above", "older container", "ulimit"],
)
def test_free_memory_is_the_least_that_any_limit_leaves(tmp_path, files, free):
    for name, text in (MEMINFO | files).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory.free_bytes(tmp_path) == free


def test_a_scan_that_would_not_fit_is_refused_before_it_is_decoded(tmp_path, monkeypatch):
    splatlod.write(random_splats(1000), tmp_path / "a.ply")
    monkeypatch.setattr(memory, "_WORTH_ASKING", 0)
    monkeypatch.setattr(memory, "free_bytes", lambda: 50_000)
    with pytest.raises(SplatFileError, match="does not fit in memory"):
        splatlod.read(tmp_path / "a.ply")


@pytest.mark.parametrize("free", [1e6, 1e9])
def test_a_large_scan_does_without_the_caches_disk_only_if_there_is_memory(tmp_path, monkeypatch, free):
    splatlod.write(random_splats(30_000, 0), path := tmp_path / "a.ply")
    monkeypatch.setattr(out_of_core, "LARGEST_CELL", 4096)
    monkeypatch.setattr(cache_file, "free_bytes", lambda: free)
    unwritable = Cache(path / "cache")
    if free > 1e8:
        assert splatlod.load(path, cache=unwritable).count == 30_000
    else:
        with pytest.raises(SplatFileError, match=r"the disk of the scan cache .*a.ply/cache"):
            splatlod.load(path, cache=unwritable)


def run(*arguments, **variables):
    """Run the command in a process of its own, and return the most memory that it had, in bytes."""
    script = "from splatlod.cli import main; assert not main(); print(open('/proc/self/status').read())"
    command = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, errors="replace")
    assert not done.returncode, done.stderr
    return 1024 * int(done.stdout.split("VmHWM:")[1].split()[0])


@pytest.mark.slow
def test_info_holds_little_of_a_file(tmp_path):
    splatlod.write(random_splats(1000, 3)[np.arange(2_000_000) % 1000], path := tmp_path / "a.ply")
    assert run("info", path) < 0.5 * path.stat().st_size


@pytest.mark.slow
def test_a_heap_of_coincident_splats_is_drawn_in_a_bounded_workspace(monkeypatch):
    sizes, real = [], tiles.make_workspace
    monkeypatch.setattr(tiles, "make_workspace", lambda capacity: sizes.append(capacity) or real(capacity))
    scan = splatlod.build(make(np.zeros((1_500_000, 3)), 0.5))
    assert splatlod.render(scan, front((8, 8)), EXACT).rgba[4, 4] == pytest.approx((0.5, 0.5, 0.5, 1), abs=0.01)
    assert max(sizes, default=0) <= 1 << 20


@pytest.mark.slow
def test_accented_names_work_in_an_ascii_locale(tmp_path):
    file = GltfFile()
    file.mesh(file.primitive(random_splats()))
    (folder := tmp_path / "été").mkdir()
    (folder / "café.bin").write_bytes(file.binary)
    (folder / "a.gltf").write_bytes(file.text("caf%C3%A9.bin"))
    (folder / "views.json").write_text(json.dumps([{"name": "façade", "eye": [0, 0, -9]}], ensure_ascii=False), "utf-8")
    arguments = "render", folder / "a.gltf", "--cameras", folder / "views.json", "-o", folder, "--size", "16x16"
    run(*arguments, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert {"façade.png", "façade.depth.exr"} < {path.name for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["x" * 300 + ".ply", "x/" * 3000 + "a.ply", "a.ply/under a file.ply"], ids=len)
def test_an_impossible_path_gets_a_message(tmp_path, name, capsys):
    splatlod.write(random_splats(), good := tmp_path / "a.ply")
    bad = tmp_path / name
    for arguments in ("info", bad), ("render", bad), ("convert", bad, good), ("convert", good, bad):
        assert main(list(map(str, arguments))) == 1
        assert capsys.readouterr().err.startswith("splatlod: ")
    with pytest.raises(SplatFileError):
        splatlod.load(bad)
