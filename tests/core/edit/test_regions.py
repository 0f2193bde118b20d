from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod import Look, Placement
from splatlod.edit import looks, regions
from splatlod.edit.centres import Centres
from splatlod.edit.lattice import MOST_POINTS, points_round, quads_of
from splatlod.edit.membership import held
from splatlod.edit.parts import Part, split
from splatlod.edit.regions import Step
from splatlod.lod import deletion_mask
from splatlod.look import AS_CAPTURED, Crop
from splatlod.splats import concatenate

from tests.core.scenes import EXACT, cloud, levels_apart, make, oblique

CLOUD = cloud(3, 40_000, size=0.01)  # several blocks
PERSPECTIVE = [[50, 0, 50, 150], [0, 50, 50, 150], [0, 0, 1, 2.8], [0, 0, 1, 3]]


def random_shape(random):
    place = random.uniform(-1, 1, 3)
    match random.integers(4):
        case 0:
            return regions.spared_by(
                [Crop.around(random.choice(["box", "sphere"]).item(), place, random.uniform(0.1, 1))]
            )
        case 1:
            return regions.cells(place + random.normal(0, 0.1, (200, 3)), random.choice([0.05, 0.3]).item())
        case 2:
            seen = regions.Seen(np.array([0, 0, 1.0, 3]), 10, (0, 0), random.uniform(2, 4, (10, 10)))
            return regions.behind(PERSPECTIVE, random.uniform(30, 70, (3, 2)), random.integers(4), seen)
    return regions.coloured(random.random(3), 0.4, [Crop.around("sphere", place, 1)])


@pytest.mark.parametrize("seed", range(6))
def test_steps_are_those_of_sets_and_skipping_blocks_changes_nothing(seed):
    random, (forest,) = np.random.default_rng(seed), splatlod.build(CLOUD).forests
    centres = deletion_mask._centres(forest)._replace(boxes=None)
    region, wanted = regions.NOWHERE, np.zeros(len(CLOUD), bool)
    for step in [Step.ADD, *random.choice(list(Step), 8).tolist()]:
        shape = random_shape(random)
        inside = held(shape, centres)
        assert inside.any()
        wanted = {"+": wanted | inside, "-": wanted & ~inside, "&": wanted & inside, "!": ~wanted}[step]
        region = regions.inverted(region) if step == Step.INVERT else regions.combined(region, Step(step), shape)
        assert np.array_equal(held(region, centres), wanted)
        assert np.array_equal(deletion_mask.held_by(forest, region), wanted)


def test_cells_are_found_where_the_grid_repeats():
    (forest,) = splatlod.build(CLOUD).forests
    chosen = forest.originals["centre"][::1000]
    assert deletion_mask.held_by(forest, regions.cells(chosen, 1e-6))[::1000].all()


def test_saved_steps_keep_their_meaning():
    box = '{"kind":"crops","crops":[["box",[1,0,0,0,0,1,0,0,0,0,1,0],true]]}'
    red = '{"kind":"colour","like":[1,0,0,0.1],"crops":[]}'
    high = '{"kind":"cells","side":0.5,"steps":"eJz7/1+coYGBgQMAEYsCng==","plane":[0,1,0,-0.7]}'
    splats = make(
        [(0, 0, 0), (0, 0, 0), (2, 0, 0), (0.2, 0.6, -0.1), (0.2, 0.8, -0.1)], 0.1, [(1, 0, 0), *[(0, 0, 1)] * 4]
    )
    assert held(f"{box}\n-{red}\n-{high}\n!", Centres.of(splats)).tolist() == [1, 0, 1, 0, 1]


def test_parts_show_each_splat_once_with_the_last_ones_grade():
    halves = [regions.spared_by([Crop.around("box", (x, 0, 0), (0.7, 2, 2))]) for x in (-0.5, 0.5)]
    parts = split(Look(opacity=0.5), [Part(halves[0], AS_CAPTURED, 0.5), Part(halves[1], AS_CAPTURED, 1)])
    baked, scan = concatenate([looks.apply(CLOUD, look) for look in parts]), splatlod.build(CLOUD)
    wanted = replace(CLOUD, opacities=CLOUD.opacities * np.where(CLOUD.positions[:, 0] < -0.2, 0.25, 0.5).astype("f4"))
    assert np.array_equal(np.sort(baked.opacities), np.sort(wanted.opacities))
    frames = [
        splatlod.render(one, oblique(), EXACT)
        for one in ([Placement(scan, look=look) for look in parts], splatlod.build(wanted))
    ]
    assert levels_apart(*(frame.rgba for frame in frames)).mean() < 0.1


def test_a_scene_of_many_parts_works_their_masks_out_once(monkeypatch):
    scan = splatlod.build(cloud(1))
    parts = [
        Part(regions.spared_by([Crop.around("sphere", (x, 0, 0), 0.2)]), AS_CAPTURED, 1) for x in np.linspace(-1, 1, 20)
    ]
    scene = [Placement(scan, look=look) for look in split(Look(), parts)]
    for _ in range(2):
        splatlod.render(scene, oblique())
    monkeypatch.setattr(deletion_mask, "_make_mask", None)
    assert splatlod.render(scene, oblique()).drawn


@pytest.mark.parametrize("sides", [(1, 1, 1), (3, 1, 0), (0, 0, 0)], ids=["solid", "flat", "a point"])
def test_the_points_round_a_scan_fill_its_box_and_make_whole_cells(sides):
    positions = CLOUD.positions * np.float32(sides)
    points = points_round(positions)
    assert 8 <= len(np.unique(points, axis=0)) == len(points) <= MOST_POINTS
    assert np.ptp(points, axis=0) == pytest.approx(np.ptp(positions, axis=0), abs=0.061)
    assert np.linalg.matrix_rank(points - points[0], 1e-6) == 3
    assert len(np.unique(quads_of(points))) == len(points)
    assert not len(quads_of(CLOUD.positions[:1000]))
