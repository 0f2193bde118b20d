"""Find the smooth surface that a picture of scans shows. Its raw depth is so rough that light would be blotchy."""

import math

import numpy as np

from ..maths.matrices import Triple
from ..maths.vectors import cross, dot, plus, put, scaled, triple, unit
from ..raster.cpu.deep_layers import ALPHA, DEPTH
from ..runtime.jit import Array, Record, inline, kernel
from ..runtime.threads import in_chunks
from ..splats import Floats

# A point of the grid that light is traced from. `footprint` is the distance to the next, or 0 where no scan shows.
SURFACE = np.dtype(
    [(name, "f8", 3) for name in ("position", "normal", "ray")]
    + [(name, "f4") for name in ("depth", "footprint", "lift")]
)
_SHARE = 0.4  # of a pixel's alpha, before which its surface lies. A polished floor has its reflections under it
_LEAST_ALPHA = 0.001
_REACH, _STEP = 3, 2  # a plane is fitted to this many points on each side, which are this far apart in the grid
_STEEPEST = 6.0  # the slope, away from the camera, beyond which a neighbour is first taken for another surface
_STRAYED = 1.0  # times the reach, beyond which a plane is not the point's own
_ROUGHNESS = 0.5  # times the reach, within which a neighbour then counts as on the plane


def depths_of(layers: Floats, threads: int | None) -> Floats:
    """Return the depth of the surface at each pixel of `Frame.layers`, or NaN where nothing shows."""
    depths = np.empty(layers.shape[1:3], np.float32)
    in_chunks(lambda start, stop: _find_depths(layers, start, stop, depths), len(depths), 64, threads)
    return depths


def fit(starts: Array, rays: Array, depths: Floats, threads: int | None) -> Array:
    """Return a SURFACE for each point of a grid of rays. A point lies at its start plus its ray times its depth."""
    surfaces = np.zeros(depths.shape, SURFACE)
    apart = [np.diff(array, axis=1, append=array[:, -2:][:, :1]) for array in (starts, rays)]
    footprints = np.linalg.norm(apart[0] + apart[1] * depths[..., None], axis=2) + 1e-30
    surfaces["ray"], surfaces["depth"], surfaces["footprint"] = rays, depths, np.nan_to_num(footprints)
    positions = starts + rays * depths[..., None]
    in_chunks(lambda start, stop: _fit_rows(positions, start, stop, surfaces), len(depths), 8, threads)
    return surfaces


@kernel
def _find_depths(layers: Array, start: int, stop: int, depths: Array) -> None:
    for y in range(start, stop):
        for x in range(depths.shape[1]):
            near, middle, far = layers[0, y, x], layers[1, y, x], layers[2, y, x]
            alpha = near[ALPHA] + middle[ALPHA] + far[ALPHA]
            layer = near if near[ALPHA] > _SHARE * alpha else middle if far[ALPHA] < (1 - _SHARE) * alpha else far
            depths[y, x] = layer[DEPTH] if alpha > _LEAST_ALPHA else math.nan


@kernel
def _fit_rows(positions: Array, start: int, stop: int, surfaces: Array) -> None:
    """Fit a plane round each point, twice over, and move the point along its ray onto it."""
    for y in range(start, stop):
        for x in range(surfaces.shape[1]):
            surface = surfaces[y, x]
            if surface.footprint:
                along = unit(surface.ray)
                right = unit(cross(along, (0.36, 0.48, 0.8)))
                axes, reach = (right, cross(along, right), along), _REACH * _STEP * np.float64(surface.footprint)
                plane = _fit_plane(positions, y, x, axes, reach, (0.0, 0.0, 0.0), _STEEPEST, 0.1)
                off = _ROUGHNESS * math.hypot(1.0, math.hypot(plane[1], plane[2]))
                plane = _fit_plane(positions, y, x, axes, reach, plane, 0.0, off)
                if abs(plane[0]) > _STRAYED:  # a small thing has been taken for part of what is behind it
                    plane = 0.0, 0.0, 0.0
                put(surface.position, 0, plus(positions[y, x], along, plane[0] * reach))
                put(surface.normal, 0, unit(plus(plus(scaled(right, plane[1]), axes[1], plane[2]), along, -1.0)))


@inline
def _fit_plane(
    positions: Array, y: int, x: int, axes: tuple[Triple, ...], reach: float, guess: Triple, slope: float, off: float
) -> Triple:
    """Return the height and the two slopes of the plane through a point's neighbours, by weighted least squares.

    Heights are along the third axis, in units of `reach`. A neighbour counts less where its distance from the guess is
    over `off`, plus `slope` times its distance from the point.
    """
    centre, total = triple(positions[y, x]), 0.0
    sums = across = down = (0.0, 0.0, 0.0)  # of each neighbour's place; and of that times its first and second part
    for row in range(y - _REACH * _STEP, y + _REACH * _STEP + 1, _STEP):
        for column in range(x - _REACH * _STEP, x + _REACH * _STEP + 1, _STEP):
            if 0 <= row < len(positions) and 0 <= column < positions.shape[1]:
                offset = scaled(plus(positions[row, column], centre, -1.0), 1 / reach)
                u, v, w = place = dot(offset, axes[0]), dot(offset, axes[1]), dot(offset, axes[2])
                miss = (w - dot(guess, (1.0, u, v))) ** 2 / (off * off + slope * slope * (u * u + v * v))
                if miss < 4:  # which NaN is not
                    weight = (1 - miss / 4) ** 2
                    total, sums = total + weight, plus(sums, place, weight)
                    across, down = plus(across, place, weight * u), plus(down, place, weight * v)
    mean = scaled(sums, 1 / (total + 1e-9))
    across, down = plus(across, sums, -mean[0]), plus(down, sums, -mean[1])
    uu, uv, vv = across[0] + 0.01, across[1], down[1] + 0.01  # a lone point faces the camera
    determinant = uu * vv - uv * uv
    du, dv = (vv * across[2] - uv * down[2]) / determinant, (uu * down[2] - uv * across[2]) / determinant
    return mean[2] - du * mean[0] - dv * mean[1], du, dv


@inline
def likeness(surface: Record, position: Triple) -> float:
    """Return how surely a position lies on the same surface as a point of the grid, from nearly 0 to 1."""
    if not surface.footprint:
        return 0.0
    offset = scaled(plus(position, surface.position, -1.0), 1 / surface.footprint)
    miss = (dot(offset, surface.normal) / 3) ** 2 + dot(offset, offset) / 1600
    return 1 / (1 + miss * miss) + 1e-12
