"""Stand-ins hide what their scans do, and probes show the scans where they are."""

from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod import Camera, Look, Options, Placement
from splatlod.edit import regions
from splatlod.edit.parts import only
from splatlod.edit.sky import find_sky
from splatlod.light.clusters import cluster
from splatlod.light.probes import atlas, layout, views
from splatlod.light.stand_in.build import stand_in
from splatlod.light.surroundings import Lamp, Material, Role
from splatlod.look import Bend, Crop
from splatlod.offline.projections.planar import PlanarCamera
from splatlod.runtime.memo import Memo

from tests.core.light.lit import CAMERA, at, balls, floor_points, gain_of, lighting, square
from tests.core.scenes import cloud, joined, make, shell, wall

NO_CG, MIRROR = np.empty((0, 2, 3)), Material(mirrors=True)


def made(scan, boxes=NO_CG, look=Look(), share=1.0, memo=None):  # noqa: B008
    return stand_in(scan, look, np.eye(4)[None], np.array(boxes, float), share, memo or Memo())


def lit_share(caster):
    """Return how much of a sun passes a scan, on the floor that is far under it."""
    floor = Placement(splatlod.build(wall(colours=0.0)), at((0, 0, 0)))
    sun = Lamp("SUN", np.eye(4), (np.pi,) * 3)
    lit = lighting([floor, caster], lamps=[sun], world=(0, 0, 0), role=Role(relight=1))
    return gain_of(lit)[..., 0][floor_points()[1]].mean()


@pytest.mark.parametrize(("splats", "opacity"), [(wall(), 1), (wall(), 0.1), (cloud(0, 3000, size=0.012), 1)])
def test_a_stand_in_lets_through_as_much_light_as_its_scan(splats, opacity):
    caster = Placement(splatlod.build(splats), at((0, 0, 40)), Look(opacity=opacity, colour=((0, 0, 0, 0),) * 3))
    above = Camera.look_at((0, 0, 50), (0, 0, 0), (0, 1, 0), size=(600, 600), ortho_height=1.7)
    passes = 1 - splatlod.render([caster], above, Options(exact=True)).rgba[..., 3].mean(dtype=float)
    assert lit_share(caster) == pytest.approx(passes, abs=0.06 if passes > 0.1 else 0.01)


def test_a_stand_in_follows_crops_and_grades():
    look = Look(colour=((0, 0, 0, 1), (0, 0.5, 0, 0), (0, 0, 0, 0)), crops=(Crop.around("box", (1, 0, 0), 1),))
    surfels = made(splatlod.build(wall()), look=look).surfels
    assert -0.05 < surfels["corner"][:, 0].min() < 0.02
    assert surfels["colour"] == pytest.approx(np.tile((1, 0.4, 0), (len(surfels), 1)), abs=0.01)


def test_a_large_scan_is_finer_near_the_cg_and_a_small_move_changes_nothing():
    scan, memo, box = splatlod.build(wall(400)), Memo(), np.array([[[0.49, 0.49, 0], [0.53, 0.53, 0.04]]])
    first, moved = (made(scan, box + shift, share=0.1, memo=memo).surfels for shift in (0, 0.001))
    near = np.linalg.norm(first["corner"] - box[0, 0], axis=1) < 0.03
    assert moved is first
    assert len(first) < 35_000
    assert first["side"][near].max() <= first["side"].max() / 4


def test_a_streamed_scan_has_the_stand_in_of_the_whole_one(tmp_path):
    splatlod.write(wall(200), tmp_path / "lod-meta.json")
    scan = splatlod.load(tmp_path / "lod-meta.json")
    assert lit_share(Placement(scan, at((0, 0, 40)))) < 0.02


def test_only_what_surrounds_a_scan_from_afar_is_its_sky():
    assert 1.5 < find_sky(joined(wall(), shell(9, 0.5)).positions).radius < 9
    assert 1.5 < find_sky(joined(wall(), make((0, 0, 500))).positions).radius < 500
    for no_sky in (wall(), shell(9, 0.5), joined(wall(), wall(40, z=6))):
        assert find_sky(no_sky.positions).radius == np.inf


def test_hundreds_of_objects_share_a_few_cubes_and_a_floor_joins_no_cup():
    many = balls(np.random.default_rng(0).uniform(-1, 1, (200, 3)), 0.03, MIRROR)
    assert len(views.cubes([many], CAMERA)) == 12
    _, labels = cluster(np.array([[[-9, -9, -1], [9, 9, 0]], [[0, 0, 0], [0.1, 0.1, 0.1]]]), 12)
    assert labels[0] != labels[1]


def test_a_flat_mirror_has_one_view_from_the_mirrored_camera():
    mirrors = [square(at((x, 0, -0.5), 0.3), MIRROR) for x in (-0.5, 0.5)]
    [view] = views.flats([*mirrors, square(at((0, -9, 0)), MIRROR), balls((0, 0, 0), 0.2, MIRROR)], CAMERA)
    assert views.eye_of(view.camera) == pytest.approx((0, -2.2, -3))


@pytest.mark.parametrize("ortho_height", [None, 3])
def test_each_view_in_the_atlas_shows_a_splat_where_its_row_says(ortho_height):
    camera = PlanarCamera.of(
        Camera.look_at((0, -2.2, 2), (0, 0, 0), (0, 0, 1), 0.7, (120, 80), ortho_height=ortho_height)
    )
    red, hidden = np.array([0.2, 0.5, 0.3]), make((0.2, 0.1, -0.2), 0.3, (0, 1, 0))  # which is under the mirror
    lit = lighting(
        joined(make(red, 0.05, (1, 0, 0), 1), hidden), square(at(0), MIRROR), balls((-0.6, 0, 0.5), 0.1, MIRROR)
    )
    images = []
    drawn = atlas.draw(lit, camera, lambda shape: images.append(np.zeros(shape, np.float32)) or images[0], lambda: None)
    for row in drawn.table[[layout.FACES, 2 * layout.FACES], :, :3]:  # the ball's +X, and the mirror
        offset = red - row[layout.EYE]
        depth = offset @ row[layout.FORWARD]
        y, x = (row[[layout.UP, layout.ACROSS]] @ offset / depth * images[0].shape[1:3]).astype(int)
        assert images[0][0, y, x, :3] / images[0][0, y, x, 0] == pytest.approx((1, 0, 0), abs=0.02)
        assert images[0][1, y, x, 0] == pytest.approx(depth, rel=0.01)


def test_a_small_part_that_is_bent_casts_the_shadow_that_it_did():
    scan, corners = splatlod.build(wall()), np.indices((2, 2, 2)).reshape(3, -1).T
    part = only(Look(colour=((0, 0, 0, 0),) * 3), regions.spared_by([Crop.around("box", (0, 0, 0), 0.4)]))
    shares = [
        lit_share(Placement(scan, at((0, 0, 40)), replace(part, bend=bend)))
        for bend in (None, Bend.of(corners, corners))
    ]
    assert shares[0] < 0.85
    assert shares[1] == pytest.approx(shares[0], abs=0.02)
