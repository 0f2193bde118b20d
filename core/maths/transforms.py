"""Bake a matrix into splats, so that they look from anywhere as the placed scan did."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ..checks import affine, check_scales, with_unit_rotations
from ..coordinates import ZERO, Point, is_far, origin_among, point, translation
from ..runtime.memory import check_free
from ..runtime.threads import in_chunks
from ..splats import Array, Axis, Doubles, Splats, blank_for, row_bytes, sample, typical_size, upright
from .harmonics import sh_rotation
from .points import moved
from .quaternions import quaternions_of, rotation_matrices

_BLOCK = 32768  # splats
_UNIFORM = 1e-6  # stretches that differ by less, as those of a 32-bit matrix do, count as equal


def transform(splats: Splats, matrix: ArrayLike) -> Splats:
    """Apply any 4x4 affine matrix, stretches and mirrors included. `up` is left for the caller to set.

    A scan that ends up far from zero keeps its precision, as the distance goes to its `origin`.
    """
    return bake([(splats, matrix)])


def bake(placed: Sequence[tuple[Splats, ArrayLike]]) -> Splats:
    """Join scans, each transformed by its matrix."""
    if len(placed) == 1 and np.array_equal(placed[0][1], np.eye(4)):
        return placed[0][0]
    for splats in {splats for splats, _ in placed}:
        check_scales(splats)
    check_free(sum(len(splats) for splats, _ in placed) * row_bytes(max(splats.degree for splats, _ in placed)))
    joined, views = blank_for([splats for splats, _ in placed])
    matrices = [affine(matrix, "the matrix") @ translation(splats.origin) for splats, matrix in placed]
    origin = _origin_after(placed[0][0], matrices[0])
    for number, (view, (splats, _), matrix) in enumerate(zip(views, placed, matrices, strict=True)):
        matrix[:3, 3] -= origin
        if number and is_far(matrix[:3, 3]):
            _check_precision(splats, matrix)
        _transform_into(view.limited_to(splats.degree), splats, matrix)
    return replace(joined, origin=origin)


def _origin_after(splats: Splats, matrix: Doubles) -> Point:
    """Return the origin for splats whose positions this matrix moves. One that they have goes with them."""
    if not is_far(matrix[:3, 3]):
        return ZERO
    return point(matrix[:3, 3]) if any(splats.origin) else _middle_if_far(splats, matrix)


def _middle_if_far(splats: Splats, matrix: Doubles) -> Point:
    return origin_among(moved(sample(splats.positions, 256), matrix))


def _check_precision(splats: Splats, matrix: Doubles) -> None:
    """Refuse to move splats so far that their positions would be rounded by more than their size."""
    distance = np.abs(_middle_if_far(splats, matrix)).max()
    if distance and distance * np.finfo(np.float32).eps > typical_size(splats) * np.linalg.norm(matrix[:3, :3], 2) > 0:
        raise ValueError(f"the scans lie {distance:,.0f} units apart, which is too far for one set of splats")


def _transform_into(result: Splats, splats: Splats, matrix: Doubles) -> None:
    """Fill `result` with the transformed splats, block by block on all cores."""
    prepared = _Transform(tuple(matrix.flat), splats.degree)
    in_chunks(lambda start, stop: prepared.apply(splats[start:stop], result[start:stop]), len(splats), _BLOCK)


@lru_cache(maxsize=16)  # a conversion asks again for every block
class _Transform:
    """A 4x4 matrix, given by its entries, split into what it does to each property of splats of one degree."""

    def __init__(self, entries: tuple[float, ...], degree: int) -> None:
        matrix = np.reshape(entries, (4, 4))
        self._linear, self._translation = matrix[:3, :3], matrix[:3, 3]
        left, stretches, right = np.linalg.svd(self._linear)
        rotation = left @ right  # the rotation or mirror that is nearest to the matrix
        self._even_scale = float(stretches.mean()) if np.ptp(stretches) <= _UNIFORM * stretches[0] else None
        [(w, x, y, z)] = quaternions_of(rotation[None])
        self._quaternion_product = np.array([[w, x, y, z], [-x, w, z, -y], [-y, -z, w, x], [-z, y, -x, w]], np.float32)
        self._sh_rotation = sh_rotation(rotation, degree).round(12).astype(np.float32)  # exact between axes
        diagonal = self._sh_rotation.diagonal()
        only_signs = np.array_equal(self._sh_rotation, np.diag(diagonal))  # as for the half turns between formats
        self._sh_signs = diagonal.repeat(3).reshape(-1, 3) if only_signs else None

    def apply(self, source: Splats, target: Splats) -> None:
        """Fill `target` with the transformed `source`."""
        with np.errstate(over="ignore", invalid="ignore"):
            target.positions[:] = source.positions @ self._linear.T + self._translation
            target.opacities[:] = source.opacities
            if self._even_scale is None:
                stretch(source, self._linear, target)
            else:
                np.multiply(source.scales, self._even_scale, out=target.scales)
                np.matmul(source.rotations, self._quaternion_product, out=target.rotations)
            if self._sh_signs is None:
                np.matmul(self._sh_rotation, source.sh, out=target.sh)
            else:
                np.multiply(source.sh, self._sh_signs, out=target.sh)


def stretch(source: Splats, linear: Array, target: Splats) -> None:
    """Give `target` the scales and rotations of `source` under one 3x3 matrix, or under one for each splat."""
    axes = rotation_matrices(with_unit_rotations(source).rotations.astype(np.float64)) * source.scales[:, None]
    directions, target.scales[:], _ = np.linalg.svd(linear @ axes)
    target.rotations[:] = quaternions_of(directions)


def with_up(splats: Splats, up: Axis) -> Splats:
    """Return the same scan, turned into coordinates that have this up axis."""
    turn = upright(up).T @ upright(splats.up)
    georeference = splats.georeference._replace(offset=point(turn[:3, :3] @ splats.georeference.offset))
    return replace(transform(splats, turn), up=up, georeference=georeference)
