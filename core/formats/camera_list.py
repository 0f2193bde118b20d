"""Read lists of cameras from JSON: 3DGS's cameras.json, NeRF's transforms.json, or plain eyes and targets."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..camera import Camera
from ..checks import affine
from ..splats import Doubles
from .common.files import on_disk

Entry = Mapping[str, Any]
Size = tuple[int, int]
Aim = Callable[..., Camera]  # takes `eye`, and whichever of `target`, `up`, `fov` and `size` an entry has

_PLAIN = {"eye": (3,), "target": (3,), "up": (3,), "fov": (), "size": (2,)}
_NAMES = "name", "img_name", "file_path"
_PINHOLES = "OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "SIMPLE_RADIAL", "RADIAL"


class _Defaults(NamedTuple):
    """What all the cameras of a list have in common."""

    shared: Entry  # the top level of a transforms.json
    to_scan: Doubles  # from its poses' coordinates
    aim: Aim
    size: Size
    fov: float | None


def read_cameras(
    path: Path, aim: Aim, size: Size, fov: float | None = None, scan: Path | None = None
) -> dict[str, Camera]:
    """Return a file's cameras, by names that suit files.

    `size`, and the vertical `fov` in degrees, are for cameras that state none. Nerfstudio's record of how it moved a
    dataset is looked for beside the file, and beside the `scan`.
    """
    listed = _parsed(path)
    shared, entries = (listed, listed.get("frames")) if isinstance(listed, dict) else ({}, listed)
    if not (isinstance(entries, list) and entries and all(isinstance(entry, dict) for entry in entries)):
        raise ValueError(f'{path} must hold a list of cameras, alone or as "frames"')
    is_dataset = any("transform_matrix" in entry for entry in entries)
    defaults = _Defaults(
        shared, _dataset_to_scan(shared, [path, scan or path]) if is_dataset else np.eye(4), aim, size, fov
    )
    cameras = []
    for number, entry in enumerate(entries, 1):
        try:
            stated = {key: value for key, value in entry.items() if value is not None}
            cameras.append(_camera(stated, defaults))
        except ValueError as error:
            raise ValueError(f"{path}, camera {number}: {error}") from error
    names = [_name(entry, number) for number, entry in enumerate(entries, 1)]
    [(commonest, count)] = Counter(map(str.casefold, names)).most_common(1)
    if count > 1:
        raise ValueError(f'{path}: {count} cameras would be written as "{commonest}"')
    return dict(zip(names, cameras, strict=True))


def _parsed(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (RecursionError, ValueError) as error:
        raise ValueError(f"{path} is not JSON: {error}") from error


def _dataset_to_scan(shared: Entry, neighbours: list[Path]) -> Doubles:
    """Return the matrix by which Nerfstudio turned, moved and scaled a transforms.json's poses before it trained."""
    found = (beside for path in neighbours if (beside := path.with_name("dataparser_transforms.json")).is_file())
    if not (path := next(found, None)):
        return np.eye(4)
    record = _parsed(path)
    try:
        matrix = np.diag([*[float(_numbers(record, "scale"))] * 3, 1]) @ _pose(record, "transform")
        # The record includes a turn that the poses have had already.
        return matrix @ np.linalg.inv(_pose(shared, "applied_transform")) if "applied_transform" in shared else matrix
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from error


def _name(entry: Entry, number: int) -> str:
    """Return a camera's name without its folder, suffix and forbidden characters, or else its number."""
    given = next((str(entry[key]).strip() for key in _NAMES if entry.get(key) not in (None, "")), "")
    bare = re.sub(r"^[./\\]*(images[/\\])?|\.(png|jpe?g|tiff?|exr|webp)$", "", given, flags=re.IGNORECASE)
    return on_disk(re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", bare)) or f"{number:04}"


def _camera(entry: Entry, defaults: _Defaults) -> Camera:
    """Make the camera of an entry of any kind."""
    shared, to_scan, aim, size, fov = defaults
    if "transform_matrix" in entry:
        return _nerf_camera({**shared, **entry}, to_scan @ _pose(entry, "transform_matrix"), size, fov)
    if "transform" in entry:  # from `ns-export cameras`, which are in the scan's coordinates
        return _nerf_camera(entry, _pose(entry, "transform"), size, fov)
    if "rotation" in entry:
        return _3dgs_camera(entry)
    if unknown := entry.keys() - {*_PLAIN, "name"}:
        raise ValueError(f'"{min(unknown)}" is not one of {", ".join(_PLAIN)} and name')
    given = {key: _numbers(entry, key, *shape) for key, shape in _PLAIN.items() if key in entry or key == "eye"}
    return aim(**{**given, "size": _rounded_size(given.get("size", size))})


def _3dgs_camera(entry: Entry) -> Camera:
    size = _rounded_size([_numbers(entry, "width"), _numbers(entry, "height")])
    view = _view_matrix(_numbers(entry, "rotation", 3, 3), _numbers(entry, "position", 3))
    centre = _number(entry, "cx", size[0] / 2), _number(entry, "cy", size[1] / 2)
    return Camera(view, size, (float(_numbers(entry, "fx")), float(_numbers(entry, "fy"))), centre)


def _nerf_camera(entry: Entry, pose: Doubles, size: Size, fov: float | None) -> Camera:
    if entry.get("camera_model", "PINHOLE") not in _PINHOLES:
        raise ValueError(f"the camera_model {entry['camera_model']} is not a pinhole")
    width, height = _rounded_size([_number(entry, "w", size[0]), _number(entry, "h", size[1])])
    view = _view_matrix(pose[:3, :3] * (1, -1, -1), pose[:3, 3])  # from OpenGL's axes
    centre = _number(entry, "cx", width / 2), _number(entry, "cy", height / 2)
    if "fl_x" in entry:
        focal = float(_numbers(entry, "fl_x"))
    elif "camera_angle_x" in entry:
        focal = width / 2 / (math.tan(_numbers(entry, "camera_angle_x") / 2) or math.nan)
    elif fov is not None:
        focal = height / 2 / (math.tan(math.radians(fov) / 2) or math.nan)
    else:
        raise ValueError(
            'it has no lens, as "fl_x" and "camera_angle_x" are missing. Give its field of view with --fov'
        )
    return Camera(view, (width, height), (focal, _number(entry, "fl_y", focal)), centre)


def _pose(entry: Entry, key: str) -> Doubles:
    """Return an entry's matrix of three or four rows as a 4x4."""
    rows = _numbers(entry, key, -1, 4)
    return affine(np.vstack([rows, (0, 0, 0, 1)])[:4], f'"{key}"')


def _number(entry: Entry, key: str, default: float) -> float:
    return float(_numbers(entry, key)) if key in entry else default


def _view_matrix(axes: Doubles, eye: Doubles) -> Doubles:
    """Return the view matrix of a camera whose axes are these columns.

    Their scale is dropped, so that depth stays in the scan's units.
    """
    scale = np.linalg.norm(axes) / 3**0.5
    if axes.shape != (3, 3) or not (scale and np.allclose(axes.T @ axes / scale**2, np.eye(3), atol=0.02)):
        raise ValueError("its rotation's axes are not at right angles")
    view = np.eye(4)
    view[:3, :3] = axes.T / scale
    view[:3, 3] = -view[:3, :3] @ eye
    return view


def _numbers(entry: Entry, key: str, *shape: int) -> Doubles:
    """Return an entry's value as finite numbers of this shape, or raise ValueError."""
    if key not in entry:
        raise ValueError(f'"{key}" is missing')
    try:
        numbers = np.array(entry[key], float).reshape(shape)
    except (TypeError, ValueError):
        numbers = np.array(math.nan)
    if not np.isfinite(numbers).all():
        wanted = f"{math.prod(shape)} numbers".replace("-4", "rows of 4") if shape else "a number"
        raise ValueError(f'"{key}" must be {wanted}, not {json.dumps(entry[key])[:60]}')
    return numbers


def _rounded_size(size: Any) -> Size:
    width, height = (round(float(side)) for side in size)
    return width, height
