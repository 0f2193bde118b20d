"""Calibrated lenses, and where OpenCV projects points through them."""

import cv2
import numpy as np
from splatlod import Camera, Distortion

from tests.core.scenes import oblique

VIEW = oblique().view
SIZE = 320, 240
# The focal lengths, OpenCV's coefficients, and whether it is a fisheye.
LENSES = {
    "pinhole": ((300, 310), (0, 0, 0, 0), False),
    "barrel": ((260, 260), (-0.28, 0.09, 0, 0), False),
    "pincushion": ((400, 400), (0.3, 0, 0, 0), False),
    "tangential": ((280, 300), (-0.2, 0.05, 0.012, -0.008, 0.01), False),
    "rational": ((170, 172), (0.9, 0.1, 0.001, 0.002, 0.001, 1.2, 0.3, 0.01), False),
    "thin prism": ((280, 280), (-0.1, 0.02, 0.003, 0.002, 0, 0, 0, 0, 0.01, -0.004, -0.008, 0.003), False),
    "narrow fisheye": ((330, 325), (0.05, -0.02, 0.004, 0.001), True),
    "wide fisheye": ((146, 148), (-0.013, 0.021, -0.012, 0.002), True),
}


def camera_of(name, size=SIZE):
    (fx, fy), coefficients, fisheye = LENSES[name]
    intrinsics = [[fx, 0, 164.3], [0, fy, 117.6], [0, 0, 1]]
    distortion = Distortion.from_opencv(coefficients, fisheye)
    return Camera.from_intrinsics(intrinsics, SIZE, view=VIEW, distortion=distortion).resized(size)


def projected(name, points, size=SIZE):
    """Return OpenCV's pixel positions of points in the world."""
    (fx, fy), coefficients, fisheye = LENSES[name]
    intrinsics = np.array([[fx, 0, 164.3 - 0.5], [0, fy, 117.6 - 0.5], [0, 0, 1]])  # its pixels' centres are whole
    pose = cv2.Rodrigues(VIEW[:3, :3].copy())[0], VIEW[:3, 3].copy()
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    pixels = project(np.array(points, float).reshape(-1, 1, 3), *pose, intrinsics, np.array(coefficients, float))[0]
    return (pixels[:, 0] + 0.5) * np.divide(size, SIZE)


def spread_points(camera, margin=5.0, columns=9, rows=7):
    """Return points at several depths that the camera sees all over its frame, corners included."""
    width, height = camera.size
    pixels = np.dstack(
        np.meshgrid(np.linspace(margin, width - margin, columns), np.linspace(margin, height - margin, rows))
    )
    starts, steps = camera.pixel_rays(pixels.reshape(-1, 2))
    return starts + steps * np.random.default_rng(0).uniform(2, 4, (len(steps), 1))


def centroids(alpha, near, reach=4):
    """Return the middle of the blob at each of some pixel positions."""
    found = []
    for x, y in near.astype(int):
        rows, columns = np.mgrid[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
        inside = (rows < alpha.shape[0]) & (columns < alpha.shape[1])
        rows, columns = rows[inside], columns[inside]
        found.append(np.average(np.c_[columns, rows] + 0.5, axis=0, weights=alpha[rows, columns]))
    return np.array(found)
