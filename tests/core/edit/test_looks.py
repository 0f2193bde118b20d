"""What is drawn with a look is what is drawn of the splats that the look is baked into."""

from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod import Look, Options, Placement
from splatlod.edit import looks, regions
from splatlod.edit.centres import Centres
from splatlod.edit.crops import spared
from splatlod.edit.fingerprints import fingerprint, without_stale_erasures
from splatlod.edit.grade import grade
from splatlod.edit.membership import held
from splatlod.formats.bundle import bundled
from splatlod.look import Cleaning, Crop, Erasure

from tests.core.scenes import EXACT, cloud, front, joined, levels_apart, make, oblique, wall

CLOUD = cloud(1, 3000, degree=2, size=0.03)
SCAN = splatlod.build(CLOUD)
FACING = [[50, 0, 0, 50], [0, 50, 0, 50], [0, 0, 0.1, 0], [0, 0, 0, 1]]  # -1..1 is 100 pixels
SHEARED = Crop.placed("box", [[0.6, 0.3, 0, 0.1], [-0.2, 0.5, 0, 0], [0, 0.1, -0.9, 0]])
LASSO = Erasure(regions.behind(FACING, [(10, 10), (90, 20), (40, 90)]))
BRUSH = Erasure(regions.behind(FACING, [(0, 50), (100, 40)], radius=9), restores=True)
LOOKS = {
    "sheared box": Look(crops=(SHEARED,)),
    "hole": Look(crops=(Crop.around("sphere", (0.5, 0, -0.5), 0.8, keeps=False),)),
    "three crops": Look(
        crops=(SHEARED, Crop.around("sphere", (-1, 1, 0), 0.7), Crop.around("box", [0] * 3, 0.3, False))
    ),
    "thresholds": Look(cleaning=Cleaning(0.4, 0.15)),
    "strokes": Look(cleaning=Cleaning(erasures=(LASSO, BRUSH))),
    "cells": Look(cleaning=Cleaning(erasures=(Erasure(regions.cells(CLOUD.positions[::3], 0.1)),))),
    "grade": Look(colour=grade(-0.7, (1, 0.8, 0.5), 1.8), opacity=0.6),
    "degree": Look(degree=1),
}


def drawn(scan, look, camera, options=EXACT):
    return splatlod.render([Placement(scan, look=look)], camera, options).rgba


@pytest.mark.parametrize("look", LOOKS.values(), ids=LOOKS)
def test_a_look_is_drawn_as_it_is_baked(look):
    picture = drawn(SCAN, look, oblique())
    assert levels_apart(picture, drawn(SCAN, Look(), oblique())).mean() > 1
    assert levels_apart(picture, drawn(splatlod.build(looks.apply(CLOUD, look)), Look(), oblique())).mean() < 0.15


def test_crops_that_keep_add_up_and_those_that_remove_win():
    points = np.float32([[0, 0, 0], [0.9, 0.9, 0.9], [3.9, 0, 0], [3.9, 0.9, 0], [2, 0, 0]])
    box, ball = Crop.around("box", (0, 0, 0), 1), Crop.around("sphere", (3, 0, 0), (1.1, 1, 1))
    hole = Crop.around("sphere", (0, 0, 0), 0.5, keeps=False)
    assert spared([hole, box, ball], points).tolist() == [False, True, True, False, True]
    assert spared([hole], points).tolist() == [False, True, True, True, True]


@pytest.mark.parametrize("keeps", [True, False])
def test_a_crop_scaled_to_nothing_holds_nothing(keeps):
    look = Look(crops=(Crop.around("box", (0, 0, 0), 0, keeps), Crop.around("sphere", (0, 0, 0), 0, keeps)))
    assert (looks.kept(CLOUD, look) != keeps).all()
    np.testing.assert_allclose(drawn(SCAN, look, oblique()), drawn(SCAN, Look(), oblique()) * (not keeps), atol=1e-6)


@pytest.mark.parametrize(("options", "levels"), [(Options(pixels=12), 0), (Options(budget=50), 0), (Options(), 4)])
def test_merged_splats_do_not_bleed_across_a_crops_edge(options, levels):
    scan, camera = splatlod.build(wall(128)), front((128, 128))
    look = Look(levels=(levels, 15), crops=(Crop.around("sphere", (0.1, 0.05, 0), 0.6),))
    exact, merged = (splatlod.render([Placement(scan, look=look)], camera, each) for each in (EXACT, options))
    assert merged.drawn < 0.6 * exact.drawn
    assert merged.rgba[exact.rgba[..., 3] == 0].max() < 4 / 255
    assert merged.rgba[exact.rgba[..., 3] > 0.99, 3].mean() > 0.9


def test_cleaned_splats_do_not_come_back_in_merged_ones():
    haze = wall(64, z=-0.01, colours=(1, 0, 0), opacities=0.4)
    scan = splatlod.build(joined(wall(64, colours=(0, 0, 1)), haze))
    look = Look(cleaning=Cleaning(least_opacity=0.5))
    assert drawn(scan, Look(), front(), Options())[..., 0].max() > 0.2
    assert drawn(scan, look, front(), Options())[..., 0].max() < 0.02


def test_strokes_take_what_they_cover_in_the_order_that_they_were_made():
    splats = make([(0, 0, 0), (0, -0.5, 0), (0.9, 0.9, 0), (0, -0.5, 11)])  # the last lies beyond the far plane
    for erasures, kept in (((LASSO,), [0, 0, 1, 1]), ((LASSO, BRUSH), [1, 0, 1, 1]), ((BRUSH, LASSO), [0, 0, 1, 1])):
        assert looks.kept(splats, Look(cleaning=Cleaning(erasures=erasures))).tolist() == kept


def held_of(region, positions):
    return held(region, Centres.of(make(positions))).tolist()


def test_nothing_behind_the_eye_is_erased():
    perspective = [[50, 0, 50, 0], [0, 50, 50, 0], [0, 0, 1, -0.2], [0, 0, 1, 0]]
    region = regions.behind(perspective, [(0, 0), (100, 0), (100, 100), (0, 100)])
    assert held_of(region, [(0, 0, 1), (0, 0, -1), (0, 0, 0), (2, 0, 1), (2, 0, 3)]) == [1, 0, 0, 0, 1]


def test_adding_and_undoing_strokes_leaves_no_trace():
    steps = [(LASSO,), (LASSO, BRUSH), (LASSO,), (), (BRUSH, LASSO), (LASSO, BRUSH, LASSO)]
    for look in (Look(cleaning=Cleaning(0.01 * step, erasures=erasures)) for step, erasures in enumerate(steps)):
        fresh = splatlod.build(CLOUD[::-1])
        np.testing.assert_allclose(drawn(SCAN, look, oblique()), drawn(fresh, look, oblique()), atol=0.01)


def test_saved_regions_keep_their_meaning():
    saved = '{"kind": "cells", "side": 0.5, "steps": "eJz7/1+coYGBgQMAEYsCng=="}'
    assert held_of(saved, [(0.2, 0.6, -0.1), (0.2, 0.4, -0.1)]) == [True, False]


def test_erasures_follow_a_files_contents_and_not_its_name(tmp_path):
    for name, splats in (("a.ply", CLOUD), ("copy.ply", CLOUD), ("other.ply", CLOUD[::-1])):
        splatlod.write(splats, tmp_path / name)
    cleaning = Cleaning(0.1, erasures=(replace(LASSO, fingerprint=fingerprint(tmp_path / "a.ply")),))
    assert without_stale_erasures(cleaning, tmp_path / "copy.ply") == (cleaning, "")
    left, problem = without_stale_erasures(cleaning, tmp_path / "other.ply")
    assert left == Cleaning(0.1)
    assert "other.ply has changed" in problem


def test_packing_a_sogs_folder_keeps_its_fingerprint(tmp_path):
    splatlod.write(CLOUD[:50], index := tmp_path / "lod-meta.json")
    (tmp_path / "packed.sog").write_bytes(bundled(index)[1])
    splatlod.write(CLOUD[:51], tmp_path / "other.sog")
    assert fingerprint(index) == fingerprint(tmp_path / "packed.sog") != fingerprint(tmp_path / "other.sog")


def test_a_stop_doubles_the_light_and_no_saturation_is_grey():
    assert (np.array(grade(exposure=1)) @ (0.5, 0.5, 0.5, 1)) ** 2.2 == pytest.approx([2 * 0.5**2.2] * 3)
    assert np.ptp(np.array(grade(saturation=0)) @ (0.9, 0.2, 0.1, 1)) < 1e-12
    assert grade() == Look().colour
