"""Lay a grid of voxels over a scene, and choose the cameras that will see its surfaces."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from ..camera import Camera
from ..coordinates import ZERO, Point, translation
from ..framing import without_floaters
from ..query.survivors import positions_left
from ..raster.placement import Placement
from ..splats import Axis, Doubles, Floats, sample, upright
from ..viewpoints import Kind, Viewpoints

RESOLUTIONS: dict[Kind, int] = {"object": 320, "room": 640, "site": 640}  # by default

_POINTS = 400_000  # of the splats' positions, which are enough to choose the grid and the cameras
_MARGIN, _MARGIN_VOXELS = 0.03, 5  # round the splats' centres: a share of their longest side, and some voxels more
_AROUND: dict[Kind, int] = {"object": 64, "room": 0, "site": 32}  # cameras that see all of it
_WITHIN: dict[Kind, int] = {"object": 0, "room": 80, "site": 64}  # places, from each of which six cameras see all round
_AROUND_PIXELS, _WITHIN_PIXELS = 1.5, 0.4  # along a frame's side, for each voxel along the grid's
_LEAST_PIXELS = 128


class Views(NamedTuple):
    """A scene and some cameras in the coordinates of a grid, which has z up and a voxel at each whole number."""

    placements: list[Placement]
    cameras: list[Camera]
    shape: tuple[int, int, int]
    to_world: Doubles  # (4, 4)


@dataclass
class _Positions:
    """What `Viewpoints` needs of the splats that a scene's edits leave."""

    points: Floats
    count: int
    largest_deviation: float
    up: Axis = "+Z"
    origin: Point = ZERO

    def sample(self, count: int) -> Floats:
        return sample(self.points, count)


def views_of(placements: Sequence[Placement], up: Axis, resolution: int | None) -> Views:
    """Return the views for a grid with so many voxels along the scene's longest side, without sky or floaters."""
    points, count = _left_of(placements)
    middle = np.median(points, axis=0)
    to_level = upright(up) @ translation(-middle)
    points = ((points - middle) @ to_level[:3, :3].T).astype(np.float32)
    deviation = max(item.scan.largest_deviation * np.linalg.norm(np.array(item.matrix)[:3, :3], 2) for item in placements)
    viewpoints, main = Viewpoints(_Positions(points, count, deviation)), without_floaters(points).astype(float)
    low, high = main.min(axis=0) - viewpoints.padding, main.max(axis=0) + viewpoints.padding
    resolution = resolution or RESOLUTIONS[viewpoints.kind]
    if not (side := (high - low).max() / resolution):
        raise ValueError("the scan has no surface")
    margin = _MARGIN * resolution + _MARGIN_VOXELS
    x, y, z = np.ceil((high - low) / side + 2 * margin).astype(int).tolist()
    level_to_grid = translation(margin - low / side) @ np.diag([1 / side, 1 / side, 1 / side, 1])
    to_grid = level_to_grid @ to_level
    return Views(
        [replace(item, matrix=to_grid @ np.asarray(item.matrix)) for item in placements],
        [_in_grid(camera, level_to_grid, (x, y, z)) for camera in _cameras(viewpoints, resolution)],
        (x, y, z),
        np.linalg.inv(to_grid),
    )


def _left_of(placements: Sequence[Placement]) -> tuple[Doubles, int]:
    """Return some positions, in the world, of the splats that edits leave, and about how many those splats are."""
    found, count, most = [np.empty((0, 3))], 0, _POINTS // max(len(placements), 1) + 1
    for item in placements:
        (matrix, look), scan = item.from_origin, item.scan
        points = positions_left(scan.forests, look) if look.hides_splats else scan.sample(most)
        held = sum(len(forest.originals) for forest in scan.forests) if look.hides_splats else len(points)
        count += scan.count * len(points) // max(held, 1)
        found.append(sample(points, most) @ np.array(matrix, float)[:3, :3].T + np.array(matrix, float)[:3, 3])
    if not count:
        raise ValueError("the scan has no splats, or all of them are cropped away")
    return np.concatenate(found), count


def _cameras(viewpoints: Viewpoints, resolution: int) -> Iterator[Camera]:
    """Yield views of the whole, and the faces of a cube at places within, which see bare walls and ceilings too."""
    around, within = (max(round(share * resolution), _LEAST_PIXELS) for share in (_AROUND_PIXELS, _WITHIN_PIXELS))
    yield from islice(viewpoints.around((around, around)), _AROUND[viewpoints.kind])
    for camera in islice(viewpoints.nearby((within, within)), _WITHIN[viewpoints.kind]):
        *axes, eye = camera.pose[:3].T
        for axis, sign in product(range(3), (1, -1)):
            yield Camera.look_at(eye, eye + sign * axes[axis], axes[axis - 1], math.pi / 2, camera.size)


def _in_grid(camera: Camera, to_grid: Doubles, shape: tuple[int, int, int]) -> Camera:
    """Return a camera in the grid's coordinates, which draws nothing that is nearer or further than all of it."""
    view = np.diag([*3 * [to_grid[0, 0]], 1]) @ camera.view @ np.linalg.inv(to_grid)
    depths = np.array(list(product(*((0, count) for count in shape)))) @ view[2, :3] + view[2, 3]
    near = max(depths.min(), 2.0)
    return replace(camera, view=view, near=near, far=max(depths.max(), near + 1))
