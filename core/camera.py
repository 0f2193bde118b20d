"""Perspective and orthographic cameras, and those whose lens distorts."""

import math
import operator
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from .checks import affine, check_flag, check_type, inverted, up_direction
from .distortion import Distortion
from .splats import Axis, Doubles

LARGEST_SIDE = 65536  # pixels; Blender's own limit
FARTHEST = 1e15  # nothing is drawn beyond this depth, whose square must fit a float32
OPENGL = np.diag([1.0, -1.0, -1.0, 1.0])  # between camera space and OpenGL's, which has y up and z backward


@dataclass(frozen=True, eq=False)
class Camera:
    """A perspective or orthographic camera, with the size of its frame.

    Camera space has x right, y down and z forward, as in OpenCV. The top left pixel's centre is at (0.5, 0.5), as in
    COLMAP and gsplat. Depth is along z, but through a fisheye it is the distance from the eye.
    """

    view: Doubles  # (4, 4), world to camera space
    size: tuple[int, int]  # width, height
    focal: tuple[float, float]  # pixels for a unit of x/z and y/z; when orthographic, for a unit of x and y
    centre: tuple[float, float]  # the pixel position of the optical axis; off the middle for lens shift
    orthographic: bool = False
    near: float = 0.01
    far: float = math.inf
    distortion: Distortion | None = None  # None for a pinhole

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", tuple(map(operator.index, self.size)))
        if not all(1 <= side <= LARGEST_SIDE for side in self.size):
            raise ValueError(f"a frame's sides must be 1 to {LARGEST_SIDE} pixels, not {self.size}")
        if not (np.isfinite(self.view).all() and all(map(math.isfinite, self.centre))):
            raise ValueError("the camera's position, direction and shift must be finite")
        object.__setattr__(self, "view", affine(self.view, "view"))
        right, down, forward = self.view[:3, :3].tolist()
        if not _dot(_cross(right, down), forward):
            raise ValueError("view flattens space, as a camera with a scale of zero does")
        check_flag(self.orthographic, "orthographic")
        if not all(0 < focal < math.inf for focal in self.focal):
            raise ValueError(f"the focal length must be positive, not {self.focal}")
        if not (self.near < self.far and (self.orthographic or self.near > 0)):
            raise ValueError(f"near ({self.near}) must be less than far ({self.far}), and positive in perspective")
        if self.distortion is not None:
            check_type(self.distortion, Distortion, "distortion")
            if self.distortion == Distortion():
                object.__setattr__(self, "distortion", None)
            elif self.orthographic:
                raise ValueError("an orthographic camera cannot have a distortion")

    @classmethod
    def from_intrinsics(
        cls,
        intrinsics: ArrayLike,
        size: tuple[int, int],
        *,
        pose: ArrayLike | None = None,
        view: ArrayLike | None = None,
        axes: Literal["opencv", "opengl"] = "opencv",
        distortion: Distortion | None = None,
        near: float = 0.01,
        far: float = math.inf,
    ) -> Self:
        """Return the camera of a 3x3 matrix K, in pixels, and of either a `pose` or a `view`, which are 4x4 or 3x4.

        A pose leads from camera space to the world, and a view the other way. With `axes="opengl"`, their camera space
        has y up and z backward, as in Blender and Nerfstudio. Add 0.5 to a principal point that OpenCV has found.
        """
        k = np.asarray(intrinsics, float)
        if k.shape != (3, 3) or k[2].tolist() != [0, 0, 1]:
            raise ValueError("intrinsics must be 3x3, with a last row of 0, 0, 1. Is it transposed?")
        if k[0, 1] or k[1, 0]:
            raise ValueError(f"intrinsics has a skew of {k[0, 1] or k[1, 0]:g}, which cannot be drawn")
        if (pose is None) == (view is None):
            raise ValueError("give either pose, from the camera to the world, or view, from the world to the camera")
        if axes not in ("opencv", "opengl"):
            raise ValueError(f'axes must be "opencv" or "opengl", not {axes!r}')
        matrix = np.asarray(view if pose is None else pose, float)
        matrix = np.vstack([matrix, (0, 0, 0, 1)]) if matrix.shape == (3, 4) else matrix
        matrix = matrix if pose is None else inverted(matrix, "pose")
        matrix = OPENGL @ affine(matrix, "view") if axes == "opengl" else matrix
        (fx, _, cx), (_, fy, cy), _ = k.tolist()
        return cls(matrix, size, (fx, fy), (cx, cy), near=near, far=far, distortion=distortion)

    @classmethod
    def look_at(
        cls,
        eye: ArrayLike,
        target: ArrayLike,
        up: ArrayLike | Axis,
        fov_y: float = 0.87,
        size: tuple[int, int] = (1920, 1080),
        *,
        ortho_height: float | None = None,
        shift: tuple[float, float] = (0.0, 0.0),
        near: float = 0.01,
        far: float = math.inf,
    ) -> Self:
        """Return a camera at `eye` that faces `target`. `up` is a direction, or an axis such as a scan's `up`.

        `fov_y` is in radians. With `ortho_height`, in world units, the camera is orthographic.

        `shift` moves the view right and up, in units of the frame's longer side, as Blender's does.
        """
        position = _triple(eye, "eye")
        forward = _unit(
            [b - a for a, b in zip(position, _triple(target, "target"), strict=True)], "the eye is at the target"
        )
        right = _unit(
            _cross(forward, _triple(up_direction(up) if isinstance(up, str) else up, "up")),
            "the camera looks along its up direction",
        )
        rows = [(*row, -_dot(row, position)) for row in (right, _cross(forward, right), forward)]
        view = np.array([*rows, (0, 0, 0, 1)])
        if not 0 < fov_y < math.pi:
            raise ValueError("the field of view must lie between 0 and pi radians (180 degrees)")
        if not (ortho_height is None or ortho_height > 0):
            raise ValueError(f"ortho_height must be positive, not {ortho_height}")
        span = ortho_height or 2 * math.tan(fov_y / 2)
        width, height = size
        centre = width / 2 - shift[0] * max(size), height / 2 + shift[1] * max(size)
        return cls(view, (width, height), (height / span, height / span), centre, ortho_height is not None, near, far)

    @classmethod
    def from_matrices(cls, view: ArrayLike, projection: ArrayLike, size: tuple[int, int]) -> Self:
        """Return the camera of OpenGL's view and projection matrices, which are the ones that Blender gives."""
        p = np.asarray(projection, float)
        if p.shape != (4, 4) or p[3, :2].any() or p[3, 2:].tolist() not in ([-1, 0], [0, 1]):
            raise ValueError("projection must be 4x4, with a last row of 0, 0, -1, 0 or 0, 0, 0, 1. Is it transposed?")
        width, height = size
        orthographic = bool(p[3, 3])
        if orthographic:
            x, y = p[:2, 3]
            near, far = (p[2, 3] + 1) / p[2, 2], (p[2, 3] - 1) / p[2, 2]
        else:
            x, y = -p[:2, 2]
            near = p[2, 3] / (p[2, 2] - 1)
            far = p[2, 3] / (p[2, 2] + 1) if p[2, 2] < -1 else math.inf
        flipped = OPENGL @ affine(view, "view")
        focal = p[0, 0] * width / 2, p[1, 1] * height / 2
        centre = (1 + x) * width / 2, (1 - y) * height / 2
        return cls(flipped, (width, height), focal, centre, orthographic, near, far)

    @property
    def intrinsics(self) -> Doubles:
        """The 3x3 matrix K."""
        return np.array([[self.focal[0], 0, self.centre[0]], [0, self.focal[1], self.centre[1]], [0, 0, 1]], float)

    @property
    def pose(self) -> Doubles:
        """The 4x4 matrix from camera space to the world."""
        return np.asarray(np.linalg.inv(self.view), float)

    def to_pixels(self, points: ArrayLike) -> Doubles:
        """Return the (..., 2) pixel positions of (..., 3) points in the world. They are NaN behind the lens."""
        if np.shape(points)[-1:] != (3,):
            raise ValueError(f"points must have the shape (..., 3), not {np.shape(points)}")
        local = np.asarray(points, float) @ self.view[:3, :3].T + self.view[:3, 3]
        if self.distortion:
            places = self.distortion.distort(local)
        else:
            places = local[..., :2] / (1 if self.orthographic else np.where(local[..., 2:] > 0, local[..., 2:], np.nan))
        return np.asarray(places * self.focal + self.centre)

    def pixel_rays(self, pixels: ArrayLike | None = None) -> tuple[Doubles, Doubles]:
        """Return the starts and steps, in the world, of the rays through (..., 2) pixel positions.

        By default those are the centres of all pixels, and each result is (H, W, 3). What a pixel shows lies at its
        start, plus its step times its depth. Steps are NaN where the lens forms no picture.
        """
        if pixels is None:
            across, down = np.arange(0.5, self.size[0]), np.arange(0.5, self.size[1])[:, None]
        elif np.shape(pixels)[-1:] == (2,):
            across, down = np.moveaxis(np.asarray(pixels, float), -1, 0)
        else:
            raise ValueError(f"pixels must have the shape (..., 2), not {np.shape(pixels)}")
        return in_world(self.view, *self.camera_rays(across, down))

    def camera_rays(self, across: Doubles, down: Doubles) -> tuple[Doubles, Doubles]:
        """Return the starts and steps of `pixel_rays` in camera space. Either may be one for all."""
        x, y = (across - self.centre[0]) / self.focal[0], (down - self.centre[1]) / self.focal[1]
        if self.distortion:
            return np.zeros(3), self.distortion.undistort(x, y)
        places, forward = np.stack(np.broadcast_arrays(x, y, 0.0), axis=-1), np.array([0, 0, 1.0])
        return (places, forward) if self.orthographic else (np.zeros(3), places + forward)

    def moved(self, matrix: Doubles) -> Self:
        """Return the same view of a world that a 4x4 matrix has moved."""
        return replace(self, view=self.view @ inverted(matrix, "the transform that moves the cameras"))

    def resized(self, size: tuple[int, int]) -> Self:
        """Return the same view on another grid of pixels."""
        x, y = size[0] / self.size[0], size[1] / self.size[1]
        focal = self.focal[0] * x, self.focal[1] * y
        centre = self.centre[0] * x, self.centre[1] * y
        return replace(self, size=size, focal=focal, centre=centre)


def in_world(view: Doubles, starts: Doubles, steps: Doubles) -> tuple[Doubles, Doubles]:
    """Return rays that are given in the camera space of `view` as rays in the world, with a start for each step."""
    pose = np.linalg.inv(view)
    starts, steps = np.broadcast_arrays(starts @ pose[:3, :3].T + pose[:3, 3], steps @ pose[:3, :3].T)
    return starts, steps


# Plain floats: with NumPy, aiming a camera would take a tenth as long as drawing a small frame.


def _triple(values: ArrayLike, name: str) -> list[float]:
    if (numbers := np.asarray(values, float)).shape != (3,):
        raise ValueError(f"{name} must be three numbers, not {values!r}")
    return list(numbers.tolist())


def _dot(a: list[float], b: list[float]) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _cross(a: list[float], b: list[float]) -> list[float]:
    return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]


def _unit(vector: list[float], fault: str) -> list[float]:
    """Normalise a vector, or raise ValueError with `fault` if it has no length."""
    length = math.hypot(*vector)
    if length == 0:
        raise ValueError(fault)
    return [part / length for part in vector]
