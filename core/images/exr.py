"""Write OpenEXR files, whole or not at all."""

import errno
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import OpenEXR

from ..runtime.atomic_files import replacing
from ..splats import Floats


def write(path: Path, channels: Mapping[str, Floats]) -> None:
    """Write (H, W) planes as the named channels of one part."""
    # ZIP would take longer than drawing the frame, and saves only a twentieth of real depths and normals.
    header = {"compression": OpenEXR.RLE_COMPRESSION, "type": OpenEXR.scanlineimage}
    _save(OpenEXR.File(header, {name: np.ascontiguousarray(plane) for name, plane in channels.items()}), path)


def read_colour(path: Path) -> Floats:
    """Return the (H, W, 3) colour of a file of one part."""
    channels = _read_parts(path)[0].channels
    return np.dstack([channels[name].pixels for name in "RGB"]).astype(np.float32)


def copy_with(source: Path, path: Path, view: str, channels: Mapping[Path, Sequence[str]], dropped: str) -> None:
    """Copy a multilayer file with other channels, and without those that have `dropped` in their name.

    `channels` has files whose layers are numbered, and the channel that each number is to replace, or else to join as.
    `view` is the source's, if it does not name its views.
    """
    planes = {}
    for other, names in channels.items():
        for part in _read_parts(other):
            for name, channel in part.channels.items():
                plain, seen = _without_view(name, part)
                planes[names[int(plain.partition(".")[0])], seen] = channel.pixels
    parts = [(part, {name: one.pixels for name, one in part.channels.items()}) for part in _read_parts(source)]
    for part, content in parts:
        for name in list(content):
            plain, seen = _without_view(name, part)
            if (plane := planes.pop((plain, seen or view), None)) is not None:
                content[name] = plane.astype(content[name].dtype)
            elif dropped in name:
                del content[name]
    parts[0][1].update({name: plane for (name, seen), plane in planes.items() if seen == view})
    _save(OpenEXR.File([OpenEXR.Part(part.header, content, part.name()) for part, content in parts if content]), path)


def _without_view(name: str, part: OpenEXR.Part) -> tuple[str, str]:
    """Return a channel's name without its view, and that view, which its part may name instead."""
    *layer, letter = name.split(".")
    if layer and layer[-1] in (part.header.get("view"), *part.header.get("multiView", ())):
        return ".".join([*layer[:-1], letter]), layer[-1]
    return name, part.header.get("view") or next(iter(part.header.get("multiView", ())), "")


def _read_parts(path: Path) -> list[OpenEXR.Part]:
    """Read every part of a file, or raise OSError.

    The library says nothing if a disk fills up under a file's last bytes, and reads it without those parts.
    """
    with suppress(RuntimeError):
        parts: list[OpenEXR.Part] = OpenEXR.File(os.fsencode(path), separate_channels=True).parts
        if len(parts) == len(OpenEXR.File(os.fsencode(path), header_only=True).parts):
            return parts
    raise OSError(errno.EIO, "The file was cut short, perhaps by a full disk", str(path))


def _save(picture: OpenEXR.File, path: Path) -> None:
    """Write a draft, and let it replace the file only if it reads back whole."""
    with replacing(path) as draft:
        try:
            picture.write(os.fsencode(draft))  # it refuses text that the locale could not decode
        except RuntimeError as error:
            raise OSError(errno.EIO, str(error)) from error
        _read_parts(draft)
