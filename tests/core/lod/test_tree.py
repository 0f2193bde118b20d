from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod import Options
from splatlod.demo import demo_splats

from tests.core.scenes import cloud, draw, front, joined, levels_apart, make, paint

MERGE_ALL = Options(rule="antialiased", pixels=1e6)


def originals_under(scan, row):
    nodes = scan.forests[0].tables.nodes
    if row >= len(nodes):
        return [row]
    first = int(nodes["first"][row])
    return [
        leaf for child in range(first, first + int(nodes["children"][row])) for leaf in originals_under(scan, child)
    ]


def test_each_node_owns_one_run_and_bounds_it():
    splats = cloud(0, 3000)
    scan = splatlod.build(splats)
    nodes, centres = scan.forests[0].tables.nodes, scan.forests[0].tables.splats["centre"]
    halves = (nodes["extents"][:, :3].astype(np.uint32) << 16).view(np.float32)
    assert np.array_equal(np.unique(centres[originals_under(scan, 0)], axis=0), np.unique(splats.positions, axis=0))
    assert nodes["children"].max() == 8
    for row, node in enumerate(nodes):
        run = originals_under(scan, row)
        assert run == list(range(run[0], run[0] + int(node["count"])))
        assert (abs(centres[run] - node["middle"]) <= halves[row]).all()


def test_a_merged_splat_has_the_weighted_moments_and_colour_of_its_parts():
    # Areas of 1 and 4 at these opacities weigh 1 to 3.
    parts = make([(-0.6, 0, 0), (0.2, 0, 0)], [(0.1, 0.1, 0), (0.2, 0.2, 0)], [(1, 0, 0), (0, 0, 1)], (0.8, 0.6))
    across = 0.25 * 0.1**2 + 0.75 * 0.2**2
    along = across + 0.25 * 0.6**2 + 0.75 * 0.2**2
    opacity = (0.8 * 0.1**2 + 0.6 * 0.2**2) / np.sqrt(along * across)
    merged = make((0, 0, 0), np.sqrt([along, across, 0]), (0.25, 0, 0.75), opacity)
    assert (
        levels_apart(draw(parts, front(), MERGE_ALL).rgba, paint(merged, front(), "antialiased")[..., :4]).max() < 1.5
    )


def test_a_merged_splat_has_the_mean_harmonics_of_its_parts():
    single = replace(cloud(1, 1, degree=3), opacities=np.float32([0.3]), positions=np.float32([[0.7, 0.4, 0]]))
    single, other = replace(single, scales=single.scales * np.float32([1, 1, 0])), cloud(2, 1, degree=3).sh
    mean = replace(single, sh=(single.sh + other) / 2, opacities=2 * single.opacities)
    frame = draw(joined(single, replace(single, sh=other)), front(), MERGE_ALL)
    assert levels_apart(frame.rgba, paint(mean, front(), "antialiased")[..., :4]).max() < 1.5


def test_a_merged_splat_widens_to_hold_the_weight_of_its_parts():
    corners = [(x, y, 0) for x in (-0.1, 0.1) for y in (-0.1, 0.1)]
    alpha = draw(make(corners, (0.2, 0.2, 0), opacities=1), front((200, 200), ortho_height=4), MERGE_ALL).rgba[
        100, :, 3
    ]
    near, far = 0.61, 0.71  # pixel centres where the core is no longer opaque
    variance = (far**2 - near**2) / (2 * np.log(alpha[130] / alpha[135]))
    assert variance > 1.25 * (0.2**2 + 0.1**2)


def test_the_tree_is_the_same_for_any_thread_count():
    single, many = (splatlod.build(cloud(3, 70_000, 1), threads=n) for n in (1, 5))
    assert all(
        a.tobytes() == b.tobytes() for a, b in zip(single.forests[0].tables, many.forests[0].tables, strict=True)
    )


@pytest.mark.parametrize(("degree", "most"), [(0, 56), (3, 118)])
def test_bytes_for_each_splat(degree, most):
    splats = demo_splats(0.2)
    scan = splatlod.build(replace(splats, sh=np.zeros((len(splats), (degree + 1) ** 2, 3), np.float32)))
    assert scan.nbytes <= most * scan.count


@pytest.mark.parametrize("options", [Options(), Options(exact=True), Options(budget=300, by_distance=0.5)])
@pytest.mark.parametrize(
    "splats",
    [
        make((0, 0, 0)),
        make(np.zeros((100_000, 3))),
        joined(cloud(4), make((1e6, 0, 0))),
        replace(cloud(4), scales=np.zeros((600, 3), np.float32)),
        cloud(4, degree=4),
    ],
    ids=["one", "coincident", "outlier", "zero scales", "degree 4"],
)
def test_odd_scans_build_and_draw(splats, options):
    rgba = draw(splats, front((200, 200)), options).rgba
    assert np.isfinite(rgba).all()
    assert rgba[..., 3].max() > 0.5


@pytest.mark.parametrize("options", [Options(), Options(budget=9, by_distance=1)])
def test_no_splats_build_and_draw(options):
    assert not draw(make(np.zeros((0, 3))), front(), options).rgba.any()


def test_an_outlier_costs_the_rest_no_detail():
    dust = cloud(5, 20_000, size=0.002)
    alone, with_outlier = (draw(s, front(), Options()).drawn for s in (dust, joined(dust, make((1e6, 1e6, 1e6)))))
    assert with_outlier == alone
