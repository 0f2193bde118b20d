from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod.coordinates import translation
from splatlod.look import Crop

from tests.core import meshes
from tests.core.scenes import joined, make, wall
from tests.core.shapes import ball, degrees_apart, discs

SHAPES = meshes.known_shapes()


@pytest.mark.parametrize("name", SHAPES)
def test_a_mesh_lies_on_a_known_shape_and_covers_it(name):
    splats, distance = SHAPES[name]
    mesh = splatlod.make_mesh(splats, 5000, resolution=128)  # coarser than the default, and so harder
    assert 4990 < len(mesh.triangles) <= 5000
    assert meshes.error_of(mesh, splats, distance) < 0.005
    camera = splatlod.Camera.look_at((3, 4, 2), (0, 0, 0), (0, 0, 1), size=(300, 300))
    assert meshes.overlap(meshes.drawn(mesh, camera), splatlod.render(splats, camera)) > 0.95


@pytest.mark.parametrize(("name", "euler", "volume"), [("ball", 2, 4.19), ("torus", 0, 1.78)])
def test_a_closed_mesh_is_one_solid_with_the_shapes_own_holes(name, euler, volume):
    mesh = splatlod.make_mesh(SHAPES[name][0], 1000, closed=True, resolution=96)
    assert meshes.is_closed_manifold(mesh.triangles)
    assert len(mesh.vertices) - len(mesh.triangles) / 2 == euler
    assert volume < meshes.volume(mesh) < 1.25 * volume


@pytest.mark.parametrize("seed", range(3))
def test_a_closed_mesh_of_a_tangle_is_manifold_however_few_its_faces(seed):
    random = np.random.default_rng(seed)
    tangle = discs(random.uniform(-1, 1, (300, 3)), meshes.unit(random.normal(size=(300, 3))), 0.08)
    for faces in (100, 4000):
        mesh = splatlod.make_mesh(tangle, faces, closed=True, resolution=40)
        assert meshes.is_closed_manifold(mesh.triangles)
        assert np.isfinite(mesh.vertices).all() and meshes.volume(mesh) > 0


def test_colours_and_normals_follow_the_scan_through_its_placement():
    splats = ball()
    splats = replace(splats, sh=make(splats.positions, 1, 0.5 + 0.4 * splats.positions).sh, up="+X")
    far = np.array([5e5, 4e6, 100])
    mesh = splatlod.make_mesh(
        splatlod.Placement(splatlod.build(splats), translation(far) @ np.diag([3, 3, 3, 1])), resolution=48
    )
    points = (mesh.vertices - far) / 3
    assert abs(np.linalg.norm(points, axis=1) - 1).max() < 0.03
    assert abs(mesh.colours - (0.5 + 0.4 * points)).max() < 0.03
    assert np.percentile(degrees_apart(mesh.normals, points), 95) < 5


def test_the_two_sides_of_a_thin_wall_keep_their_own_colours():
    front, back = wall(200, 0.01, 0.9), wall(200, -0.01, 0.1)
    mesh = splatlod.make_mesh(joined(front, back), resolution=48)
    inner = abs(mesh.vertices[:, :2]).max(axis=1) < 0.8
    np.testing.assert_allclose(mesh.colours[inner, 0], np.where(mesh.normals[inner, 2] > 0, 0.9, 0.1), atol=0.05)


def test_a_room_is_meshed_from_within():
    points = np.random.default_rng(0).uniform(-1, 1, (60_000, 3))
    normals = np.eye(3)[np.repeat([0, 1, 2], [10_000, 14_000, 36_000])] * np.sign(points)
    room = discs(np.where(normals, normals, points) * (4, 3, 1.4), normals, 0.06)
    mesh = splatlod.make_mesh(replace(room, up="+Z"), 3000, resolution=64)
    a, b, c = mesh.vertices[mesh.triangles.T]
    assert np.sum(a * np.cross(c, b)) / 6 == pytest.approx(8 * 6 * 2.8, rel=0.05)  # the volume that its faces look into
    assert np.percentile(abs((abs(meshes.points_on(mesh)) - (4, 3, 1.4)).max(axis=1)), 95) < 0.005 * 8


def test_a_crop_gets_the_whole_grid_and_haze_is_no_surface():
    haze = replace(wall(40, z=0.5), opacities=np.full(1600, 0.005, np.float32))
    scan = splatlod.build(joined(wall(96), haze, make(ball().positions + 50, 0.05)))
    look = splatlod.Look(crops=(Crop.around("box", (0, 0, 0), 2),))
    points = splatlod.make_mesh(splatlod.Placement(scan, look=look), resolution=48).vertices
    np.testing.assert_allclose([points.min(axis=0), points.max(axis=0)], [(-1, -1, 0), (1, 1, 0)], atol=0.08)


def test_it_is_the_same_each_time_reports_its_progress_and_can_be_stopped():
    scan, shares = splatlod.build(ball(2000)), []
    first, second = (splatlod.make_mesh(scan, 500, resolution=24, progress=report) for report in (shares.append, id))
    np.testing.assert_array_equal(first.vertices, second.vertices)
    assert shares == sorted(shares) and shares[0] < 0.05 and shares[-1] == pytest.approx(1)
    with pytest.raises(ZeroDivisionError):
        splatlod.make_mesh(scan, resolution=24, progress=lambda share: 1 / (share < 0.4))


@pytest.mark.parametrize("count", [1, 2, 12])
def test_a_few_splats_have_a_mesh(count):
    points = np.random.default_rng(0).normal(size=(count, 3))
    mesh = splatlod.make_mesh(make(points, 0.3), closed=True, resolution=32)
    assert meshes.is_closed_manifold(mesh.triangles)
    assert np.linalg.norm(mesh.vertices[:, None] - points, axis=2).min(axis=1).max() < 0.9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"faces": 3}, "faces must be"),
        ({"faces": 1e5}, "faces must be"),
        ({"resolution": 5000}, "8 to 1024"),
        ({"closed": "no"}, "closed"),
        ({"up": "top"}, "up"),
        ({"scene": []}, "no scans"),
        ({"scene": "scan.ply"}, "load"),
        ({"look": splatlod.Look(opacity=0.001)}, "too faint"),
        ({"look": splatlod.Look(crops=(Crop.around("box", (9, 9, 9), 1),))}, "cropped away"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(settings, message):
    settings = {"resolution": 16, **settings}
    scene = splatlod.Placement(splatlod.build(ball(500)), look=settings.pop("look", splatlod.Look()))
    with pytest.raises(ValueError, match=message):
        splatlod.make_mesh(**{"scene": scene, **settings})
