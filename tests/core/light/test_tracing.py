"""Rays, and the gain that they give, against plain geometry and the laws of light."""

from dataclasses import replace

import numba
import numpy as np
import pytest
import splatlod
from splatlod import Camera, Look, Placement
from splatlod.light.gain_map import GainMap, gain_of_shot
from splatlod.light.probes import atlas
from splatlod.light.surroundings import Instances, Lamp, Material, Mesh, Rays, Role
from splatlod.light.tracing import emitters, geometry
from splatlod.light.tracing.trace import FAR, STACK, WAITING, trace
from splatlod.offline.accumulate import accumulate
from splatlod.offline.lens import Lens
from splatlod.offline.projections.mappings import Equirectangular
from splatlod.offline.projections.panorama import Panorama
from splatlod.offline.projections.planar import PlanarCamera
from splatlod.offline.shot import Moment, Shot
from splatlod.offline.surfaces import depths_of

from tests.core.light.lit import CAMERA, at, balls, floor_points, gain_of, layers_of, lighting, square
from tests.core.scenes import cloud, joined, make, wall

SUN = Lamp("SUN", np.eye(4), (30.0, 30.0, 30.0))
POINTS, ON_FLOOR = floor_points()


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 9, 700])
def test_a_ray_meets_the_nearest_triangle_of_any_instance(count):
    random = np.random.default_rng(count)
    corners = (random.uniform(-1, 1, (count, 1, 3)) + random.normal(0, count**-0.3, (count, 3, 3))).astype(np.float32)
    mesh = Mesh(corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3), np.zeros(count, int))
    matrices = np.tile(np.eye(4), (20, 1, 1))
    matrices[:, :3] += random.normal(0, 0.5, (20, 3, 4))
    packed = geometry.pack([geometry.Placed(geometry.mesh_shape(mesh), matrices, Rays.ALL, mesh=mesh)])
    placed = (corners @ matrices[:, None, :3, :3].swapaxes(-2, -1) + matrices[:, None, None, :3, 3]).reshape(-1, 3, 3)
    for origin, ray in random.normal(size=(100, 2, 3)):
        sides = np.stack([placed[:, 1] - placed[:, 0], placed[:, 2] - placed[:, 0], 0 * placed[:, 0] - ray], axis=2)
        u, v, t = np.linalg.solve(sides, (origin - placed[:, 0])[..., None])[..., 0].T
        nearest = t[(u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0)].min(initial=FAR)
        assert distance(packed, np.empty(STACK, WAITING), tuple(origin), tuple(ray)) == pytest.approx(nearest, abs=1e-3)


@numba.njit
def distance(packed, stack, origin, ray):
    return trace(packed, stack, origin, ray, 0.0, FAR, np.int64(1)).distance


def test_a_black_ball_hides_the_share_of_the_sky_that_geometry_gives():
    hidden = 0.3**3 / (np.square(POINTS).sum(axis=2) + 0.3**2) ** 1.5
    apart = np.abs(1 - gain_of(lighting(wall(), balls((0, 0, 0.3), 0.3)))[..., 0] - hidden)[ON_FLOOR]
    assert apart.sum() < 0.1 * hidden[ON_FLOOR].sum()


def test_a_suns_shadow_is_sharp_and_the_same_on_any_threads():
    gains = [gain_of(lighting(wall(), balls((0, 0, 9), 0.5), lamps=[SUN], threads=threads)) for threads in (1, 3)]
    radii = np.linalg.norm(POINTS, axis=2)
    assert (gains[0] == gains[1]).all()
    assert gains[0][ON_FLOOR & (radii < 0.45)].max() < 0.08  # the world gives 0.05
    assert gains[0][ON_FLOOR & (radii > 0.55)].min() > 0.98


def test_glass_tints_a_shadow_and_a_mask_cuts_it():
    tinted = gain_of(lighting(wall(), square(at((0, 0, 0.1), 9), Material(passes=(0.8, 0.4, 0.2)))))
    assert tinted[40, 60] == pytest.approx((0.8, 0.4, 0.2), abs=0.03)
    half = Material((0, 0, 0), mask=np.float32([[0, 1]]))
    cut = gain_of(lighting(wall(), square(at((0, 0, 9)), half), lamps=[SUN]))
    assert [cut[40, 45, 0], cut[40, 75, 0]] == pytest.approx([1, 0.05], abs=0.03)


@pytest.mark.parametrize("kind", ["POINT", "SPOT", "AREA", "MESH"])
def test_added_light_falls_off_with_the_square_of_the_distance(kind):
    lamps = [Lamp(kind, at((0, 0, 1)), (10.0,) * 3, (0.01, 0.01), adds_light=True)] * (kind != "MESH")
    glowing = [balls((0, 0, 1), 0.05, Material((0, 0, 0), (10 / (0.1 * np.pi) ** 2,) * 3))] * (kind == "MESH")
    cosines = 1 / np.linalg.norm(POINTS - (0, 0, 1), axis=2)
    added = 10 / np.pi**2 * (cosines**4 if kind == "AREA" else cosines**3 / 4)
    gain = gain_of(lighting(wall(colours=0.5), *glowing, lamps=lamps))[..., 0]
    assert np.abs(0.51 * (gain - 1) / added - 1)[ON_FLOOR].mean() < 0.06


def test_hundreds_of_lamps_are_merged_and_give_the_same_light():
    places = np.random.default_rng(0).uniform((-2, -2, 1), (2, 2, 2), (300, 3))
    lit = lighting(wall(colours=0.5), lamps=[Lamp("POINT", at(place), (0.3,) * 3, adds_light=True) for place in places])
    offsets = places - POINTS[ON_FLOOR][:, None]
    added = 0.3 / (2 * np.pi) ** 2 * (offsets[..., 2] / np.linalg.norm(offsets, axis=2) ** 3).sum(axis=1)
    assert len(lit._scene.emitters) == 17
    assert 0.51 * (gain_of(lit)[ON_FLOOR, 0] - 1) == pytest.approx(added, rel=0.1)


@pytest.mark.parametrize("powers", [[2, 0, -1], [2] * 16 + [-1], [2] * 20 + [-1, -3]], ids=len)
def test_a_lamp_of_negative_power_is_kept_among_others(powers):
    listed = np.array([emitters.of_lamp(Lamp("POINT", at(0), (power,) * 3)) for power in powers], emitters.EMITTER)
    reds = emitters.fewer(listed)["colour"][:, 0] * (2 * np.pi) ** 2
    assert reds[reds < 0].sum() == pytest.approx(sum(power for power in powers if power < 0))
    assert reds.sum() == pytest.approx(sum(powers))


def test_cg_that_lies_flat_in_a_floor_does_not_darken_what_shows_of_it():
    assert gain_of(lighting(wall(), square(at((0, 0, 0.04), 0.5)), lamps=[SUN]))[35:45, 50:70].min() > 0.99


def test_a_small_thing_does_not_take_the_shadow_that_is_behind_it():
    lit = lighting(joined(wall(), make((0, -0.77, 0.7), 0.03, opacities=1)), balls((0, 0, 9), 0.4), lamps=[SUN])
    gain = lit.gain([0], CAMERA, layers_of(lit), points=2400)[..., 0]
    assert gain[40, 60] > 0.9
    assert gain[40, 70] < 0.1


def test_a_captured_lamp_changes_nothing_until_the_scan_is_relit():
    assert (gain_of(lighting(wall(), lamps=[SUN]))[ON_FLOOR] > 0.9999).all()
    relit = gain_of(lighting(wall(), lamps=[SUN], role=Role(relight=0.5)))[ON_FLOOR]
    assert relit == pytest.approx(0.5 + 0.5 * (0.5 + 30 / np.pi), rel=0.01)


def test_a_worlds_sun_is_split_from_it_with_no_light_lost():
    world = np.full((32, 64, 3), 0.2, np.float32)
    world[8, 16] = 900
    rest, [sun] = emitters.split_world(world)
    solid_angle = np.cos(np.pi * (0.5 - 8.5 / 32)) * 2 * np.pi**2 / world[..., 0].size
    assert np.pi * sun["colour"] + rest[8, 16] * solid_angle == pytest.approx(900 * solid_angle, rel=1e-4)
    assert sun["places"].mean(axis=0) == pytest.approx((0.036, 0.74, 0.671), abs=0.01)
    assert emitters.split_world(world[:8])[1] == []


def test_other_cameras_find_the_shadow_in_the_same_place():
    lit = lighting(wall(), balls((0.4, 0, 9), 0.3), lamps=[SUN])
    above = PlanarCamera.of(Camera.look_at((0, 0, 3), (0, 0, 0), (0, 1, 0), size=(60, 60), ortho_height=2))
    warped = GainMap(CAMERA, gain_of(lit)).seen_from([above], depths_of(layers_of(lit, above), None), None)
    for gain in (gain_of(lit, above), warped):
        assert np.argwhere(gain[..., 0] < 0.5).mean(axis=0) == pytest.approx((29.5, 41.5), abs=1)
    panorama = Panorama(above.view, (60, 60), Equirectangular((-0.32, 0.32), (-0.32, 0.32)))
    shot = Shot((Moment(panorama, np.eye(4)[None]),))
    gain = gain_of_shot(lit, [0], shot, accumulate(lit.placements, shot).layers)
    assert np.argwhere(gain[..., 0] < 0.5).mean(axis=0) == pytest.approx((29.5, 42), abs=1)


def test_a_lens_blurs_a_shadow_as_it_does_the_scan():
    lit, moments = lighting(wall(), balls((0, 0, 9), 0.4), lamps=[SUN]), (Moment(CAMERA, np.eye(4)[None]),)
    sharp, blurred = (gain_of_shot(lit, [0], Shot(moments, lens=lens), layers_of(lit)) for lens in (None, Lens(0.1, 1)))
    assert np.abs(np.diff(blurred[40, 30:90, 0])).max() < 0.4 * np.abs(np.diff(sharp[40, 30:90, 0])).max()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_odd_scenes_give_a_finite_gain(seed):
    random = np.random.default_rng(seed)
    scans = [cloud(seed, 60), make((0, 0, 0)), make(np.empty((0, 3))), joined(wall(8), make((0, 0, 1e6), 1e5))]
    scales = 0, 1, (1, 1, 0), -1e-4, 1e4, (1, -1, 1)
    placements = [
        Placement(splatlod.build(scan), at(0, scales[(seed + number) % 6]), Look(opacity=seed % 3))
        for number, scan in enumerate(scans)
    ]
    shiny = Material(emission=(seed, 0, 0), mirrors=True, refracts=bool(seed % 2))
    point = Mesh(np.zeros((3, 3), np.float32), np.array([[0, 1, 2]]), np.zeros(1, int), (shiny,))
    cg = [replace(square(at(0), shiny), matrices=np.array([at(random.normal(size=3), scale) for scale in scales]))]
    cg += [Instances(point, at(0)[None]), balls((0, -2.2, 2), 1, shiny)]
    kinds = "POINT", "SPOT", "SUN", "AREA"
    lamps = [Lamp(kind, at(0, scales[seed]), (1.0,) * 3, angle=seed / 2, adds_light=seed > 2) for kind in kinds]
    lit = lighting(placements, *cg, lamps=lamps, world=(0, 0, 0), role=Role(relight=seed % 2))
    gain = gain_of(lit)
    assert np.isfinite(gain).all()
    assert gain.min() >= 0
    images = []
    drawn = atlas.draw(lit, CAMERA, lambda shape: images.append(np.zeros(shape, np.float32)) or images[0], lambda: None)
    assert all(np.isfinite(array).all() for array in (images[0], drawn.table, drawn.cubes, drawn.flats))
