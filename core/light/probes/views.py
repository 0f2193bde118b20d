"""Choose the probes' views.

A ray through a pane, or off a flat mirror, lies on a line through the camera or its mirror image, so one view from
there is exact. Every other object has a cube of views from its middle, or shares one with its neighbours.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ...camera import Camera
from ...maths.points import box_of, corners_of, distances_to, moved, normals_of, radii_of
from ...splats import Array, Doubles
from ..clusters import are_solid, boxes_of, cluster, viewpoint_in
from ..surroundings import Instances, Mesh

_MOST_CUBES, _MOST_MIRRORS = 12, 6
_CANDIDATES = 200  # objects that are searched for mirrors, the largest in view first
_MOST_FACES = 200_000  # that are searched in each
_MATTE_SIDE, _SHARP_SIDES = 64, (96, 1024)  # pixels, of a cube's face
_OVERSAMPLING = 2  # a view's pixels across one of the frame's, as the engine's filter blurs it once more
_CUBE_PIXELS, _FLAT_PIXELS = 1.5, 2.0  # times the frame's, for all cubes and for all other views
_LEAST_PIXELS, _MOST_PIXELS = 3_000_000, 12_000_000  # that either may have, whatever the frame
_LEAST_PLANE = 0.04  # of a mesh's polished area
_MARGIN = 0.05  # of the frame, round a flat probe, for ripples, curved glass and blur
_DISTANT = 100  # times an orthographic frame's width, from where a perspective one looks the same


class View(NamedTuple):
    """A picture that a probe needs."""

    camera: Camera
    reduction: float = 1.0  # as `Options.reduction`
    exact: bool = True
    mirror: Doubles | None = None  # the plane behind which nothing is seen, as a normal and an offset


class Cube(NamedTuple):
    """The six views for some CG."""

    views: list[View]
    reach: float  # a ray takes the cube whose eye is fewest of these from its start


def cube(eye: Doubles, near: float, side: int, focal: float) -> list[View]:
    """Return a cube's views, each with a pixel to spare all round. `focal` is the frame's, whose look they keep."""
    fov = 2 * math.atan(1 + 2 / side)
    axes = [sign * axis for axis in np.eye(3) for sign in (1, -1)]
    cameras = (Camera.look_at(eye, eye + axis, np.roll(axis, 1), fov, (side + 2,) * 2, near=near) for axis in axes)
    return [View(camera, max(2 * focal / side, 1.0), side > _MATTE_SIDE) for camera in cameras]


def cubes(instances: Sequence[Instances], camera: Camera) -> list[Cube]:
    """Return a cube for each solid object, or for each cluster of them."""
    solid = [boxes_of(group)[are_solid(group)] for group in instances]
    boxes, counts = np.concatenate([np.empty((0, 2, 3)), *solid]), list(map(len, solid))
    clusters, labels = cluster(boxes, _MOST_CUBES)
    members = [labels == label for label in np.unique(labels)]
    offsets = boxes.mean(axis=1) - eye_of(camera)
    distances = np.maximum(np.linalg.norm(offsets, axis=1), radii_of(boxes))
    widths = np.clip(2 * radii_of(boxes) * max(camera.focal) / distances, *_SHARP_SIDES)  # in pixels
    wanted = np.where(np.repeat([group.mesh.is_polished for group in instances], counts), widths, _MATTE_SIDE)
    sides = np.array([wanted[chosen].max() for chosen in members])
    sides *= min(math.sqrt(_room(_CUBE_PIXELS, camera) / (6 * np.square(sides).sum() + 1)), 1)
    # Rays off a ball seem to come from half a radius before its middle. The eye stays level, clear of the floor.
    towards = np.repeat([group.mesh.is_polished and not group.mesh.refracts for group in instances], counts) / distances
    shifts = towards[:, None] * offsets * (boxes[:, 0] - boxes[:, 1]) * (0.25, 0.25, 0)
    reaches = radii_of(clusters) * np.where(sides > _MATTE_SIDE, 1, 0.5)  # a car's paint must not take its tyres' cube
    return [
        Cube(cube(*viewpoint_in(box + shifts[chosen].mean(axis=0)), round(side), max(camera.focal)), reach)
        for box, chosen, side, reach in zip(clusters, members, sides, reaches, strict=True)
    ]


def flats(instances: Sequence[Instances], camera: Camera) -> list[View]:
    """Return the camera's own view, if any glass is in it, and its view in each of the largest flat mirrors."""
    mirrors: dict[tuple[float, ...], tuple[Doubles, list[Doubles]]] = {}
    for plane, corners in _mirrors(instances, eye_of(camera)):
        key = tuple(np.round([*plane[:3], np.log(plane @ (*eye_of(camera), 1))], 2) + 0.0)
        mirrors.setdefault(key, (plane, []))[1].append(corners)
    views = []
    for plane, boxes in mirrors.values():
        if seen := _window(camera, np.array(boxes)):
            reflection = np.eye(4) - 2 * np.outer((*plane[:3], 0), plane)
            views.append(View(replace(seen, view=seen.view @ reflection), mirror=plane))
    views = sorted(views, key=lambda view: -math.prod(view.camera.size))[:_MOST_MIRRORS]
    glass = [
        moved(corners_of(box_of(faces.reshape(-1, 3))), group.matrices)
        for group in instances
        if len(faces := group.mesh.corners([material.refracts for material in group.mesh.materials]))
    ]
    if glass and (seen := _window(camera, np.concatenate(glass))):
        views.append(View(seen))
    room = _room(_FLAT_PIXELS, camera)
    scale = min(math.sqrt(room / sum((math.prod(view.camera.size) for view in views), 1)), _OVERSAMPLING)
    return [_resized(view, scale) for view in views]


def eye_of(camera: Camera) -> Doubles:
    return camera.pose[:3, 3]


def in_perspective(camera: Camera) -> Camera:
    """Return the camera, or in place of an orthographic one, a distant one with a long lens."""
    if not camera.orthographic:
        return camera
    back = np.eye(4)
    back[2, 3] = distance = _DISTANT * camera.size[0] / camera.focal[0]
    focal = camera.focal[0] * distance, camera.focal[1] * distance
    return Camera(back @ camera.view, camera.size, focal, camera.centre, near=max(camera.near + distance, 1e-3))


def _mirrors(instances: Sequence[Instances], eye: Doubles) -> Iterator[tuple[Doubles, Doubles]]:
    """Yield each polished plane, with its normal towards the eye, and the corners of a box round it."""
    polished = [group for group in instances if any(material.mirrors for material in group.mesh.materials)]
    boxes = np.concatenate([np.empty((0, 2, 3)), *map(boxes_of, polished)])
    sizes = radii_of(boxes) / (distances_to(boxes, eye) + radii_of(boxes) + 1e-30)
    listed, planes_of = [(group.mesh, matrix) for group in polished for matrix in group.matrices], cache(_planes)
    for mesh, matrix in (listed[number] for number in np.argsort(-sizes, kind="stable")[:_CANDIDATES]):
        for plane, box, has_back in planes_of(mesh):
            placed = plane @ np.linalg.pinv(matrix)
            placed /= np.linalg.norm(placed[:3]) + 1e-300
            height = placed @ (*eye, 1)
            if height > 1e-9 or (height < -1e-9 and not has_back):
                yield placed * np.sign(height), moved(corners_of(box), matrix)


def _planes(mesh: Mesh) -> list[tuple[Doubles, Doubles, bool]]:
    """Return each large plane of a mesh's polished faces, its box, and whether the mesh hides its back."""
    polished = np.flatnonzero(np.take([material.mirrors for material in mesh.materials], mesh.slots))
    corners = mesh.positions[mesh.triangles[polished[:: len(polished) // _MOST_FACES + 1]]].astype(float)
    normals = normals_of(corners)
    areas = np.linalg.norm(normals, axis=1)
    if not areas.sum() > 0:
        return []
    normals /= areas[:, None] + 1e-300
    size = float(radii_of(box_of(mesh.positions)))
    offsets = -(normals * (corners[:, 0] - mesh.positions[0])).sum(axis=1) / size
    keys: Array = np.round(50 * np.column_stack([normals, 2 * offsets]) + 0.3).astype(np.int64) @ 1024 ** np.arange(4)
    _, labels = np.unique(keys, return_inverse=True)
    planes = []
    for label in np.flatnonzero(np.bincount(labels, areas) > _LEAST_PLANE * areas.sum()):
        own, weights = corners[labels == label], areas[labels == label]
        normal = np.average(normals[labels == label], axis=0, weights=weights)
        offset = -normal @ np.average(own.mean(axis=1), axis=0, weights=weights)
        heights = mesh.positions @ normal + offset
        has_back = bool(-heights.min() > heights.max() + 1e-4 * size)
        planes.append((np.array([*normal, offset]), box_of(own.reshape(-1, 3)), has_back))
    return planes


def _window(camera: Camera, boxes: Doubles) -> Camera | None:
    """Return the part of a camera's frame that shows some boxes' (N, 8, 3) corners, from the nearest of them on."""
    corners = moved(boxes, camera.view)
    corners = corners[corners[..., 2].max(axis=1) > camera.near]
    margin, size = _MARGIN * max(camera.size), np.array(camera.size)
    places = corners[..., :2] / np.maximum(corners[..., 2:], camera.near) * camera.focal + camera.centre
    low, high = box_of(places).transpose(1, 0, 2)
    crosses = corners[..., 2].min(axis=1) <= camera.near
    low[crosses], high[crosses] = 0, size
    if not (seen := ((high > 0) & (low < size)).all(axis=1)).any():
        return None
    start = np.floor(np.maximum(low[seen].min(axis=0), 0) - margin)
    width, height = np.ceil(np.minimum(high[seen].max(axis=0), size) + margin - start).astype(int)
    x, y = camera.centre - start
    return Camera(camera.view, (width, height), camera.focal, (x, y), near=max(corners[seen, :, 2].min(), camera.near))


def _room(frames: float, camera: Camera) -> float:
    return min(max(frames * math.prod(camera.size), _LEAST_PIXELS), _MOST_PIXELS)


def _resized(view: View, scale: float) -> View:
    width, height = (math.ceil(side * scale) for side in view.camera.size)
    return view._replace(camera=view.camera.resized((width, height)), reduction=max(1 / scale, 1.0))
