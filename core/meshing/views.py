"""Lay a grid of voxels over a scene, and choose the cameras that will see its surfaces."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice, product
from typing import NamedTuple

import numpy as np

from ..camera import Camera
from ..coordinates import ZERO, Point, translation
from ..framing import VIEW_POINTS, without_floaters
from ..maths.points import moved
from ..query.survivors import positions_left
from ..raster.placement import Placement
from ..splats import Array, Axis, Doubles, Floats, sample, upright
from ..viewpoints import Kind, Viewpoints

_POINTS = 400_000  # of the splats' positions, which are enough to choose the grid and the cameras
_MARGIN, _MARGIN_VOXELS = 0.03, 5  # round the splats' centres: a share of their longest side, and some voxels more
_AROUND_PIXELS, _WITHIN_PIXELS = 1.5, 0.33  # along a frame's side, for each voxel along the grid's
_LEAST_PIXELS = 96
_NEAR = 0.1  # voxels
_TRIED = 6  # places for each that is used


class _Plan(NamedTuple):
    """What suits one kind of scan."""

    resolution: int
    faces: int
    around: int  # cameras that see all of it
    within: int  # places, from each of which six cameras see all round


_PLANS: dict[Kind, _Plan] = {
    "object": _Plan(320, 200_000, 64, 0),
    "room": _Plan(768, 1_000_000, 0, 112),
    "site": _Plan(640, 1_000_000, 32, 64),
}


class Views(NamedTuple):
    """A scene and some cameras in the coordinates of a grid, which has z up and a voxel at each whole number."""

    placements: list[Placement]
    cameras: list[Camera]
    shape: tuple[int, int, int]
    to_world: Doubles  # (4, 4)
    points: Floats  # (N, 3), where some of the splats are
    faces: int  # as many as suit such a scene

    def in_world(self, points: Floats) -> Doubles:
        """Return points of the grid in the world."""
        return moved(points, self.to_world)

    def in_grid(self, points: Array) -> Floats:
        """Return points of the world in the grid."""
        return np.asarray((points - self.to_world[:3, 3]) @ np.linalg.inv(self.to_world[:3, :3]).T, np.float32)

    def turned_to_world(self, normals: Floats) -> Floats:
        """Return unit vectors of the grid as unit vectors of the world."""
        turn = self.to_world[:3, :3]
        return np.asarray(normals @ turn.T / np.linalg.norm(turn[0]), np.float32)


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
    in_world, count = _left_of(placements)
    middle = np.median(in_world, axis=0)
    to_level = upright(up) @ translation(-middle)
    points = ((in_world - middle) @ to_level[:3, :3].T).astype(np.float32)
    deviation = max(p.scan.largest_deviation * np.linalg.norm(np.array(p.matrix)[:3, :3], 2) for p in placements)
    viewpoints, main = Viewpoints(_Positions(points, count, float(deviation))), without_floaters(points).astype(float)
    plan = _PLANS[viewpoints.kind]
    resolution = resolution or plan.resolution
    level_to_grid, shape = _grid_round(main, viewpoints.padding, resolution)
    to_grid = level_to_grid @ to_level
    return Views(
        [replace(item, matrix=to_grid @ np.asarray(item.matrix)) for item in placements],
        [_in_grid(camera, level_to_grid, shape) for camera in _cameras(viewpoints, main, resolution)],
        shape,
        np.asarray(np.linalg.inv(to_grid)),
        moved(main, level_to_grid).astype(np.float32),
        plan.faces,
    )


def _grid_round(points: Doubles, padding: float, resolution: int) -> tuple[Doubles, tuple[int, int, int]]:
    """Return the matrix into a grid that has so many voxels along some points' longest side, and its shape."""
    low, high = points.min(axis=0) - padding, points.max(axis=0) + padding
    if not (side := (high - low).max() / resolution):
        raise ValueError("the scan has no surface")
    margin = _MARGIN * resolution + _MARGIN_VOXELS
    x, y, z = np.ceil((high - low) / side + 2 * margin).astype(int).tolist()
    return translation(margin - low / side) @ np.diag([1 / side, 1 / side, 1 / side, 1]), (x, y, z)


def _left_of(placements: Sequence[Placement]) -> tuple[Doubles, int]:
    """Return some positions, in the world, of the splats that edits leave, and about how many those splats are."""
    found, count, most = [np.empty((0, 3))], 0, _POINTS // max(len(placements), 1) + 1
    for item in placements:
        (matrix, look), scan = item.from_origin, item.scan
        points = positions_left(scan.forests, look) if look.hides_splats else scan.sample(most)
        held = sum(len(forest.originals) for forest in scan.forests) if look.hides_splats else len(points)
        count += scan.count * len(points) // max(held, 1)
        found.append(moved(sample(points, most), np.array(matrix, float)))
    if not count:
        raise ValueError("the scan has no splats, or all of them are cropped away")
    return np.concatenate(found), count


def _cameras(viewpoints: Viewpoints, points: Doubles, resolution: int) -> Iterator[Camera]:
    """Yield views of the whole, and the faces of a cube at places within, which see bare walls and ceilings too."""
    plan = _PLANS[viewpoints.kind]
    around, within = (max(round(share * resolution), _LEAST_PIXELS) for share in (_AROUND_PIXELS, _WITHIN_PIXELS))
    yield from islice(viewpoints.around((around, around)), plan.around)
    nearby = list(islice(viewpoints.nearby((within, within)), _TRIED * plan.within))
    for camera in _spread(_in_the_open(nearby, points, viewpoints.kind), plan.within) if nearby else ():
        *axes, eye = camera.pose[:3].T
        for axis, sign in product(range(3), (1, -1)):
            yield Camera.look_at(eye, eye + sign * axes[axis], axes[axis - 1], math.pi / 2, camera.size)


def _in_the_open(cameras: list[Camera], points: Doubles, kind: Kind) -> list[Camera]:
    """Leave out the cameras that are nearest to splats, which see into walls, and those outside a room."""
    if kind == "room":
        (low, high), eyes = np.percentile(points, [1, 99], axis=0), np.array([item.pose[:3, 3] for item in cameras])
        low[2], high[2] = np.percentile(points[:, 2], [15, 90])  # its floor and ceiling, whatever is beyond them
        cameras = list(compress(cameras, ((low < eyes) & (eyes < high)).all(axis=1))) or cameras
    some = sample(points, VIEW_POINTS)
    clearances = np.array([np.square(some - camera.pose[:3, 3]).sum(axis=1).min() for camera in cameras])
    return list(compress(cameras, clearances >= np.quantile(clearances, 0.4)))


def _spread(cameras: list[Camera], count: int) -> list[Camera]:
    """Return some of the cameras, each the furthest from those before, in an order that keeps neighbours together."""
    eyes, distances, chosen = np.array([camera.pose[:3, 3] for camera in cameras]), np.full(len(cameras), np.inf), set()
    for _ in range(count):
        chosen.add(furthest := int(distances.argmax()))
        distances = np.minimum(distances, np.linalg.norm(eyes - eyes[furthest], axis=1))
    return [cameras[number] for number in sorted(chosen, key=lambda number: eyes[number, 0])]


def _in_grid(camera: Camera, to_grid: Doubles, shape: tuple[int, int, int]) -> Camera:
    """Return a camera in the grid's coordinates, which draws nothing that is nearer or further than all of it."""
    view = np.diag([*3 * [to_grid[0, 0]], 1]) @ camera.view @ np.linalg.inv(to_grid)
    depths = np.array(list(product(*((0, count) for count in shape)))) @ view[2, :3] + view[2, 3]
    near = max(depths.min(), _NEAR)
    return replace(camera, view=view, near=near, far=max(depths.max(), near + 1))
