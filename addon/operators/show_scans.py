"""Show scans that have just been imported: point the viewports at them, and clear the startup cube away."""

from typing import cast

import bpy
import numpy as np
from mathutils import Vector
from splatlod.framing import VIEW_POINTS, distance_to_fit, middle
from splatlod.maths.points import moved
from splatlod.rooms import Sight, sight_within
from splatlod.splats import Doubles, Floats, sample

from .. import windows
from .base import hide

_SENSOR = 36  # mm: half the width of the film that a viewport's focal length is for
_CLEAR = 0.9  # of a viewport's sides. The header and the toolbar lie over the rest
_COVERED = 0.02  # of a scan's points. A cube that holds fewer is only one more thing in the scene
_CLOSE = 10  # units along any axis. From nearer than this, the cube takes up much of a view


def show_scans(context: bpy.types.Context, shapes: dict[bpy.types.Object, Floats]) -> list[str]:
    """Show some scans, given a sample of each one's points. Return what the user should be told."""
    context.view_layer.update()
    most = -(-VIEW_POINTS // len(shapes))
    points = np.concatenate([moved(sample(shape, most), np.array(obj.matrix_world)) for obj, shape in shapes.items()])
    first, *others = shapes
    sight = None if others else sight_within(points, first.matrix_world.median_scale)
    eyes = []
    for area in windows.areas("VIEW_3D"):
        space = cast(bpy.types.SpaceView3D, area.spaces.active)
        for obj in shapes if space.local_view else ():
            obj.local_view_set(space, True)
        regions = (region for region in area.regions if region.type == "WINDOW")
        eyes += [_aim(space, region, points, sight) for region in regions if _may_move(space, region.data)]
    if not (cube := _startup_cube(context)):
        return []
    if np.mean(abs(points).max(axis=1) <= 1) < _COVERED and all(abs(eye).max() > _CLOSE for eye in eyes):
        return []
    hide(cube)
    return ["The startup cube was in the way, and is now hidden"]


def _may_move(space: bpy.types.SpaceView3D, view: bpy.types.RegionView3D) -> bool:
    """Say whether a view is free: the user has not locked it to a camera, an object or the cursor."""
    return not (space.lock_camera if view.view_perspective == "CAMERA" else space.lock_object or space.lock_cursor)


def _aim(space: bpy.types.SpaceView3D, region: bpy.types.Region, points: Doubles, sight: Sight | None) -> Doubles:
    """Put a view inside a room or a yard, or else fit the points in it without turning it. Return where its eye is."""
    view = region.data
    if view.view_perspective == "CAMERA":
        view.view_perspective = "PERSP"
    if sight and view.view_perspective == "PERSP":
        target, back = sight.target, Vector(sight.eye - sight.target)
        view.view_rotation, distance = back.to_track_quat("Z", "Y"), back.length
    else:
        target = middle(points)
        away = -1 if view.view_perspective == "PERSP" else 0  # without perspective, depth changes no size
        seen = (points - target) @ np.array(view.view_rotation.to_matrix()) * (1, 1, away)
        size = np.maximum((region.width, region.height), 1)
        distance = distance_to_fit(seen, _CLEAR * size / size.max() * _SENSOR / space.lens)
    view.view_location, view.view_distance = target, distance
    reach = distance + np.linalg.norm(points - target, axis=1).max()
    space.clip_start, space.clip_end = min(space.clip_start, distance / 100), max(space.clip_end, 4 * reach)
    return np.asarray(target + view.view_rotation @ Vector((0, 0, distance)))


def _startup_cube(context: bpy.types.Context) -> bpy.types.Object | None:
    """Return the cube of a new file, if it shows and is as Blender made it."""
    cube: bpy.types.Object | None = context.view_layer.objects.get("Cube")
    if bpy.data.filepath or not cube or cube.type != "MESH" or not cube.visible_get():
        return None
    in_use = cube.modifiers or cube.children or cube.animation_data or not np.array_equal(cube.matrix_world, np.eye(4))
    corners = cast(bpy.types.Mesh, cube.data).vertices
    is_plain = len(corners) == 8 and (np.abs([corner.co for corner in corners]) == 1).all()
    # A cube that the user adds has no material.
    return cube if is_plain and not in_use and cube.material_slots.keys() == ["Material"] else None
