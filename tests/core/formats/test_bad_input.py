"""Whatever happens to a file, reading it gives clean splats or SplatFileError, in bounded time and memory."""

import gc
import gzip
import json
import mmap
import random
import threading
import time
import tracemalloc
import weakref

import numpy as np
import pytest
import splatlod

from tests.core.formats.fuzz import mutated, scene, with_an_odd_value
from tests.core.formats.samples import ksplat_file, ply_columns, ply_file, random_splats
from tests.core.formats.test_sog import INDEX, unzipped

pytestmark = pytest.mark.filterwarnings("error")

SPLATS = random_splats()
TRIALS = 150
KINDS = ["a.ply", "text.ply", "a.compressed.ply", "a.splat", "0.ksplat", "2.ksplat", "3.spz", "4.spz", "a.sog", "a.glb"]


@pytest.fixture(params=KINDS)
def sample(request, written):
    name = request.param
    if name == "text.ply":
        return name, ply_file(ply_columns(SPLATS), "ascii")
    if name.endswith(".ksplat"):
        return name, ksplat_file([SPLATS, SPLATS], int(name[0]))
    return name, written(name, SPLATS, spz_version=4 if name == "4.spz" else 3)


@pytest.fixture
def survives(opened):
    def attempt(name, data):
        """The splats, or None if the file was refused."""
        tracemalloc.reset_peak()
        start = time.process_time()
        try:
            splats = opened(name, data)
        except splatlod.SplatFileError:
            splats = None
        else:
            assert all(np.isfinite(array).all() for array in (splats.positions, splats.scales, splats.sh))
            assert min(splats.scales.min(), splats.opacities.min()) >= 0
            np.testing.assert_allclose(np.linalg.norm(splats.rotations, axis=1), 1, atol=1e-4)
        assert time.process_time() - start < 2
        assert tracemalloc.get_traced_memory()[1] < 100e6
        return splats

    tracemalloc.start()
    yield attempt
    tracemalloc.stop()


def test_a_file_cut_anywhere_is_refused_unless_it_cannot_be_told(sample, survives):
    name, data = sample
    for length in {*range(40), *np.linspace(0, len(data) - 1, 60).astype(int)}:
        if survives(name, data[:length]) is not None:
            whole_rows = name == "a.splat" and length % 32 == 0
            only_the_last_number_or_spare_row = name in ("text.ply", "0.ksplat", "2.ksplat") and length > len(data) - 90
            assert whole_rows or only_the_last_number_or_spare_row


@pytest.mark.parametrize("share", [1, 0.9])
def test_a_file_is_let_go_as_windows_cannot_replace_one_that_is_mapped(sample, survives, monkeypatch, share):
    def noted(*arguments, real=mmap.mmap, **options):
        weakref.finalize(mapping := real(*arguments, **options), let_go.set)
        return mapping

    (name, data), let_go = sample, threading.Event()
    monkeypatch.setattr(mmap, "mmap", noted)
    gc.disable()
    try:
        survives(name, data[: int(share * len(data))])
        assert let_go.wait(20)  # a thread may still be on its way out
    finally:
        gc.enable()


def test_mutated_bytes(sample, survives):
    name, data = sample
    assert survives(name, data) is not None
    for seed in range(TRIALS):
        survives(name, mutated(data, seed))


def test_mutations_inside_gzip(written, survives):
    inner = gzip.decompress(written("a.spz", SPLATS))
    results = [survives("a.spz", gzip.compress(mutated(inner, seed))) for seed in range(TRIALS)]
    assert 0 < results.count(None) < TRIALS


@pytest.mark.parametrize("name", ["a.gltf", "0_0/meta.json", "lod-meta.json", "0_0/sh0.webp"])
def test_odd_values_in_documents_and_images(saved, written, survives, name):
    files = {f"0_0/{name}": data for name, data in unzipped(written("a.sog", SPLATS)).items()}
    files |= {"a.gltf": scene(), "lod-meta.json": json.dumps(INDEX).encode(), "sky.sog": written("a.sog", SPLATS)}
    for other, data in files.items():
        saved(other, data)
    results = []
    for seed in range(TRIALS):
        if name.endswith(".webp"):
            saved(name, mutated(files[name], seed))
            results.append(survives("0_0/meta.json", files["0_0/meta.json"]))
        else:
            results.append(survives(name, with_an_odd_value(json.loads(files[name]), seed)))
    assert 0 < results.count(None) < TRIALS


@pytest.mark.parametrize("name", ["a.ply", "a.splat", "a.ksplat", "a.spz", "a.sog", "a.glb"])
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n".ljust(128), "Git LFS"),
        (b"\n<!DOCTYPE html><title>Not found</title>".ljust(64), "web page"),
        (b'{"error": "expired"}'.ljust(32), "JSON"),
        (b"Access denied".ljust(32), "text"),
        (bytes(6400), "only zeros"),
        (b"PK\x03\x04" + bytes(60), "ZIP"),
        (random.Random(0).randbytes(6400), "not those of|no known"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_scan_is_named_for_what_it_is(opened, name, data, cause):
    with pytest.raises(splatlod.SplatFileError, match=f"{name}: .*({cause})"):
        opened(name, data)


@pytest.mark.parametrize("name", ["a.ply", "a.spz", "a.sog", "a.glb"])
def test_a_signature_outranks_the_name(opened, written, name):
    assert opened("wrong.splat", written(name, SPLATS)).degree == 1


@pytest.mark.parametrize("part", ["0_0/meta.json", "0_0/quats.webp"])
@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"), (b"<html>", "web page"), (b"{", "cut short")],
)
def test_a_bad_part_is_named_with_its_cause(saved, written, refusal, part, data, cause):
    for name, content in unzipped(written("a.sog", SPLATS)).items():
        saved(f"0_0/{name}", content)
    saved(part, data)
    message = refusal("lod-meta.json", json.dumps(INDEX).encode())
    assert all(word in message for word in (*part.split("/"), cause))


def test_a_ply_that_was_saved_as_text_is_refused(written, refusal):
    assert "as text" in refusal("a.ply", written("a.ply", SPLATS).decode(errors="replace").encode())


def test_a_compressed_ply_that_ends_among_its_chunks_gives_its_count_of_splats(written, refusal):
    data = written("a.compressed.ply", SPLATS)
    assert "claims 40 splats" in refusal("a.ply", data[: data.index(b"end_header") + 20])


def test_not_a_number_as_windows_prints_it_drops_its_row(opened):
    columns = ply_columns(SPLATS)
    columns["x"][0] = np.nan
    assert opened("a.ply", ply_file(columns, "ascii").replace(b"nan", b"-nan(ind)")).dropped == 1


def test_a_splat_file_may_begin_with_a_brace(opened, written):
    assert len(opened("a.splat", b"{" + written("a.splat", SPLATS)[1:])) == 40


@pytest.mark.parametrize("name", ["gone.ply", ""])
def test_a_missing_file_or_a_folder_is_a_splat_file_error(tmp_path, name):
    with pytest.raises(splatlod.SplatFileError, match="Check the path"):
        splatlod.read(tmp_path / name)
