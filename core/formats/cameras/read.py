"""Read any file of cameras, into the coordinates of its scan."""

import math
from collections.abc import Callable
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from ...camera import Camera
from ...checks import inverted
from ...splats import Axis
from . import colmap, inria, nerf
from .entries import Entry, Size, numbers, parsed, rounded_size
from .photographs import Photograph, by_name, find_photograph
from .poses import OURS, nerfstudio_record, unscaled

Aim = Callable[..., Camera]  # takes `eye` and `size`, and whichever of `target`, `up` and `fov` an entry has

_PLAIN = {"eye": (3,), "target": (3,), "up": (3,), "fov": (), "size": (2,)}
_NAMES = "name", "img_name", "file_path"
_LISTS = "cameras.json", "transforms.json", "transforms_train.json"  # what a folder may hold
SIZE, FOV = (1920, 1080), 40  # for cameras that state none; in pixels and in degrees


def read_cameras(
    path: str | PathLike[str],
    *,
    scan: str | PathLike[str] | None = None,
    size: Size | None = None,
    fov: float | None = None,
    aim: Aim | None = None,
) -> dict[str, Camera]:
    """Return the cameras of a file or a dataset's folder, by names that suit files. Raises ValueError.

    Nerfstudio's record of how it moved a dataset is looked for beside the file, and beside the `scan`. `size`, and the
    vertical `fov` in degrees, are for cameras that state none. `aim` makes those that are given as an eye and a target.
    """
    photographs = read_photographs(path, scan=scan, size=size, fov=fov, aim=aim)
    return {name: photograph.camera for name, photograph in photographs.items()}


def read_photographs(
    path: str | PathLike[str],
    *,
    scan: str | PathLike[str] | None = None,
    size: Size | None = None,
    fov: float | None = None,
    aim: Aim | None = None,
) -> dict[str, Photograph]:
    """Return what `read_cameras` does, with the name of each camera's photograph."""
    path = Path(path)
    path.stat()
    beside_scan = [Path(scan).parent] if scan else []
    if not (images := colmap.model_at(path)):
        return by_name(_read_json(_list_in(path) if path.is_dir() else path, beside_scan, size, fov, aim))
    found = colmap.read_model(images)
    if not colmap.is_ours(images) and (record := nerfstudio_record([images.parent, *beside_scan])) is not None:
        found = [Photograph(unscaled(camera.moved(record)), image) for camera, image in found]
    return by_name(found)


def _list_in(folder: Path) -> Path:
    if not (path := next((folder / name for name in _LISTS if (folder / name).is_file()), None)):
        raise ValueError(f"{folder} holds no COLMAP model, cameras.json or transforms.json")
    return path


def _read_json(
    path: Path, beside_scan: list[Path], size: Size | None, fov: float | None, aim: Aim | None
) -> list[Photograph]:
    listed = parsed(path)
    shared, entries = (_stated(listed), listed.get("frames")) if isinstance(listed, dict) else ({}, listed)
    if not (isinstance(entries, list) and entries and all(isinstance(entry, dict) for entry in entries)):
        raise ValueError(f'{path} must hold a list of cameras, alone or as "frames"')
    is_dataset = "transform_matrix" in entries[0] and shared.get("note") != OURS
    record = nerfstudio_record([path.parent, *beside_scan]) if is_dataset else None
    found: list[Photograph] = []
    try:
        to_scan = None if record is None else record @ inverted(nerf.from_solve(shared, path), "applied_transform")
        for entry in map(_stated, entries):
            image = next((str(entry[key]).strip() for key in _NAMES if entry.get(key, "") != ""), "")
            if "transform_matrix" in entry or "transform" in entry:
                lens = {**shared, **entry}
                size = size or (None if {"w", "h"} <= lens.keys() else _size_of(image, path))
                camera = nerf.read_entry(lens, size or SIZE, fov)
            else:
                camera = inria.read_entry(entry) if "rotation" in entry else _plain(entry, size or SIZE, fov, aim)
            found.append(Photograph(camera if to_scan is None else unscaled(camera.moved(to_scan)), image))
    except ValueError as error:
        raise ValueError(f"{path}, camera {len(found) + 1}: {error}") from error
    return found


def _stated(entry: Entry) -> Entry:
    return {key: value for key, value in entry.items() if value is not None}


def _size_of(image: str, cameras: Path) -> Size | None:
    """Return the size of a photograph, if it is there."""
    from PIL import Image

    if path := find_photograph(image, cameras):
        with suppress(OSError, Image.DecompressionBombError), Image.open(path) as picture:
            return picture.size
    return None


def _plain(entry: Entry, size: Size, fov: float | None, aim: Aim | None) -> Camera:
    if unknown := entry.keys() - {*_PLAIN, "name"}:
        raise ValueError(f'"{min(unknown)}" is not one of {", ".join(_PLAIN)} and name')
    given = {key: numbers(entry, key, *shape) for key, shape in _PLAIN.items() if key in entry or key == "eye"}
    stated: dict[str, Any] = {
        "fov": FOV if fov is None else fov,
        **given,
        "size": rounded_size(given.get("size", size)),
    }
    return (aim or aimed)(**stated)


def aimed(eye: ArrayLike, size: Size, fov: float, target: ArrayLike = (0, 0, 0), up: ArrayLike | Axis = "+Z") -> Camera:
    """Return the camera at `eye` whose vertical field of view is given in degrees."""
    return Camera.look_at(eye, target, up, math.radians(fov), size)
