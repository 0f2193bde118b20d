"""Write cameras for Nerfstudio, 3D Gaussian Splatting or COLMAP."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Literal, TypeVar, get_args

from ...camera import Camera
from ...checks import check_type
from ...runtime.atomic_files import replacing
from . import colmap, inria, nerf
from .photographs import SUFFIXES
from .poses import OURS

CameraFormat = Literal["nerfstudio", "3dgs", "colmap"]
T = TypeVar("T")


def write_cameras(
    cameras: Mapping[str, Camera] | Iterable[Camera], path: str | PathLike[str], format: CameraFormat | None = None
) -> None:
    """Write cameras, by the names of their pictures or else numbered. A name with no suffix is that of a PNG.

    By default a file called cameras.json is written for 3DGS, any other .json for Nerfstudio, and a folder for COLMAP.
    """
    path = Path(path)
    format = format or format_of(path)
    if format not in get_args(CameraFormat):
        raise ValueError(f"format must be one of {', '.join(get_args(CameraFormat))}, not {format!r}")
    pairs = cameras.items() if isinstance(cameras, Mapping) else ((f"{n:04}", c) for n, c in enumerate(cameras, 1))
    named = [(name if name.lower().endswith(SUFFIXES) else f"{name}.png", camera) for name, camera in pairs]
    if not named:
        raise ValueError("there are no cameras to write")
    texts = _colmap_files(named, path) if format == "colmap" else {path: _json_text(named, format)}
    with ExitStack() as drafts:
        for file, text in texts.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            drafts.enter_context(replacing(file)).write_bytes(text.encode(errors="replace"))


def format_of(path: Path) -> CameraFormat:
    """Return the format that cameras are written in at a path, by default."""
    if path.suffix.lower() == ".json":
        return "3dgs" if path.stem.lower() == "cameras" else "nerfstudio"
    if path.suffix in ("", ".txt") or path.is_dir():
        return "colmap"
    raise ValueError(f"cameras are written to a .json file, or to a folder for COLMAP, and not to {path.name}")


def _each(named: list[tuple[str, Camera]], write: Callable[[Camera, str], T]) -> list[T]:
    """Write something of each camera, and name the one that is refused."""
    written = []
    for image, camera in named:
        try:
            check_type(camera, Camera, "it")
            written.append(write(camera, image))
        except ValueError as error:
            raise ValueError(f"the camera of {image} cannot be written: {error}") from error
    return written


def _json_text(named: list[tuple[str, Camera]], format: CameraFormat) -> str:
    if format == "3dgs":
        return json.dumps([{"id": n, **entry} for n, entry in enumerate(_each(named, inria.write_entry))], indent=1)
    lenses, frames = _each(named, lambda camera, _: nerf.write_lens(camera)), _each(named, nerf.write_pose)
    if len({lens["camera_model"] for lens in lenses}) > 1:
        raise ValueError("Nerfstudio's file cannot mix fisheyes and other lenses. Write them apart, or for COLMAP")
    # Nerfstudio takes each value from the top level if it is there, and its distortion only as a whole.
    shared = lenses[0] if lenses.count(lenses[0]) == len(lenses) else {"camera_model": lenses[0]["camera_model"]}
    frames = [{**frame, **({} if lens == shared else lens)} for frame, lens in zip(frames, lenses, strict=True)]
    return json.dumps({"note": OURS, **shared, "frames": frames}, indent=1)


def _colmap_files(named: list[tuple[str, Camera]], path: Path) -> dict[Path, str]:
    folder = path.parent if path.suffix == ".txt" else path
    for file in (folder / f"{part}{suffix}" for part in colmap.PARTS for suffix in colmap.SUFFIXES):
        if file.exists() and not colmap.is_ours(file):
            raise ValueError(
                f"{folder} holds a COLMAP model already, whose points would be lost. Choose another folder"
            )
    lenses = _each(named, lambda camera, _: colmap.write_lens(camera))
    poses = _each(named, lambda camera, _: colmap.write_pose(camera))
    texts = colmap.write_model(lenses, poses, [image for image, _ in named])
    return {folder / name: text for name, text in texts.items()}
