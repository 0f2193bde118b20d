import io
import json
import zipfile

import numpy as np
import pytest
import splatlod
from PIL import Image
from splatlod.formats.sog import streamed
from splatlod.splats import concatenate

from tests.core.formats.samples import assert_same, random_splats


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files, folder=""):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in files.items():
            archive.writestr(folder + name, contents)
    return data.getvalue()


def with_meta(files, **changes):
    return files | {"meta.json": json.dumps(json.loads(files["meta.json"]) | changes).encode()}


def image(*rgba, size=(64, 1)):
    data = io.BytesIO()
    Image.new("RGBA", size, rgba).save(data, "WEBP", lossless=True, exact=True, method=0)
    return data.getvalue()


@pytest.fixture
def files(written):
    return unzipped(written("a.sog", random_splats()))


def test_loose_bundled_and_zipped_in_a_folder_are_alike(opened, saved, files):
    for name, data in files.items():
        saved(f"loose/{name}", data)
    bundled = opened("a.sog", zipped(files))
    assert_same(opened("loose/meta.json", b"\xef\xbb\xbf" + files["meta.json"]), bundled)
    assert_same(opened("b.zip", zipped(files | {"__MACOSX/._meta.json": b"\0"}, "scan/")), bundled)


def test_version_3_has_its_own_rotations_opacities_and_labels(opened, files):
    changes = {"quats.webp": image(128, 255, 128, 255), "sh0.webp": image(0, 0, 0, 102)}
    splats = opened("a.sog", zipped(with_meta(files, version=3) | changes | {"shN_labels.webp": image(0, 0, 1, 255)}))
    np.testing.assert_allclose(splats.rotations[0], [0, 0, 1, 0], atol=1e-6)
    assert splats.opacities[0] == 0.25
    assert not splats.sh[:, 1:].any()  # label 65,536 is beyond the palette


def test_version_1_has_ranges_and_a_logit(opened):
    pixel = ["pixel.webp"]
    meta = {
        "means": {"shape": [1, 3], "mins": [0, -1, 0], "maxs": [1, 1, 5], "files": pixel * 2},
        "quats": {"files": pixel},
        "scales": {"mins": [-2, -3, -5], "maxs": [0, 0, 0], "files": pixel},
        "sh0": {"mins": [0, -1, 0, -9], "maxs": [2, 1, 1, 0], "files": pixel},
        "shN": {"mins": -1, "maxs": 1, "files": ["palette.webp", "label.webp"]},
    }
    images = {"pixel.webp": image(255, 0, 51, 255), "label.webp": image(9, 0, 0, 255)}
    images["palette.webp"] = image(0, 51, 255, 255, size=(192, 1))
    splats = opened("a.sog", zipped(images | {"meta.json": json.dumps(meta)}))
    np.testing.assert_allclose(splats.positions[0], np.expm1(1) * np.array([1, -1, 1]), rtol=1e-6)
    np.testing.assert_allclose(np.log(splats.scales[0]), [0, -3, -4], atol=1e-6)
    np.testing.assert_allclose(splats.sh[0], [[2, -1, 0.2], *[[-1, -0.6, 1]] * 3], atol=1e-6)
    assert splats.opacities[0] == 0.5


def test_a_null_first_code_is_not_a_lost_row(opened, files):
    scales = json.loads(files["meta.json"])["scales"]
    scales["codebook"][0] = None
    assert len(opened("a.sog", zipped(with_meta(files, scales=scales)))) == 40


def test_comments_and_model_are_used(opened, files):
    splats = opened("a.sog", zipped(with_meta(files, model="antialiased", comments=["Vertical axis: z"])))
    assert (splats.up, splats.antialiased) == ("+Z", True)


@pytest.mark.parametrize(
    ("meta", "images", "cause"),
    [
        ({"version": 4}, {}, "version 4"),
        ({"count": 41}, {}, "holds only 40"),
        ({"count": 100_000_000}, {}, "far more than its images can hold"),
        ({"quats": {"files": ["gone.webp"]}}, {}, "'gone.webp' is missing"),
        ({"quats": {}}, {}, "lacks the entry 'files'"),
        ({}, {"sh0.webp": image(1, 2, 3, 4)[:30]}, "'sh0.webp' is cut short"),
        ({}, {"sh0.webp": image(0, 0, 0, 0, size=(2100, 2100))}, "far larger"),
        ({}, {"sh0.webp": bytes(2**22)}, "claims to unpack"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(refusal, files, meta, images, cause):
    assert cause in refusal("a.sog", zipped(with_meta(files, **meta) | images))


def leaf(errors, **runs):
    lods = {level[1:]: dict(zip(("file", "offset", "count"), run, strict=True)) for level, run in runs.items()}
    return {"bound": {"min": [0, 0, 0], "max": [1, 2, 3]}, "lods": lods, "errors": errors}


INDEX = {
    "lodLevels": 2,
    "lodErrors": True,
    "environment": "sky.sog",
    "filenames": ["1_0/meta.json", "0_0/meta.json"],
    "tree": {"children": [leaf([0, 0.5], L0=(1, 0, 10), L1=(0, 0, 5)), leaf([0, 0], L0=(1, 15, 25))]},
}


def test_the_index_is_understood_without_its_chunks():
    index = streamed.parse_index(INDEX)
    assert (index.levels, index.environment) == (2, "sky.sog")
    runs = {0: ("0_0/meta.json", 0, 10), 1: ("1_0/meta.json", 0, 5)}
    assert index.leaves[0] == streamed.LeafBox((0, 0, 0), (1, 2, 3), runs, (0, 0.5))


def test_a_streamed_sog_gives_its_finest_runs_and_its_environment(opened, saved, written, files):
    for name, data in files.items():
        chunk = saved(f"site/0_0/{name}", data).with_name("meta.json")
    sky = opened("site/sky.sog", written("sky.sog", random_splats(7, degree=0, seed=1)))
    finest = splatlod.read(chunk)
    assert_same(opened("site/lod-meta.json", json.dumps(INDEX).encode()), concatenate([finest[:10], finest[15:], sky]))


@pytest.mark.parametrize("version", ["2", "2.0", 2.0])
def test_a_version_may_be_in_quotes(opened, files, version):
    assert len(opened("a.sog", zipped(with_meta(files, version=version)))) == 40
