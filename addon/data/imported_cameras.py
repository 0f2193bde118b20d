"""Make the objects that a file's cameras become: one for each, or one that is animated."""

from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Matrix
from splatlod import Camera
from splatlod.camera import OPENGL
from splatlod.maths.quaternions import quaternions_of

from . import background_images, keyframes
from .custom_properties import as_text
from .imported_lenses import LensSettings


class Solved(NamedTuple):
    """One of a file's cameras."""

    name: str
    camera: Camera  # in the space of its object's parent
    lens: LensSettings
    photograph: Path | None


def new_object(name: str, solved: Solved) -> bpy.types.Object:
    """Make a camera's object, without its photograph."""
    data = bpy.data.cameras.new(as_text(name))
    for setting, value in solved.lens.values.items():
        setattr(data, setting, value)
    obj = bpy.data.objects.new(data.name, data)
    obj.matrix_basis = Matrix((solved.camera.pose @ OPENGL).tolist())
    return obj


def new_cameras(cameras: list[Solved], scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """Make an object for each camera."""
    made = [new_object(solved.name, solved) for solved in cameras]
    for obj, solved in zip(made, cameras, strict=True):
        if solved.photograph:
            background_images.add(obj.data, solved.photograph, solved.camera, scene)
    return made


def new_animation(name: str, cameras: list[Solved], scene: bpy.types.Scene) -> tuple[bpy.types.Object, int]:
    """Make one camera that has each pose in turn from frame 1, and also return its last frame.

    Numbered photographs keep their timing, so that the frames that were not solved are interpolated.
    """
    numbers = background_images.sequence_numbers([solved.name for solved in cameras])
    order = dict(sorted(zip(numbers or range(len(cameras)), cameras, strict=True)))
    first, cameras = min(order), list(order.values())
    obj, frames = new_object(name, cameras[0]), [number - first + 1 for number in order]
    _key_poses(obj, frames, cameras)
    _key_lenses(obj.data, frames, [solved.lens.values for solved in cameras])
    shown = [(frame, solved) for frame, solved in zip(frames, cameras, strict=True) if solved.photograph]
    is_sequence = numbers and shown and background_images.sequence_numbers([str(s.photograph) for _, s in shown])
    for frame, solved in shown[:1] if is_sequence else shown:
        background = background_images.add(obj.data, solved.photograph, solved.camera, scene)
        if is_sequence:
            background_images.play(background, frames, first)
        else:
            background_images.show_only_at(background, frame)
    return obj, frames[-1]


def _key_poses(obj: bpy.types.Object, frames: list[int], cameras: list[Solved]) -> None:
    poses = np.array([solved.camera.pose for solved in cameras]) @ OPENGL
    turns = quaternions_of(poses[:, :3, :3])
    # A quaternion's negative is the same turn, but is reached the long way round.
    turns[1:] *= np.cumprod(np.copysign(1, (turns[1:] * turns[:-1]).sum(axis=1)))[:, None]
    obj.rotation_mode = "QUATERNION"
    keyframes.animate(obj, "location", frames, poses[:, :3, 3])
    keyframes.animate(obj, "rotation_quaternion", frames, turns)


def _key_lenses(data: bpy.types.Camera, frames: list[int], lenses: list[dict[str, object]]) -> None:
    """Key the settings that change."""
    for name in lenses[0]:
        if len(set(values := [lens[name] for lens in lenses])) > 1:
            keyframes.animate(data, name, frames, values)
