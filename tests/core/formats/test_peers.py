"""Other programs must get the same splats from a file as we do, whoever wrote it."""

import json
from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod.maths.transforms import transform
from splatlod.splats import SH_DC

from tests.core.formats.samples import (
    assert_same,
    covariances,
    in_order_of,
    ksplat_file,
    ply_columns,
    ply_file,
    random_splats,
)
from tests.peers.install import SPLAT_TRANSFORM

pytestmark = pytest.mark.slow

SPLATS = random_splats(300, degree=3)


def assert_three_agrees(node, paths):
    """three.js keeps positions, covariances, and bytes for colours and for three bands of harmonics."""
    for path, theirs in zip(paths, json.loads(node("load.mjs", "three", *paths)), strict=True):
        ours = splatlod.read(path).limited_to(3)
        theirs = {name: np.reshape(values, (len(ours), -1)) for name, values in theirs.items()}
        np.testing.assert_allclose(theirs["position"], ours.positions, rtol=1e-6, atol=1e-5, err_msg=path.name)
        upper = covariances(ours)[:, *np.triu_indices(3)]
        assert (np.abs(theirs["covariance"] - upper).max(axis=1) <= 2e-3 * upper.max(axis=1)).all(), path.name
        rgba = np.column_stack([ours.sh[:, 0] * SH_DC + 0.5, ours.opacities])
        np.testing.assert_allclose(theirs["color"], np.clip(rgba * 255, 0, 255), atol=0.51, err_msg=path.name)
        assert len(theirs) == 3 + ours.degree, path.name
        for band in range(1, ours.degree + 1):
            wanted = np.clip(ours.sh[:, band**2 : (band + 1) ** 2].reshape(len(ours), -1) * 128 + 128, 0, 255)
            got = theirs[f"sphericalHarmonics{band}"][:, : wanted.shape[1]]
            np.testing.assert_allclose(got, wanted, atol=0.51, err_msg=path.name)


def test_three_reads_what_we_write(node, saved, written):
    names = [f"{degree}.{suffix}" for degree in range(4) for suffix in ("ply", "splat", "spz", "v4.spz", "glb")]
    files = {name: written(name, SPLATS.limited_to(int(name[0])), spz_version=3 + ("v4" in name)) for name in names}
    files["far.spz"] = written("far.spz", replace(SPLATS, positions=SPLATS.positions * 1000))
    assert_three_agrees(node, [saved(name, data) for name, data in files.items()])


def test_others_read_a_ply_whose_count_was_corrected(node, saved, written):
    splats = random_splats(100)
    splats.positions[0] = np.nan
    path = saved("a.ply", written("a.ply", splats))
    assert b"element vertex 099\n" in path.read_bytes()
    assert_three_agrees(node, [path])
    node(SPLAT_TRANSFORM, "--quiet", "--gpu", "cpu", path, path.with_name("theirs.ply"))
    assert_same(splatlod.read(path.with_name("theirs.ply")), splats[1:])


def test_three_and_our_readers_agree_on_files_that_we_cannot_write(node, saved):
    files = {f"{level}.ksplat": ksplat_file([SPLATS[:20].limited_to(2)], level) for level in range(3)}
    files |= {f"{encoding}.ply": ply_file(ply_columns(SPLATS), encoding) for encoding in ("ascii", "binary_big_endian")}
    assert_three_agrees(node, [saved(name, data) for name, data in files.items()])


def test_three_and_our_readers_agree_on_the_corpus(node, shared):
    cases = json.loads((shared / "corpus" / "cases.json").read_bytes())
    names = [case["file"] for case in cases if "three.js r186 agrees" in case["note"]]
    assert len(names) > 40
    # Node's fetch, which three.js uses for a buffer beside the file, does not open files.
    assert_three_agrees(node, [shared / "corpus" / name for name in names if not name.endswith("external.gltf")])


def test_libspz_reads_what_we_write(node, saved, written):
    scans = [random_splats(50, degree, antialiased=degree == 3) for degree in range(5)]
    paths = [saved(f"{s.degree}-{v}.spz", written("a.spz", s, spz_version=v)) for s in scans for v in (3, 4)]
    for path, cloud in zip(paths, json.loads(node("load.mjs", "libspz", *paths)), strict=True):
        ours = splatlod.read(path)
        assert cloud.pop("antialiased") == ours.antialiased
        positions, scales, xyzw, logits, dc, rest = (
            np.array(values, float).reshape(50, -1) for values in cloud.values()
        )
        sh = np.hstack([dc, rest]).reshape(50, -1, 3)
        assert_same(
            splatlod.Splats(positions, np.exp(scales), np.roll(xyzw, 1, 1), 1 / (1 + np.exp(-logits[:, 0])), sh), ours
        )


@pytest.mark.parametrize(
    ("name", "version"),
    [("a.ply", 3), ("a.compressed.ply", 3), ("a.splat", 3), ("a.spz", 3), ("a.spz", 4), ("a.sog", 3), ("a.glb", 3)],
)
def test_splat_transform_reads_what_we_write(node, saved, written, name, version):
    path = saved(name, written(name, SPLATS, spz_version=version))
    node(SPLAT_TRANSFORM, "--quiet", "--gpu", "cpu", path, path.with_name("theirs.ply"))
    theirs, ours = splatlod.read(path.with_name("theirs.ply")), splatlod.read(path)
    if name == "a.glb":
        ours = transform(ours, np.diag([-1, -1, 1, 1]))  # its way from Y up to PLY's frame
    rotation = 0.012 if name == "a.splat" else 1e-4  # it takes byte 127.5 for zero there, where writers use 128
    assert_same(theirs[in_order_of(ours, theirs.positions)], ours, rotation=rotation)


def test_our_sog_is_within_a_tenth_of_the_size_and_errors_of_splat_transforms(node, saved, written):
    splats = random_splats(900)
    ours, source = saved("ours.sog", written("a.sog", splats)), saved("a.ply", written("a.ply", splats))
    theirs = ours.with_name("theirs.sog")
    node(SPLAT_TRANSFORM, "--quiet", "--gpu", "cpu", "--sog-version", "2", source, theirs)

    def costs(path):
        back = splatlod.read(path)
        back = back[in_order_of(splats, back.positions)]
        errors = [back.positions - splats.positions, covariances(back) - covariances(splats)]
        errors += [back.opacities - splats.opacities, *np.split(back.sh - splats.sh, [1], axis=1)]
        return np.array([path.stat().st_size, *(np.linalg.norm(error.ravel()) for error in errors)])

    np.testing.assert_array_less(costs(ours), 1.1 * costs(theirs))
