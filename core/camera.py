"""Perspective and orthographic cameras."""

import math
import operator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .checks import affine, check_flag
from .splats import Doubles

LARGEST_SIDE = 65536  # pixels; Blender's own limit


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole or orthographic camera, with the size of its frame.

    Camera space has x right, y down and z forward, as in OpenCV. The top left pixel's centre is at (0.5, 0.5).
    """

    view: Doubles  # (4, 4), world to camera space
    size: tuple[int, int]  # width, height
    focal: tuple[float, float]  # pixels for a unit of x/z and y/z; when orthographic, for a unit of x and y
    centre: tuple[float, float]  # the pixel position of the optical axis; off the middle for lens shift
    orthographic: bool = False
    near: float = 0.01
    far: float = math.inf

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

    @classmethod
    def look_at(
        cls,
        eye: ArrayLike,
        target: ArrayLike,
        up: ArrayLike,
        fov_y: float = 0.87,
        size: tuple[int, int] = (1920, 1080),
        *,
        ortho_height: float | None = None,
        shift: tuple[float, float] = (0.0, 0.0),
        near: float = 0.01,
        far: float = math.inf,
    ) -> Self:
        """Return a camera at `eye` that faces `target`.

        `fov_y` is in radians. With `ortho_height`, in world units, the camera is orthographic.

        `shift` moves the view right and up, in units of the frame's longer side, as Blender's does.
        """
        position = _triple(eye, "eye")
        forward = _unit(
            [b - a for a, b in zip(position, _triple(target, "target"), strict=True)], "the eye is at the target"
        )
        right = _unit(_cross(forward, _triple(up, "up")), "the camera looks along its up direction")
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
        flipped = np.diag([1.0, -1.0, -1.0, 1.0]) @ affine(view, "view")  # OpenGL has y up and z backward
        focal = p[0, 0] * width / 2, p[1, 1] * height / 2
        centre = (1 + x) * width / 2, (1 - y) * height / 2
        return cls(flipped, (width, height), focal, centre, orthographic, near, far)

    def resized(self, size: tuple[int, int]) -> Self:
        """Return the same view on another grid of pixels."""
        x, y = size[0] / self.size[0], size[1] / self.size[1]
        focal = self.focal[0] * x, self.focal[1] * y
        centre = self.centre[0] * x, self.centre[1] * y
        return replace(self, size=size, focal=focal, centre=centre)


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
