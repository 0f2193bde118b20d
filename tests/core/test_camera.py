import numpy as np
import pytest
from splatlod import Camera


def pixel(camera, point):
    x, y, z, _ = camera.view @ (*point, 1)
    return np.multiply(camera.focal, (x, y)) / (1 if camera.orthographic else z) + camera.centre


def test_up_is_the_top_row_and_right_the_last_column():
    camera = Camera.look_at((0, -1, 0), (0, 0, 0), (0, 0, 1), fov_y=np.pi / 2, size=(200, 100))
    assert np.allclose(pixel(camera, (2, 0, 1)), (200, 0))


def test_shift_moves_the_view_right_and_up_by_the_longer_side():
    camera = Camera.look_at((0, -1, 0), (0, 0, 0), (0, 0, 1), size=(200, 100), shift=(0.25, 0.1))
    assert np.allclose(pixel(camera, (0, 0, 0)), (50, 70))


@pytest.mark.parametrize(
    "projection",
    [
        [[1.5, 0, 0.2, 0], [0, 2.5, -0.1, 0], [0, 0, -11 / 9, -20 / 9], [0, 0, -1, 0]],
        [[0.5, 0, 0, 0.2], [0, 0.7, 0, -0.1], [0, 0, -2 / 9, -11 / 9], [0, 0, 0, 1]],
    ],
)
def test_opengl_matrices_put_a_point_on_the_same_pixel(projection):
    view = np.array([[0, 1, 0, 0.3], [0, 0, 1, -0.2], [1, 0, 0, -5], [0, 0, 0, 1]])
    camera = Camera.from_matrices(view, projection, (200, 100))
    x, y, _, w = projection @ view @ (0.4, 0.5, 0.6, 1)
    assert np.allclose(pixel(camera, (0.4, 0.5, 0.6)), (100 * (1 + x / w), 50 * (1 - y / w)))
    assert np.allclose((camera.near, camera.far), (1, 10))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"eye": (0, 0, 0)}, "at the target"),
        ({"up": (0, 1, 0)}, "along its up"),
        ({"eye": (np.nan, 1, 0)}, "finite"),
        ({"size": (0, 5)}, "sides"),
        ({"size": (10**6, 5)}, "sides"),
        ({"fov_y": 50}, "radians"),
        ({"fov_y": 45}, "radians"),
        ({"near": 0}, "near"),
    ],
)
def test_mistakes_are_named(change, cause):
    with pytest.raises(ValueError, match=cause):
        Camera.look_at(**{"eye": (0, -1, 0), "target": (0, 0, 0), "up": (0, 0, 1), **change})


K = [[100, 0, 40], [0, 120, 30], [0, 0, 1]]
POSE = np.array([[0, 0, 1, 5], [-1, 0, 0, 6], [0, -1, 0, 7], [0, 0, 0, 1.0]])  # looks along +X, with +Z up


@pytest.mark.parametrize(
    "place",
    [
        {"pose": POSE},
        {"pose": POSE[:3] * (1, -1, -1, 1), "axes": "opengl"},
        {"view": np.linalg.inv(POSE)[:3]},
        {"view": np.linalg.inv(POSE * (1, -1, -1, 1)), "axes": "opengl"},
    ],
)
def test_intrinsics_and_a_pose_in_either_axes(place):
    camera = Camera.from_intrinsics(K, (80, 60), **place)
    assert camera.to_pixels((7, 5.8, 7.5)) == pytest.approx((50, 0))
    assert camera.pose == pytest.approx(POSE) and camera.intrinsics.tolist() == K
    starts, steps = camera.pixel_rays()
    assert camera.to_pixels(starts + 3 * steps)[2, 4] == pytest.approx((4.5, 2.5))
