from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod import Placement
from splatlod.colour.fitting import of_texture
from splatlod.offline import deep_image as layout
from splatlod.offline import surface_passes
from splatlod.offline.accumulate import accumulate
from splatlod.offline.cryptomatte import alias
from splatlod.offline.projections.panorama import Panorama
from splatlod.offline.projections.planar import PlanarCamera
from splatlod.offline.sheets.glow import Glow
from splatlod.offline.sheets.plan import SheetPlan
from splatlod.offline.sheets.shares import SharedOut
from splatlod.offline.shot import Moment, Shot, SurfacePasses

from tests.core.scenes import cloud, front, make, wall

CAMERA, NO_BOXES = PlanarCamera.of(front()), np.empty((0, 2, 3))
EVERYWHERE = SheetPlan(NO_BOXES, 100.0, covers_all=True)


def shot_of(*parts, camera=CAMERA, masks=()):
    shot = Shot((Moment(camera, np.tile(np.eye(4), (len(parts), 1, 1))),), masks=tuple(map(frozenset, masks)))
    return accumulate([Placement(splatlod.build(part)) for part in parts], shot), shot


def before_a_wall(**options):
    return shot_of(wall(24, z=1, colours=0.3), make((0, 0, -1), 0.1, 1.0, 0.6), **options)


def test_a_faint_thing_and_the_wall_behind_it_get_a_sheet_each():
    deep, _ = before_a_wall()
    [(_, (near, _, far), opacities)] = SharedOut(deep, CAMERA, EVERYWHERE, None).sheet_sets(None)
    middle = opacities[len(opacities) // 2, opacities.shape[1] // 2, :3] / 255
    assert middle[0] == pytest.approx(0.6, abs=0.05)
    assert np.prod(1 - middle) < 0.01
    assert near.vertices[np.hypot(*near.vertices.T[:2]).argmin(), 2] == pytest.approx(-1, abs=0.01)
    assert far.vertices[:, 2] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(("z", "count"), [(-2, 1), (0, 2), (2, 1)])
def test_one_sheet_is_enough_unless_cg_lies_among_the_layers(z, count):
    (deep, _), plane = before_a_wall(), np.array([[(-9, -9, z), (9, 9, z)]], float)
    [found] = SharedOut(deep, CAMERA, SheetPlan(plane, 100.0, may_tint=True), None).sheet_sets(None)
    assert bool(SharedOut(deep, CAMERA, SheetPlan(plane, 100.0), None).sheet_sets(None)) == (z > -1)
    assert np.count_nonzero(found.opacities[len(found.opacities) // 2, found.opacities.shape[1] // 2]) == count


@pytest.mark.parametrize("camera", [CAMERA, PlanarCamera.of(front(ortho_height=2)), Panorama(front().view, (90, 45))])
@pytest.mark.parametrize("seed", range(2))
def test_sheets_add_up_to_the_picture(camera, seed):
    deep, _ = shot_of(cloud(seed), camera=camera)
    shared = SharedOut(deep, camera, replace(EVERYWHERE, has_parallax=bool(seed)), None)
    shared.pack(list(images := np.zeros((3, *camera.size[::-1], 4), np.float32)))
    whole = deep.layers[..., :4].sum(axis=0)
    assert images[..., 3].sum(axis=0) == pytest.approx(whole[..., 3], abs=1e-5)
    assert np.abs((images[..., :3] * images[..., 3:]).sum(axis=0) - whole[..., :3]).mean() < 0.002
    assert all(np.isfinite(sheet.vertices).all() for found in shared.sheet_sets(None) for sheet in found.sheets)


def test_sheets_lie_only_near_cg():
    camera = PlanarCamera.of(front().resized((256, 256)))
    deep, _ = shot_of(wall(24), camera=camera)
    specks = np.random.default_rng(0).uniform(0.69, 0.71, (500, 1, 3)) * (1, 1, 0) + np.c_[[0, 1e-4]]
    [found] = SharedOut(deep, camera, SheetPlan(specks, 100.0), None).sheet_sets(None)
    places = np.concatenate([sheet.vertices[:, :2] for sheet in found.sheets])
    assert np.hypot(*(places - 0.7).T).min() < 0.02
    assert places.min() > 0
    assert not SharedOut(deep, camera, SheetPlan(NO_BOXES, 100.0), None).sheet_sets(None)


def test_each_mask_has_sheets_of_its_own_which_may_glow():
    deep, _ = before_a_wall(masks=[[0], [1]])
    glow = Glow(deep.rgba, of_texture(np.square))
    behind, before = SharedOut(deep, CAMERA, replace(EVERYWHERE, masks=range(2)), None).sheet_sets(glow)
    assert (behind.number, before.number) == (0, 1)
    assert before.opacities.size < behind.opacities.size / 2
    assert behind.sheets[1].glow.min() == pytest.approx(0.09, abs=0.01)


def test_the_passes_of_a_surface_follow_its_own_placement():
    deep, shot = shot_of(wall(24, z=1), make((0, 0, -1), 0.1, 1.0, 1.0), masks=[[1]])
    matrices = shot.middle.matrices.copy()
    matrices[1, 0, 3] = 0.1
    passes = SurfacePasses((5, 9), range(1), (0.0, 8.0, 1.0), (Moment(CAMERA, matrices), shot.middle))
    images = {
        name: np.zeros((64, 64, 4), np.float32)
        for name in (layout.SURFACE, layout.NORMAL, layout.POSITION, layout.VECTOR)
    }
    surface_passes.pack(deep, shot, passes, images, None)
    surface, normal, position, vector = (image[32, [32, 20]] for image in images.values())
    assert surface == pytest.approx(np.array([(2, 0.25, 9, 1), (4, 0.51, 5, 1)]), abs=0.02)
    assert (normal[1, 2], *position[:, 2]) == pytest.approx((-1, -1, 1), abs=0.02)
    assert vector == pytest.approx(np.array([(0.05 * CAMERA.focal[0], 0, 0, 0), (0, 0, 0, 0)]), abs=0.01)


@pytest.mark.parametrize("name", ["", "Suzanne", "ball é", "x" * 63])
def test_an_alias_is_a_name_of_its_own_that_blender_can_hold(name):
    made = alias(name, ".sheet ")
    assert made.startswith(".sheet ")
    assert made[7:].isalnum()
    assert len(made) < 64
    assert alias(made, ".other ") == alias(name, ".other ")  # which only an equal hash gives
