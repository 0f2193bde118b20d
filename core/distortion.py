"""Lens distortion, as OpenCV and COLMAP model it.

The ordinary lens is that of Brown (1966), and the fisheye that of Kannala and Brandt (2006).
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .checks import check_flag
from .splats import Doubles

TERMS = {"radial": 4, "tangential": 2, "rational": 3, "thin_prism": 4}  # the most of each kind
_WIDEST = math.radians(89)  # from the axis, for a lens that is no fisheye
_ANGLES = 1 << 12  # in the table that undoes the radial terms
_MOST_ROUNDS = 40
_SETTLED = 1e-7  # of a focal length


@dataclass(frozen=True)
class Distortion:
    """How a lens departs from a pinhole. Terms that are left out are zero.

    A ray starts at (x/z, y/z), or for a fisheye at its angle from the axis. With r as the length of that, it is scaled
    by (1 + radial[0] r² + radial[1] r⁴ + ...) / (1 + rational[0] r² + ...), and the other terms are added.
    """

    radial: tuple[float, ...] = ()  # k1, k2, k3, and a fisheye's k4
    tangential: tuple[float, ...] = ()  # p1, p2
    rational: tuple[float, ...] = ()  # OpenCV's k4, k5, k6
    thin_prism: tuple[float, ...] = ()  # s1, s2, s3, s4
    fisheye: bool = False

    def __post_init__(self) -> None:
        check_flag(self.fisheye, "fisheye")
        for name, most in TERMS.items():
            terms = np.asarray(getattr(self, name), float).ravel().tolist()
            if len(terms) > most or not all(map(math.isfinite, terms)):
                raise ValueError(f"{name} must be at most {most} finite numbers, not {terms}")
            object.__setattr__(self, name, (*terms, *[0.0] * (most - len(terms))))

    @classmethod
    def from_opencv(cls, coefficients: ArrayLike, fisheye: bool = False) -> Self:
        """Return the distortion that `cv2.calibrateCamera` has found, or `cv2.fisheye.calibrate`."""
        k = tuple(np.asarray(coefficients, float).ravel().tolist())
        if len(k) not in ((4,) if fisheye else (4, 5, 8, 12, 14)):
            raise ValueError(f"OpenCV has 4, 5, 8, 12 or 14 coefficients, and 4 for a fisheye, not {len(k)}")
        if any(k[12:]):
            raise ValueError("a tilted sensor, which is OpenCV's tauX and tauY, cannot be drawn")
        return cls(k, fisheye=True) if fisheye else cls(k[:2] + k[4:5], k[2:4], k[5:8], k[8:12])

    def distort(self, points: Doubles) -> Doubles:
        """Return where (..., 3) points in camera space fall: (..., 2), in focal lengths from the principal point.

        It is NaN for those that the lens cannot see.
        """
        x, y, z = np.moveaxis(points, -1, 0)
        off_axis = np.hypot(x, y)
        angles = np.arctan2(off_axis, z)
        radii = self._radii(np.where(angles <= _radial_table(self)[0][-1], angles, math.nan))
        scale = radii / np.maximum(off_axis, 1e-300)
        x, y, gain = x * scale, y * scale, self._gain(radii * radii)
        across, down = self._decentring(x, y)
        return np.stack([x * gain + across, y * gain + down], axis=-1)

    def undistort(self, x: Doubles, y: Doubles) -> Doubles:
        """Return (..., 3) vectors along the rays that fall at these places, or NaN where none does.

        Their z is 1, but those of a fisheye, which may look backwards, have a length of 1.
        """
        table_angles, table_radii = _radial_table(self)
        across: Doubles | float = 0.0
        down: Doubles | float = 0.0
        for _ in range(_MOST_ROUNDS):  # the terms that are not radial are small, so each round gains digits
            u, v = x - across, y - down
            distorted = np.sqrt(u * u + v * v) + 1e-300
            angles = np.interp(distorted, table_radii, table_angles)
            scale = self._radii(angles) / distorted
            before, (across, down) = (across, down), self._decentring(u * scale, v * scale)
            is_settled = np.abs(across - before[0]) + np.abs(down - before[1]) < _SETTLED
            if np.all(is_settled):
                break
        scale, z = (np.sin(angles) / distorted, np.cos(angles)) if self.fisheye else (scale, np.ones_like(scale))
        steps = np.stack([u * scale, v * scale, z], axis=-1)
        steps[~is_settled | (distorted > table_radii[-1])] = math.nan
        return steps

    def _radii(self, angles: Doubles) -> Doubles:
        return angles if self.fisheye else np.tan(angles)

    def _gain(self, squares: Doubles) -> Doubles:
        polyval = np.polynomial.polynomial.polyval
        return np.asarray(polyval(squares, (1, *self.radial)) / polyval(squares, (1, *self.rational)))

    def _decentring(self, x: Doubles, y: Doubles) -> tuple[Doubles | float, Doubles | float]:
        """Return what the tangential and thin prism terms add."""
        if not any(self.tangential + self.thin_prism):
            return 0.0, 0.0
        (p1, p2), (s1, s2, s3, s4) = self.tangential, self.thin_prism
        squares, along = x * x + y * y, 2 * (p2 * x + p1 * y)
        return x * along + squares * (p2 + s1 + s2 * squares), y * along + squares * (p1 + s3 + s4 * squares)


@lru_cache(16)
def _radial_table(lens: Distortion) -> tuple[Doubles, Doubles]:
    """Return angles from the axis, and the radii at which the radial terms put them, for as far as those grow.

    Past that a polynomial folds back over the picture, which no lens does.
    """
    angles = np.linspace(0, math.pi if lens.fisheye else _WIDEST, _ANGLES)
    with np.errstate(all="ignore"):
        radii = lens._radii(angles) * lens._gain(lens._radii(angles) ** 2)
        count = 1 + np.append(np.diff(radii) > 0, False).argmin()
    return angles[:count], radii[:count]
