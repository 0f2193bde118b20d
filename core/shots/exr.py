"""OpenEXR files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import OpenEXR

from ..splats import Floats


def write(path: Path, channels: Mapping[str, Floats]) -> None:
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    try:
        OpenEXR.File(header, {name: np.ascontiguousarray(plane) for name, plane in channels.items()}).write(str(path))
    except RuntimeError as error:
        raise OSError(f"{path}: {error}") from error


def set_channels(path: Path, channels: Mapping[str, Floats]) -> None:
    """Each replaces the channel of its name, in whichever part holds that, or else joins the first part."""
    parts = OpenEXR.File(str(path), separate_channels=True).parts
    contents = [{name: channel.pixels for name, channel in part.channels.items()} for part in parts]
    for name, plane in channels.items():
        next((content for content in contents if name in content), contents[0])[name] = np.ascontiguousarray(plane)
    draft = path.with_name(f"{path.name}.part")
    try:
        parts = [OpenEXR.Part(p.header, content, p.name()) for p, content in zip(parts, contents, strict=True)]
        OpenEXR.File(parts).write(str(draft))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
