"""COLMAP's sparse models, in text and in binary: https://colmap.github.io/format.html."""

import os
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ...camera import Camera
from ...maths.quaternions import quaternions_of, rotation_matrices
from .lens_models import MODELS, camera_with, is_fisheye, parameters_of, values_of
from .photographs import Photograph, in_natural_order
from .poses import OURS, rigid_pose, view_of

PARTS = "cameras", "images", "points3D", "rigs", "frames"
SUFFIXES = ".bin", ".txt"  # COLMAP prefers the first
_FOLDERS = "", "sparse/0", "sparse", "0", "colmap/sparse/0"  # where a dataset keeps its model
_OBSERVATION = 24  # bytes
_LONGEST_NAME = 4096  # bytes


class _Image(NamedTuple):
    pose: Sequence[float]  # from the world to the camera: a quaternion as wxyz, and a translation
    lens: int
    name: str


def model_at(path: Path) -> Path | None:
    """Return the images file of the model that a path means: any of its files, its folder, or its dataset's."""
    if not path.is_dir():
        return path.with_stem("images") if path.suffix in SUFFIXES and path.stem in PARTS else None
    files = (path / folder / f"images{suffix}" for folder in _FOLDERS for suffix in SUFFIXES)
    return next(filter(Path.is_file, files), None)


def is_ours(images: Path) -> bool:
    with images.open("rb") as file:
        return OURS.encode() in file.read(200)


def read_model(images: Path) -> list[Photograph]:
    """Return a model's cameras, in the order of their photographs' names."""
    cameras, is_text = images.with_stem("cameras"), images.suffix == ".txt"
    if missing := [path.name for path in (cameras, images) if not path.is_file()]:
        raise ValueError(f"{images.parent} lacks {missing[0]}. Copy the COLMAP model's whole folder")
    path = cameras
    try:
        lenses = dict(_text_lenses(path) if is_text else _binary_lenses(path))
        path = images
        found = [_photograph(image, lenses) for image in (_text_images(path) if is_text else _binary_images(path))]
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    if not found:
        raise ValueError(f"{images} holds no cameras")
    return sorted(found, key=lambda photograph: in_natural_order(photograph.image))


def _lens(model: str, size: tuple[int, int], values: Sequence[float]) -> Camera:
    if len(values) != len(names := parameters_of(model)):
        raise ValueError(f"the camera model {model} has {len(names)} parameters, not {len(values)}")
    return camera_with(np.eye(4), size, dict(zip(names, values, strict=True)), "FISHEYE" in model)


def _photograph(image: _Image, lenses: dict[int, Camera]) -> Photograph:
    if image.lens not in lenses:
        raise ValueError(f"{image.name!r} was taken by camera {image.lens}, which the model does not have")
    pose, view = np.array(image.pose), np.eye(4)
    if not (np.abs(pose).max() < 1e30 and abs((length := np.linalg.norm(pose[:4])) - 1) < 0.1):
        raise ValueError(f"the pose of {image.name!r} is not a unit quaternion and a finite translation")
    view[:3, :3], view[:3, 3] = rotation_matrices(pose[None, :4] / length)[0], pose[4:]
    return Photograph(replace(lenses[image.lens], view=view), image.name)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines that are neither empty nor comments."""
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(map(str.strip, file), 1):
            if line and not line.startswith("#"):
                yield number, line


def _text_lenses(path: Path) -> Iterator[tuple[int, Camera]]:
    for number, line in _lines(path):
        try:
            lens, model, width, height, *rest = line.split()
            key, size, values = int(lens), (int(width), int(height)), [*map(float, rest)]
        except ValueError:
            raise ValueError(f"line {number} must be CAMERA_ID MODEL WIDTH HEIGHT PARAMS, not {line[:80]!r}") from None
        yield key, _lens(model, size, values)


def _text_images(path: Path) -> Iterator[_Image]:
    """Yield the images. Each has a second line, of observations, which editors and scripts drop where it is empty."""
    follows_image = False
    for number, line in _lines(path):
        fields = line.split(maxsplit=9)
        if follows_image and _is_observations(fields):
            follows_image = False
            continue
        try:
            _, *pose, lens, name = fields
            image = _Image([float(pose[at]) for at in range(7)], int(lens), name)
        except (IndexError, ValueError):
            wanted = "IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME"
            raise ValueError(f"line {number} must be {wanted}, not {line[:80]!r}") from None
        follows_image = True
        yield image


def _is_observations(fields: list[str]) -> bool:
    """Say whether a line, split into at most ten fields, ends in a number and is not just as long as an image's."""
    last = fields[-1].rsplit(maxsplit=1)
    return bool(re.fullmatch("-?[0-9.]+", last[-1])) and (len(fields), len(last)) != (10, 1)


def _unpack(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    if len(data := file.read(size := struct.calcsize(f"<{layout}"))) < size:
        raise _cut_short()
    return struct.unpack(f"<{layout}", data)


def _cut_short() -> ValueError:
    return ValueError("the file is cut short, or is not COLMAP's. Copy or export it again")


def _binary_lenses(path: Path) -> Iterator[tuple[int, Camera]]:
    with path.open("rb") as file:
        for _ in range(*_unpack(file, "Q")):
            key, number, width, height = _unpack(file, "IIQQ")
            model = list(MODELS)[number] if number < len(MODELS) else f"number {number}"
            yield key, _lens(model, (width, height), _unpack(file, f"{len(parameters_of(model))}d"))


def _binary_images(path: Path) -> Iterator[_Image]:
    size = path.stat().st_size
    with path.open("rb") as file:
        for _ in range(*_unpack(file, "Q")):
            _, *pose, lens = _unpack(file, "I7dI")
            name, _, rest = file.read(_LONGEST_NAME).partition(b"\0")
            file.seek(-len(rest), os.SEEK_CUR)
            if (skipped := _OBSERVATION * _unpack(file, "Q")[0]) > size - file.tell():
                raise _cut_short()
            file.seek(skipped, os.SEEK_CUR)
            yield _Image(pose, lens, name.decode(errors="replace"))


def write_lens(camera: Camera) -> str:
    """Return a line of cameras.txt, less its number, in the simplest model that has two focal lengths."""
    values = values_of(camera)
    for model in (
        ("OPENCV_FISHEYE", "THIN_PRISM_FISHEYE") if is_fisheye(camera) else ("PINHOLE", "OPENCV", "FULL_OPENCV")
    ):
        if values.keys() <= {*(names := parameters_of(model))}:
            return " ".join(map(str, (model, *camera.size, *(values.get(name, 0.0) for name in names))))
    raise ValueError("no camera model of COLMAP has all the terms of its lens")


def write_pose(camera: Camera) -> str:
    """Return the quaternion and the translation of a line of images.txt."""
    view = view_of(rigid_pose(camera))
    return " ".join(map(str, [*quaternions_of(view[None, :3, :3])[0].tolist(), *view[:3, 3].tolist()]))


def write_model(lenses: Sequence[str], poses: Sequence[str], images: Sequence[str]) -> dict[str, str]:
    """Return the text of each file of a model without points."""
    numbers = {lens: number for number, lens in enumerate(dict.fromkeys(lenses), 1)}
    rows = enumerate(zip(poses, lenses, images, strict=True), 1)
    lines = {
        "cameras.txt": [f"{number} {lens}\n" for lens, number in numbers.items()],
        "images.txt": [
            f"{n} {pose} {numbers[lens]} {' '.join(image.splitlines())}\n\n" for n, (pose, lens, image) in rows
        ],
        "points3D.txt": [],
    }
    return {name: "".join([f"# {OURS}\n", *text]) for name, text in lines.items()}
