"""Refuse impossible arguments, with a ValueError that names the argument and its likely cause."""

import re
from dataclasses import replace
from typing import cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from .coordinates import EPSG_CODE, Georeference, origin_among, point
from .splats import ARRAYS, Array, Axis, Doubles, Splats, sample, upright

_HARMONICS = 1, 4, 9, 16, 25
_MOST_OPACITY = 2  # of a typical splat. Only the few with an opaque core have more than 1


def affine(matrix: ArrayLike, name: str) -> Doubles:
    """Return a 4x4 affine matrix as an array."""
    values = np.asarray(matrix, float)
    if values.shape != (4, 4) or not np.isfinite(values).all():
        raise ValueError(f"{name} must be 4x4 and finite")
    x, y, z, w = values[3].tolist()
    if abs(x) + abs(y) + abs(z) + abs(w - 1) > 1e-4:  # inverting in 32 bits leaves a little
        raise ValueError(
            f"the last row of {name} must be 0, 0, 0, 1, not {x:g}, {y:g}, {z:g}, {w:g}. Is it transposed?"
        )
    return values


def inverted(matrix: ArrayLike, name: str) -> Doubles:
    """Return the inverse of a 4x4 affine matrix. NumPy's own error names no cause, and in 1.24 is no ValueError."""
    if not np.linalg.det(values := affine(matrix, name)):
        raise ValueError(f"{name} flattens space, as a scale of zero does")
    return np.asarray(np.linalg.inv(values))


def up_direction(up: str) -> Doubles:
    """Return the unit vector along an up axis."""
    if up not in get_args(Axis):
        raise ValueError(f"up must be one of {', '.join(get_args(Axis))}, not {up!r}")
    return np.asarray(upright(cast(Axis, up))[2, :3])


def check_type(value: object, kind: type, name: str) -> None:
    if not isinstance(value, kind):
        raise ValueError(f"{name} must be of the type {kind.__name__}, not {type(value).__name__}")


def check_flag(value: object, name: str) -> None:
    """Refuse what is not true or false, as any text would count as true."""
    if not (isinstance(value, int | np.bool_ | np.integer) and value in (0, 1)):
        raise ValueError(f"{name} must be True or False, not {value!r}")


def check_degree(degree: object) -> None:
    if degree not in range(len(_HARMONICS)):
        raise ValueError(f"degree must be 0 to 4, not {degree!r}")


def check_splats(splats: Splats) -> None:
    """Refuse splats whose arrays have the wrong shapes, or still hold a trainer's raw parameters."""
    check_type(splats, Splats, "splats")
    _check_shapes(splats)
    up_direction(splats.up)
    check_flag(splats.antialiased, "antialiased")
    if np.shape(splats.origin) != (3,) or not np.isfinite(splats.origin).all():
        raise ValueError(f"origin must be three finite numbers, not {splats.origin!r}")
    check_type(splats.georeference, Georeference, "georeference")
    offset, crs = splats.georeference
    if np.shape(offset) != (3,) or not (np.isfinite(offset).all() and re.fullmatch(f"(EPSG:{EPSG_CODE})?", crs)):
        raise ValueError(
            f'georeference must be three finite numbers and a code like "EPSG:32632", not {offset}, {crs!r}'
        )
    check_scales(splats)
    sampled = sample(splats.opacities, 4096)
    if _has_negatives(splats.opacities) or 2 * np.count_nonzero(sampled > _MOST_OPACITY) > len(sampled):
        raise ValueError("opacities must lie between 0 and 1. If they are logits, take the sigmoid")


def check_scales(splats: Splats) -> None:
    if _has_negatives(splats.scales):
        raise ValueError("scales are standard deviations, and cannot be negative. If they are logarithms, take np.exp")


def with_origin(splats: Splats) -> Splats:
    """Return splats whose positions, if they are doubles and far out, are measured from an origin among them."""
    if splats.positions.itemsize <= 4 or not any(middle := origin_among(sample(splats.positions, 256))):
        return splats
    return splats.measured_from(point(np.add(splats.origin, middle)))


def with_unit_rotations(splats: Splats) -> Splats:
    """Return splats whose quaternions have a length of 1, which a trainer's need not have."""
    squares = np.einsum("ij,ij->i", splats.rotations, splats.rotations)[:, None]
    if not (abs(squares - 1) > 1e-3).any():
        return splats
    with np.errstate(all="ignore"):
        rotations = np.where(squares == 0, (1, 0, 0, 0), splats.rotations / np.sqrt(squares))
    return replace(splats, rotations=rotations.astype(np.float32))


def check_finite(splats: Splats) -> None:
    """Refuse splats that hold NaN or infinity."""
    for name, values in zip(ARRAYS, splats.arrays, strict=True):
        if not np.isfinite([values.min(initial=0), values.max(initial=0)]).all():
            raise ValueError(f"{name} must be finite")


def _check_shapes(splats: Splats) -> None:
    count = len(splats.positions)
    allowed: list[list[tuple[int, ...]]] = [[(count, 3)], [(count, 3)], [(count, 4)], [(count,)]]
    allowed.append([(count, k, 3) for k in _HARMONICS])
    spelled = "(N, 3)", "(N, 3)", "(N, 4)", "(N,)", "(N, K, 3), with K one of 1, 4, 9, 16 and 25"
    for name, values, shapes, wanted in zip(ARRAYS, splats.arrays, allowed, spelled, strict=True):
        if not isinstance(values, np.ndarray):
            raise ValueError(f"{name} must be a NumPy array, not a {type(values).__name__}")
        if values.shape not in shapes:
            raise ValueError(f"{name} must have the shape {wanted}, not {values.shape}")


def _has_negatives(values: Array) -> bool:
    return bool(np.fmin.reduce(values, axis=None, initial=0) < 0)
