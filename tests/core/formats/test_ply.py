import struct

import numpy as np
import pytest
from splatlod.splats import SH_DC

from tests.core.formats.samples import assert_same, ply_columns, ply_file, random_splats

SPLATS = random_splats(degree=2)


def without(columns, *prefixes):
    return {name: column for name, column in columns.items() if not name.startswith(prefixes)}


@pytest.mark.parametrize("encoding", ["binary_little_endian", "binary_big_endian", "ascii"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("degree", range(5))
def test_columns_are_found_by_name_in_any_order_and_type(opened, encoding, newline, degree):
    splats = random_splats(degree=degree)
    columns = ply_columns(splats) | {"label": np.arange(len(splats), dtype="u1")}
    columns["y"] = columns["y"].astype("f8")
    assert_same(opened("a.ply", ply_file(dict(sorted(columns.items())), encoding, newline=newline)), splats)


@pytest.mark.parametrize(
    ("encoding", "rows"),
    [("ascii", b"2 7 8 1\n\n0 1\n"), ("binary_big_endian", struct.pack(">H2iBHB", 2, 7, 8, 1, 0, 1))],
)
def test_other_elements_are_skipped_even_with_lists(opened, encoding, rows):
    before = ["element camera 2", "property list ushort int seen", "property uchar model"]
    after = ["element face 0", "property list uchar int vertex_indices"]
    assert_same(opened("a.ply", ply_file(ply_columns(SPLATS), encoding, before, rows, after)), SPLATS)


@pytest.mark.parametrize(("kind", "white"), [("u1", 255), ("u2", 65535), ("f4", 1), ("f4", 255)])
def test_rgb_stands_in_for_dc(opened, kind, white):
    rgb = (np.array([1, 0, 0.2]) * white).astype(kind)
    columns = without(ply_columns(SPLATS), "f_")
    columns |= {name: np.full(len(SPLATS), value) for name, value in zip(["red", "green", "blue"], rgb, strict=True)}
    np.testing.assert_allclose(opened("a.ply", ply_file(columns)).sh[7, 0] * SH_DC + 0.5, [1, 0, 0.2], atol=1e-6)


def test_columns_as_cloudcompare_names_them(opened):
    columns = {name if name in "xyz" else f"scalar_{name}": column for name, column in ply_columns(SPLATS).items()}
    assert_same(opened("a.ply", ply_file(columns)), SPLATS)


def test_2dgs_is_flat_along_its_third_axis(opened):
    splats = opened("a.ply", ply_file(without(ply_columns(SPLATS), "scale_2")))
    np.testing.assert_allclose(splats.scales, SPLATS.scales * [1, 1, 0], rtol=1e-5)


def test_the_mip_filter_widens_and_keeps_weight(opened):
    splats = opened("a.ply", ply_file(ply_columns(SPLATS) | {"filter_3D": np.full(len(SPLATS), 0.05, "f4")}))
    np.testing.assert_allclose(splats.scales**2, SPLATS.scales**2 + 0.0025, rtol=1e-5)
    weight = SPLATS.opacities * SPLATS.scales.prod(axis=1)
    np.testing.assert_allclose(splats.opacities * splats.scales.prod(axis=1), weight, rtol=1e-4)


def test_linear_opacity_is_taken_as_it_is(opened):
    columns = without(ply_columns(SPLATS), "opacity") | {"opacity_linear": 2 * SPLATS.opacities}
    np.testing.assert_array_equal(opened("a.ply", ply_file(columns)).opacities, 2 * SPLATS.opacities)


def test_meaningful_infinities_are_kept_and_other_rows_are_dropped_and_counted(opened):
    columns = ply_columns(SPLATS)
    columns["opacity"][:2], columns["scale_1"][2] = (np.inf, -np.inf), -np.inf
    for name in "rot_0", "rot_1", "rot_2", "rot_3":
        columns[name][3] = 0
    columns["x"][-1], columns["f_rest_5"][-2], columns["scale_0"][-3], columns["rot_2"][-4] = [np.nan, np.inf] * 2
    columns["scale_0"][-3] = np.inf
    splats = opened("a.ply", ply_file(columns))
    assert (len(splats), splats.dropped) == (36, 4)
    assert [*splats.opacities[:2], splats.scales[2, 1], *splats.rotations[3]] == [1, 0, 0, 1, 0, 0, 0]
    assert_same(splats[4:], SPLATS[4:-4])


@pytest.mark.parametrize(
    ("comments", "up", "antialiased"),
    [
        ([], "-Y", False),
        (["Vertical Axis: z", "splatrendermode: MIP"], "-Z", True),
        (["Vertical axis: 0.1 0.2 0.9", "postshot.anti_aliasing=1"], "+Z", True),
        (["SplatRenderMode: mip", "SplatRenderMode: default", "no end_header here", "café"], "-Y", False),
    ],
)
def test_comments_give_the_up_axis_and_the_training(opened, comments, up, antialiased):
    splats = opened("a.ply", ply_file(ply_columns(SPLATS), before=[f"comment {text}" for text in comments]))
    assert (splats.up, splats.antialiased) == (up, antialiased)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (ply_file(without(ply_columns(SPLATS), "rot", "scale"), after=["element face 9"]), "a mesh"),
        (ply_file(without(ply_columns(SPLATS), "rot", "scale")), "point cloud"),
        (ply_file(without(ply_columns(SPLATS), "opacity", "rot_3")), "no rot_3, opacity"),
        (ply_file(without(ply_columns(SPLATS), "f_rest_23")), "23 f_rest columns"),
        (ply_file(ply_columns(SPLATS), after=["element codebook_centers 256"]), "codebooks"),
        (ply_file(ply_columns(SPLATS), before=["element camera many"]), "'element camera many'"),
        (ply_file(ply_columns(SPLATS)).replace(b"vertex 40", b"vertex 0"), "no splats"),
        (ply_file(ply_columns(SPLATS)).replace(b"vertex 40", b"vertex 4000000000"), "room for only 40"),
        (ply_file(ply_columns(SPLATS)).replace(b"\n", b"\r\n"), "copied as text"),
        (ply_file(ply_columns(SPLATS), "ascii").replace(b".", b","), "cannot be read"),
        (ply_file(ply_columns(SPLATS) | {"x": np.full(40, np.nan)}), "none of its 40 splats is finite"),
        (b"ply\n" + b"comment\n" * 200_000, "1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(refusal, data, cause):
    assert cause in refusal("a.ply", data)
