import numpy as np
import pytest
import splatlod
from splatlod import Look, Options, Placement, cast_rays
from splatlod.edit import looks
from splatlod.look import Cleaning, Crop

from tests.core.formats.samples import covariances
from tests.core.scenes import cloud, joined, make, moved, oblique, wall
from tests.core.shapes import ball

SHEARED = np.array([[1, 0.7, 0, 0.3], [0, -0.8, 0.3, 0], [0.2, 0, 1.5, 0.5], [0, 0, 0, 1]])
ORIGINS, DIRECTIONS = np.random.default_rng(0).normal(size=(2, 300, 3)) * 0.7


def plain_range(splats, matrices, origin, direction, near, far):
    """Blend every splat in the order of their peaks along the ray."""
    way, found = direction / np.linalg.norm(direction), []
    for number, matrix in enumerate(matrices):
        inverses = np.linalg.inv(matrix[:3, :3] @ covariances(splats) @ matrix[:3, :3].T)
        offsets = splats.positions @ matrix[:3, :3].T + matrix[:3, 3] - origin
        peaks = (way @ inverses * offsets).sum(axis=1) / (way @ inverses @ way)
        misses = offsets - peaks[:, None] * way
        squares = np.einsum("ni,nij,nj->n", misses, inverses, misses)
        alphas = splats.opacities * np.exp(-squares / 2)
        met = (squares < 9) & (alphas >= 1 / 255) & (peaks >= near) & (peaks <= far)
        found += [(peak, alpha, number) for peak, alpha in zip(peaks[met], alphas[met], strict=True)]
    light = 1
    for peak, alpha, number in sorted(found):
        if (light := light * (1 - alpha)) <= 0.5:
            return peak, number
    return np.inf, -1


@pytest.mark.parametrize("span", [(0, np.inf), (0.3, 1), (-np.inf, 0)])
def test_ranges_are_those_of_blending_every_splat(span):
    splats, matrices = cloud(0, 400), [np.eye(4), SHEARED]
    scene = [Placement(splatlod.build(splats), matrix) for matrix in matrices]
    found = cast_rays(scene, ORIGINS, DIRECTIONS, *span)
    distances, numbers = np.transpose(
        [plain_range(splats, matrices, *ray, *span) for ray in zip(ORIGINS, DIRECTIONS, strict=True)]
    )
    assert 0.3 < np.isfinite(distances).mean() < 0.98
    # Opacities are stored in ten bits, which tips a ray that comes very near to a half.
    assert (np.isclose(found.distances, distances, atol=1e-3) & (found.placements == numbers)).mean() > 0.98
    assert np.array_equal(np.isnan(found.points).any(axis=1), np.isinf(found.distances))


@pytest.mark.parametrize("size", [(200, 150), (800, 600)])
def test_ranges_agree_with_the_drawn_depth(size):
    scene, camera = [splatlod.build(ball()), Placement(splatlod.build(wall()), moved(0, 1.2))], oblique(size)
    frame, (origins, steps) = (
        splatlod.render(scene, camera, Options(median_depth=True, masks=True)),
        camera.pixel_rays(),
    )
    found = cast_rays(scene, origins, steps)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(found.placements, 2, "edge"), (5, 5))
    assert (around == frame.placements[..., None, None]).any(axis=(2, 3)).all()  # a frame's filter swells outlines
    both = (found.placements == frame.placements) & (found.placements >= 0)
    depths = found.points[both] @ camera.view[2, :3] + camera.view[2, 3]
    pixels_apart = abs(depths / frame.median_depth[both] - 1) * camera.focal[1]
    assert np.median(pixels_apart) < 0.1
    assert np.percentile(pixels_apart, 95) < 0.3**0.5  # the deviation of that filter


def test_many_placements_far_from_zero_and_from_the_rays():
    scan, away = splatlod.build(wall(16)), np.array([5e5, 4e6, 0])
    matrices = np.array([moved(3 * i, i % 7) for i in range(300)])
    matrices[:, :3, 3] += away
    found = cast_rays([Placement(scan, m) for m in matrices], matrices[:, :3, 3] * (1, 1, 0) - (0, 0, 1e7), (0, 0, 1))
    assert np.array_equal(found.placements, range(300))
    assert np.allclose(found.points, matrices[:, :3, 3], atol=1e-3, rtol=0)


def test_rays_honour_a_look():
    look = Look(opacity=0.6, crops=(Crop.around("sphere", (0, 0, 0), 0.6, False),), cleaning=Cleaning(0.3))
    scenes = Placement(splatlod.build(cloud(1)), look=look), looks.apply(cloud(1), look), cloud(1)
    edited, baked, plain = (cast_rays(scene, ORIGINS, DIRECTIONS).distances for scene in scenes)
    assert np.isclose(edited, baked, atol=1e-3).mean() > 0.98 > 0.7 > np.isclose(edited, plain, atol=1e-3).mean()


def test_a_streamed_scan_is_met_at_its_finest(tmp_path):
    splatlod.write(cloud(2, 30_000, size=0.01), path := tmp_path / "lod-meta.json")
    streamed, whole = (cast_rays(scan, ORIGINS, DIRECTIONS) for scan in (splatlod.load(path), splatlod.read(path)))
    assert np.isfinite(whole.distances).mean() > 0.3
    assert np.allclose(streamed.distances, whole.distances, atol=1e-4)


def test_fog_points_and_nothing():
    fog = make(np.linspace((0, 0, 1), (0, 0, 2), 1001), 0.1, opacities=0.0041)
    assert cast_rays(joined(fog, make((0, 0, 0.5), 0)), (0.001, 0, 0), (0, 0, 9)).distances == pytest.approx(
        1.17, abs=0.01
    )
    assert cast_rays([], ORIGINS, DIRECTIONS).placements.max() == -1
    assert cast_rays(fog, (0, 0, 0), np.zeros((0, 3))).points.shape == (0, 3)
