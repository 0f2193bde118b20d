"""Interpolate transforms for motion blur, by polar decomposition (Shoemake and Duff, Graphics Interface 1992)."""

import numpy as np

from ..look import Bend
from ..splats import Doubles


def interpolate(start: Doubles, end: Doubles, part: float) -> Doubles:
    """Return (..., 4, 4) affine matrices `part` of the way. Each turns evenly, so what spins keeps its size."""
    (rotation, stretch), (end_rotation, end_stretch) = _polar(start), _polar(end)
    rotation = rotation @ _part_of_rotation(rotation.swapaxes(-2, -1) @ end_rotation, part)
    result = start + part * (end - start)
    result[..., :3, :3] = rotation @ (stretch + part * (end_stretch - stretch))
    return result


def bend_between(start: Bend | None, end: Bend | None, part: float) -> Bend | None:
    """Return the bend `part` of the way, with each point on a straight line. Of unlike points, the nearer wins."""
    if start == end or not (either := start or end):
        return start
    rest, _ = either.arrays
    start, end = (bend or Bend.of(rest, rest) for bend in (start, end))
    if start.rest != end.rest:
        return start if part < 0.5 else end
    (_, first), (_, last) = start.arrays, end.arrays
    return Bend(start.rest, (first + np.float32(part) * (last - first)).tobytes())


def inverse(matrices: Doubles) -> Doubles:
    return np.asarray(np.linalg.inv(matrices), float)


def _polar(matrices: Doubles) -> tuple[Doubles, Doubles]:
    """Split each matrix into a rotation and the symmetric stretch that comes before it."""
    left, _, right = np.linalg.svd(matrices[..., :3, :3])
    rotation = left @ right
    rotation *= np.sign(np.linalg.det(rotation))[..., None, None]
    return rotation, rotation.swapaxes(-2, -1) @ matrices[..., :3, :3]


def _part_of_rotation(rotation: Doubles, part: float) -> Doubles:
    """Return the rotation about the same axis by `part` of the angle, by Rodrigues' formula."""
    skew = (rotation - rotation.swapaxes(-2, -1)) / 2
    sine = np.linalg.norm(skew, axis=(-2, -1), keepdims=True) / 2**0.5
    angle = part * np.arctan2(sine, (np.trace(rotation, axis1=-2, axis2=-1)[..., None, None] - 1) / 2)
    axis = skew / np.maximum(sine, 1e-12)
    return np.asarray(np.eye(3) + np.sin(angle) * axis + (1 - np.cos(angle)) * (axis @ axis))
