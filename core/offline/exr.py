"""Write OpenEXR files, whole or not at all."""

import errno
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import OpenEXR

from ..runtime.atomic_files import replacing
from ..splats import Floats


def write(path: Path, channels: Mapping[str, Floats]) -> None:
    """Write (H, W) planes as the named channels of one part."""
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    _save(OpenEXR.File(header, {name: np.ascontiguousarray(plane) for name, plane in channels.items()}), path)


def read_colour(path: Path) -> Floats:
    """Return the (H, W, 3) colour of a file of one part."""
    channels = _read_parts(path)[0].channels
    return np.dstack([channels[name].pixels for name in "RGB"]).astype(np.float32)


def copy_with(source: Path, path: Path, channels: Mapping[str, Floats]) -> None:
    """Copy a file with more channels. Each replaces the one of its name, in any part, or else joins the first part."""
    parts = _read_parts(source)
    contents = [{name: channel.pixels for name, channel in part.channels.items()} for part in parts]
    for name, plane in channels.items():
        next((content for content in contents if name in content), contents[0])[name] = np.ascontiguousarray(plane)
    parts = [OpenEXR.Part(part.header, content, part.name()) for part, content in zip(parts, contents, strict=True)]
    _save(OpenEXR.File(parts), path)


def _read_parts(path: Path) -> list[OpenEXR.Part]:
    """Read every part of a file, or raise OSError.

    The library says nothing if a disk fills up under a file's last bytes, and reads it without those parts.
    """
    with suppress(RuntimeError):
        parts: list[OpenEXR.Part] = OpenEXR.File(str(path), separate_channels=True).parts
        if len(parts) == len(OpenEXR.File(str(path), header_only=True).parts):
            return parts
    raise OSError(errno.EIO, "The file was cut short, perhaps by a full disk", str(path))


def _save(picture: OpenEXR.File, path: Path) -> None:
    """Write a draft, and let it replace the file only if it reads back whole."""
    with replacing(path) as draft:
        try:
            picture.write(str(draft))
        except RuntimeError as error:
            raise OSError(errno.EIO, str(error)) from error
        _read_parts(draft)
