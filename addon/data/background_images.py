"""Show photographs as cameras' background images."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
from splatlod import Camera

from . import keyframes, scan_files
from .imported_lenses import pixel_aspect, scene_shape, shape_of

_NUMBERED = re.compile(r"(.*?)([0-9]+)([^0-9]*)", re.DOTALL)
_SPARSEST = 30  # frames for each solved one. Numbers that lie further apart, such as times, are not a film's


def sequence_numbers(images: Sequence[str]) -> list[int] | None:
    """Return the number of each name, if they are all of one image sequence."""
    found = [match for image in images if (match := _NUMBERED.fullmatch(image))]
    if len(found) < len(images) or len({match.group(1, 3) for match in found}) > 1:
        return None
    numbers = [int(match[2]) for match in found]
    is_film = max(numbers) < 2**30 and max(numbers) - min(numbers) < _SPARSEST * len(numbers)
    return numbers if is_film and len(set(numbers)) == len(numbers) else None


def add(data: bpy.types.Camera, path: Path, camera: Camera, scene: bpy.types.Scene) -> Any:
    """Lay a photograph over a camera's view, as wide as its frame. Blender reads it only when it is shown."""
    background = data.background_images.new()
    background.image = scan_files.load_image(path)
    background.image.display_aspect = 1, pixel_aspect(camera)
    background.frame_method = "CROP" if shape_of(camera) > scene_shape(scene.render) else "FIT"
    background.display_depth, data.show_background_images = "FRONT", True  # a scan would cover it at the back
    return background


def play(background: Any, frames: Sequence[int], first_number: int) -> None:
    """Turn a background's photograph into the sequence that it is part of."""
    background.image.source, user = "SEQUENCE", background.image_user
    user.frame_start, user.frame_duration, user.frame_offset = frames[0], frames[-1] - frames[0] + 1, first_number - 1
    user.use_auto_refresh = True


def show_only_at(background: Any, frame: int) -> None:
    path = background.path_from_id("show_background_image")
    keyframes.animate(background.id_data, path, (frame - 1, frame, frame + 1), (0, 1, 0))
